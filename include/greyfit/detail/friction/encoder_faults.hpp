/// @file
/// Mends positions that wrap round, or that are updated more slowly than they are logged.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/column_sizes.hpp"
#include "greyfit/detail/friction/drive_findings.hpp"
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

/// The samples that are new readings. A value that is repeated between two like steps of several
/// counts is stale, since a smooth motion cannot pause so briefly. If such repeats are common, all
/// that are no longer than they are left out.
[[nodiscard]] inline std::vector<Index> fresh_samples(const Eigen::VectorXd& position) {
  constexpr double several_counts = 2.5;
  constexpr double alike = 3;         // The greatest ratio of the two steps.
  constexpr std::size_t fewest = 20;  // Stick and slip can look so a few times.
  constexpr double common = 0.02;     // Of the changes.
  constexpr double most_holds = 0.9;  // The quantile that is taken for the longest hold.
  const Index count = position.size();
  std::vector<Index> changes{0};
  for (Index i = 1; i < count; ++i) {
    if (position[i] != position[i - 1]) {
      changes.push_back(i);
    }
  }
  const double large = several_counts * quantum_of(position);
  std::vector<double> holds;
  for (std::size_t k = 1; k + 1 < changes.size(); ++k) {
    const double before = position[changes[k]] - position[changes[k - 1]];
    const double ratio = (position[changes[k + 1]] - position[changes[k]]) / before;
    if (changes[k + 1] - changes[k] > 1 && std::abs(before) > large && ratio * alike > 1 &&
        ratio < alike) {
      holds.push_back(static_cast<double>(changes[k + 1] - changes[k]));
    }
  }
  const bool stale = holds.size() >= fewest && static_cast<double>(holds.size()) >
                                                   common * static_cast<double>(changes.size());
  const Index hold = stale ? std::lround(quantile_of(holds, most_holds)) : 1;
  std::vector<Index> fresh;
  changes.push_back(count + hold - 1);
  for (std::size_t k = 0; k + 1 < changes.size(); ++k) {
    fresh.push_back(changes[k]);
    for (Index at = changes[k] + hold; 2 * (changes[k + 1] - at) > hold && at < count; at += hold) {
      fresh.push_back(at);
    }
  }
  return fresh;
}

/// Undoes jumps of over half the range, if they are all of one size. Returns that size, or 0.
inline double unwrap_readings(Eigen::VectorXd& readings) {
  constexpr double alike = 0.1;         // Of the period; the motion within a step is not exact.
  constexpr double near_a_turn = 0.01;  // Likewise.
  constexpr double turn = 2 * std::numbers::pi;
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
  const double period = std::abs(all.mean() / turn - 1) < near_a_turn ? turn : all.mean();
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
[[nodiscard]] inline MendedPositions mend_positions(const Experiment& log,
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
