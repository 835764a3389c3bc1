/// @file
/// Tapers for spectral estimates.
#pragma once

#include <cstdint>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// From the sharpest lines and most leakage to the broadest and least.
enum class Window : std::uint8_t {
  rectangular,  ///< For transients, and signals that are periodic in the segment.
  hamming,      ///< The default of MATLAB's tfestimate.
  hann,         ///< The usual choice for noise.
  blackman,     ///< For a spectrum of wide range.
  flat_top,     ///< For the amplitude of a tone between lines.
};

/// The window's values, in the periodic form that suits a Fourier transform.
/// @throws InvalidArgument if `length` is below 2.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd window_weights(Window window, Index length);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/signal/window-inl.hpp"
#endif
