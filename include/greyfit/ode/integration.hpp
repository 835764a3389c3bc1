/// @file
/// The options of a simulation.
#pragma once

#include <bitset>
#include <cstdint>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/signal/interpolation.hpp"

namespace greyfit {

/// The method of adaptive steps.
enum class Integrator : std::uint8_t {
  automatic,       ///< Dormand-Prince, and Radau from where the system proves stiff.
  dormand_prince,  ///< Explicit, of order 5. A stiff system runs out of steps, and says so.
  radau,           ///< Implicit, of order 9.
};

/// How an OdeModel is simulated. While `steps_per_sample`, `tolerance`, `max_steps` and
/// `integrator` have their defaults, LeastSquares takes steps that are just fine enough for the
/// noise in the data.
struct Integration {
  /// Classical Runge-Kutta steps in a typical sample interval; a gap gets more. That is
  /// faster, and smooth in the parameters, but unchecked: see that doubling it changes
  /// nothing. With events, limits or delays they are Dormand-Prince steps, which those cut short.
  /// 0 chooses adaptive steps with error control instead.
  Index steps_per_sample = 0;

  /// Each adaptive step keeps its error in every state below this share of the largest value
  /// that the state has had, and likewise in the derivatives by the parameters.
  double tolerance = 1e-9;

  /// The steps allowed in one simulation. 0 means 100,000 and 100 for each sample, and with fixed
  /// steps `steps_per_sample` times as many. An implicit step counts once for each of its
  /// iterations.
  Index max_steps = 0;

  Interpolation interpolation = Interpolation::automatic;  ///< Of the inputs.

  /// s, on the experiments' axis: when the initial state applies, if not at the first sample. It
  /// may not be later than that, and if it is earlier any inputs must be constant.
  double initial_time = missing;

  /// Radau takes adaptive steps only, and no tolerance finer than 1e-13 has any further effect on
  /// it.
  Integrator integrator = Integrator::automatic;

  /// With Interpolation::automatic, the inputs that are known to be held between samples.
  std::bitset<64> held_inputs{};
  std::bitset<64> smooth_inputs{};  ///< And those that are known not to be.
};

/// first, first + step, ... up to `last`, which is included, exactly, if a step reaches it
/// but for rounding.
/// @throws InvalidArgument unless step > 0 and first <= last, with under 1e10 steps between.
[[nodiscard]] Eigen::VectorXd time_range(double first, double step, double last);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/ode/integration-inl.hpp"
#endif
