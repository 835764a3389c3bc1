/// @file
/// From the platform to the legs and back.
#pragma once

#include <cmath>
#include <concepts>
#include <limits>
#include <string>

#include "greyfit/detail/numeric/scaled_svd.hpp"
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

namespace detail {

/// The condition number of a square matrix with its columns divided by `scales`. A column
/// whose scale is 0 is left out.
[[nodiscard]] inline double scaled_condition(const Eigen::MatrixXd& square,
                                             const Eigen::VectorXd& scales) {
  if (!std::isfinite(square.sum())) {
    return infinity;
  }
  const ScaledSvd svd(square, scales, 1e-14);
  const Eigen::VectorXd& values = svd.singular_values();
  return svd.rank() > 0 && svd.rank() == (scales.array() > 0).count()
             ? values[0] / values[svd.rank() - 1]
             : infinity;
}

/// Moves a pose by a translation and a small rotation vector, both in base axes. Cayley's
/// form is a rotation at any size, and agrees with the exponential to second order.
template <Number Scalar>
void displace(PlatformPose<Scalar>& pose, const Vector6<Scalar>& step) {
  using Point = Eigen::Vector3<Scalar>;
  pose.position += step.template head<3>();
  const Point turn = step.template tail<3>();
  const Scalar scale = Scalar(4.0) / (Scalar(4.0) + turn.squaredNorm());
  for (Index axis = 0; axis < 3; ++axis) {
    const Point across = turn.cross(Point(pose.rotation.col(axis)));
    pose.rotation.col(axis) += scale * (across + Scalar(0.5) * turn.cross(across));
  }
}

}  // namespace detail

/// How near a pose is to a singularity: the condition number of J, with rotations
/// measured as arcs at the platform's radius. It is 1 at best and infinite at one.
[[nodiscard]] inline double jacobian_condition(const StewartRig& rig, const PlatformPose<>& pose) {
  const double radius = detail::platform_radius(rig);
  return radius > 0 ? detail::scaled_condition(leg_jacobian(rig, pose),
                                               Vector6<>{1, 1, 1, radius, radius, radius})
                    : infinity;
}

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
  for (int iteration = 0; iteration < 60 && lengths.sum() < Scalar(infinity); ++iteration) {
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
inline void check_rig(const StewartRig& rig) {
  detail::require(std::isfinite(rig.base_joints.sum() + rig.platform_joints.sum() + rig.home.sum() +
                                rig.gravity.sum()),
                  "the rig's joints, home and gravity must be finite");
  detail::require(jacobian_condition(rig, platform_pose(rig.home)) < 1e6,
                  "the rig's home pose is singular: the legs cannot hold the platform in every "
                  "direction; check the home pose and the joints' coordinates and order");
}

}  // namespace greyfit
