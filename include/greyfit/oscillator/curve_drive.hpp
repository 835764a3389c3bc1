/// @file
/// How the oscillator of a resonance curve is driven.
#pragma once

#include <cstdint>

namespace greyfit {

/// What stays the same along a curve, and is its `input_gain`.
enum class CurveDrive : std::uint8_t {
  force,  ///< The force for each unit of mass; or a base's acceleration, if the motion is relative.
  base,   ///< A base's displacement, with the motion relative to it; or an unbalance.
  transmitted,  ///< A base's motion, of the kind that is measured, with the motion absolute.
};

}  // namespace greyfit
