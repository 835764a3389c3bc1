/// @file
/// From the platform to the legs and back.
#pragma once

#include <cmath>
#include <limits>
#include <string>
#include <type_traits>

#include "greyfit/detail/stewart/legs.hpp"
#include "greyfit/stewart/rig.hpp"

namespace greyfit {

/// The six distances from joint to joint, and how they change.
template <Number Scalar = double>
struct LegMotion {
  Vector6<Scalar> length = Vector6<Scalar>::Zero();        ///< m
  Vector6<Scalar> speed = Vector6<Scalar>::Zero();         ///< m/s; positive extends.
  Vector6<Scalar> acceleration = Vector6<Scalar>::Zero();  ///< m/s^2
};

/// The leg lengths of a pose, in m.
template <Number Scalar>
[[nodiscard]] Vector6<Scalar> inverse_kinematics(const StewartRig& rig,
                                                 const PlatformPose<Scalar>& pose) {
  return detail::LegGeometry<Scalar>(rig, pose).length.vector();
}

/// The legs' motion in a state.
template <Number Scalar>
[[nodiscard]] LegMotion<Scalar> inverse_kinematics(const StewartRig& rig,
                                                   const PlatformState<Scalar>& state) {
  const detail::LegGeometry<Scalar> legs(rig, state.pose);
  const detail::LegRates<Scalar> rates(legs, state.twist, state.acceleration);
  return {legs.length.vector(), rates.speed.vector(), rates.acceleration.vector()};
}

/// J, with leg speeds = J twist and wrench = J' leg forces.
template <Number Scalar>
[[nodiscard]] Matrix6<Scalar> leg_jacobian(const StewartRig& rig,
                                           const PlatformPose<Scalar>& pose) {
  return detail::LegGeometry<Scalar>(rig, pose).jacobian().matrix();
}

/// How near a pose is to a singularity: the condition number of J, with rotations
/// measured as arcs at the platform's radius. It is 1 at best and infinite at one.
GREYFIT_LAZY [[nodiscard]] double jacobian_condition(const StewartRig& rig,
                                                     const PlatformPose<>& pose);

/// The pose with these leg lengths, by Newton's method. A platform has up to 40
/// such poses; this is the one that continues from `guess`.
/// @throws EvaluationError if the lengths are unreachable from there, or `guess` is singular.
template <Number Scalar>
[[nodiscard]] PlatformPose<Scalar> forward_kinematics(const StewartRig& rig,
                                                      const Vector6<Scalar>& lengths,
                                                      PlatformPose<Scalar> guess) {
  using std::sqrt;
  using Real = std::conditional_t<std::floating_point<Scalar>, Scalar, double>;
  const Scalar radius(detail::platform_radius(rig));
  // Convergence is quadratic, so a step this small leaves an error below rounding.
  const Scalar negligible = Scalar(std::sqrt(std::numeric_limits<Real>::epsilon()) / 8) * radius;
  constexpr int most_iterations = 60;  // Ample for strides across the whole workspace.
  for (int iteration = 0; iteration < most_iterations && lengths.sum() < Scalar(infinity);
       ++iteration) {
    const detail::LegGeometry<Scalar> legs(rig, guess);
    Vector6<Scalar> step =
        detail::force_map(rig, legs).transposed_times(detail::PerLeg(lengths.data()) - legs.length);
    const Scalar size = sqrt(step.template head<3>().squaredNorm() +
                             radius * radius * step.template tail<3>().squaredNorm());
    const Scalar stride = Scalar(0.25) * radius;  // Longer ones jump to other assemblies.
    if (stride < size) {
      step *= stride / size;
    }
    detail::displace(guess, step);
    if (size <= negligible) {
      return guess;
    }
  }
  std::string list;
  for (const Scalar& length : lengths) {
    list += detail::concat(" ", length);
  }
  detail::fail<EvaluationError>("the leg lengths", list,
                                " are unreachable; they must be in m, from joint to joint, and in "
                                "the order of the rig's joints");
}

/// The state in which the legs move so, continuing from the pose `guess`.
/// @throws EvaluationError if the lengths are unreachable, or the pose is singular.
template <Number Scalar>
[[nodiscard]] PlatformState<Scalar> forward_kinematics(const StewartRig& rig,
                                                       const LegMotion<Scalar>& motion,
                                                       const PlatformPose<Scalar>& guess) {
  PlatformState<Scalar> state{.pose = forward_kinematics(rig, motion.length, guess)};
  const detail::LegGeometry<Scalar> legs(rig, state.pose);
  const detail::LegMatrix<Scalar> map = detail::force_map(rig, legs);
  state.twist = map.transposed_times(detail::PerLeg(motion.speed.data()));
  const detail::LegRates<Scalar> coasting(legs, state.twist, state.acceleration);
  state.acceleration =
      map.transposed_times(detail::PerLeg(motion.acceleration.data()) - coasting.acceleration);
  return state;
}

/// Refuses a rig that cannot be used.
/// @throws InvalidArgument if a value is not finite, or the home pose is singular.
GREYFIT_LAZY void check_rig(const StewartRig& rig);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/stewart/kinematics-inl.hpp"
#endif
