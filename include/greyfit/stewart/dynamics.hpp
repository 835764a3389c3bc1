/// @file
/// The leg forces f that a motion needs, without friction. Positive extends a leg.
///
///     J' f = [m (p'' - g) + w' x h + w x (w x h);  h x (p'' - g) + I w' + w x I w]
///            + sum over legs of [Q; r x Q]
///
/// with h and I the first moment and the inertia in base axes. In the symbols of
/// legs.hpp, with P = 1 - s s', each leg's force Q on its platform joint is
///
///     Q = -cylinder_moment P g / l + leg_inertia P s'' / l + rotor_mass l'' s
///         + rod_moment (P g / l + (s'.s') s - 2 l' s' / l - 2 P s'').
///
/// Nothing here allocates.
#pragma once

#include "greyfit/detail/stewart/legs.hpp"
#include "greyfit/stewart/inertia.hpp"

namespace greyfit {

namespace detail {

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

}  // namespace detail

/// The leg forces, in N, that give the state its acceleration.
/// @throws EvaluationError if the pose is singular.
template <Number Scalar>
[[nodiscard]] Vector6<Scalar> inverse_dynamics(const StewartRig& rig,
                                               const StewartInertia<Scalar>& inertia,
                                               const PlatformState<Scalar>& state) {
  const detail::LegGeometry<Scalar> legs(rig, state.pose);
  const Vector6<Scalar> wrench =
      detail::needed_wrench<Scalar>(inertia, legs, state, rig.gravity.cast<Scalar>());
  return detail::force_map(rig, legs).times(wrench).vector();
}

/// The terms of J' f = mass * acceleration + coriolis * twist + gravity.
template <Number Scalar = double>
struct PlatformDynamics {
  Matrix6<Scalar> mass{};      ///< M; symmetric.
  Matrix6<Scalar> coriolis{};  ///< C; half the derivative of C twist by the twist.
  Vector6<Scalar> gravity{};   ///< G; in N, then N m.
};

/// M, C and G at the state's pose and twist. These exist at a singular pose too.
template <Number Scalar>
[[nodiscard]] PlatformDynamics<Scalar> platform_dynamics(const StewartRig& rig,
                                                         const StewartInertia<Scalar>& inertia,
                                                         const PlatformState<Scalar>& state) {
  const detail::LegGeometry<Scalar> legs(rig, state.pose);
  const auto quadratic = [&](const Vector6<Scalar>& twist) {
    return detail::needed_wrench<Scalar>(inertia, legs, {.pose = state.pose, .twist = twist},
                                         Eigen::Vector3<Scalar>::Zero());
  };
  PlatformDynamics<Scalar> terms{
      .mass = detail::platform_mass_matrix(inertia, legs, state.pose).matrix(),
      .coriolis = Matrix6<Scalar>::Zero(),
      .gravity = detail::needed_wrench<Scalar>(inertia, legs, {.pose = state.pose},
                                               rig.gravity.cast<Scalar>())};
  for (Index k = 0; k < 6; ++k) {  // A central difference of a quadratic form is exact.
    const Vector6<Scalar> unit = Vector6<Scalar>::Unit(k);
    terms.coriolis.col(k) =
        Scalar(0.25) * (quadratic(state.twist + unit) - quadratic(state.twist - unit));
  }
  return terms;
}

/// The acceleration that leg forces give at the state's pose and twist.
/// @throws EvaluationError if the mass matrix is singular.
template <Number Scalar>
[[nodiscard]] Vector6<Scalar> forward_dynamics(const StewartRig& rig,
                                               const StewartInertia<Scalar>& inertia,
                                               const PlatformState<Scalar>& state,
                                               const Vector6<Scalar>& forces) {
  const detail::LegGeometry<Scalar> legs(rig, state.pose);
  const Vector6<Scalar> spare =
      legs.jacobian().transposed_times(detail::PerLeg(forces.data())) -
      detail::needed_wrench<Scalar>(inertia, legs, {.pose = state.pose, .twist = state.twist},
                                    rig.gravity.cast<Scalar>());
  detail::LegMatrix<Scalar> mass = detail::platform_mass_matrix(inertia, legs, state.pose);
  detail::require<EvaluationError>(mass.invert_transposed({}),
                                   "the platform's mass matrix is singular; see physical_faults()");
  return mass.times(spare).vector();
}

}  // namespace greyfit
