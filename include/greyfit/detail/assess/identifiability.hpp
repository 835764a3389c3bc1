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

#include <span>
#include <string>
#include <vector>

#include "greyfit/core/estimate.hpp"
#include "greyfit/detail/assess/covariance.hpp"

namespace greyfit::detail {

void append_name(std::string& list, const std::string& name);

/// Reduces directions, given as columns, so that each has as few parameters as it can.
/// Parts below `leak` of the largest are dropped.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd disentangle(Eigen::MatrixXd directions, double leak);

class Identifiability {
 public:
  /// `factor` is that of the parameters at `free`.
  GREYFIT_LAZY Identifiability(const ArrowFactor& factor, std::vector<Index> free,
                               double rank_tolerance);

  [[nodiscard]] Index rank() const { return svd_.rank(); }

  /// W, where W W' is the covariance of the free parameters under unit white noise.
  [[nodiscard]] const ArrowColumns& root() const { return svd_.inverse_root(); }

  /// Sets the estimate's parameters, covariance and warnings. `signal` is the norm of the measured
  /// signal in the units of R, or 0 if there is none.
  GREYFIT_LAZY void describe(Estimate& estimate, std::span<const Parameter> parameters,
                             const Eigen::VectorXd& values, const Covariance& covariance,
                             double signal) const;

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

  /// A combination that changes no prediction, of the scaled unknowns from `first` on.
  struct Direction {
    Index first;
    Eigen::VectorXd parts;
  };

  GREYFIT_LAZY void add_null_directions(Index first, const Eigen::MatrixXd& directions,
                                        double leak);

  [[nodiscard]] bool determined(Index k) const { return places_[k] >= 0; }

  void warn_of_rank(Estimate& estimate) const;

  /// Whether each unknown is one of a pair of case 3. Those of different blocks are not compared.
  [[nodiscard]] std::vector<bool> split_sums(const Estimate& estimate) const;

  GREYFIT_LAZY void warn_of_confounding(Estimate& estimate, std::span<const Parameter> parameters,
                                        double signal) const;

  GREYFIT_LAZY void warn_of_rounding(Estimate& estimate, std::span<const Parameter> parameters,
                                     double signal) const;

  static void warn_of_bounds(Estimate& estimate);

  std::vector<Index> free_;
  Eigen::VectorXd norms_;
  ArrowSvd svd_;
  Index shared_;
  std::vector<Direction> null_directions_;
  std::vector<Index> places_;  ///< As `free_`, with -1 for a parameter in a null direction.
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/assess/identifiability-inl.hpp"
#endif
