/// @file
/// Designs an excitation trajectory for a rig and its limits.
///
///     const FourierTrajectory run = design_trajectory(
///         rig, {.length = {0.58, 0.84}, .speed = 0.3, .acceleration = 1.0});
///
/// The unknowns are the Fourier coefficients that remain once the trajectory starts at
/// home, at rest and without acceleration. LeastSquares makes three things small:
///
/// - the inverse of the base regressor's triangular factor, with unit columns, whose norm
///   is the sum of 1 / (singular value)^2 and so bounds the condition number;
/// - the Hellinger distance of each leg's speeds from an even spread;
/// - any excess over a limit, with a weight that grows in stages.
///
/// The result is then measured by measure_excitation(), and shrunk until it keeps every limit.
#pragma once

#include <cstdint>

#include "greyfit/estimate/function_models.hpp"
#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/stewart/excitation.hpp"

namespace greyfit {

/// What a trajectory must keep to. The first three are needed. Collisions, the angles of
/// the passive joints and the drives' forces are not checked.
struct MotionLimits {
  Interval length{};              ///< m; of every leg, from joint to joint.
  double speed = 0;               ///< m/s; also the top speed of speed_span().
  double acceleration = 0;        ///< m/s^2
  double translation = infinity;  ///< m; of x, y and z from home.
  double angle = infinity;        ///< rad; of roll, pitch and yaw from home.
  double jacobian_condition = 0;  ///< See jacobian_condition(); 0 means twice that at home.
};

/// How a trajectory is sought.
struct DesignOptions {
  /// s; of one pass. By default it lets the last harmonic come near the limits of stroke,
  /// speed and acceleration together.
  double period = 0;
  Index harmonics = 5;          ///< From 3 to 20.
  Legs legs = Legs::identical;  ///< Whose regressor is to be well conditioned.
  double span_weight = 2;       ///< Of the speed span against the conditioning.
  Index starts = 2;             ///< Random starts; the best result is kept.
  Index max_iterations = 25;    ///< Trial steps in each of the three stages.
  std::uint64_t seed = 0;       ///< For the starts.
  AnyExecutor executor{};       ///< Shares out the starts.
  ProgressCallback progress{};  ///< Hears of each stage. A cancelled design keeps the limits too.
};

/// A trajectory from home to home, at rest at both ends, that keeps the limits. Pass it
/// through mirrored() for SymmetricFit. It is the best of a few local optima.
/// @throws InvalidArgument if the home pose breaks a limit, or an option is out of range.
GREYFIT_LAZY [[nodiscard]] FourierTrajectory design_trajectory(const StewartRig& rig,
                                                               const MotionLimits& limits,
                                                               DesignOptions options = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/stewart/design-inl.hpp"
#endif
