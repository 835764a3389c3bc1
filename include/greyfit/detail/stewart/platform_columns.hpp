/// @file
/// The regressor's columns for the platform's own inertia.
#pragma once

#include "greyfit/detail/stewart/loads.hpp"

namespace greyfit::detail {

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

}  // namespace greyfit::detail
