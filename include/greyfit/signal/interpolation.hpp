/// @file
/// What a sampled signal did between its samples.
#pragma once

#include <cstdint>

namespace greyfit {

/// The choice matters: a smooth input that is taken as held arrives half a sample late.
enum class Interpolation : std::uint8_t {
  hold,    ///< Constant until the next sample, as from a digital controller.
  linear,  ///< Straight lines.
  cubic,   ///< A cubic spline with not-a-knot ends.
  sinc,    ///< Band-limited, to 1e-3 up to 0.8 of the Nyquist frequency. Needs even sampling.
  /// `hold` for a signal that moves in isolated steps, and otherwise `cubic`. A fit tries the other
  /// too, for each input, and takes it if the outputs bear that out.
  automatic,
};

}  // namespace greyfit
