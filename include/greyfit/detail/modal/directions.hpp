/// @file
/// The leading direction of a few complex vectors, which is all of an SVD that shapes need.
#pragma once

#include <complex>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// The unit vector u for which |u* columns| is greatest, by power iteration.
[[nodiscard]] inline Eigen::VectorXcd leading_direction(const Eigen::MatrixXcd& columns) {
  constexpr int iterations = 30;  // If the second is so close that more are needed, either will do.
  const Eigen::MatrixXcd gram = columns * columns.adjoint();
  Index greatest = 0;
  gram.diagonal().real().maxCoeff(&greatest);
  Eigen::VectorXcd direction = gram.col(greatest).normalized();
  for (int iteration = 0; iteration < iterations; ++iteration) {
    direction = (gram * direction).normalized();
  }
  return direction;
}

}  // namespace greyfit::detail
