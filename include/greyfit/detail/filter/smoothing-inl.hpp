/// @file
/// The bodies of estimate/smoothing.hpp.
#pragma once

#include <algorithm>
#include <cmath>

#include "greyfit/detail/filter/preparation.hpp"
#include "greyfit/estimate/smoothing.hpp"

namespace greyfit::detail {

/// @throws EvaluationError if no number of steps is enough.
GREYFIT_LAZY [[nodiscard]] inline Prepared prepare_accurately(const ErasedOdeModel& model,
                                                              const FilterRecord& record,
                                                              const FilterValues& values) {
  Prepared prepared =
      prepare_filter(model, record, checked_values(model, values), negligible_distance);
  require<EvaluationError>(prepared.accurate, "the filter is not accurate with ", prepared.steps,
                           " steps for each sample: the system is stiff, or the noise is next to "
                           "none; set steps_per_sample to go on regardless");
  return prepared;
}

GREYFIT_LAZY [[nodiscard]] inline NormalBand empty_band(Index samples, Index columns) {
  const Eigen::MatrixXd gaps = Eigen::MatrixXd::Constant(samples, columns, missing);
  return {gaps, gaps};
}

GREYFIT_LAZY double filter_likelihood(const ErasedOdeModel& model, const FilterValues& values,
                                      const Experiment& experiment) {
  const FilterRecord record(model, experiment, label_of(experiment, 0));
  Prepared prepared = prepare_accurately(model, record, values);
  const auto with_steps = [&](Index steps) {
    return innovations_of(model, record, prepared.values, steps).log_likelihood();
  };
  double result = with_steps(prepared.steps);
  // A likelihood is compared with others, so it gets the digits that a simulation would.
  for (double change = infinity; model.integration.steps_per_sample == 0 &&
                                 change > model.integration.tolerance &&
                                 2 * prepared.steps <= affordable_steps(model, record);) {
    prepared.steps *= 2;
    const double finer = with_steps(prepared.steps);
    change = std::abs(finer - result) / 15;  // The error that is left, at fourth order.
    result = finer;
  }
  return result;
}

GREYFIT_LAZY Smoothed smooth_record(const ErasedOdeModel& model, const FilterValues& values,
                                    const Experiment& experiment) {
  const FilterRecord record(model, experiment, label_of(experiment, 0));
  const Prepared prepared = prepare_accurately(model, record, values);
  Smoothed result{empty_band(experiment.samples(), model.states),
                  empty_band(experiment.samples(), model.outputs)};
  RecordFilter sensors(model, record, prepared.values, prepared.steps);
  const auto keep = [&](Index sample, const Eigen::VectorXd& mean, const Eigen::MatrixXd& spread) {
    if (sample < 0) {
      return;
    }
    const Eigen::VectorXd variances = spread.diagonal().cwiseMax(0);
    result.states.mean.row(sample) = mean.head(model.states);
    result.states.sd.row(sample) = variances.head(model.states).cwiseSqrt();
    sensors.belief = {mean, {variances.cwiseSqrt(), 0, 0}};
    sensors.observe_at(sample);
    for (Index output = 0; output < model.outputs; ++output) {
      const Eigen::VectorXd slopes = sensors.output_slopes(output);
      result.outputs.mean(sample, output) = sensors.predicted(output);
      result.outputs.sd(sample, output) =
          std::sqrt(std::max(0.0, slopes.dot(spread.lazyProduct(slopes))));
    }
  };
  smooth_backwards(model, record, prepared.values, prepared.steps, experiment.samples(), keep);
  return result;
}

GREYFIT_LAZY NormalBand forecast_record(const ErasedOdeModel& model, const FilterValues& values,
                                        const Experiment& experiment, Index horizon) {
  const FilterRecord record(model, experiment, label_of(experiment, 0));
  require(horizon >= 1 && horizon < experiment.samples(), "the horizon must be from 1 to ",
          experiment.samples() - 1, " samples, not ", horizon);
  const Prepared prepared = prepare_accurately(model, record, values);
  NormalBand result = empty_band(experiment.samples(), model.outputs);
  RecordFilter filter(model, record, prepared.values, prepared.steps);
  RecordFilter ahead(model, record, prepared.values, prepared.steps);
  for (Index known = 0, target = horizon; target < experiment.samples(); ++known, ++target) {
    filter.move_to(known);
    filter.measure(known);
    ahead.belief = filter.belief;
    for (Index sample = known + 1; sample <= target; ++sample) {
      ahead.move_to(sample);
    }
    ahead.observe_at(target);
    for (Index output = 0; output < model.outputs; ++output) {
      const double weight = record.weight(target, output);
      const double noise = values.measurement_noise[output] / (weight > 0 ? weight : 1);
      result.mean(target, output) = ahead.predicted(output);
      result.sd(target, output) = std::sqrt(ahead.predicted_variance(output) + noise * noise);
    }
  }
  return result;
}

}  // namespace greyfit::detail
