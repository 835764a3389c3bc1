/// @file
/// The peak of a log density and its width in every direction, from values alone and in any units.
///
/// This is Newton's method on differences that are taken a fraction of a standard deviation apart,
/// along the axes that the previous step found. Such wide differences see through small roughness,
/// and describe what a chain will meet better than derivatives would.
#pragma once

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

class ModeSearch {
 public:
  using Function = std::function<double(const Eigen::VectorXd&)>;

  /// @param axes A guess at the widths, in columns. The function must be finite at `start`.
  ModeSearch(Function function, const Eigen::VectorXd& start, Eigen::MatrixXd axes)
      : function_(std::move(function)),
        best_(start),
        highest_(function_(start)),
        axes_(std::move(axes)) {}

  [[nodiscard]] const Eigen::VectorXd& mode() const { return best_; }

  /// A square root of the covariance of the normal that matches the peak.
  [[nodiscard]] const Eigen::MatrixXd& axes() const { return axes_; }

  /// Takes one step, and returns whether another is worthwhile.
  GREYFIT_LAZY bool step() {
    centre_ = best_;
    level_ = highest_;
    const Index size = centre_.size();
    Eigen::VectorXd slope(size);
    Eigen::MatrixXd curvature = Eigen::MatrixXd::Zero(size, size);
    Eigen::VectorXd falls(size);
    for (Index k = 0; k < size; ++k) {
      const Probe found = scale_axis(k);
      slope[k] = found.slope;
      falls[k] = found.two_sided ? found.fall : missing;
      // Along a flat axis, pretend to a curvature that leaves its length as it is.
      curvature(k, k) =
          std::abs(found.fall) > negligible && std::isfinite(found.fall) ? 2 * found.fall : 1;
      for (Index j = 0; j < k; ++j) {
        const Probe both = probe(axes_.col(j) + axes_.col(k));
        const double mixed = both.fall - falls[j] - falls[k];
        curvature(j, k) = curvature(k, j) = both.two_sided && std::isfinite(mixed) ? mixed : 0;
      }
    }
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> eigen(curvature);
    const Eigen::ArrayXd sizes = eigen.eigenvalues().array().abs();
    const Eigen::VectorXd widths = sizes.max(flattest * sizes.maxCoeff()).rsqrt();
    const Eigen::MatrixXd turn = eigen.eigenvectors() * widths.asDiagonal();
    axes_ *= turn;
    climb(axes_ * (turn.transpose() * slope));
    return highest_ - level_ > worthwhile_gain || widths.maxCoeff() > 10 * widths.minCoeff();
  }

 private:
  static constexpr double negligible = 1e-3;  ///< A change in log density that no chain would feel.
  static constexpr double worthwhile_gain =
      0.05;  ///< Less means the peak is within a third of an sd.
  static constexpr double flattest =
      1e-6;  ///< Of the curvatures: an axis grows 1000 times at most.

  struct Probe {
    double fall = 0;  ///< The mean loss of height on the two sides.
    double slope = 0;
    bool two_sided = true;
  };

  GREYFIT_LAZY double height(const Eigen::VectorXd& offset) {
    const Eigen::VectorXd point = centre_ + offset;
    const double value = function_(point);
    // Rounding must not lead the search along a flat direction.
    if (value > highest_ + negligible) {
      highest_ = value;
      best_ = point;
    }
    return value;
  }

  GREYFIT_LAZY Probe probe(const Eigen::VectorXd& offset) {
    const double ahead = height(offset);
    const double behind = height(-offset);
    if (std::min(ahead, behind) == -infinity) {  // An edge: the other side must tell the width.
      return {.fall = level_ - std::max(ahead, behind), .two_sided = false};
    }
    return {.fall = level_ - 0.5 * (ahead + behind), .slope = 0.5 * (ahead - behind)};
  }

  /// Stretches an axis until the density falls a little along it, well above rounding.
  GREYFIT_LAZY Probe scale_axis(Index k) {
    const double wanted = std::max(0.1, 1e-9 * std::abs(level_));
    Interval bracket{0, infinity};
    double length = 0.5;
    Probe found = probe(length * axes_.col(k));
    for (int trial = 0; trial < 40; ++trial) {
      const double ratio = std::abs(found.fall) / wanted;
      if (ratio > 0.25 && ratio < 4) {
        break;
      }
      (ratio < 1 ? bracket.lower : bracket.upper) = length;
      if (bracket.upper < 1.2 * bracket.lower) {
        length = bracket.lower;
        found = probe(length * axes_.col(k));
        break;
      }
      length = bracket.lower > 0 && bracket.upper < infinity
                   ? std::sqrt(bracket.lower * bracket.upper)
                   : length * std::clamp(1 / std::sqrt(ratio), 0.05, 20.0);
      found = probe(length * axes_.col(k));
    }
    if (bracket.upper == infinity && std::abs(found.fall) <= 0.25 * wanted) {
      return {};  // Flat without end.
    }
    axes_.col(k) *= length;
    return found;
  }

  /// Searches along Newton's step: further while that helps, or else nearer.
  GREYFIT_LAZY void climb(const Eigen::VectorXd& step) {
    double reached = height(step);
    if (reached > level_) {
      for (int power = 1; power < 20; ++power) {
        const double further = height(std::ldexp(1.0, power) * step);
        if (!(further > std::exchange(reached, further))) {
          break;
        }
      }
    }
    for (int power = 1; power < 20 && highest_ == level_; ++power) {
      if (height(std::ldexp(1.0, -power) * step) > level_ - negligible) {
        break;
      }
    }
  }

  Function function_;
  Eigen::VectorXd best_;
  double highest_;
  Eigen::MatrixXd axes_;
  Eigen::VectorXd centre_;  ///< Where this step's differences are taken.
  double level_ = 0;        ///< The height there.
};

}  // namespace greyfit::detail
