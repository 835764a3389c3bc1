/// @file
/// Least-squares steps and covariances from a square triangular factor.
///
/// With the columns divided by their scales, R / D = U S V'. Singular values below
/// a tolerance count as zero, so a direction that the data do not see is never
/// moved along, and nothing depends on the units of the parameters.
#pragma once

#include <cmath>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// The product of small or thin matrices. As a function it is compiled once, where each expression
/// of Eigen's would bring a kernel of its own.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd product(const Eigen::MatrixXd& left,
                                                   const Eigen::MatrixXd& right);

/// Newton's method on 1 / |step| as a function of the damping (Hebden and More). It approaches the
/// radius from outside, in a few iterations.
class DampingSearch {
 public:
  explicit DampingSearch(double radius) : radius_(radius) {}

  [[nodiscard]] double damping() const { return damping_; }

  /// Raises the damping, or returns false if the step d that it gave is short enough.
  /// @param squares d'd.
  /// @param slope d' (R'R + damping)^-1 d.
  [[nodiscard]] bool raise(double squares, double slope) {
    if (std::sqrt(squares) <= near_enough * radius_ || ++iterations_ == most_iterations) {
      return false;
    }
    damping_ += (std::sqrt(squares) / radius_ - 1) * squares / slope;
    return true;
  }

 private:
  static constexpr double near_enough = 1.01;  ///< A trust radius is itself only a guess.
  static constexpr int most_iterations = 50;   ///< Only a step that is not finite takes so many.

  double radius_;
  double damping_ = 0;
  int iterations_ = 0;
};

class ScaledSvd {
 public:
  /// A column whose scale is 0 is left out. `tolerance` is relative to the largest singular value,
  /// or to `whole` if that is larger: the size of a scaled matrix of which this is a part.
  GREYFIT_LAZY ScaledSvd(const Eigen::MatrixXd& square, const Eigen::VectorXd& scales,
                         double tolerance, double whole = 0);

  [[nodiscard]] Index rank() const { return left_.cols(); }

  /// All the singular values, largest first.
  [[nodiscard]] const Eigen::VectorXd& singular_values() const { return values_; }

  /// Of the scaled matrix; infinite if its rank is not full.
  [[nodiscard]] double condition_number() const;

  /// An orthonormal basis of what the columns can reach.
  [[nodiscard]] const Eigen::MatrixXd& range() const { return left_; }

  /// The directions, in scaled parameters, that change nothing.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd null_space() const;

  /// W, where W W' is the pseudo-inverse of R'R.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd inverse_root() const;

  /// The step d that minimises |R d + residual| subject to |D d| <= radius.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd step(const Eigen::VectorXd& residual,
                                                  double radius) const;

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
