/// @file
/// How many Runge-Kutta steps to a sample an oscillator's fit needs.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

#include "greyfit/detail/assess/residual_series.hpp"

namespace greyfit::detail {

/// Enough to search with: about 15 to a period, for a motion of `angle` rad in each sample.
[[nodiscard]] inline Index coarse_steps(double angle) {
  constexpr double step_angle = 0.4;
  constexpr double most = 16;
  return static_cast<Index>(std::fmin(1 + angle / step_angle, most));
}

/// Enough that halving them would move no estimate by over 0.1 sd, or 0 if adaptive steps would be
/// cheaper. `with_steps` gives the problem, at its best values, for a number of steps.
GREYFIT_LAZY [[nodiscard]] inline Index fine_steps(
    const std::function<Objective(Index)>& with_steps, Index steps, double noise_sd) {
  constexpr double harmless_change = 0.1;  // The norm of a change of the predictions, in noise sds.
  constexpr double exact_change = 1e-8;  // The same as a share of the signal, if there is no noise.
  constexpr double most = 64;
  const Objective coarse = with_steps(steps);
  const Objective fine = with_steps(2 * steps);
  double squares = 0;
  try {
    for (Index run = 0; run < coarse.experiment_count(); ++run) {
      squares += (fine.residuals(fine.values(), run) - coarse.residuals(coarse.values(), run))
                     .squaredNorm();
    }
  } catch (const EvaluationError&) {
    return 0;
  }
  const double allowed =
      std::max(harmless_change * noise_sd, exact_change * std::sqrt(signal_squares(coarse).sum()));
  // The error falls with the fourth power of the step.
  const double needed = static_cast<double>(steps) * std::pow(std::sqrt(squares) / allowed, 0.25);
  return needed <= most ? std::max(steps, static_cast<Index>(std::ceil(needed))) : 0;
}

}  // namespace greyfit::detail
