/// @file
/// Where process noise enters a system.
#pragma once

#include <optional>

#include "greyfit/core/types.hpp"

namespace greyfit {

/// An unmeasured white noise on the rate of one state. For a random force, that is a velocity.
struct Disturbance {
  Index state = 0;        ///< Counted from 0.
  double size = missing;  ///< As FilterValues::process_noise, if it is known.

  /// The output, if any, that is this state's rate and so reads the noise at once, as an
  /// accelerometer does.
  std::optional<Index> read_by{};
};

}  // namespace greyfit
