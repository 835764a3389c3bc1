/// @file
/// What a trajectory asks of a platform, and how much it can reveal.
#pragma once

#include "greyfit/stewart/kinematics.hpp"
#include "greyfit/stewart/regressor.hpp"
#include "greyfit/stewart/trajectory.hpp"

namespace greyfit {

/// The speed-span index: how evenly the worst leg visits the speeds up to `top_speed`.
/// With p the shares of a column's samples whose size falls in each of 10 equal bins, it is
/// the least exp(-sum p ln p) / 10 of any column: 0.1 for one speed, 1 for all alike.
/// Faster samples count in the last bin. Xu et al. name such an index; this formula is ours.
/// @throws InvalidArgument unless there are finite speeds and `top_speed` is positive.
GREYFIT_LAZY [[nodiscard]] double speed_span(const Eigen::MatrixXd& speeds, double top_speed);

/// The extremes of a trajectory over all legs, and its worth for identification.
struct Excitation {
  Interval length{};              ///< m; of a leg, from joint to joint.
  double speed = 0;               ///< m/s; of a leg.
  double acceleration = 0;        ///< m/s^2; of a leg.
  double translation = 0;         ///< m; of x, y or z from the trajectory's centre.
  double angle = 0;               ///< rad; of roll, pitch or yaw from it.
  double jacobian_condition = 0;  ///< See jacobian_condition(); infinite past a singularity.
  double condition = infinity;    ///< Of the base regressor with its columns scaled to unit norm.
  double speed_span = missing;    ///< See speed_span().
};

/// Measures a trajectory, at 200 instants for each harmonic and with each peak interpolated
/// between them. `top_speed`, in m/s, is that of speed_span().
/// @throws InvalidArgument if the rig or the trajectory is malformed.
GREYFIT_LAZY [[nodiscard]] Excitation measure_excitation(const StewartRig& rig,
                                                         const FourierTrajectory& trajectory,
                                                         double top_speed,
                                                         Legs legs = Legs::identical);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/stewart/excitation-inl.hpp"
#endif
