/// @file
/// The leading direction of a few complex vectors, which is all of an SVD that shapes need.
#pragma once

#include <complex>

#include "greyfit/detail/modal/weighted_lines.hpp"

namespace greyfit::detail {

/// The unit vector u for which |u* columns| is greatest, by power iteration.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXcd leading_direction(
    const Eigen::MatrixXcd& columns) {
  constexpr int iterations = 30;  // If the second is so close that more are needed, either will do.
  const Index size = columns.rows();
  Eigen::MatrixXd parts(columns.cols(), 2 * size);
  parts << columns.real().transpose(), columns.imag().transpose();
  const Eigen::MatrixXd sums = cross_products(parts, parts);
  Eigen::MatrixXcd gram(size, size);
  gram.real() = sums.topLeftCorner(size, size) + sums.bottomRightCorner(size, size);
  gram.imag() = sums.bottomLeftCorner(size, size) - sums.topRightCorner(size, size);
  Index greatest = 0;
  gram.diagonal().real().maxCoeff(&greatest);
  Eigen::VectorXcd direction = gram.col(greatest).normalized();
  for (int iteration = 0; iteration < iterations; ++iteration) {
    direction = (gram * direction).normalized();
  }
  return direction;
}

}  // namespace greyfit::detail
