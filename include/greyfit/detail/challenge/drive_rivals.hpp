/// @file
/// The rivals of the drive: other accounts of what the inputs did. Each takes one simulation.
#pragma once

#include <utility>
#include <vector>

#include "greyfit/detail/challenge/sensor_rivals.hpp"
#include "greyfit/detail/challenge/survey.hpp"
#include "greyfit/signal/delay.hpp"

namespace greyfit::detail::challenge {

/// What another form of the problem adds to the prediction, at the same values.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd change_by(const Survey& survey,
                                                            const Repaired& other) {
  Eigen::MatrixXd change = survey.zeros(1);
  for (Index k = 0; k < other.experiment_count(); ++k) {
    const Index first = survey.series[k * other.outputs()].first;
    if (!tabulated(other, survey.values, k, &change(first, 0))) {
      change.middleRows(first, std::ssize(other.measurements(k).values)) =
          other.prediction(survey.values, k);
    }
  }
  change -= survey.simulated;
  return change;
}

/// Adds a repair. The two ways to read an input undo one another.
[[nodiscard]] inline Setup with_repair(Setup setup, const Repair& repair) {
  if (repair.kind == Kind::held_input || repair.kind == Kind::smooth_input) {
    std::erase(setup.repairs, Repair{Kind::held_input, repair.channel});
    std::erase(setup.repairs, Repair{Kind::smooth_input, repair.channel});
  }
  setup.repairs.push_back(repair);
  return setup;
}

GREYFIT_LAZY [[nodiscard]] inline bool has_spikes(const Rig<>& rig, Index runs, Index input) {
  for (Index run = 0; run < runs; ++run) {
    if (const Experiment& record = rig.record(run);
        input < input_count(record) &&
        without_spikes(record.inputs.col(input)) != record.inputs.col(input)) {
      return true;
    }
  }
  return false;
}

/// `survey` is of `given` with `setup`. Spikes are looked for only if its errors are `patterned`.
GREYFIT_LAZY inline void add_drive_rivals(const Survey& survey, const Objective& given,
                                          const Setup& setup, bool patterned,
                                          std::vector<Rival>& rivals) {
  const Rig<>& rig = survey.problem.rig();
  const Integration& integration = rig.model(0).course.integration;
  std::vector<std::pair<Index, Index>> moving;  // An input, and a run in which it varies.
  for (Index input = 0; input < input_count(rig.record(0)); ++input) {
    for (Index run = 0; run < given.experiment_count(); ++run) {
      if (input < input_count(rig.record(run)) && input_varies(rig.record(run), input)) {
        moving.emplace_back(input, run);
        break;
      }
    }
  }
  for (const auto& [input, run] : moving) {
    const auto add = [&](const Repair& repair) {
      rivals.push_back({.columns = change_by(survey, Repaired(given, with_repair(setup, repair))),
                        .repair = repair,
                        .whole = true});
    };
    const bool held = rig.model(run).course.inputs().kind(input) == Interpolation::hold;
    if (integration.interpolation == Interpolation::automatic &&
        input < std::ssize(integration.held_inputs)) {
      add({held ? Kind::smooth_input : Kind::held_input, input});
    }
    constexpr double noticeable = 0.005;  // Of the input's range; less biases a gain by under 0.1%.
    const auto logged = rig.record(run).inputs.col(input);
    if (white_noise(logged) > noticeable * (logged.maxCoeff() - logged.minCoeff())) {
      add({Kind::noisy_input, input});
    }
    if (patterned && has_spikes(rig, given.experiment_count(), input)) {
      add({Kind::input_spikes, input});
    }
    if (moving.size() >
        1) {  // A single input's delay is one of the outputs, which can be repaired.
      const double delay = typical_interval(rig.record(run).axis);
      std::vector<Experiment> records = records_for(given, {});
      for (Experiment& record : records) {
        if (input < input_count(record)) {
          record.inputs.col(input) = with_delayed_inputs(record, delay).inputs.col(input);
        }
      }
      const Objective late = on_records(given, integration, records);
      rivals.push_back({.columns = change_by(survey, Repaired(late, setup)) / delay,
                        .repair = {Kind::delay, input},
                        .choices = usual_faults,
                        .repairable = false});
    }
  }
  if (!moving.empty() && given.outputs() > 1) {
    Rival all{.columns = -survey.speeds(), .repair = {Kind::delay, -1}, .choices = usual_faults};
    all.guess = likeliest_delay(survey, survey.series.front());
    rivals.push_back(std::move(all));
  }
}

}  // namespace greyfit::detail::challenge
