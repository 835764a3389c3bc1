/// @file
/// The times at which a function or a sampled signal passes through zero.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include "greyfit/core/experiment.hpp"
#include "greyfit/detail/numeric/root.hpp"

namespace greyfit {

/// The way in which a signal passes through zero.
enum class Direction : std::uint8_t { either, rising, falling };

/// One passage through zero.
struct Crossing {
  double time = 0;                          ///< s
  Direction direction = Direction::either;  ///< Rising or falling.
};

/// Which crossings count.
struct CrossingOptions {
  Direction direction = Direction::either;  ///< Only these are returned.

  /// A crossing is a passage from beyond this level on one side to beyond it on the other,
  /// in the signal's unit. About four noise sds keep noise from crossing again and again.
  double hysteresis = 0;
};

namespace detail {

/// Finds each passage across the band, and has `locate(first, last)` place it between two samples.
[[nodiscard]] inline std::vector<Crossing> scan_crossings(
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

/// The crossings of a sampled signal. Each is the zero of the straight line fitted to the
/// samples that cross the band. Missing samples are passed over.
/// @throws InvalidArgument if the sizes differ or the time does not increase.
[[nodiscard]] inline std::vector<Crossing> zero_crossings(const Eigen::VectorXd& time,
                                                          const Eigen::VectorXd& samples,
                                                          const CrossingOptions& options = {}) {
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

/// The crossings of a function, to rounding error. Its sign is checked at the points of
/// `grid`, so two crossings between neighbouring points are missed. For a function of an
/// OdeSolution, its `times()` are a good grid.
/// @throws InvalidArgument if the grid does not increase.
template <std::invocable<double> Function>
  requires(!requires(const Function& array) { array.rows(); })
[[nodiscard]] std::vector<Crossing> zero_crossings(const Function& function,
                                                   const Eigen::VectorXd& grid,
                                                   const CrossingOptions& options = {}) {
  Eigen::VectorXd values(grid.size());
  std::ranges::transform(grid, values.begin(), function);
  return detail::scan_crossings(grid, values, options, [&](Index first, Index last) {
    return detail::bracketed_root(function, grid[first], grid[last], 1e-15);
  });
}

}  // namespace greyfit
