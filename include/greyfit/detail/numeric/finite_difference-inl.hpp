/// @file
/// The bodies of detail/numeric/finite_difference.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "greyfit/detail/numeric/finite_difference.hpp"

namespace greyfit::detail {

/// The norm of the finite entries: a model may leave a gap where nothing was measured.
GREYFIT_LAZY [[nodiscard]] inline double finite_norm(const Eigen::VectorXd& values) {
  double sum = 0;
  for (const double value : values) {
    sum += std::isfinite(value) ? value * value : 0.0;
  }
  return std::sqrt(sum);
}

GREYFIT_LAZY Eigen::VectorXd Differencer::derivative() const {
  constexpr double relative_step = 6e-6;  // The cube root of epsilon balances the two errors.
  constexpr double least_change = 1e-7;   // Of the function; a smaller one keeps too few digits.
  constexpr double ample_change = 1e-4;   // With this much to spare, the step may shrink.
  constexpr double slight_bend = 1e-3;    // Its square is about the error of the slope.
  constexpr double sharp_bend = 0.1;  // The step has left the range in which a slope means much.
  const double x = point_[coordinate_];
  const double size = finite_norm(centre_);
  double step = relative_step * (x == 0 ? 1 : std::abs(x));
  std::optional<Difference> best;
  bool growing = false;
  for (int attempt = 0; attempt < 8; ++attempt) {
    step = std::min(step, (bounds_.upper - bounds_.lower) / 4);
    std::optional<Difference> trial = difference(step);
    if (growing && (!trial || (trial->bend > sharp_bend && trial->bend > best->bend))) {
      break;
    }
    if (!trial) {
      step *= 1e-3;
      continue;
    }
    best = std::move(trial);
    const double change = step * finite_norm(best->slope);
    growing = change <= least_change * size;
    if (growing) {
      step = change > 0 ? step * std::min(1e4, relative_step * size / change)
                        : std::max(1e4 * step, std::min(1e12 * step, relative_step));
    } else if (!(best->bend <= slight_bend) && change > ample_change * size &&
               step > 1e-11 * std::abs(x)) {
      step *= std::max(1e-3, 1e-4 / best->bend);
    } else {
      break;
    }
  }
  if (!best) {
    fail<EvaluationError>("the model fails on both sides of the value ", x,
                          ", so it has no derivative there");
  }
  return best->slope;
}

GREYFIT_INLINE std::optional<Eigen::VectorXd> Differencer::secant(double step) const {
  Eigen::VectorXd moved = point_;
  moved[coordinate_] += step;
  if (!bounds_.contains(moved[coordinate_])) {
    return std::nullopt;
  }
  try {
    Eigen::VectorXd slope = function_(moved);
    for (Index i = 0; i < slope.size(); ++i) {
      if (std::isfinite(centre_[i]) && !std::isfinite(slope[i])) {
        return std::nullopt;
      }
      slope[i] = (slope[i] - centre_[i]) / (moved[coordinate_] - point_[coordinate_]);
    }
    return slope;
  } catch (const EvaluationError&) {
    return std::nullopt;
  }
}

GREYFIT_LAZY std::optional<Differencer::Difference> Differencer::difference(double step) const {
  std::optional<Eigen::VectorXd> first = secant(step);
  std::optional<Eigen::VectorXd> other = secant(-step);
  double weight = 0.5;
  if (!first || !other) {
    const double direction = first ? 1 : -1;
    first = first ? first : other;
    other = secant(2 * direction * step);
    weight = -1;
  }
  if (!first || !other) {
    return std::nullopt;
  }
  const Eigen::VectorXd disagreement = *other - *first;
  Eigen::VectorXd slope = *first + weight * disagreement;
  const double size = finite_norm(slope);
  return Difference{std::move(slope), size > 0 ? finite_norm(disagreement) / size : 0};
}

GREYFIT_LAZY Eigen::MatrixXd finite_difference(const VectorFunction& function,
                                               const Eigen::VectorXd& point,
                                               const Eigen::VectorXd& centre,
                                               std::span<const Index> wanted,
                                               std::span<const Interval> bounds) {
  Eigen::MatrixXd jacobian(centre.size(), std::ssize(wanted));
  for (Index k = 0; k < jacobian.cols(); ++k) {
    jacobian.col(k) = Differencer(function, point, centre, wanted[k], bounds[k]).derivative();
  }
  return jacobian;
}

}  // namespace greyfit::detail
