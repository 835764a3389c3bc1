/// @file
/// The bodies of signal/zero_crossings.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "greyfit/signal/zero_crossings.hpp"

namespace greyfit {

namespace detail {

GREYFIT_LAZY std::vector<Crossing> scan_crossings(
    const Eigen::VectorXd& time, const Eigen::VectorXd& values, const CrossingOptions& options,
    const std::function<double(Index, Index)>& locate) {
  require(time.size() == values.size(), "there are ", time.size(), " times for ", values.size(),
          " samples");
  require(options.hysteresis >= 0, "the hysteresis cannot be ", options.hysteresis);
  require_increasing(time, "zero crossings");
  std::vector<Crossing> crossings;
  Index outside = -1;
  for (Index i = 0; i < values.size(); ++i) {
    if (!(std::abs(values[i]) > options.hysteresis)) {
      continue;
    }
    if (outside >= 0 && (values[i] > 0) != (values[outside] > 0)) {
      const Direction direction = values[i] > 0 ? Direction::rising : Direction::falling;
      if (options.direction == Direction::either || options.direction == direction) {
        crossings.push_back({locate(outside, i), direction});
      }
    }
    outside = i;
  }
  return crossings;
}

}  // namespace detail

GREYFIT_LAZY std::vector<Crossing> zero_crossings(const Eigen::VectorXd& time,
                                                  const Eigen::VectorXd& samples,
                                                  const CrossingOptions& options) {
  return detail::scan_crossings(time, samples, options, [&](Index first, Index last) {
    double count = 0;
    double t = 0;
    double y = 0;
    double tt = 0;
    double ty = 0;
    for (Index i = first; i <= last; ++i) {
      if (const double elapsed = time[i] - time[first]; !std::isnan(samples[i])) {
        ++count;
        t += elapsed;
        y += samples[i];
        tt += elapsed * elapsed;
        ty += elapsed * samples[i];
      }
    }
    const double slope = (count * ty - t * y) / (count * tt - t * t);
    const double zero = slope != 0 ? (t - y / slope) / count : t / count;
    return std::clamp(time[first] + zero, time[first], time[last]);
  });
}

}  // namespace greyfit
