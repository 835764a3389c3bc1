/// @file
/// The bodies of stewart/inertia.hpp.
#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/scaled_svd.hpp"
#include "greyfit/stewart/inertia.hpp"

namespace greyfit {

namespace detail {

/// The inertia about the origin of a unit mass at a point.
GREYFIT_LAZY [[nodiscard]] inline Eigen::Matrix3d point_inertia(const Eigen::Vector3d& point) {
  return point.squaredNorm() * Eigen::Matrix3d::Identity() - point * point.transpose();
}

/// Why no body has this mass and central inertia; empty if one does.
GREYFIT_LAZY [[nodiscard]] inline std::string rigid_body_fault(double mass,
                                                               const Eigen::Matrix3d& central) {
  if (!(mass > 0)) {
    return concat("the mass, ", rounded(mass, 4), " kg, is not positive");
  }
  constexpr double misprint = 1e-9;   // Of the norm: entries typed twice must agree so far.
  constexpr double rounding = 1e-12;  // A flat body is on the edge of the inequality.
  const double size = central.norm();
  const Eigen::Matrix3d skew = central - central.transpose();
  if (!(skew.norm() <= misprint * size)) {
    return "the inertia is not a finite, symmetric matrix";
  }
  // Once shifted to be positive, the eigenvalues are the singular values.
  const double shift = size > 0 ? 2 * size : 1;
  Eigen::MatrixXd shifted = central;
  shifted.diagonal().array() += shift;
  Eigen::VectorXd moments = ScaledSvd(shifted, Eigen::VectorXd::Ones(3), 0).singular_values();
  moments.array() -= shift;
  if (moments[0] <= moments[1] + moments[2] + rounding * shift) {
    return {};
  }
  return concat("the principal inertias ", rounded(moments[2], 4), ", ", rounded(moments[1], 4),
                " and ", rounded(moments[0], 4),
                " kg m^2 break the triangle inequality: none may exceed the sum of the others");
}

}  // namespace detail

GREYFIT_LAZY StewartInertia<> base_inertia(const StewartRig& rig, const StewartBodies& bodies) {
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

GREYFIT_LAZY std::vector<Parameter> stewart_parameters(Legs legs, const StewartInertia<>& inertia) {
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

GREYFIT_LAZY std::vector<std::string> physical_faults(const StewartInertia<>& base) {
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
