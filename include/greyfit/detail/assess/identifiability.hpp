/// @file
/// A covariance that admits what the data do not determine.
///
/// A parameter is called unidentifiable in any of these cases:
///
/// 1. It has a part in a combination that changes no prediction. Its sd is infinite.
/// 2. It is confounded: its sd is ten times what it would be with the others known,
///    and over half its value, and a change of one sd in it alone would move
///    the prediction by over 5% of the signal.
/// 3. It is one of a pair, correlated beyond 0.999, whose sum is well measured while
///    neither member can be told from zero.
/// 4. Its sd is wider than its bounds, or a million times its value.
/// 5. It cannot be told from zero, and its column of the Jacobian is at the level of rounding error
///    beside both the largest column and the signal, as that of cos(pi / 2) x is.
///
/// None of the first four holds for a parameter that is well measured to be near zero. The last
/// does if its unit is absurdly small, unless its start, bounds or prior show its scale.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/estimate.hpp"
#include "greyfit/detail/numeric/scaled_svd.hpp"

namespace greyfit::detail {

void append_name(std::string& list, const std::string& name);

/// Reduces directions, given as columns, so that each has as few parameters as it can.
/// Parts below `leak` of the largest are dropped.
[[nodiscard]] Eigen::MatrixXd disentangle(Eigen::MatrixXd directions, double leak);

class Identifiability {
 public:
  /// `triangle` is R for the parameters at `free`.
  Identifiability(const Eigen::MatrixXd& triangle, std::vector<Index> free, double rank_tolerance)
      : free_(std::move(free)),
        norms_(triangle.colwise().norm()),
        svd_(triangle, norms_, rank_tolerance),
        // Rounding leaks about this much of a null direction into the other parameters.
        null_space_(disentangle(svd_.null_space(), 0.1 * std::sqrt(rank_tolerance))),
        lost_(null_space_.rowwise().norm()) {}

  [[nodiscard]] Index rank() const { return svd_.rank(); }

  /// W, where W W' is the covariance of the free parameters under unit white noise.
  [[nodiscard]] Eigen::MatrixXd root() const { return svd_.inverse_root(); }

  /// Sets the estimate's parameters, covariance and warnings. `root` times its transpose is
  /// the covariance of the free parameters; `signal` is the norm of the measured signal in
  /// the units of R, or 0 if there is none.
  void describe(Estimate& estimate, std::span<const Parameter> parameters,
                const Eigen::VectorXd& values, const Eigen::MatrixXd& root, double signal) const;

 private:
  static constexpr double confounding = 10;  ///< The others take 99% of its information.
  static constexpr double visible_share =
      0.05;                                     ///< Of the signal: a change that a plot would show.
  static constexpr double inseparable = 0.999;  ///< A correlation that widens both sds 22 times.
  static constexpr double like_zero = 2;        ///< In sds: the usual 95% interval holds zero.
  static constexpr double well_measured = 10;   ///< In sds from zero.
  static constexpr double boundless = 1e6;  ///< Times a value: chance never brings it so near zero.
  static constexpr double rounding = 64 * epsilon;  ///< What a few operations leave of a zero.
  static constexpr double beyond_chance =
      5;  ///< In sds: noise gives this once in two million fits.

  [[nodiscard]] bool determined(Index k) const { return lost_[k] == 0; }

  void warn_of_rank(Estimate& estimate) const;

  [[nodiscard]] bool splits_a_sum(const Estimate& estimate, Index k) const;

  void warn_of_confounding(Estimate& estimate, std::span<const Parameter> parameters,
                           double signal) const;

  void warn_of_rounding(Estimate& estimate, std::span<const Parameter> parameters,
                        double signal) const;

  static void warn_of_bounds(Estimate& estimate);

  std::vector<Index> free_;
  Eigen::VectorXd norms_;
  ScaledSvd svd_;
  Eigen::MatrixXd null_space_;
  Eigen::VectorXd lost_;  ///< Each parameter's part in the null space.
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/assess/identifiability-inl.hpp"
#endif
