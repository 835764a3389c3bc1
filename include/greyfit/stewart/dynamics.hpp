/// @file
/// The leg forces f that a motion needs, without friction. Positive extends a leg.
///
///     J' f = [m (p'' - g) + w' x h + w x (w x h);  h x (p'' - g) + I w' + w x I w]
///            + sum over legs of [Q; r x Q]
///
/// with h and I the first moment and the inertia in base axes. For a leg of length l along
/// the unit vector s, with P = 1 - s s', the force Q on its platform joint is
///
///     Q = -cylinder_moment P g / l + leg_inertia P s'' / l + rotor_mass l'' s
///         + rod_moment (P g / l + (s'.s') s - 2 l' s' / l - 2 P s'').
///
/// Nothing here allocates.
#pragma once

#include "greyfit/detail/stewart/loads.hpp"
#include "greyfit/stewart/inertia.hpp"

namespace greyfit {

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
