/// @file
/// Poles that need no search: where one begins, and a background that stays in place.
#pragma once

#include <algorithm>
#include <span>

#include "greyfit/detail/modal/candidates.hpp"
#include "greyfit/detail/modal/pole_fit.hpp"
#include "greyfit/detail/numeric/median.hpp"

namespace greyfit::detail {

GREYFIT_LAZY [[nodiscard]] inline PoleLimits limits_for(const Eigen::VectorXd& axis) {
  constexpr double finest_width = 1e-3;  // Of a line spacing; the lines show nothing narrower.
  const Index steps = axis.size() - 1;
  PoleLimits limits;
  limits.half_width.lower = finest_width * middle_value(axis.tail(steps) - axis.head(steps));
  limits.place.lower = axis[0] / 10;
  return limits;
}

/// Vector fitting, from the peaks and from a pole beyond each end of the band.
GREYFIT_LAZY [[nodiscard]] inline Poles first_poles(std::span<const Curve> curves,
                                                    const Poles& peaks, const Interval& band,
                                                    const PoleLimits& limits, Index most_poles) {
  constexpr int relocations = 3;
  const double low = band.lower;
  const double span = band.upper - low;
  Poles poles = peaks;
  poles.push_back(limits.clamp({-span / 50, low + 1.2 * span}));
  if (low > span / 50) {
    poles.push_back(limits.clamp({-low / 50, std::max(low - 0.2 * span, 0.7 * low)}));
  }
  poles.resize(std::min(std::ssize(poles), most_poles));
  const WeightedLines lines(curves, true);
  for (int step = 0; step < relocations; ++step) {
    poles = relocate(lines, poles, limits);
  }
  return poles;
}

inline constexpr std::size_t most_background = 6;  ///< More are too alike for the normal equations.

/// A pole in each of the band's top octaves that is too broad for a mode, and a sharper one beyond
/// it unless that would overlap one of the `modes`.
[[nodiscard]] inline Poles fixed_background(const Interval& band, const Poles& modes) {
  constexpr double overlapping = 0.3;
  Poles poles;
  for (Pole pole = 1.3 * band.upper * Pole(-0.4, 1);
       poles.size() < most_background && 2 * pole.imag() > band.lower; pole /= 2) {
    poles.push_back(pole);
  }
  const Pole beyond = band.upper * Pole(-0.02, 1.05);
  if (std::ranges::none_of(modes, [&](Pole mode) { return resemble(mode, beyond, overlapping); })) {
    poles.push_back(beyond);
  }
  return poles;
}

}  // namespace greyfit::detail
