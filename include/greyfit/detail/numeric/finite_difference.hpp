/// @file
/// Second-order finite differences whose steps suit any units.
///
/// The step starts at eps^(1/3) |x|. That is useless where x is at or near zero,
/// and too coarse where x is a large offset, so it is then rescaled until the
/// function changes by a small but well resolved fraction of itself.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit::detail {

using VectorFunction = std::function<Eigen::VectorXd(const Eigen::VectorXd&)>;

/// Differences of a function along one coordinate.
class Differencer {
 public:
  Differencer(const VectorFunction& function, const Eigen::VectorXd& point,
              const Eigen::VectorXd& centre, Index coordinate, const Interval& bounds)
      : function_(function),
        point_(point),
        centre_(centre),
        coordinate_(coordinate),
        bounds_(bounds) {}

  /// @throws EvaluationError if the function fails on both sides, at every step tried.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd derivative() const;

 private:
  struct Difference {
    Eigen::VectorXd slope;
    double bend;  ///< How much the two secants disagree, relative to the slope.
  };

  [[nodiscard]] std::optional<Eigen::VectorXd> secant(double step) const;

  /// Central where both sides can be reached, else extrapolated from one side.
  GREYFIT_LAZY [[nodiscard]] std::optional<Difference> difference(double step) const;

  const VectorFunction& function_;
  const Eigen::VectorXd& point_;
  const Eigen::VectorXd& centre_;
  Index coordinate_;
  Interval bounds_;
};

/// The derivatives of `function` by the `wanted` coordinates, each of which stays
/// within its entry of `bounds`. `centre` is the function's value at `point`.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd finite_difference(const VectorFunction& function,
                                                             const Eigen::VectorXd& point,
                                                             const Eigen::VectorXd& centre,
                                                             std::span<const Index> wanted,
                                                             std::span<const Interval> bounds);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/numeric/finite_difference-inl.hpp"
#endif
