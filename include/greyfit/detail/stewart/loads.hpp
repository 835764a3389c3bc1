/// @file
/// The wrench that a motion needs; stewart/dynamics.hpp has the equations.
#pragma once

#include "greyfit/detail/stewart/legs.hpp"
#include "greyfit/stewart/inertia.hpp"

namespace greyfit::detail {

/// The coefficients in Q of the three parameters that load a leg sideways.
template <Number Scalar>
struct LegLoads {
  LegVectors<Scalar> cylinder_moment, leg_inertia, rod_moment;

  LegLoads(const LegGeometry<Scalar>& legs, const LegRates<Scalar>& rates,
           const Eigen::Vector3<Scalar>& gravity) {
    const LegVectors<Scalar> coriolis = (rates.speed + rates.speed) * rates.turning;
    const LegVectors<Scalar> across = rates.swing - coriolis;  // l P s''
    cylinder_moment = legs.inverse_length * (dot(legs.direction, gravity) * legs.direction +
                                             Eigen::Vector3<Scalar>(-gravity));
    leg_inertia = (legs.inverse_length * legs.inverse_length) * across;
    rod_moment = rates.turning_squared * legs.direction - cylinder_moment -
                 legs.inverse_length * (rates.swing + across);
  }
};

/// The platform's motion in its own axes, with gravity as an upward acceleration.
template <Number Scalar>
struct BodyMotion {
  Eigen::Vector3<Scalar> acceleration, spin, spin_rate;

  BodyMotion(const PlatformState<Scalar>& state, const Eigen::Vector3<Scalar>& gravity) {
    using Point = Eigen::Vector3<Scalar>;
    const Eigen::Matrix3<Scalar> back = state.pose.rotation.transpose();
    acceleration = back * Point(state.acceleration.template head<3>() - gravity);
    spin = back * Point(state.twist.template tail<3>());
    spin_rate = back * Point(state.acceleration.template tail<3>());
  }
};

/// J' f, for legs whose geometry at the state's pose is known.
template <Number Scalar>
[[nodiscard]] Vector6<Scalar> needed_wrench(const StewartInertia<Scalar>& base,
                                            const LegGeometry<Scalar>& legs,
                                            const PlatformState<Scalar>& state,
                                            const Eigen::Vector3<Scalar>& gravity) {
  using Point = Eigen::Vector3<Scalar>;
  const LegRates<Scalar> rates(legs, state.twist, state.acceleration);
  const LegLoads<Scalar> loads(legs, rates, gravity);
  const LegVectors<Scalar> joint =
      PerLeg(base.cylinder_moment.data()) * loads.cylinder_moment +
      PerLeg(base.leg_inertia.data()) * loads.leg_inertia +
      PerLeg(base.rod_moment.data()) * loads.rod_moment +
      (PerLeg(base.rotor_mass.data()) * rates.acceleration) * legs.direction;

  const auto [acceleration, spin, spin_rate] = BodyMotion<Scalar>(state, gravity);
  const Point& moment = base.first_moment;
  const Point force =
      base.mass * acceleration + spin_rate.cross(moment) + spin.cross(spin.cross(moment));
  const Point torque = moment.cross(acceleration) + base.inertia * spin_rate +
                       spin.cross(Point(base.inertia * spin));
  Vector6<Scalar> wrench;
  wrench.template head<3>() = state.pose.rotation * force + joint.total();
  wrench.template tail<3>() = state.pose.rotation * torque + cross(legs.arm, joint).total();
  return wrench;
}

template <Number Scalar>
[[nodiscard]] LegMatrix<Scalar> platform_mass_matrix(const StewartInertia<Scalar>& base,
                                                     const LegGeometry<Scalar>& legs,
                                                     const PlatformPose<Scalar>& pose) {
  const Eigen::Vector3<Scalar> weightless = Eigen::Vector3<Scalar>::Zero();
  LegMatrix<Scalar> mass;
  for (Index k = 0; k < 6; ++k) {
    const PlatformState<Scalar> pushed{.pose = pose, .acceleration = Vector6<Scalar>::Unit(k)};
    mass.columns[k] = PerLeg(needed_wrench(base, legs, pushed, weightless).data());
  }
  return mass;
}

}  // namespace greyfit::detail
