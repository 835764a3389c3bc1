/// @file
/// Makes a problem cheap enough to be fitted many times over: less of it, and the fewest steps.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/rig.hpp"
#include "greyfit/detail/shooting/first_steps.hpp"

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

/// The fewest fixed steps, from `least` on, whose error in one run is lost in the sensors' noise,
/// or in a `misfit` of that RMS; 0 if the model is to choose.
GREYFIT_LAZY [[nodiscard]] inline Steps steps_for_run(const Objective& problem, Index run,
                                                      Steps least, double misfit) {
  constexpr double harmless = 0.2;  // In sds, as a norm over the record.
  constexpr Steps most = 64;        // Beyond this, adaptive steps are cheaper.
  const auto simulator = simulator_at(problem, run);
  const Experiment& record = simulator->course.experiment;
  const Eigen::VectorXd values = problem.model_values(problem.values(), run);
  const auto predicted = [&](Steps steps) {
    Eigen::MatrixXd outputs(record.samples(), problem.outputs());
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
  for (Steps steps = least; steps <= most;) {
    const Eigen::MatrixXd fine = predicted(2 * steps);
    const Eigen::MatrixXd errors = fine - predicted(steps);
    Steps needed = 0;
    for (Index k = 0; k < fine.cols(); ++k) {
      const double noise = std::min(white_noise(record.outputs.col(k)),
                                    white_noise(record.outputs.col(k) - fine.col(k)));
      // Steps that are far too few do not show their order, or blow up.
      needed =
          std::max(needed, std::fmin(4 * steps, steps_for(steps, errors.col(k).norm(),
                                                          harmless * std::max(noise, misfit))));
    }
    if (needed <= steps) {
      return steps;
    }
    steps = needed;
  }
  return 0;
}

/// The same for all runs, at a fit's values as far as it has them.
GREYFIT_LAZY [[nodiscard]] inline Steps steps_for_noise(Objective problem, const Estimate& fit,
                                                        Steps least = 1, double misfit = 0) {
  problem.start_from(fit);
  for (Index run = 0; run < problem.experiment_count() && least > 0; ++run) {
    least = steps_for_run(problem, run, least, misfit);
  }
  return least;
}

}  // namespace greyfit::detail::challenge
