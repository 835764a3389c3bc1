/// @file
/// Takes the sensors' faults out of the data, for the methods that know ideal sensors alone.
#pragma once

#include <algorithm>
#include <vector>

#include "greyfit/detail/challenge/rig.hpp"
#include "greyfit/detail/shooting/segment_search.hpp"
#include "greyfit/estimate/curve.hpp"
#include "greyfit/signal/delay.hpp"

namespace greyfit::detail::challenge {

/// Whether a parameter is one of many under the same normal prior, as a curve's bends are. Together
/// they make a shape, which a search or a pilot fit need not find again.
[[nodiscard]] inline bool is_penalised(const Objective& problem, Index position) {
  const Prior& prior = problem.parameters()[position].prior;
  return prior.kind() == Prior::Kind::normal &&
         std::ranges::count_if(problem.parameters(), [&](const Parameter& other) {
           return !other.per_experiment && other.prior.kind() == prior.kind() &&
                  other.prior.location() == 0 && other.prior.scale() == prior.scale();
         }) >= Curve::bends;
}

/// A filter or a gap cannot be taken out of the data, nor can a delay that only some outputs have.
[[nodiscard]] inline bool can_be_cleaned(const Setup& setup, Index outputs) {
  return std::ranges::none_of(setup.repairs, [&](const Repair& repair) {
    return repair.kind == Kind::sensor_lag || repair.kind == Kind::ac_coupling ||
           repair.kind == Kind::gap ||
           (repair.kind == Kind::delay && outputs > 1 && repair.channel >= 0);
  });
}

/// The problem as given, at the repaired one's values and on what ideal sensors would have read.
GREYFIT_LAZY [[nodiscard]] inline Objective cleaned(const Objective& given,
                                                    const Repaired& problem) {
  const Rig<>& rig = problem.rig();
  std::vector<Experiment> records;
  for (Index k = 0; k < problem.experiment_count(); ++k) {
    const Eigen::VectorXd values = problem.model_values(problem.values(), k);
    Experiment& record = records.emplace_back(rig.record(k));
    for (Index output = 0; output < problem.outputs(); ++output) {
      record.outputs.col(output) -= rig.sensors[output].additions(as_span(values), record.axis);
    }
    const double delay = rig.sensors.front().delay(as_span(values));
    for (Index input = 0; input < input_count(record) && delay != 0; ++input) {
      const Interpolation kind = rig.model(k).course.inputs().kind(input);
      record.inputs.col(input) = with_delayed_inputs(record, delay, kind).inputs.col(input);
    }
  }
  Objective clean = on_records(given, rig.model(0).course.integration, records);
  clean.copy_parameters(problem);
  return clean;
}

/// The problem with a likely zero taken from each output: its mean if it swings about that, and
/// else its first reading.
GREYFIT_LAZY [[nodiscard]] inline Objective levelled(const Objective& given) {
  constexpr Index many_swings = 30;  // Memories in a record: five periods.
  const bool swings = many_swings * memory_of_outputs(given) < given.measurements(0).samples;
  std::vector<Experiment> records = records_for(given, {});
  for (Experiment& record : records) {
    for (auto readings : record.outputs.colwise()) {
      readings.array() -= mean_of(readings.head(swings ? readings.size() : 1));
    }
  }
  return on_records(given, integration_for(given, {}), records);
}

}  // namespace greyfit::detail::challenge
