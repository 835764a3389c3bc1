/// @file
/// The Jacobian of the rates by the state, and what it says about an explicit step.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "greyfit/detail/ode/error_scale.hpp"
#include "greyfit/detail/ode/flow.hpp"

namespace greyfit::detail::hybrid {

/// The transposed Jacobian at the start of a step, by one-sided differences towards `side`. It
/// steers iterations and choices only, so its error does not reach the results.
[[nodiscard]] inline std::vector<double> state_jacobian(Flow& flow, const Step& step,
                                                        const ErrorScale& scale, double side) {
  constexpr double share = 1.5e-8;  // The root of epsilon balances rounding and curvature.
  constexpr double faded = 1e-3;    // A state far below its peak is moved as if it had this share.
  const Index states = flow.shape.states;
  const Index lanes = flow.shape.lanes;
  const std::vector<double> sizes = scale.sizes();
  std::vector<double> transposed(states * states);
  Bundle moved = step.before;
  Bundle rate;
  for (Index j = 0; j < states; ++j) {
    const double value = step.before[j * lanes];
    moved[j * lanes] += side * share * std::max(std::abs(value), faded * sizes[j]);
    flow.rates(moved, step.start, rate);
    for (Index i = 0; i < states; ++i) {
      const double slope =
          (rate[i * lanes] - step.rate_before[i * lanes]) / (moved[j * lanes] - value);
      transposed[j + i * states] = std::isfinite(slope) ? slope : 0;
    }
    moved[j * lanes] = value;
  }
  return transposed;
}

/// The size of the largest eigenvalue, roughly: the mean growth in a power iteration.
GREYFIT_LAZY [[nodiscard]] inline double spectral_radius(const std::vector<double>& transposed,
                                                         const std::vector<double>& sizes) {
  constexpr int rounds = 12;  // To settle, and then as many to measure. Even, for complex pairs.
  const Index states = std::ssize(sizes);
  std::vector<double> direction(states);
  std::vector<double> image(states);
  for (Index i = 0; i < states; ++i) {
    direction[i] = sizes[i] / (std::numbers::pi + static_cast<double>(i));
  }
  double log_growth = 0;
  for (int round = 0; round < 2 * rounds; ++round) {
    multiply(image.data(), direction.data(), transposed.data(), 1, states);
    double growth = 0;
    for (Index i = 0; i < states; ++i) {
      growth = std::max(growth, std::abs(image[i]) / sizes[i]);
    }
    if (growth == 0) {
      return 0;
    }
    for (Index i = 0; i < states; ++i) {
      direction[i] = image[i] / growth;
    }
    log_growth += round < rounds ? 0 : std::log(growth);
  }
  return std::exp(log_growth / rounds);
}

/// Whether Dormand-Prince steps of this length are held back by a mode that has died out. A mode
/// with eigenvalue z that is alive makes an error of (length z)^5 / 1237, so steps that are far
/// longer than the tolerance allows for that are not following it.
GREYFIT_LAZY [[nodiscard]] inline bool held_back(Flow& flow, const Step& step,
                                                 const ErrorScale& scale, double length) {
  constexpr double far = 5;
  constexpr double nearly_unstable = 2.5;  // The method's limit is 3.3.
  const double limit = std::min(nearly_unstable, far * std::pow(1237 * scale.tolerance(), 0.2));
  const auto fast_towards = [&](double side) {
    return length * spectral_radius(state_jacobian(flow, step, scale, side), scale.sizes()) > limit;
  };
  // A jump in the equations also looks fast, but from one side only.
  return fast_towards(1) && fast_towards(-1);
}

}  // namespace greyfit::detail::hybrid
