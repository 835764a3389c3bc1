/// @file
/// A simulated platform under closed-loop control, for demos, tests and rehearsing a
/// trajectory. Every default is our assumption.
///
/// Each leg has a PID controller that sees the true state, and LuGre friction with a
/// power-law drag, which none of the fitted laws can match exactly. The controller
/// is sampled, so the platform is stepped at its rate, by the semi-implicit Euler rule.
#pragma once

#include <cstdint>

#include "greyfit/core/experiment.hpp"
#include "greyfit/friction/dynamic_friction.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/stewart/dynamics.hpp"
#include "greyfit/stewart/kinematics.hpp"
#include "greyfit/stewart/trajectory.hpp"

namespace greyfit {

/// The platform, its drives and its logger.
struct StewartPlant {
  StewartRig rig = symmetric_rig();  ///< The geometry.
  StewartBodies bodies{};            ///< The true inertia.
  /// A leg's friction, before `drag` and `friction_scale`.
  LuGreFriction<> friction{.sliding = {.coulomb = 20, .stiction = 12}, .stiffness = 1e6};
  double drag = 100;           ///< N at 1 m/s; it grows as |v|^drag_exponent.
  double drag_exponent = 0.7;  ///< Positive.
  Vector6<> friction_scale{1.0, 1.15, 0.85, 1.08, 0.92, 1.03};  ///< On each leg's friction.
  double bandwidth = 100;           ///< rad/s; the controller's triple pole. 15 is soft.
  double control_rate_hz = 1e4;     ///< At least; a whole multiple of the logger's is used.
  double log_rate_hz = 1e3;         ///< Of the logger.
  double rest = 0.5;                ///< s; logged before and after the trajectory.
  double force_noise = 2;           ///< N; the sd of the white noise on logged forces.
  double length_resolution = 1e-6;  ///< m; logged lengths are rounded to it, unless it is 0.
};

/// Runs a trajectory and returns its log: six lengths in m as the inputs, six forces in N
/// as the outputs. `seed` chooses the noise.
/// @throws InvalidArgument if a setting is out of range; EvaluationError if control is lost.
GREYFIT_LAZY [[nodiscard]] Experiment simulate_log(const StewartPlant& plant,
                                                   const FourierTrajectory& trajectory,
                                                   std::uint64_t seed = 0);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/stewart/plant-inl.hpp"
#endif
