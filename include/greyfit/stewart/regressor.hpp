/// @file
/// The inverse dynamics as a matrix: leg forces = regressor * base parameters.
#pragma once

#include <algorithm>

#include "greyfit/detail/stewart/platform_columns.hpp"
#include "greyfit/stewart/dynamics.hpp"

namespace greyfit {

/// A row for each leg, and a column for each of stewart_parameters().
template <Legs Kind, Number Scalar = double>
using StewartRegressor = Eigen::Matrix<Scalar, 6, detail::base_parameter_count(Kind)>;

/// The regressor in a state. It does not allocate.
/// @throws EvaluationError if the pose is singular.
template <Legs Kind, Number Scalar>
[[nodiscard]] StewartRegressor<Kind, Scalar> stewart_regressor(const StewartRig& rig,
                                                               const PlatformState<Scalar>& state) {
  using Axes = detail::LegVectors<Scalar>;
  const Eigen::Vector3<Scalar> gravity = rig.gravity.cast<Scalar>();
  const detail::LegGeometry<Scalar> legs(rig, state.pose);
  const detail::LegRates<Scalar> rates(legs, state.twist, state.acceleration);
  const detail::LegLoads<Scalar> loads(legs, rates, gravity);
  const detail::LegMatrix<Scalar> map = detail::force_map(rig, legs);
  const Axes of_force = map.linear();
  const Axes of_torque = map.angular();

  StewartRegressor<Kind, Scalar> regressor;
  const Eigen::Matrix3<Scalar> to_platform = state.pose.rotation.transpose();
  detail::fill_platform_columns(to_platform * of_force, to_platform * of_torque,
                                detail::BodyMotion<Scalar>(state, gravity), regressor);
  if constexpr (Kind == Legs::identical) {
    const auto of_all = [&](const Axes& load) {
      return dot(of_force, load.total()) + dot(of_torque, cross(legs.arm, load).total());
    };
    of_all(loads.cylinder_moment).store(&regressor(0, 10));
    of_all(loads.leg_inertia).store(&regressor(0, 11));
    of_all(loads.rod_moment).store(&regressor(0, 12));
    rates.acceleration.store(&regressor(0, 13));
  } else {
    for (Index leg = 0; leg < 6; ++leg) {
      const Axes of_joint = of_force - cross(legs.arm.leg(leg), of_torque);
      const Index first = 10 + 4 * leg;
      dot(of_joint, loads.cylinder_moment.leg(leg)).store(&regressor(0, first));
      dot(of_joint, loads.leg_inertia.leg(leg)).store(&regressor(0, first + 1));
      dot(of_joint, loads.rod_moment.leg(leg)).store(&regressor(0, first + 2));
      std::fill_n(&regressor(0, first + 3), 6, Scalar(0.0));
      regressor(leg, first + 3) = rates.acceleration[leg];
    }
  }
  return regressor;
}

}  // namespace greyfit
