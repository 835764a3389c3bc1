/// @file
/// How large the signals of a log are.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "greyfit/core/experiment.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit::detail::driving {

/// Of an acceleration; so much noise shrinks a mass by next to nothing.
inline constexpr double tolerable_noise = 0.01;

[[nodiscard]] inline std::string name_of(const Experiment& log) {
  return log.name.empty() ? "the log" : log.name;
}

GREYFIT_LAZY [[nodiscard]] inline double rms_of(const Eigen::Ref<const Eigen::MatrixXd>& columns) {
  return columns.norm() / std::sqrt(static_cast<double>(columns.size()));
}

/// The rms distance of the columns from their means.
GREYFIT_LAZY [[nodiscard]] inline double spread_of(
    const Eigen::Ref<const Eigen::MatrixXd>& columns) {
  double squares = 0;
  for (Index k = 0; k < columns.cols(); ++k) {
    squares += (columns.col(k).array() - columns.col(k).mean()).square().sum();
  }
  return std::sqrt(squares / static_cast<double>(columns.size()));
}

/// The rms of the values that have a weight; NaN if none has.
GREYFIT_LAZY [[nodiscard]] inline double rms_where(
    const Eigen::Ref<const Eigen::MatrixXd>& values,
    const Eigen::Ref<const Eigen::MatrixXd>& weights) {
  const auto counted = weights.array() > 0;
  return std::sqrt(counted.select(values.array().square(), 0.0).sum() /
                   static_cast<double>(counted.count()));
}

/// The rms distance from their mean of the values in a column that have a weight.
GREYFIT_LAZY [[nodiscard]] inline double spread_where(const Eigen::VectorXd& values,
                                                      const Eigen::VectorXd& weights) {
  const Eigen::VectorXd centred = values.array() - values.dot(weights) / weights.sum();
  return rms_where(centred, weights);
}

/// The value below which this share of the others lie. There must be some.
[[nodiscard]] inline double quantile_of(std::vector<double> values, double share) {
  const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

/// Each column's sums up to and with every row, times a step.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd running_sums(Eigen::MatrixXd columns,
                                                               double step) {
  for (Index i = 1; i < columns.rows(); ++i) {
    columns.row(i) += columns.row(i - 1);
  }
  return step * columns;
}

/// Differences over `stride` samples, taken `order` times.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd differences_of(Eigen::VectorXd series, int order,
                                                                 Index stride) {
  for (int k = 0; k < order; ++k) {
    const Index count = std::max<Index>(0, series.size() - stride);
    series = Eigen::VectorXd(series.tail(count) - series.head(count));
  }
  return series;
}

/// The sd of white noise on a series that is smooth for the most part, from the median size of its
/// differences. The series must be longer than they reach.
GREYFIT_LAZY [[nodiscard]] inline double noise_by_differences(const Eigen::VectorXd& series,
                                                              int order, Index stride = 1) {
  constexpr double median_of_normal = 0.6745;
  double gain = 1;  // Of the variance: 2 order over order.
  for (int k = 1; k <= order; ++k) {
    gain *= static_cast<double>(order + k) / k;
  }
  const Eigen::VectorXd sizes = differences_of(series, order, stride).cwiseAbs();
  return quantile_of({sizes.data(), sizes.data() + sizes.size()}, 0.5) / median_of_normal /
         std::sqrt(gain);
}

/// What a sum of so many squared residuals may hold beyond the `floor` of the force's own noise.
///
/// All of that may be noise in the accelerations, times the mass: a stale or late encoder has far
/// more than its differences show. Such noise shrinks a mass, and the more so where a load's clean
/// column can take the acceleration's place. The true mass m' is then at most m + excess * u / m,
/// where u is the variance of the fitted m for residuals of 1. That is the reverse regression, of
/// the acceleration on the force.
[[nodiscard]] inline double excess_of(double squares, double floor, double count) {
  return std::max(0.0, squares - floor) + squares * std::sqrt(2 / std::max(1.0, count));
}

/// Whether a load gains more than the smaller mass that comes with it would, if the excess of the
/// fit without it were all noise in the accelerations.
[[nodiscard]] inline bool gains_beyond_mass(double excess, double mass, double plain_excess,
                                            double plain_mass) {
  return plain_mass <= 0 || mass * std::sqrt(plain_excess) > plain_mass * std::sqrt(excess);
}

}  // namespace greyfit::detail::driving
