/// @file
/// The lines of an axis's model file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "greyfit/detail/friction/drive_loads.hpp"
#include "greyfit/friction/friction_terms.hpp"

namespace greyfit::detail::driving {

/// A unit as it ends a statement. None can end its line, or begin a comment.
[[nodiscard]] inline std::string bracketed(std::string unit) {
  std::erase_if(unit, [](char letter) {
    return std::string_view("\r\n#[]").find(letter) != std::string_view::npos;
  });
  return unit.empty() ? "" : " [" + unit + "]";
}

/// Such as `state q = 0.5 fixed [m]`.
[[nodiscard]] inline std::string statement_of(const std::string& head, double value,
                                              const std::string& unit, bool fixed = false) {
  constexpr int digits = 10;
  return concat(head, " = ", rounded(value, digits), fixed ? " fixed" : "", bracketed(unit), "\n");
}

/// The lines that define `friction`. `creep` is the speed below which the root term is straight.
[[nodiscard]] inline std::string friction_equations(FrictionLaw law, const std::string& length,
                                                    double creep) {
  const std::string shared = statement_of("constant creep", creep, length + "/s") +
                             "drag = viscous*v + root*v/sqrt(abs(v) + creep)\n"
                             "dip = exp(-(v/stribeck_velocity)^2)\n";
  switch (law) {
    case FrictionLaw::none:
      return "friction = 0\n";
    case FrictionLaw::coulomb_viscous:
      return "friction = coulomb*sign(v) + viscous*v\n";
    case FrictionLaw::asymmetric:
      return "dry = (coulomb + coulomb_backward)/2*sign(v) + (coulomb - coulomb_backward)/2\n"
             "friction = dry + viscous*max(v, 0) + viscous_backward*min(v, 0)\n";
    case FrictionLaw::stribeck:
      return shared + "friction = (coulomb + stiction*dip)*sign(v) + drag\n";
    case FrictionLaw::dahl:
      return shared +
             "state z = 0 fixed\nz' = (v - abs(v)*z)/presliding_distance\n"
             "friction = (coulomb + stiction*dip)*z + drag\n";
    case FrictionLaw::lugre:
      return shared + statement_of("state z", 0, length, true) +
             "z' = v - abs(v)*z/(presliding_distance*(1 + stiction_ratio*dip))\n"
             "friction = coulomb*z/presliding_distance + bristle_damping*z' + drag\n";
    case FrictionLaw::presliding:
      break;
  }
  fail("presliding friction depends on the acceleration, so it cannot be simulated; use dahl");
}

/// The lines of the motion, for these loads.
[[nodiscard]] inline std::string motion_equations(const std::vector<Load>& loads,
                                                  const std::string& length) {
  std::string lines;
  std::string forces = "force - friction - offset";
  std::string mass = "mass";
  for (const Load& load : loads) {
    if (load.kind == LoadKind::spring) {
      forces += " - spring_stiffness*q";
    } else if (load.kind == LoadKind::weight) {
      const std::string angle = load.in_radians ? "(q)" : "(2*pi*q/weight_period)";
      forces += concat(" - weight_sin*sin", angle, " - weight_cos*cos", angle);
    } else if (load.kind == LoadKind::cogging) {
      lines += "phase = 2*pi*(q - cogging_origin)/cogging_period\n";
      forces += " - cogging_sin*sin(phase) - cogging_cos*cos(phase)";
    } else {
      lines += statement_of("state stretch", 0, length) +
               statement_of("state slip", 0, length + "/s") +
               "pull = load_frequency*(load_frequency*stretch + 2*load_damping_ratio*slip)\n"
               "stretch' = slip\nslip' = -pull - v'\n";
      forces += " + load_mass*pull";
      mass = "(mass - load_mass)";
    }
  }
  return concat(lines, "q' = v\nv' = (", forces, ")/", mass, "\n");
}

}  // namespace greyfit::detail::driving
