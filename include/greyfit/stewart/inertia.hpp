/// @file
/// The base parameters: all of a platform's inertia that its leg forces depend on.
///
/// A leg is a cylinder (mass m1, centre c1 from the base joint, transverse central
/// inertia I1), a rod (m2, c2 from the platform joint, I2) and a rotor. Its bodies
/// are axisymmetric, without inertia about their axis. Forces cannot tell a rod's
/// mass from a point mass on the platform at its joint, so the platform's base
/// parameters include the six rods' masses.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/parameter.hpp"
#include "greyfit/stewart/rig.hpp"

namespace greyfit {

/// Whether the legs share their inertial parameters.
enum class Legs : std::uint8_t {
  identical,  ///< 14 base parameters.
  distinct,   ///< 34, which need a far richer motion.
};

/// The base parameters.
template <Number Scalar = double>
struct StewartInertia {
  Scalar mass{};  ///< kg; of the platform and the rods.
  /// kg m; that mass times its centre, in the platform frame.
  Eigen::Vector3<Scalar> first_moment = Eigen::Vector3<Scalar>::Zero();
  /// kg m^2; of that mass about the platform's origin, in the platform frame.
  Eigen::Matrix3<Scalar> inertia = Eigen::Matrix3<Scalar>::Zero();
  Vector6<Scalar> cylinder_moment = Vector6<Scalar>::Zero();  ///< kg m; m1 c1.
  Vector6<Scalar> leg_inertia = Vector6<Scalar>::Zero();  ///< kg m^2; I1 + m1 c1^2 + I2 + m2 c2^2.
  Vector6<Scalar> rod_moment = Vector6<Scalar>::Zero();   ///< kg m; m2 c2.
  Vector6<Scalar> rotor_mass = Vector6<Scalar>::Zero();   ///< kg; the drive's, seen along the leg.
};

/// One leg as a drawing gives it. The defaults are our assumption.
struct LegBodies {
  double cylinder_mass = 2.5;       ///< kg
  double cylinder_centre = 0.18;    ///< m, from the base joint.
  double cylinder_inertia = 0.036;  ///< kg m^2; transverse, about its centre.
  double rod_mass = 0.9;            ///< kg
  double rod_centre = 0.17;         ///< m, from the platform joint.
  double rod_inertia = 0.011;       ///< kg m^2; transverse, about its centre.
  double rotor_mass = 40;           ///< kg; the drive's inertia, seen along the leg.
};

/// A platform as a drawing gives it. The defaults are our assumption.
struct StewartBodies {
  double mass = 25;                             ///< kg; of the platform alone.
  Eigen::Vector3d centre{0.012, -0.008, 0.06};  ///< m; of that mass, in the platform frame.
  /// kg m^2; about that centre, in the platform's axes.
  Eigen::Matrix3d inertia{{3.9, 0.08, -0.05}, {0.08, 4.2, 0.11}, {-0.05, 0.11, 7.6}};
  std::array<LegBodies, 6> legs{};  ///< In the order of the rig's joints.
};

namespace detail {

/// The order of the inertia's entries: xx xy xz yy yz zz.
inline constexpr std::array<std::pair<Index, Index>, 6> inertia_entries{
    {{0, 0}, {0, 1}, {0, 2}, {1, 1}, {1, 2}, {2, 2}}};

[[nodiscard]] constexpr int base_parameter_count(Legs legs) {
  return legs == Legs::identical ? 14 : 34;
}

}  // namespace detail

/// The base parameters of these bodies.
/// @throws InvalidArgument if no real body has such a mass or inertia.
GREYFIT_LAZY [[nodiscard]] StewartInertia<> base_inertia(const StewartRig& rig,
                                                         const StewartBodies& bodies);

/// The base parameters by name, in the order of the regressor's columns: `mass`,
/// `first_moment_x` to `_z`, `inertia_xx`, `_xy`, `_xz`, `_yy`, `_yz`, `_zz`, then
/// `cylinder_moment`, `leg_inertia`, `rod_moment` and `rotor_mass`. Identical legs
/// get their mean; distinct ones repeat those four with `[1]` to `[6]`.
GREYFIT_LAZY [[nodiscard]] std::vector<Parameter> stewart_parameters(
    Legs legs, const StewartInertia<>& inertia = {});

/// The inertia in values that begin as stewart_parameters() lists them, such as an estimate's.
/// @throws InvalidArgument if there are too few.
template <Number Scalar>
[[nodiscard]] StewartInertia<Scalar> stewart_inertia(Legs legs, const Vector<Scalar>& values) {
  detail::require(values.size() >= detail::base_parameter_count(legs), "these legs have ",
                  detail::base_parameter_count(legs), " base parameters, but ", values.size(),
                  " values were given");
  StewartInertia<Scalar> base{.mass = values[0], .first_moment = values.template segment<3>(1)};
  Index next = 4;
  for (const auto& [row, column] : detail::inertia_entries) {
    base.inertia(row, column) = base.inertia(column, row) = values[next++];
  }
  for (Index leg = 0; leg < 6; ++leg) {
    const Index first = legs == Legs::identical ? next : next + 4 * leg;
    base.cylinder_moment[leg] = values[first];
    base.leg_inertia[leg] = values[first + 1];
    base.rod_moment[leg] = values[first + 2];
    base.rotor_mass[leg] = values[first + 3];
  }
  return base;
}

/// Why no real platform has these base parameters, a sentence for each reason; empty if
/// they pass. The tests are necessary ones: a positive mass, principal inertias that keep
/// the triangle inequality, and no negative leg inertia or rotor mass.
GREYFIT_LAZY [[nodiscard]] std::vector<std::string> physical_faults(const StewartInertia<>& base);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/stewart/inertia-inl.hpp"
#endif
