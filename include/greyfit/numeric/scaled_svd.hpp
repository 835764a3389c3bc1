/// @file
/// Least-squares steps and covariances from a square triangular factor.
///
/// With the columns divided by their scales, R / D = U S V'. Singular values below
/// a tolerance count as zero, so a direction that the data do not see is never
/// moved along, and nothing depends on the units of the parameters.
#pragma once

#include <Eigen/SVD>
#include <algorithm>
#include <cmath>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

class ScaledSvd {
 public:
  /// A column whose scale is 0 is left out. `tolerance` is relative to the largest singular value.
  ScaledSvd(const Eigen::MatrixXd& square, const Eigen::VectorXd& scales, double tolerance)
      : inverse_scales_((scales.array() > 0).select(scales.cwiseInverse(), 0.0)) {
    if (square.cols() == 0) {
      return;
    }
    const Eigen::MatrixXd scaled = square * inverse_scales_.asDiagonal();
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
    constexpr int options = static_cast<int>(Eigen::NoQRPreconditioner) |
                            static_cast<int>(Eigen::ComputeFullU) | Eigen::ComputeFullV;
    const Eigen::JacobiSVD<Eigen::MatrixXd, options> svd(scaled);
#else
    const Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::NoQRPreconditioner> svd(
        scaled, Eigen::ComputeFullU | Eigen::ComputeFullV);
#endif
    const Eigen::VectorXd& values = svd.singularValues();
    const Index rank = (values.array() > tolerance * values[0]).count();
    values_ = values.head(rank);
    left_ = svd.matrixU().leftCols(rank);
    right_ = svd.matrixV();
  }

  [[nodiscard]] Index rank() const { return values_.size(); }

  /// The singular values that count, largest first.
  [[nodiscard]] const Eigen::VectorXd& singular_values() const { return values_; }

  /// Of the scaled matrix; infinite if its rank is not full.
  [[nodiscard]] double condition_number() const {
    return rank() > 0 && rank() == right_.cols() ? values_[0] / values_[rank() - 1] : infinity;
  }

  /// An orthonormal basis of what the columns can reach.
  [[nodiscard]] const Eigen::MatrixXd& range() const { return left_; }

  /// The directions, in scaled parameters, that change nothing.
  [[nodiscard]] Eigen::MatrixXd null_space() const {
    return right_.rightCols(right_.cols() - rank());
  }

  /// W, where W W' is the pseudo-inverse of R'R.
  [[nodiscard]] Eigen::MatrixXd inverse_root() const {
    return inverse_scales_.asDiagonal() * right_.leftCols(rank()) *
           values_.cwiseInverse().asDiagonal();
  }

  /// The step d that minimises |R d + residual| subject to |D d| <= radius.
  [[nodiscard]] Eigen::VectorXd step(const Eigen::VectorXd& residual, double radius) const {
    if (rank() == 0) {
      return Eigen::VectorXd::Zero(inverse_scales_.size());
    }
    const Eigen::ArrayXd pull = values_.array() * left_.transpose().lazyProduct(residual).array();
    Eigen::ArrayXd curvature = values_.array().square();
    Eigen::VectorXd step = pull / curvature;
    // Newton's method on 1 / |step| as a function of the damping (Hebden and More).
    // It approaches the radius from outside, in a few iterations.
    for (int iteration = 0; iteration < 50 && step.norm() > 1.01 * radius; ++iteration) {
      const double slope = (step.array().square() / curvature).sum();
      curvature += (step.norm() / radius - 1) * step.squaredNorm() / slope;
      step = pull / curvature;
    }
    return -inverse_scales_.cwiseProduct(right_.leftCols(rank()).lazyProduct(step));
  }

 private:
  Eigen::VectorXd inverse_scales_;
  Eigen::VectorXd values_;
  Eigen::MatrixXd left_;
  Eigen::MatrixXd right_;
};

}  // namespace greyfit::detail
