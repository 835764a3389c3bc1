/// @file
/// Mends positions that wrap round, or that are updated more slowly than they are logged.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/column_sizes.hpp"
#include "greyfit/detail/friction/drive_loads.hpp"
#include "greyfit/signal/resample.hpp"

namespace greyfit::detail::driving {

/// The encoder's step: the least change between two samples, or 0 if there is none.
[[nodiscard]] inline double quantum_of(const Eigen::VectorXd& position) {
  double least = infinity;
  for (Index i = 1; i < position.size(); ++i) {
    const double step = std::abs(position[i] - position[i - 1]);
    least = step > 0 ? std::min(least, step) : least;
  }
  return std::isinf(least) ? 0 : least;
}

/// Steps of more counts than this come at every update of an encoder.
inline constexpr double several_counts = 2.5;

/// The samples that are new readings. A value that is repeated between two like and brisk steps is
/// stale, since a smooth motion cannot pause so briefly. If such repeats are common, they are left
/// out, and so are all others that are no longer than most of them.
[[nodiscard]] inline std::vector<Index> fresh_samples(const Eigen::VectorXd& position) {
  constexpr double brisk = 0.2;       // Of the large steps; a sound encoder repeats only when slow.
  constexpr double alike = 3;         // The greatest ratio of the two steps.
  constexpr std::size_t fewest = 20;  // Stick and slip can look so a few times.
  constexpr double common = 0.02;     // Of the brisk steps.
  constexpr double most = 0.9;        // The quantile that is taken for a large step or hold.
  const Index count = position.size();
  std::vector<Index> changes{0};
  std::vector<double> steps{0};
  for (Index i = 1; i < count; ++i) {
    if (position[i] != position[i - 1]) {
      changes.push_back(i);
      steps.push_back(std::abs(position[i] - position[i - 1]));
    }
  }
  const double large =
      std::max(several_counts * quantum_of(position), brisk * quantile_of(steps, most));
  std::vector<bool> moving(changes.size());  // From each change to the next.
  std::vector<double> holds;
  for (std::size_t k = 1; k + 1 < changes.size(); ++k) {
    const double ratio = (position[changes[k + 1]] - position[changes[k]]) /
                         (position[changes[k]] - position[changes[k - 1]]);
    moving[k] = steps[k] > large && ratio * alike > 1 && ratio < alike;
    if (moving[k] && changes[k + 1] - changes[k] > 1) {
      holds.push_back(static_cast<double>(changes[k + 1] - changes[k]));
    }
  }
  const bool stale =
      holds.size() >= fewest && static_cast<double>(holds.size()) >
                                    common * static_cast<double>(std::ranges::count(moving, true));
  const Index hold = stale ? std::lround(quantile_of(holds, most)) : 1;
  std::vector<Index> fresh;
  changes.push_back(count + hold - 1);
  for (std::size_t k = 0; k + 1 < changes.size(); ++k) {
    fresh.push_back(changes[k]);
    const Index end =
        stale && moving[k] && changes[k + 1] - changes[k] <= 4 * hold ? 0 : changes[k + 1];
    for (Index at = changes[k] + hold; 2 * (end - at) > hold && at < count; at += hold) {
      fresh.push_back(at);
    }
  }
  return fresh;
}

/// An encoder with a clock of its own is updated between the samples, so each reading is first seen
/// up to a sample late. Within each run of motion the times are therefore made even, and none later
/// than it was seen, if that makes the speed smoother. A lost update ends a run.
GREYFIT_LAZY inline void even_out_times(Eigen::Ref<Eigen::VectorXd> time,
                                        const Eigen::VectorXd& readings, double quantum) {
  constexpr Index shortest = 4;
  constexpr double lost = 1.75;  // Times the mean hold; but one more than the least is no loss.
  const Eigen::VectorXd steps = differences_of(readings, 1, 1);
  const Eigen::VectorXd holds = differences_of(time, 1, 1);
  const double longest = std::max(lost * holds.mean(), holds.mean() + holds.minCoeff());
  for (Index first = 1, end = 1; first < time.size(); first = ++end) {
    while (end + 1 < time.size() && std::abs(steps[end]) > several_counts * quantum &&
           holds[end] < longest) {
      ++end;
    }
    if (const Index count = end - first + 1; count >= shortest) {
      auto seen = time.segment(first, count);
      const Eigen::VectorXd ramp = Eigen::VectorXd::LinSpaced(count, -1, 1).normalized();
      Eigen::VectorXd even = ramp.dot(seen) * ramp;
      even.array() += (seen - even).minCoeff();
      const auto roughness = [&](const Eigen::VectorXd& at) {
        return differences_of(
                   steps.segment(first, count - 1).cwiseQuotient(differences_of(at, 1, 1)), 1, 1)
            .norm();
      };
      if (roughness(even) < roughness(seen) && even[1] > time[first - 1]) {
        even[0] = std::max(even[0], std::midpoint(time[first - 1], std::min(even[1], seen[0])));
        seen = even;
      }
    }
  }
}

/// Undoes jumps of over half the range, if they are all of one size. Returns that size, or 0.
GREYFIT_LAZY inline double unwrap_readings(Eigen::VectorXd& readings) {
  constexpr double alike = 0.1;         // Of the period; the motion within a step is not exact.
  constexpr double near_a_turn = 0.01;  // Likewise.

  const Index steps = readings.size() - 1;
  const Eigen::VectorXd step = readings.tail(steps) - readings.head(steps);
  const double half = (readings.maxCoeff() - readings.minCoeff()) / 2;
  const auto jumps = [&](Index i) { return std::abs(step[i]) > half; };
  std::vector<double> sizes;
  for (Index i = 0; i < steps; ++i) {
    if (jumps(i)) {
      double moved = 0;
      double neighbours = 0;
      for (const Index other : {i - 1, i + 1}) {
        if (other >= 0 && other < steps && !jumps(other)) {
          moved += (step[other] - moved) / ++neighbours;
        }
      }
      sizes.push_back(std::abs(step[i] - moved));
    }
  }
  if (sizes.empty()) {
    return 0;
  }
  const auto all = Eigen::VectorXd::Map(sizes.data(), std::ssize(sizes));
  double period = all.mean();
  for (const double turn : usual_turns) {
    period = std::abs(period / turn - 1) < near_a_turn ? turn : period;
  }
  if (all.maxCoeff() - all.minCoeff() > alike * period || period < (1 - alike) * 2 * half) {
    return 0;
  }
  double turns = 0;
  for (Index i = 0; i < steps; ++i) {
    turns -= jumps(i) ? std::copysign(1.0, step[i]) : 0;
    readings[i + 1] += turns * period;
  }
  return period;
}

struct MendedPositions {
  Eigen::MatrixXd values{};
  double hold = 1;  ///< Samples for each reading, of the slowest encoder.
  Findings findings{};
};

/// The times need not be even.
GREYFIT_LAZY [[nodiscard]] inline MendedPositions mend_positions(const Experiment& log,
                                                                 const std::string& label) {
  constexpr Index fewest_readings = 4;  // For a cubic.
  MendedPositions mended{.values = log.inputs};
  for (Index drive = 0; drive < log.inputs.cols(); ++drive) {
    const std::vector<Index> fresh = fresh_samples(log.inputs.col(drive));
    const Index count = std::ssize(fresh);
    if (count < fewest_readings) {
      continue;
    }
    const std::string whose =
        concat("in ", label, ", ",
               log.inputs.cols() == 1 ? "the position" : concat("position ", drive + 1));
    Eigen::VectorXd time(count + 1);
    Eigen::VectorXd readings(count);
    for (Index k = 0; k < count; ++k) {
      time[k] = log.axis[fresh[k]];
      readings[k] = log.inputs(fresh[k], drive);
    }
    if (const double period = unwrap_readings(readings); period > 0) {
      mended.findings.add(finding::wrapped, concat(whose, " wraps round after ", rounded(period, 5),
                                                   "; it was unwrapped"));
    }
    if (count == log.samples()) {
      mended.values.col(drive) = readings;
      continue;
    }
    even_out_times(time.head(count), readings, quantum_of(log.inputs.col(drive)));
    // The first reading is of unknown age, and the last is held to the end: both ends go on
    // straight.
    const auto on_line = [&](Index k, double instant) {
      return std::lerp(readings[k], readings[k + 1], (instant - time[k]) / (time[k + 1] - time[k]));
    };
    readings[0] = on_line(1, time[0]);
    time[count] = log.axis[log.samples() - 1] + time[count - 1] - time[count - 2];
    const double beyond = on_line(count - 2, time[count]);
    readings.conservativeResize(count + 1);
    readings[count] = beyond;
    mended.values.col(drive) = resample(time, readings, log.axis);
    const double hold = static_cast<double>(log.samples()) / static_cast<double>(count);
    mended.hold = std::max(mended.hold, hold);
    mended.findings.add(finding::stale,
                        concat(whose, " is updated only every ", rounded(hold, 3),
                               " samples; it was interpolated between the updates"));
  }
  return mended;
}

}  // namespace greyfit::detail::driving
