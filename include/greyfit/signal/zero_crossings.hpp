/// @file
/// The times at which a function or a sampled signal passes through zero.
#pragma once

#include <algorithm>
#include <concepts>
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
GREYFIT_LAZY [[nodiscard]] std::vector<Crossing> scan_crossings(
    const Eigen::VectorXd& time, const Eigen::VectorXd& values, const CrossingOptions& options,
    const std::function<double(Index, Index)>& locate);

}  // namespace detail

/// The crossings of a sampled signal. Each is the zero of the straight line fitted to the
/// samples that cross the band. Missing samples are passed over.
/// @throws InvalidArgument if the sizes differ or the time does not increase.
GREYFIT_LAZY [[nodiscard]] std::vector<Crossing> zero_crossings(
    const Eigen::VectorXd& time, const Eigen::VectorXd& samples,
    const CrossingOptions& options = {});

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

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/signal/zero_crossings-inl.hpp"
#endif
