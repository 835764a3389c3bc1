/// @file
/// Tapers for spectral estimates.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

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
[[nodiscard]] inline Eigen::VectorXd window_weights(Window window, Index length) {
  detail::require(length >= 2, "a window needs at least two samples, not ", length);
  // The coefficients of cos(2 pi k n / length), in the order of the enumerators.
  constexpr auto cosines = std::to_array<std::array<double, 5>>(
      {{1},
       {0.54, -0.46},
       {0.5, -0.5},
       {0.42, -0.5, 0.08},
       {0.21557895, -0.41663158, 0.277263158, -0.083578947, 0.006947368}});
  const std::array<double, 5>& series = cosines.at(static_cast<std::size_t>(window));
  const double step = 2 * std::numbers::pi / static_cast<double>(length);
  Eigen::VectorXd weights = Eigen::VectorXd::Constant(length, series[0]);
  for (Index k = 1; k < std::ssize(series) && series[k] != 0; ++k) {
    for (Index n = 0; n < length; ++n) {
      weights[n] += series[k] * std::cos(step * static_cast<double>(k * n));
    }
  }
  return weights;
}

}  // namespace greyfit
