/// @file
/// Whether the experiments of a problem differ in their noise, and by how much.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "greyfit/detail/assess/residual_series.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"

namespace greyfit::detail {

/// A noise level from fewer spare samples is too uncertain to weigh an experiment by.
inline constexpr double fewest_samples_for_own_noise = 20;

/// Noise levels closer than this ratio cost under 1% in precision when taken as equal.
inline constexpr double negligible_noise_ratio = 1.15;

/// Each experiment's noise sd over their geometric mean, with a column for each output, from
/// residuals that were divided by the objective's present factors. Empty unless Bartlett's test
/// shows a difference, which equal noise does about once in a thousand times.
[[nodiscard]] inline Eigen::MatrixXd unequal_noise(const Objective& objective,
                                                   const std::vector<Eigen::VectorXd>& residuals) {
  const Index runs = objective.experiment_count();
  Eigen::MatrixXd squares = Eigen::MatrixXd::Zero(runs, objective.outputs());
  Eigen::MatrixXd counts = squares;
  for_each_series(objective, residuals, [&](Index run, Index output, const SeriesView& series) {
    const double factor = objective.measurements(run).noise_factor(output);
    squares(run, output) += factor * factor * series.squaredNorm();
    counts(run, output) += static_cast<double>(series.size());
  });
  const double unknowns =
      static_cast<double>(objective.free_parameters().size()) / static_cast<double>(squares.size());
  Eigen::MatrixXd factors = Eigen::MatrixXd::Ones(runs, objective.outputs());
  bool differs = false;
  for (Index output = 0; output < objective.outputs(); ++output) {
    const Eigen::ArrayXd freedom = counts.col(output).array() - unknowns;
    if (freedom.minCoeff() < fewest_samples_for_own_noise || squares.col(output).minCoeff() <= 0) {
      continue;
    }
    const Eigen::ArrayXd log_variances = (squares.col(output).array() / freedom).log();
    const double centre = counts.col(output).dot(log_variances.matrix()) / counts.col(output).sum();
    const double statistic = freedom.sum() * std::log(squares.col(output).sum() / freedom.sum()) -
                             (freedom * log_variances).sum();
    const double spread = std::exp((log_variances.maxCoeff() - log_variances.minCoeff()) / 2);
    if (statistic > chi_squared_limit(static_cast<double>(runs - 1)) &&
        spread > negligible_noise_ratio) {
      factors.col(output) = ((log_variances - centre) / 2).exp();
      differs = true;
    }
  }
  return differs ? factors : Eigen::MatrixXd();
}

}  // namespace greyfit::detail
