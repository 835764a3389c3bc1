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

/// The residuals of one output in one experiment.
struct NoiseSample {
  double squares = 0;
  double count = 0;
  double freedom = 0;

  [[nodiscard]] double variance() const { return squares / freedom; }
};

/// Bartlett's test, which equal noise fails about once in a thousand times.
GREYFIT_LAZY [[nodiscard]] inline bool differ_in_noise(const std::vector<NoiseSample>& samples) {
  NoiseSample pooled;
  double weighted_logs = 0;
  double least = infinity;
  double greatest = 0;
  for (const NoiseSample& sample : samples) {
    if (sample.freedom < fewest_samples_for_own_noise || sample.squares <= 0) {
      return false;
    }
    pooled.squares += sample.squares;
    pooled.freedom += sample.freedom;
    weighted_logs += sample.freedom * std::log(sample.variance());
    least = std::min(least, sample.variance());
    greatest = std::max(greatest, sample.variance());
  }
  return std::sqrt(greatest / least) > negligible_noise_ratio &&
         pooled.freedom * std::log(pooled.variance()) - weighted_logs >
             chi_squared_limit(static_cast<double>(samples.size() - 1));
}

/// Each experiment's noise sd over their geometric mean, with a column for each output, from
/// residuals that were divided by the objective's present factors. Empty unless they differ.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd unequal_noise(
    const Objective& objective, const std::vector<Eigen::VectorXd>& residuals) {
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
    std::vector<NoiseSample> samples(runs);
    for (Index run = 0; run < runs; ++run) {
      samples[run] = {squares(run, output), counts(run, output), counts(run, output) - unknowns};
    }
    if (differ_in_noise(samples)) {
      double weighted_logs = 0;
      for (const NoiseSample& sample : samples) {
        weighted_logs += sample.count * std::log(sample.variance());
      }
      const double centre = std::exp(weighted_logs / objective.observations()[output]);
      for (Index run = 0; run < runs; ++run) {
        factors(run, output) = std::sqrt(samples[run].variance() / centre);
      }
      differs = true;
    }
  }
  return differs ? factors : Eigen::MatrixXd();
}

}  // namespace greyfit::detail
