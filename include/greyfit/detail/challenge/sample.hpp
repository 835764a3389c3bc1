/// @file
/// Makes a problem cheap enough to be fitted many times over: less of it, and the fewest steps.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/rig.hpp"

namespace greyfit::detail::challenge {

/// The first records, or their beginnings: enough to show a rival, and quick to simulate.
GREYFIT_LAZY [[nodiscard]] inline Objective sample_of(const Objective& given, Index most_values) {
  constexpr Index most_runs = 12;  // Each adds columns of its own.
  std::vector<Experiment> records;
  Index room = most_values / given.outputs();
  for (Index k = 0; k < std::min(most_runs, given.experiment_count()) &&
                    8 * room * given.outputs() > most_values;
       ++k) {
    const Experiment& record = simulator_at(given, k)->course.experiment;
    room -= records.emplace_back(record.segment(0, std::min(room, record.samples()))).samples();
  }
  const bool whole = std::ssize(records) == given.experiment_count() && room > 0;
  return whole ? given : on_records(given, integration_for(given, {}), records);
}

/// The fewest fixed steps whose error is lost in the sensors' noise; 0 if the model is to choose.
GREYFIT_LAZY [[nodiscard]] inline Steps steps_for_noise(const Objective& given,
                                                        const Estimate& fit) {
  constexpr double harmless = 0.2;  // In sds, as a norm over the record.
  constexpr Steps most = 32;        // Beyond this, adaptive steps are cheaper.
  const auto simulator = simulator_at(given, 0);
  const Experiment& record = simulator->course.experiment;
  Objective started = given;
  started.start_from(fit);
  const Eigen::VectorXd values = started.model_values(started.values(), 0);
  const auto predicted = [&](Steps steps) {
    Eigen::MatrixXd outputs(record.samples(), given.outputs());
    Leg whole{.count = record.samples()};
    try {
      simulator->predict({as_span(values), {}, steps}, whole, outputs);
    } catch (const EvaluationError&) {
      outputs.setConstant(missing);
    }
    return outputs;
  };
  if (!simulator->course.steps_are_open() || !simulator->smooth(as_span(values))) {
    return 0;
  }
  Eigen::MatrixXd coarse = predicted(1);
  for (Steps steps = 1; steps <= most; steps *= 2) {
    Eigen::MatrixXd fine = predicted(2 * steps);
    bool enough = true;
    for (Index k = 0; k < fine.cols(); ++k) {
      const double noise = std::min(white_noise(record.outputs.col(k)),
                                    white_noise(record.outputs.col(k) - fine.col(k)));
      enough = enough && (fine.col(k) - coarse.col(k)).norm() <= harmless * noise;
    }
    if (enough) {
      return steps;
    }
    coarse = std::move(fine);
  }
  return 0;
}

}  // namespace greyfit::detail::challenge
