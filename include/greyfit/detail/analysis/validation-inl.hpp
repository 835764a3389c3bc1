/// @file
/// The bodies of analysis/validation.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "greyfit/analysis/validation.hpp"

namespace greyfit {

namespace detail {

/// `predicted` is in the order of the observed values. Weights only say what is left out.
[[nodiscard]] inline Score score_prediction(const Measurements& data,
                                            const Eigen::VectorXd& predicted, Index first) {
  double errors = 0;
  double spread = 0;
  Index count = 0;
  for (Index series = 0; series < data.outputs * data.parts; ++series) {
    double mean = 0;
    Index seen = 0;
    for (Index sample = first; sample < data.samples; ++sample) {
      const Index at = data.position(sample, series / data.parts);
      if (data.weight(at) > 0) {
        const Index row = at * data.parts + series % data.parts;
        const double change = data.values[row] - mean;
        mean += change / static_cast<double>(++seen);
        spread += change * (data.values[row] - mean);
        errors += (predicted[row] - data.values[row]) * (predicted[row] - data.values[row]);
      }
    }
    count += seen;
  }
  require(count > 0, data.label, " has no samples left to score");
  errors = std::isnan(errors) ? infinity : errors;
  count /= data.parts;
  return {.rmse = std::sqrt(errors / static_cast<double>(count)),
          .fit_percent = spread > 0 ? 100 * (1 - std::sqrt(errors / spread)) : missing,
          .samples = count};
}

/// Starts a one-experiment problem from an estimate, and frees only what validation may refit.
inline void prepare_refit(Objective& problem, const Estimate& estimate, const Validation& options) {
  for (Parameter& parameter : problem.mutable_parameters()) {
    const std::string own = parameter.name.substr(0, parameter.name.rfind('['));
    const ParameterEstimate& fitted =
        estimate[parameter.per_experiment ? indexed_name(own, options.fitted) : parameter.name];
    parameter.value = fitted.value;
    parameter.lower = std::min(parameter.lower, parameter.value);
    parameter.upper = std::max(parameter.upper, parameter.value);
    parameter.fixed = fitted.fixed || !parameter.per_experiment;
  }
  for (const std::string& name : options.refit) {
    problem.release(name);
  }
  for (const std::string& name : options.keep) {
    problem.parameter(name).fixed = true;
  }
}

GREYFIT_INLINE Score validate_objective(const Objective& whole, Objective beginning,
                                        const Estimate& estimate, const Validation& options) {
  prepare_refit(beginning, estimate, options);
  // A short record would otherwise trade one output's noise off against another's.
  const Eigen::VectorXd& noise = estimate.noise_sd;
  if (noise.size() > 1 && noise.size() == beginning.outputs() && noise.allFinite() &&
      noise.minCoeff() > 0) {
    beginning.set_noise(noise);
  }
  const Measurements& data = whole.measurements(0);
  try {
    Eigen::VectorXd values = beginning.values();
    if (!free_indices(beginning.parameters()).empty()) {
      values =
          LeastSquares{.tolerance = 1e-6, .check_residuals = false}.estimate(beginning).values();
    }
    return score_prediction(data, whole.prediction(values, 0), options.warmup);
  } catch (const EvaluationError&) {
    return score_prediction(data, Eigen::VectorXd::Constant(std::ssize(data.values), infinity),
                            options.warmup);
  }
}

}  // namespace detail

GREYFIT_INLINE Score pooled(const std::vector<Score>& scores) {
  detail::require(!scores.empty(), "there are no validation scores; give data to validate on");
  Score all{.rmse = 0, .fit_percent = 0};
  for (const Score& score : scores) {
    all.rmse += score.rmse * score.rmse * static_cast<double>(score.samples);
    all.fit_percent += score.fit_percent * static_cast<double>(score.samples);
    all.samples += score.samples;
  }
  all.rmse = std::sqrt(all.rmse / static_cast<double>(all.samples));
  all.fit_percent /= static_cast<double>(all.samples);
  return all;
}

}  // namespace greyfit
