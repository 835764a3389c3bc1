/// @file
/// Least-squares steps and covariances from a square triangular factor.
///
/// With the columns divided by their scales, R / D = U S V'. Singular values below
/// a tolerance count as zero, so a direction that the data do not see is never
/// moved along, and nothing depends on the units of the parameters.
#pragma once

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

class ScaledSvd {
 public:
  /// A column whose scale is 0 is left out. `tolerance` is relative to the largest singular value.
  ScaledSvd(const Eigen::MatrixXd& square, const Eigen::VectorXd& scales, double tolerance);

  [[nodiscard]] Index rank() const { return left_.cols(); }

  /// All the singular values, largest first.
  [[nodiscard]] const Eigen::VectorXd& singular_values() const { return values_; }

  /// Of the scaled matrix; infinite if its rank is not full.
  [[nodiscard]] double condition_number() const;

  /// An orthonormal basis of what the columns can reach.
  [[nodiscard]] const Eigen::MatrixXd& range() const { return left_; }

  /// The directions, in scaled parameters, that change nothing.
  [[nodiscard]] Eigen::MatrixXd null_space() const;

  /// W, where W W' is the pseudo-inverse of R'R.
  [[nodiscard]] Eigen::MatrixXd inverse_root() const;

  /// The step d that minimises |R d + residual| subject to |D d| <= radius.
  [[nodiscard]] Eigen::VectorXd step(const Eigen::VectorXd& residual, double radius) const;

 private:
  Eigen::VectorXd inverse_scales_;
  Eigen::VectorXd values_;
  Eigen::MatrixXd left_;
  Eigen::MatrixXd right_;
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/numeric/scaled_svd-inl.hpp"
#endif
