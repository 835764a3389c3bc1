/// @file
/// How large the signals of a log are.
#pragma once

#include <cmath>

#include "greyfit/core/types.hpp"

namespace greyfit::detail::driving {

[[nodiscard]] inline double rms_of(const Eigen::Ref<const Eigen::MatrixXd>& columns) {
  return columns.norm() / std::sqrt(static_cast<double>(columns.size()));
}

/// The rms distance of the columns from their means.
[[nodiscard]] inline double spread_of(const Eigen::Ref<const Eigen::MatrixXd>& columns) {
  double squares = 0;
  for (Index k = 0; k < columns.cols(); ++k) {
    squares += (columns.col(k).array() - columns.col(k).mean()).square().sum();
  }
  return std::sqrt(squares / static_cast<double>(columns.size()));
}

/// The rms of the values that have a weight; NaN if none has.
[[nodiscard]] inline double rms_where(const Eigen::Ref<const Eigen::MatrixXd>& values,
                                      const Eigen::Ref<const Eigen::MatrixXd>& weights) {
  const auto counted = weights.array() > 0;
  return std::sqrt(counted.select(values.array().square(), 0.0).sum() /
                   static_cast<double>(counted.count()));
}

/// The rms distance from their mean of the values in a column that have a weight.
[[nodiscard]] inline double spread_where(const Eigen::VectorXd& values,
                                         const Eigen::VectorXd& weights) {
  const Eigen::VectorXd centred = values.array() - values.dot(weights) / weights.sum();
  return rms_where(centred, weights);
}

}  // namespace greyfit::detail::driving
