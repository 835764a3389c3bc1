/// @file
/// The friction laws that a DriveModel can have.
#pragma once

#include <cstdint>
#include <string_view>

#include "greyfit/core/parameter.hpp"
#include "greyfit/friction/drive_motion.hpp"
#include "greyfit/friction/dynamic_friction.hpp"

namespace greyfit {

/// Which friction a DriveModel has. Each names its parameters beyond those it builds on.
enum class FrictionLaw : std::uint8_t {
  none,             ///< The rigid bodies alone.
  coulomb_viscous,  ///< CoulombViscous: `coulomb`, `viscous`.
  asymmetric,       ///< AsymmetricFriction: those, and `coulomb_backward`, `viscous_backward`.
  stribeck,         ///< StribeckFriction: `stiction`, `root`, `stribeck_velocity`.
  /// Stribeck plus PreslidingFriction: `presliding_odd`, `presliding_even`, `presliding_distance`.
  presliding,
  dahl,  ///< DahlFriction on Stribeck: `presliding_distance`.
  /// LuGreFriction: `coulomb`, `viscous`, `root`, `bristle_damping`, `stribeck_velocity`,
  /// `presliding_distance` (coulomb / stiffness) and `stiction_ratio` (stiction / coulomb).
  lugre,
};

/// The law as it is spelled in C++, in JSON and on a command line.
[[nodiscard]] constexpr std::string_view to_string(FrictionLaw law) {
  switch (law) {
    case FrictionLaw::coulomb_viscous:
      return "coulomb_viscous";
    case FrictionLaw::asymmetric:
      return "asymmetric";
    case FrictionLaw::stribeck:
      return "stribeck";
    case FrictionLaw::presliding:
      return "presliding";
    case FrictionLaw::dahl:
      return "dahl";
    case FrictionLaw::lugre:
      return "lugre";
    case FrictionLaw::none:
      break;
  }
  return "none";
}

}  // namespace greyfit
