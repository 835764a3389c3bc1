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
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/parameter.hpp"
#include "greyfit/detail/numeric/scaled_svd.hpp"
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

/// The inertia about the origin of a unit mass at a point.
[[nodiscard]] inline Eigen::Matrix3d point_inertia(const Eigen::Vector3d& point) {
  return point.squaredNorm() * Eigen::Matrix3d::Identity() - point * point.transpose();
}

/// Why no body has this mass and central inertia; empty if one does.
[[nodiscard]] inline std::string rigid_body_fault(double mass, const Eigen::Matrix3d& central) {
  if (!(mass > 0)) {
    return concat("the mass, ", rounded(mass, 4), " kg, is not positive");
  }
  const double size = central.norm();
  const Eigen::Matrix3d skew = central - central.transpose();
  if (!(skew.norm() <= 1e-9 * size)) {
    return "the inertia is not a finite, symmetric matrix";
  }
  // Once shifted to be positive, the eigenvalues are the singular values.
  const double shift = size > 0 ? 2 * size : 1;
  Eigen::MatrixXd shifted = central;
  shifted.diagonal().array() += shift;
  Eigen::VectorXd moments = ScaledSvd(shifted, Eigen::VectorXd::Ones(3), 0).singular_values();
  moments.array() -= shift;
  if (moments[0] <= moments[1] + moments[2] + 1e-12 * shift) {
    return {};
  }
  return concat("the principal inertias ", rounded(moments[2], 4), ", ", rounded(moments[1], 4),
                " and ", rounded(moments[0], 4),
                " kg m^2 break the triangle inequality: none may exceed the sum of the others");
}

}  // namespace detail

/// The base parameters of these bodies.
/// @throws InvalidArgument if no real body has such a mass or inertia.
[[nodiscard]] inline StewartInertia<> base_inertia(const StewartRig& rig,
                                                   const StewartBodies& bodies) {
  const std::string fault = detail::rigid_body_fault(bodies.mass, bodies.inertia);
  detail::require(fault.empty(), "the platform is impossible: ", fault);
  StewartInertia<> base{
      .mass = bodies.mass, .first_moment = bodies.mass * bodies.centre, .inertia = bodies.inertia};
  base.inertia += bodies.mass * detail::point_inertia(bodies.centre);
  for (Index i = 0; i < 6; ++i) {
    const auto& [m1, c1, inertia1, m2, c2, inertia2, rotor] = bodies.legs[i];
    detail::require(m1 >= 0 && inertia1 >= 0 && m2 >= 0 && inertia2 >= 0 && rotor >= 0, "leg ",
                    i + 1, " has a mass or an inertia that is negative or missing");
    const Eigen::Vector3d joint = rig.platform_joints.row(i);
    base.mass += m2;
    base.first_moment += m2 * joint;
    base.inertia += m2 * detail::point_inertia(joint);
    base.cylinder_moment[i] = m1 * c1;
    base.leg_inertia[i] = inertia1 + m1 * c1 * c1 + inertia2 + m2 * c2 * c2;
    base.rod_moment[i] = m2 * c2;
    base.rotor_mass[i] = rotor;
  }
  return base;
}

/// The base parameters by name, in the order of the regressor's columns: `mass`,
/// `first_moment_x` to `_z`, `inertia_xx`, `_xy`, `_xz`, `_yy`, `_yz`, `_zz`, then
/// `cylinder_moment`, `leg_inertia`, `rod_moment` and `rotor_mass`. Identical legs
/// get their mean; distinct ones repeat those four with `[1]` to `[6]`.
[[nodiscard]] inline std::vector<Parameter> stewart_parameters(
    Legs legs, const StewartInertia<>& inertia = {}) {
  const std::string axes = "xyz";
  std::vector<Parameter> list{{.name = "mass", .unit = "kg", .value = inertia.mass}};
  for (Index i = 0; i < 3; ++i) {
    list.push_back({.name = std::string("first_moment_") + axes[i],
                    .unit = "kg m",
                    .value = inertia.first_moment[i]});
  }
  for (const auto& [row, column] : detail::inertia_entries) {
    list.push_back({.name = std::string("inertia_") + axes[row] + axes[column],
                    .unit = "kg m^2",
                    .value = inertia.inertia(row, column)});
  }
  const bool shared = legs == Legs::identical;
  for (Index leg = 0; leg < (shared ? 1 : 6); ++leg) {
    const auto add = [&](const char* name, const char* unit, const Vector6<>& values) {
      list.push_back({.name = shared ? name : detail::indexed_name(name, leg),
                      .unit = unit,
                      .value = shared ? values.mean() : values[leg]});
    };
    add("cylinder_moment", "kg m", inertia.cylinder_moment);
    add("leg_inertia", "kg m^2", inertia.leg_inertia);
    add("rod_moment", "kg m", inertia.rod_moment);
    add("rotor_mass", "kg", inertia.rotor_mass);
  }
  return list;
}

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
[[nodiscard]] inline std::vector<std::string> physical_faults(const StewartInertia<>& base) {
  std::vector<std::string> faults;
  const Eigen::Matrix3d central =
      base.inertia - detail::point_inertia(base.first_moment) / base.mass;
  if (std::string fault = detail::rigid_body_fault(base.mass, central); !fault.empty()) {
    faults.push_back(std::move(fault));
  }
  if (const double least = base.leg_inertia.minCoeff(); least < 0) {
    faults.push_back(
        detail::concat("a leg inertia, ", detail::rounded(least, 4), " kg m^2, is negative"));
  }
  if (const double least = base.rotor_mass.minCoeff(); least < 0) {
    faults.push_back(
        detail::concat("a rotor mass, ", detail::rounded(least, 4), " kg, is negative"));
  }
  return faults;
}

}  // namespace greyfit
