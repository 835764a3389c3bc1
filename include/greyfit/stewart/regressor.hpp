/// @file
/// The inverse dynamics as a matrix: leg forces = regressor * base parameters.
#pragma once

#include <algorithm>

#include "greyfit/stewart/dynamics.hpp"

namespace greyfit {

/// A row for each leg, and a column for each of stewart_parameters().
template <Legs Kind, Number Scalar = double>
using StewartRegressor = Eigen::Matrix<Scalar, 6, detail::base_parameter_count(Kind)>;

namespace detail {

/// The ten columns of the platform. `of_force` and `of_torque` hold the leg forces that
/// supply a unit force and a unit torque along each of the platform's axes.
template <Number Scalar, int Columns>
void fill_platform_columns(const LegVectors<Scalar>& of_force, const LegVectors<Scalar>& of_torque,
                           const BodyMotion<Scalar>& body,
                           Eigen::Matrix<Scalar, 6, Columns>& regressor) {
  const auto& [acceleration, spin, spin_rate] = body;
  dot(of_force, acceleration).store(&regressor(0, 0));
  // F.(w' x h + w x (w x h)) + T.(h x a), as h.(...)
  const LegVectors<Scalar> moment = cross(spin, cross(spin, of_force)) -
                                    cross(spin_rate, of_force) + cross(acceleration, of_torque);
  moment.x.store(&regressor(0, 1));
  moment.y.store(&regressor(0, 2));
  moment.z.store(&regressor(0, 3));
  // T.(I w' + w x I w) = T.(I w') - (w x T).(I w)
  const LegVectors<Scalar> turned = cross(spin, of_torque);
  const auto entry = [&](PerLeg<Scalar> LegVectors<Scalar>::* row, Index column) {
    return spin_rate[column] * of_torque.*row - spin[column] * turned.*row;
  };
  using Axes = LegVectors<Scalar>;
  entry(&Axes::x, 0).store(&regressor(0, 4));
  (entry(&Axes::x, 1) + entry(&Axes::y, 0)).store(&regressor(0, 5));
  (entry(&Axes::x, 2) + entry(&Axes::z, 0)).store(&regressor(0, 6));
  entry(&Axes::y, 1).store(&regressor(0, 7));
  (entry(&Axes::y, 2) + entry(&Axes::z, 1)).store(&regressor(0, 8));
  entry(&Axes::z, 2).store(&regressor(0, 9));
}

}  // namespace detail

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

namespace detail {

/// Fills `rows` with the regressor for legs whose kind is known only at run time.
inline void fill_stewart_regressor(const StewartRig& rig, Legs legs, const PlatformState<>& state,
                                   Eigen::MatrixXd& rows) {
  rows.resize(6, base_parameter_count(legs));
  if (legs == Legs::identical) {
    std::copy_n(stewart_regressor<Legs::identical>(rig, state).data(), rows.size(), rows.data());
  } else {
    std::copy_n(stewart_regressor<Legs::distinct>(rig, state).data(), rows.size(), rows.data());
  }
}

}  // namespace detail

}  // namespace greyfit
