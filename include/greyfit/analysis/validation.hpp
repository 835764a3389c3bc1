/// @file
/// How well a fitted model predicts data that it has not seen.
///
/// The prediction is a free simulation. One step ahead, almost any model looks good
/// on an oversampled record.
///
///     fit.validation.push_back(validate(problem.model(), fit, other_run, {.warmup = 50}));
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "greyfit/estimate/least_squares.hpp"

namespace greyfit {

/// What validate() may adjust to the new experiment. By default that is the parameters of
/// which each experiment has its own, such as the initial state, and nothing else.
struct Validation {
  Index warmup = 0;  ///< Refit on so many first samples, and score the rest; 0 uses all for both.
  std::vector<std::string> refit{};  ///< Shared parameters to refit as well, such as an offset.
  std::vector<std::string> keep{};   ///< Per-experiment parameters to keep as they were fitted.
  Index fitted = 0;  ///< The fitted experiment, from 0, whose own values are kept or started from.
};

namespace detail {

/// `predicted` is in the order of the observed values. Weights only say what is left out.
[[nodiscard]] inline Score score_prediction(const Observed& data, const Eigen::VectorXd& predicted,
                                            Index first) {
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
  for (Parameter& parameter : ObjectiveAccess::parameters(problem)) {
    const std::string own = parameter.name.substr(0, parameter.name.rfind('['));
    parameter.value =
        estimate[parameter.per_experiment ? indexed_name(own, options.fitted) : parameter.name]
            .value;
    parameter.lower = std::min(parameter.lower, parameter.value);
    parameter.upper = std::max(parameter.upper, parameter.value);
    parameter.fixed = parameter.fixed || !parameter.per_experiment;
  }
  for (const std::string& name : options.refit) {
    problem.release(name);
  }
  for (const std::string& name : options.keep) {
    problem.parameter(name).fixed = true;
  }
}

[[nodiscard]] inline Score validate_objective(const Objective& whole, Objective beginning,
                                              const Estimate& estimate, const Validation& options) {
  prepare_refit(beginning, estimate, options);
  const Observed& data = ObjectiveAccess::observed(whole, 0);
  try {
    Eigen::VectorXd values = beginning.values();
    if (!free_indices(beginning.parameters()).empty()) {
      values =
          LeastSquares{.tolerance = 1e-6, .check_residuals = false}.estimate(beginning).values();
    }
    return score_prediction(data, ObjectiveAccess::predict(whole, values, 0), options.warmup);
  } catch (const EvaluationError&) {
    return score_prediction(data, Eigen::VectorXd::Constant(std::ssize(data.values), infinity),
                            options.warmup);
  }
}

}  // namespace detail

/// Scores a fitted model on an experiment. A simulation that fails scores an infinite RMSE.
/// @throws InvalidArgument if the estimate lacks a parameter of the model, a name is
/// unknown, or the warm-up leaves nothing to score.
template <Model M>
[[nodiscard]] Score validate(const M& model, const Estimate& estimate, const DataOf<M>& experiment,
                             const Validation& options = {}) {
  const Objective whole = Problem{model, experiment};
  detail::require(options.warmup >= 0 && options.warmup < experiment.samples(), "a warm-up of ",
                  options.warmup, " samples leaves nothing to score among ", experiment.samples());
  return detail::validate_objective(
      whole,
      options.warmup > 0 ? Objective(Problem{model, experiment.segment(0, options.warmup)}) : whole,
      estimate, options);
}

/// The RMSE of several experiments taken as one, and their mean fit by samples.
/// @throws InvalidArgument if there are none.
[[nodiscard]] inline Score pooled(const std::vector<Score>& scores) {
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
