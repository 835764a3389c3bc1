/// @file
/// The bodies of signal/window.hpp.
#pragma once

#include <array>
#include <cmath>
#include <numbers>

#include "greyfit/signal/window.hpp"

namespace greyfit {

GREYFIT_LAZY Eigen::VectorXd window_weights(Window window, Index length) {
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
