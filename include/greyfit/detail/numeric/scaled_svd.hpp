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
#include "greyfit/detail/numeric/dense.hpp"

namespace greyfit::detail {

class ScaledSvd {
 public:
  /// A column whose scale is 0 is left out. `tolerance` is relative to the largest singular value.
  ScaledSvd(const Eigen::MatrixXd& square, const Eigen::VectorXd& scales, double tolerance)
      : inverse_scales_(scales.size()) {
    if (square.cols() == 0) {
      return;
    }
    Eigen::MatrixXd scaled = Eigen::MatrixXd::Zero(square.rows(), square.cols());
    for (Index k = 0; k < scales.size(); ++k) {
      inverse_scales_[k] = scales[k] > 0 ? 1 / scales[k] : 0;
      add_scaled(column_data(scaled, k), inverse_scales_[k], column_data(square, k), square.rows());
    }
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
    constexpr int options = static_cast<int>(Eigen::NoQRPreconditioner) |
                            static_cast<int>(Eigen::ComputeFullU) | Eigen::ComputeFullV;
    const Eigen::JacobiSVD<Eigen::MatrixXd, options> svd(scaled);
#else
    const Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::NoQRPreconditioner> svd(
        scaled, Eigen::ComputeFullU | Eigen::ComputeFullV);
#endif
    values_ = svd.singularValues();
    Index rank = 0;
    while (rank < values_.size() && values_[rank] > tolerance * values_[0]) {
      ++rank;
    }
    left_ = corner(svd.matrixU(), square.rows(), rank);
    right_ = svd.matrixV();
  }

  [[nodiscard]] Index rank() const { return left_.cols(); }

  /// All the singular values, largest first.
  [[nodiscard]] const Eigen::VectorXd& singular_values() const { return values_; }

  /// Of the scaled matrix; infinite if its rank is not full.
  [[nodiscard]] double condition_number() const {
    return rank() > 0 && rank() == right_.cols() ? values_[0] / values_[rank() - 1] : infinity;
  }

  /// An orthonormal basis of what the columns can reach.
  [[nodiscard]] const Eigen::MatrixXd& range() const { return left_; }

  /// The directions, in scaled parameters, that change nothing.
  [[nodiscard]] Eigen::MatrixXd null_space() const {
    return corner(right_, right_.rows(), right_.cols() - rank(), rank());
  }

  /// W, where W W' is the pseudo-inverse of R'R.
  [[nodiscard]] Eigen::MatrixXd inverse_root() const {
    Eigen::MatrixXd root(right_.rows(), rank());
    for (Index k = 0; k < rank(); ++k) {
      for (Index i = 0; i < root.rows(); ++i) {
        root(i, k) = inverse_scales_[i] * right_(i, k) / values_[k];
      }
    }
    return root;
  }

  /// The step d that minimises |R d + residual| subject to |D d| <= radius.
  [[nodiscard]] Eigen::VectorXd step(const Eigen::VectorXd& residual, double radius) const {
    const Eigen::VectorXd along = transposed_times(left_, residual);
    Eigen::VectorXd step(rank());
    // Newton's method on 1 / |step| as a function of the damping (Hebden and More).
    // It approaches the radius from outside, in a few iterations.
    double damping = 0;
    for (int iteration = 0; iteration < 50; ++iteration) {
      double squares = 0;
      double slope = 0;
      for (Index k = 0; k < rank(); ++k) {
        const double curvature = values_[k] * values_[k] + damping;
        step[k] = -values_[k] * along[k] / curvature;
        squares += step[k] * step[k];
        slope += step[k] * step[k] / curvature;
      }
      if (std::sqrt(squares) <= 1.01 * radius) {
        break;
      }
      damping += (std::sqrt(squares) / radius - 1) * squares / slope;
    }
    return inverse_scales_.cwiseProduct(times(right_, step));
  }

 private:
  Eigen::VectorXd inverse_scales_;
  Eigen::VectorXd values_;
  Eigen::MatrixXd left_;
  Eigen::MatrixXd right_;
};

}  // namespace greyfit::detail
