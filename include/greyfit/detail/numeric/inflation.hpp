/// @file
/// How many residuals in a row are worth one that is independent.
#pragma once

#include <algorithm>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// By how much the residuals' correlation multiplies the variance of a slow column's coefficient:
/// (1 + r) / (1 - r), where r is that of neighbours. A residual of 0 is a break in the series.
[[nodiscard]] inline double inflation_of(const Eigen::MatrixXd& residuals) {
  double products = 0;
  double squares = 0;
  for (Index at = 1; at < residuals.size(); ++at) {
    if (const double product = residuals(at - 1) * residuals(at); product != 0) {
      products += product;
      squares += (residuals(at - 1) * residuals(at - 1) + residuals(at) * residuals(at)) / 2;
    }
  }
  return products > 0 ? std::min((squares + products) / (squares - products),
                                 static_cast<double>(residuals.rows()))
                      : 1;
}

}  // namespace greyfit::detail
