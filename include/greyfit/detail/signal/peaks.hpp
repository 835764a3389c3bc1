/// @file
/// The peaks of a complex response that stand clear of its noise, and which way each one turns.
///
/// Through a resonance the phase lags by up to 180 degrees. Through a hump between two
/// antiresonances it stands still, and in a conjugated response it leads.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/median.hpp"

namespace greyfit::detail {

/// A peak that is this many times as high as its feet is plain to see.
inline constexpr double plain_prominence = 2;

struct Peak {
  Index top = 0;          ///< The highest line.
  Index left_foot = 0;    ///< The lowest line before a higher peak, or the end, on that side.
  Index right_foot = 0;   ///< Likewise.
  double half_width = 0;  ///< At half power, in the unit of the axis.
  double prominence = 1;  ///< The height over that of the higher foot.
  double lag = 0;         ///< The sum of the sines of the phase's falls across that width.
  bool sharp = false;     ///< The phase jumps too far between two lines to show a direction.

  /// Whether the phase behaves as a pole's does. `direction` is -1 for a conjugated response.
  [[nodiscard]] bool resonates(double direction = 1) const {
    constexpr double least_lag = 0.5;  // A third of the right angle of a mode that stands alone.
    return sharp || direction * lag > least_lag;
  }
};

/// The median magnitude of each three lines, which ignores one spike.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd despiked_magnitude(
    const Eigen::VectorXcd& values) {
  const Eigen::VectorXd size = values.cwiseAbs2().cwiseSqrt();
  Eigen::VectorXd level = size;
  for (Index i = 1; i + 1 < size.size(); ++i) {
    level[i] =
        std::clamp(size[i], std::min(size[i - 1], size[i + 1]), std::max(size[i - 1], size[i + 1]));
  }
  return level;
}

/// For each line, the lowest one between it and the next higher one in the direction `step`.
/// Of equal lines the first counts as the higher, so that a plateau is one peak.
[[nodiscard]] inline std::vector<Index> feet_of(const Eigen::VectorXd& level, Index step) {
  std::vector<Index> feet(level.size());
  std::vector<Index> unsurpassed;
  for (Index n = 0; n < level.size(); ++n) {
    const Index line = step < 0 ? n : level.size() - 1 - n;
    Index lowest = line;
    while (!unsurpassed.empty() && (level[unsurpassed.back()] < level[line] ||
                                    (step > 0 && level[unsurpassed.back()] == level[line]))) {
      const Index passed = feet[unsurpassed.back()];
      lowest = level[passed] < level[lowest] ? passed : lowest;
      unsurpassed.pop_back();
    }
    feet[line] = lowest;
    unsurpassed.push_back(line);
  }
  return feet;
}

/// The sd of the real or imaginary noise near a line, from the median second difference.
GREYFIT_LAZY [[nodiscard]] inline double noise_near(const Eigen::VectorXcd& values, Index line) {
  constexpr Index reach = 16;  // Enough lines that a peak's own curvature is the minority.
  const Index first = std::max<Index>(line - reach, 1);
  const Index count = std::min(line + reach, values.size() - 2) - first + 1;
  const Eigen::VectorXd bends =
      (values.segment(first - 1, count) + values.segment(first + 1, count) -
       2 * values.segment(first, count))
          .cwiseAbs2();
  return std::sqrt(middle_value(bends) / (6 * 2 * std::numbers::ln2));
}

/// Fills in the width and the turn of the phase.
inline void measure_peak(Peak& peak, const Eigen::VectorXd& axis, const Eigen::VectorXcd& values,
                         const Eigen::VectorXd& level) {
  constexpr double jump_cosine = -0.8;  // Beyond 143 degrees, noise or a delay can wrap a step.
  const double half_power = level[peak.top] / std::numbers::sqrt2;
  Index first = peak.top;
  Index last = peak.top;
  while (first > peak.left_foot && level[first] > half_power) {
    --first;
  }
  while (last < peak.right_foot && level[last] > half_power) {
    ++last;
  }
  peak.half_width = (axis[last] - axis[first]) / 2 * (1 - 1 / static_cast<double>(last - first));
  for (Index line = first; line < last; ++line) {
    const double fall = std::arg(values[line] * std::conj(values[line + 1]));
    peak.lag += std::sin(fall);
    peak.sharp = peak.sharp || std::cos(fall) < jump_cosine;
    peak.top = std::norm(values[line]) > std::norm(values[peak.top]) ? line : peak.top;
  }
}

/// The peaks that are `least_prominence` times as high as their feet, along a rising axis.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Peak> find_peaks(const Eigen::VectorXd& axis,
                                                               const Eigen::VectorXcd& values,
                                                               double least_prominence) {
  constexpr double least_height = 6;  // In noise sds; pure noise stays below it in a million lines.
  const Eigen::VectorXd level = despiked_magnitude(values);
  const std::vector<Index> left = feet_of(level, -1);
  const std::vector<Index> right = feet_of(level, 1);
  std::vector<Peak> peaks;
  for (Index line = 1; line + 1 < level.size(); ++line) {
    const double foot = std::max(level[left[line]], level[right[line]]);
    if (level[line] > least_prominence * foot &&
        level[line] - foot > least_height * noise_near(values, line)) {
      peaks.push_back({.top = line,
                       .left_foot = left[line],
                       .right_foot = right[line],
                       .prominence = level[line] / std::max(foot, epsilon * level[line])});
      measure_peak(peaks.back(), axis, values, level);
    }
  }
  return peaks;
}

/// Positive if the peaks lag, as greyfit's sign convention has it, negative if they lead, and 0 if
/// they do not say. The more prominent a peak, the more it counts.
[[nodiscard]] inline double phase_direction(const std::vector<Peak>& peaks) {
  constexpr double least_vote = 0.3;  // Less is what noise makes of a peak without damping.
  double vote = 0;
  for (const Peak& peak : peaks) {
    vote += peak.resonates(1) || peak.resonates(-1)
                ? std::log(peak.prominence) * std::clamp(peak.lag, -1.0, 1.0)
                : 0;
  }
  return std::abs(vote) > least_vote ? vote : 0;
}

}  // namespace greyfit::detail
