/// @file
/// Second-order finite differences whose steps suit any units.
///
/// The step starts at eps^(1/3) |x|. That is useless where x is at or near zero,
/// and too coarse where x is a large offset, so it is then rescaled until the
/// function changes by a small but well resolved fraction of itself.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/dense.hpp"

namespace greyfit::detail {

using VectorFunction = std::function<Eigen::VectorXd(const Eigen::VectorXd&)>;

/// The norm of the finite entries: a model may leave a gap where nothing was measured.
[[nodiscard]] inline double finite_norm(const Eigen::VectorXd& values) {
  double sum = 0;
  for (const double value : values) {
    sum += std::isfinite(value) ? value * value : 0.0;
  }
  return std::sqrt(sum);
}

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
  [[nodiscard]] Eigen::VectorXd derivative() const {
    constexpr double relative_step = 6e-6;
    const double x = point_[coordinate_];
    const double size = finite_norm(centre_);
    double step = relative_step * (x == 0 ? 1 : std::abs(x));
    std::optional<Difference> best;
    bool growing = false;
    for (int attempt = 0; attempt < 8; ++attempt) {
      step = std::min(step, (bounds_.upper - bounds_.lower) / 4);
      std::optional<Difference> trial = difference(step);
      if (growing && (!trial || (trial->bend > 0.1 && trial->bend > best->bend))) {
        break;
      }
      if (!trial) {
        step *= 1e-3;
        continue;
      }
      best = std::move(trial);
      const double change = step * finite_norm(best->slope);
      growing = change <= 1e-7 * size;
      if (growing) {
        step = change > 0 ? step * std::min(1e4, relative_step * size / change)
                          : std::max(1e4 * step, std::min(1e12 * step, relative_step));
      } else if (!(best->bend <= 1e-3) && change > 1e-4 * size && step > 1e-11 * std::abs(x)) {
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

 private:
  struct Difference {
    Eigen::VectorXd slope;
    double bend;  ///< How much the two secants disagree, relative to the slope.
  };

  [[nodiscard]] std::optional<Eigen::VectorXd> secant(double step) const {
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

  /// Central where both sides can be reached, else extrapolated from one side.
  [[nodiscard]] std::optional<Difference> difference(double step) const {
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
    Eigen::VectorXd slope = *first;
    add_scaled(slope.data(), weight, disagreement.data(), slope.size());
    const double size = finite_norm(slope);
    return Difference{std::move(slope), size > 0 ? finite_norm(disagreement) / size : 0};
  }

  const VectorFunction& function_;
  const Eigen::VectorXd& point_;
  const Eigen::VectorXd& centre_;
  Index coordinate_;
  Interval bounds_;
};

/// The derivatives of `function` by the `wanted` coordinates, each of which stays
/// within its entry of `bounds`. `centre` is the function's value at `point`.
[[nodiscard]] inline Eigen::MatrixXd finite_difference(const VectorFunction& function,
                                                       const Eigen::VectorXd& point,
                                                       const Eigen::VectorXd& centre,
                                                       std::span<const Index> wanted,
                                                       std::span<const Interval> bounds) {
  Eigen::MatrixXd jacobian(centre.size(), std::ssize(wanted));
  for (Index k = 0; k < jacobian.cols(); ++k) {
    const Eigen::VectorXd slope =
        Differencer(function, point, centre, wanted[k], bounds[k]).derivative();
    std::copy_n(slope.data(), slope.size(), column_data(jacobian, k));
  }
  return jacobian;
}

}  // namespace greyfit::detail
