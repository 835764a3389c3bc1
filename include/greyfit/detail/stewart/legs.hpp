/// @file
/// The motion of all six legs at once, a leg in each SIMD lane. For one leg, with
/// base joint a, platform joint b, and ' for d/dt:
///
///     r = R b,  x = p + r - a,  l = |x|,  s = x / l,
///     x' = p' + w x r,   l' = s.x',               s' = (x' - l' s) / l,
///     x'' = p'' + w' x r + w x (w x r),           l'' = s.x'' + l s'.s'.
#pragma once

#include <concepts>

#include "greyfit/detail/stewart/per_leg.hpp"

namespace greyfit::detail {

template <Number Scalar>
struct LegGeometry {
  LegVectors<Scalar> arm;        ///< r
  LegVectors<Scalar> direction;  ///< s
  PerLeg<Scalar> length;         ///< l
  PerLeg<Scalar> inverse_length;

  LegGeometry(const StewartRig& rig, const PlatformPose<Scalar>& pose)
      : arm(pose.rotation * LegVectors<Scalar>::of(rig.platform_joints)) {
    const LegVectors<Scalar> span = arm - LegVectors<Scalar>::of(rig.base_joints) + pose.position;
    length = dot(span, span).root();
    inverse_length = length.inverse();
    direction = inverse_length * span;
  }

  /// J, whose row i is (s, r x s).
  [[nodiscard]] LegMatrix<Scalar> jacobian() const {
    const LegVectors<Scalar> moment = cross(arm, direction);
    return {{direction.x, direction.y, direction.z, moment.x, moment.y, moment.z}};
  }
};

template <Number Scalar>
struct LegRates {
  PerLeg<Scalar> speed;            ///< l'
  PerLeg<Scalar> acceleration;     ///< l''
  PerLeg<Scalar> turning_squared;  ///< s'.s'
  LegVectors<Scalar> turning;      ///< s'
  LegVectors<Scalar> swing;        ///< l s'' + 2 l' s', without its part along s.

  LegRates(const LegGeometry<Scalar>& legs, const Vector6<Scalar>& twist,
           const Vector6<Scalar>& change) {
    using Point = Eigen::Vector3<Scalar>;
    const Point spin = twist.template tail<3>();
    const LegVectors<Scalar> carried = cross(spin, legs.arm);
    const LegVectors<Scalar> velocity = carried + Point(twist.template head<3>());
    const LegVectors<Scalar> joint = cross(Point(change.template tail<3>()), legs.arm) +
                                     cross(spin, carried) + Point(change.template head<3>());
    speed = dot(legs.direction, velocity);
    turning = legs.inverse_length * (velocity - speed * legs.direction);
    turning_squared = dot(turning, turning);
    const PerLeg<Scalar> along = dot(legs.direction, joint);
    acceleration = along + legs.length * turning_squared;
    swing = joint - along * legs.direction;
  }
};

/// The inverse of J's transpose, which turns a wrench on the platform into leg forces.
template <Number Scalar>
[[nodiscard]] LegMatrix<Scalar> force_map(const StewartRig& rig, const LegGeometry<Scalar>& legs) {
  // The error grows as the condition number squared, so beyond this no digit would be left.
  const double unit = std::same_as<Scalar, float> ? 1e-6 : 1e-14;
  const double arm = unit * rig.platform_joints.squaredNorm() / 6;
  LegMatrix<Scalar> map = legs.jacobian();
  require<EvaluationError>(map.invert_transposed({unit, unit, unit, arm, arm, arm}),
                           "the pose is singular: the legs cannot hold the platform in every "
                           "direction; check the joints' coordinates, or keep closer to home");
  return map;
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

}  // namespace greyfit::detail
