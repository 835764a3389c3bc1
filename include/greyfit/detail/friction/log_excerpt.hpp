/// @file
/// A small part of long logs, on which a friction law can be chosen as well as on all of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/filtered_log.hpp"
#include "greyfit/estimate/problem.hpp"

namespace greyfit::detail::driving {

/// Every `stride`-th sample of the smoothed positions, with the mean force about it.
GREYFIT_LAZY [[nodiscard]] inline Experiment thinned(const FilteredLog& log, Index first,
                                                     Index count, Index stride) {
  const DriveMotion& motion = log.motion();
  Experiment part{.axis = Eigen::VectorXd(count),
                  .inputs = Eigen::MatrixXd(count, log.drives()),
                  .name = log.label()};
  part.outputs = part.weights = part.inputs;
  for (Index drive = 0; drive < log.drives(); ++drive) {
    const auto [force, weights] = log.bridged_force(drive);
    for (Index i = 0, at = first; i < count; ++i, at += stride) {
      part.axis[i] = static_cast<double>(at) * motion.interval;
      part.inputs(i, drive) = motion.position(at + stride / 2, drive);
      part.outputs(i, drive) = force.segment(at, stride).mean();
      part.weights(i, drive) = weights.segment(at, stride).minCoeff();
    }
  }
  return part;
}

/// From each of a few equal parts of each log, the stretch that accelerates most. Nothing if the
/// logs are short, or if their filters differ.
GREYFIT_LAZY [[nodiscard]] inline std::optional<Problem<DriveModel>> excerpt_of(
    const Problem<DriveModel>& problem) {
  constexpr Index wanted = 48'000;   // Samples; they give a law's error to about 2%.
  constexpr Index long_enough = 3;   // Times that; below it, little time is saved.
  constexpr double per_period = 50;  // Samples of the force cutoff that place a reversal well.
  constexpr Index fewest_stretches = 4;
  constexpr double alike = 1.5;  // The greatest ratio of two cutoffs.
  Index samples = 0;
  for (const Experiment& log : problem.experiments()) {
    samples += log.samples();
  }
  if (samples < long_enough * wanted || problem.experiment_count() > wanted / 1000) {
    return {};
  }
  const std::vector<FilteredLog> logs = filtered_logs(problem.model(), problem.experiments());
  DriveOptions options = problem.model().options();
  options.filters = logs.front().motion().filters;
  options.filters.speeds = false;
  const Index parts = std::max<Index>(1, fewest_stretches / std::ssize(logs));
  std::vector<Experiment> stretches;
  for (const FilteredLog& log : logs) {
    const DriveMotion& motion = log.motion();
    if (std::abs(std::log(motion.filters.force_cutoff_hz / options.filters.force_cutoff_hz)) >
            std::log(alike) ||
        motion.interval != logs.front().motion().interval) {
      return {};
    }
    const Index stride = 2 * static_cast<Index>(log.filter().period() / per_period / 2) + 1;
    const Index available = motion.position.rows() / stride;
    const Index share = wanted / std::ssize(logs);
    const Index own_parts = available > share ? parts : 1;
    const Index count = std::min(available, share) / own_parts;
    const Index part = available / own_parts;
    for (Index begin = 0; begin + part <= available; begin += part) {
      const auto push = [&](Index at) {
        return motion.acceleration.middleRows(at * stride, count * stride).squaredNorm();
      };
      Index best = begin;
      for (Index at = begin + count; at + count <= begin + part; at += count) {
        best = push(at) > push(best) ? at : best;
      }
      const auto speed = motion.velocity.middleRows(best * stride, count * stride);
      if (constexpr double moving = 0.1; rms_of(speed) > moving * rms_of(motion.velocity)) {
        stretches.push_back(thinned(log, best * stride, count, stride));
      }
    }
  }
  if (stretches.empty()) {
    return {};
  }
  Problem<DriveModel> excerpt(DriveModel(problem.model().mechanism(), options),
                              std::move(stretches));
  excerpt.copy_parameters(problem);
  return excerpt;
}

}  // namespace greyfit::detail::driving
