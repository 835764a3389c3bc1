/// @file
/// Three ways to damp a beam. All keep the undamped mode shapes, so that mode i obeys
///
///     q'' + 2 ratio_i frequency_i q' + frequency_i^2 q = force
#pragma once

#include <variant>
#include <vector>

#include "greyfit/core/types.hpp"

namespace greyfit {

/// The damping matrix D = mass * M + stiffness * K, which gives each mode the
/// ratio mass / (2 frequency) + stiffness * frequency / 2.
struct RayleighDamping {
  double mass = 0;       ///< 1/s
  double stiffness = 0;  ///< s
};

/// The Rayleigh damping that gives the two lowest elastic modes these ratios, at every load.
struct RayleighRatios {
  double first = 0;   ///< A share of critical damping.
  double second = 0;  ///< Likewise.
};

/// A ratio for each elastic mode, from the lowest. Rigid motion is undamped.
struct ModalDamping {
  std::vector<double> ratios{};  ///< Shares of critical damping.
  /// The last ratio is repeated up to this mode. Above both, the ratio grows in proportion to
  /// the frequency, so that the higher modes need not be computed.
  Index modes = 12;
};

/// Any of the three.
using BeamDamping = std::variant<RayleighDamping, RayleighRatios, ModalDamping>;

}  // namespace greyfit
