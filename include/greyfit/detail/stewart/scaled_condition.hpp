/// @file
/// How near a Jacobian or a regressor is to losing rank.
#pragma once

#include <cmath>

#include "greyfit/detail/numeric/scaled_svd.hpp"

namespace greyfit::detail {

/// A pose whose Jacobian has this condition number keeps too few digits to count as regular.
inline constexpr double singular_condition = 1e6;

/// The condition number of a square matrix with its columns divided by `scales`. A column
/// whose scale is 0 is left out.
GREYFIT_LAZY [[nodiscard]] inline double scaled_condition(const Eigen::MatrixXd& square,
                                                          const Eigen::VectorXd& scales) {
  if (!std::isfinite(square.sum())) {
    return infinity;
  }
  constexpr double rounding = 1e-14;
  const ScaledSvd svd(square, scales, rounding);
  const Eigen::VectorXd& values = svd.singular_values();
  return svd.rank() > 0 && svd.rank() == (scales.array() > 0).count()
             ? values[0] / values[svd.rank() - 1]
             : infinity;
}

}  // namespace greyfit::detail
