/// @file
/// The bodies of analysis/validation.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "greyfit/analysis/validation.hpp"
#include "greyfit/detail/analysis/windows.hpp"
#include "greyfit/detail/challenge/challenge.hpp"
#include "greyfit/detail/challenge/setup.hpp"

namespace greyfit {

namespace detail {

/// The sums behind a Score.
struct Tally {
  double errors = 0;
  double spread = 0;
  Index count = 0;

  [[nodiscard]] Score score() const {
    const double squares = std::isnan(errors) && count > 0 ? infinity : errors;
    return {.rmse = std::sqrt(squares / static_cast<double>(count)),
            .fit_percent = spread > 0 ? 100 * (1 - std::sqrt(squares / spread)) : missing,
            .samples = count};
  }
};

/// `predicted` is in the order of the observed values. Weights only say what is left out.
[[nodiscard]] inline Score score_prediction(const Measurements& data,
                                            const Eigen::VectorXd& predicted,
                                            const Windows& windows) {
  std::vector<Tally> tallies(data.outputs);
  for (Index series = 0; series < data.outputs * data.parts; ++series) {
    Tally& tally = tallies[series / data.parts];
    double mean = 0;
    tally.count = 0;
    for (Index sample = 0; sample < data.samples; ++sample) {
      const Index at = data.position(sample, series / data.parts);
      if (data.weight(at) > 0 && windows.scores(sample)) {
        const Index row = at * data.parts + series % data.parts;
        const double change = data.values[row] - mean;
        mean += change / static_cast<double>(++tally.count);
        tally.spread += change * (data.values[row] - mean);
        tally.errors += (predicted[row] - data.values[row]) * (predicted[row] - data.values[row]);
      }
    }
  }
  Tally all;
  for (const Tally& tally : tallies) {
    all = {all.errors + tally.errors, all.spread + tally.spread, all.count + tally.count};
  }
  require(all.count > 0, data.label, " has no samples left to score");
  Score score = all.score();
  if (data.outputs > 1) {
    score.outputs.resize(data.outputs);
    std::ranges::transform(tallies, score.outputs.begin(), &Tally::score);
  }
  return score;
}

/// Starts a one-experiment problem from an estimate, and frees only what validation may refit.
GREYFIT_LAZY inline void prepare_refit(Objective& problem, const Objective& of_model,
                                       const Estimate& estimate, const Validation& options) {
  const std::vector<Parameter> of_rig = challenge::model_parameters(problem);
  for (Index k = 0; k < std::ssize(of_rig); ++k) {
    Parameter& parameter = problem.mutable_parameters()[Rerouted::layout_of(problem, 0)[k]];
    const std::string name =
        parameter.per_experiment ? indexed_name(of_rig[k].name, options.fitted) : parameter.name;
    if (k >= std::ssize(of_model.parameters()) && find_all(estimate.parameters, name).empty()) {
      continue;  // The state after a gap.
    }
    const ParameterEstimate& fitted = estimate[name];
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

GREYFIT_LAZY Score validate_objective(const Objective& given, Objective beginning,
                                      const Estimate& estimate, const Validation& options) {
  const std::vector<Repair> repairs =
      lasting_repairs(estimate, given, beginning, options.horizon != 0 || estimate.horizon != 0);
  const Objective whole = with_repairs(given, repairs);
  beginning = with_repairs(beginning, repairs);
  prepare_refit(beginning, given, estimate, options);
  // A short record would otherwise trade one output's noise off against another's.
  const Eigen::VectorXd& noise = estimate.noise_sd;
  if (noise.size() > 1 && noise.size() == beginning.outputs() && noise.allFinite() &&
      noise.minCoeff() > 0) {
    beginning.set_noise(noise);
  }
  const Measurements& data = whole.measurements(0);
  const Index horizon = options.horizon != 0 || estimate.horizon == 0
                            ? options.horizon
                            : estimate.horizon + options.warmup;
  require(horizon == 0 || horizon > options.warmup, "a horizon of ", horizon,
          " samples leaves nothing to score after a warm-up of ", options.warmup);
  const Windows windows{data.samples, horizon > 0 ? horizon : data.samples, options.warmup};
  Eigen::VectorXd predicted;
  try {
    if (horizon == 0 || frees_more_than_state(beginning)) {
      beginning.set_values(refitted(beginning));
    }
    predicted = horizon > 0 ? predict_in_windows(whole, beginning, windows)
                            : whole.prediction(beginning.values(), 0);
  } catch (const EvaluationError&) {
    predicted.setConstant(std::ssize(data.values), infinity);
  }
  Score score = score_prediction(data, predicted, windows);
  score.horizon = horizon;
  return score;
}

}  // namespace detail

GREYFIT_INLINE Score pooled(const std::vector<Score>& scores) {
  detail::require(!scores.empty(), "there are no validation scores; give data to validate on");
  Score all{.rmse = 0, .fit_percent = 0};
  std::vector<std::vector<Score>> by_output(scores.front().outputs.size());
  for (const Score& score : scores) {
    if (score.samples > 0) {
      all.rmse += score.rmse * score.rmse * static_cast<double>(score.samples);
      all.fit_percent += score.fit_percent * static_cast<double>(score.samples);
      all.samples += score.samples;
    }
    all.horizon = std::max(all.horizon, score.horizon);
    by_output.resize(std::min(by_output.size(), score.outputs.size()));
    for (std::size_t output = 0; output < by_output.size(); ++output) {
      by_output[output].push_back(score.outputs[output]);
    }
  }
  all.rmse = std::sqrt(all.rmse / static_cast<double>(all.samples));
  all.fit_percent /= static_cast<double>(all.samples);
  all.outputs.resize(by_output.size());
  std::ranges::transform(by_output, all.outputs.begin(), pooled);
  return all;
}

}  // namespace greyfit
