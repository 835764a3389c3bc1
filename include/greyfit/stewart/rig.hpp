/// @file
/// A 6-UPS Stewart platform's geometry, and the pose and motion of its platform.
///
/// A pose maps platform coordinates to base coordinates. A twist is (dp/dt, w),
/// both in base axes, and an acceleration is its plain time derivative. The six
/// coordinates of a pose are (x, y, z, roll, pitch, yaw), in m and rad, with
/// R = Rz(yaw) Ry(pitch) Rx(roll).
#pragma once

#include <Eigen/Geometry>
#include <cmath>
#include <numbers>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// One value for each leg, or for each of the platform's freedoms.
template <Number Scalar = double>
using Vector6 = Eigen::Matrix<Scalar, 6, 1>;

/// A Jacobian or a mass matrix.
template <Number Scalar = double>
using Matrix6 = Eigen::Matrix<Scalar, 6, 6>;

/// What is known of a platform before it is identified. Row i of the joints is leg i's.
struct StewartRig {
  using Joints = Eigen::Matrix<double, 6, 3>;  ///< The x, y and z of six joints, in m.

  Joints base_joints = Joints::Zero();      ///< In the base frame.
  Joints platform_joints = Joints::Zero();  ///< In the platform frame.
  Vector6<> home = Vector6<>::Zero();       ///< Coordinates of a pose near which logs begin.
  Eigen::Vector3d gravity{0, 0, -9.81};     ///< The acceleration of free fall, in m/s^2.
};

/// Where the platform is.
template <Number Scalar = double>
struct PlatformPose {
  Eigen::Vector3<Scalar> position = Eigen::Vector3<Scalar>::Zero();      ///< Of its origin, in m.
  Eigen::Matrix3<Scalar> rotation = Eigen::Matrix3<Scalar>::Identity();  ///< Platform to base.
};

/// Where the platform is and how it moves.
template <Number Scalar = double>
struct PlatformState {
  PlatformPose<Scalar> pose{};                             ///< See PlatformPose.
  Vector6<Scalar> twist = Vector6<Scalar>::Zero();         ///< m/s, then rad/s.
  Vector6<Scalar> acceleration = Vector6<Scalar>::Zero();  ///< m/s^2, then rad/s^2.
};

/// The state for six coordinates and their first two time derivatives.
template <Number Scalar>
[[nodiscard]] PlatformState<Scalar> platform_state(const Vector6<Scalar>& coordinates,
                                                   const Vector6<Scalar>& rates,
                                                   const Vector6<Scalar>& accelerations) {
  using std::cos;
  using std::sin;
  using Point = Eigen::Vector3<Scalar>;
  const Scalar zero(0.0);
  const Scalar cos_roll = cos(coordinates[3]);
  const Scalar sin_roll = sin(coordinates[3]);
  const Scalar cos_pitch = cos(coordinates[4]);
  const Scalar cos_yaw = cos(coordinates[5]);
  const Scalar sin_yaw = sin(coordinates[5]);
  // The three angles turn about these axes, each carried by the turns before it.
  const Point yaw_axis(zero, zero, Scalar(1.0));
  const Point pitch_axis(-sin_yaw, cos_yaw, zero);
  const Point roll_axis(cos_yaw * cos_pitch, sin_yaw * cos_pitch, -sin(coordinates[4]));
  const Point normal = roll_axis.cross(pitch_axis);
  const Point of_yaw = rates[5] * yaw_axis;
  const Point of_pitch = of_yaw + rates[4] * pitch_axis;

  PlatformState<Scalar> state{.twist = rates, .acceleration = accelerations};
  state.pose.position = coordinates.template head<3>();
  state.pose.rotation.col(0) = roll_axis;
  state.pose.rotation.col(1) = cos_roll * pitch_axis + sin_roll * normal;
  state.pose.rotation.col(2) = cos_roll * normal - sin_roll * pitch_axis;
  state.twist.template tail<3>() = of_pitch + rates[3] * roll_axis;
  state.acceleration.template tail<3>() =
      accelerations[5] * yaw_axis + accelerations[4] * pitch_axis + accelerations[3] * roll_axis +
      rates[4] * of_yaw.cross(pitch_axis) + rates[3] * of_pitch.cross(roll_axis);
  return state;
}

/// The pose with these coordinates.
template <Number Scalar>
[[nodiscard]] PlatformPose<Scalar> platform_pose(const Vector6<Scalar>& coordinates) {
  const Vector6<Scalar> rest = Vector6<Scalar>::Zero();
  return platform_state(coordinates, rest, rest).pose;
}

/// The usual layout: pairs of joints on two circles, every 120 degrees from the x axis.
struct SymmetricLayout {
  double base_radius = 0.65;                                 ///< m
  double platform_radius = 0.55;                             ///< m
  double base_half_angle = 8 * std::numbers::pi / 180;       ///< rad; half that within a pair.
  double platform_half_angle = 52 * std::numbers::pi / 180;  ///< rad; the same for the platform.
  double height = 0.55;                                      ///< m; of the platform at home.
};

/// The rig of a layout, with z up. The defaults are our assumption, not the paper's rig.
GREYFIT_LAZY [[nodiscard]] inline StewartRig symmetric_rig(const SymmetricLayout& layout = {}) {
  StewartRig rig;
  for (Index leg = 0; leg < 6; ++leg) {
    const Index pair = leg / 2;
    const auto joint = [&](double radius, double half_angle) {
      const double angle = 2 * std::numbers::pi / 3 * static_cast<double>(pair) +
                           (leg % 2 == 0 ? -half_angle : half_angle);
      return Eigen::RowVector3d(radius * std::cos(angle), radius * std::sin(angle), 0);
    };
    rig.base_joints.row(leg) = joint(layout.base_radius, layout.base_half_angle);
    rig.platform_joints.row(leg) = joint(layout.platform_radius, layout.platform_half_angle);
  }
  rig.home[2] = layout.height;
  return rig;
}

namespace detail {

/// The rms distance of the platform's joints from its origin: the length that makes
/// rotations comparable with translations.
GREYFIT_LAZY [[nodiscard]] inline double platform_radius(const StewartRig& rig) {
  return std::sqrt(rig.platform_joints.squaredNorm() / 6);
}

}  // namespace detail
}  // namespace greyfit
