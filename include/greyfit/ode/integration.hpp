/// @file
/// The options of a simulation.
#pragma once

#include <cmath>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/signal/interpolation.hpp"

namespace greyfit {

/// Both methods are explicit, so a stiff system runs out of steps, and says so.
struct Integration {
  /// Classical Runge-Kutta steps in a typical sample interval; a gap gets more. That is
  /// faster, and smooth in the parameters, but unchecked: see that doubling it changes
  /// nothing. 0 chooses Dormand-Prince 5(4) with error control instead.
  Index steps_per_sample = 0;

  /// Each adaptive step keeps its error in every state below this share of the largest value
  /// that the state has had, and likewise in the derivatives by the parameters.
  double tolerance = 1e-9;

  /// The adaptive steps allowed in one simulation; 0 means 100,000 and 100 for each sample.
  Index max_steps = 0;

  Interpolation interpolation = Interpolation::cubic;  ///< Of the inputs.
};

/// first, first + step, ... up to `last`, which is included, exactly, if a step reaches it
/// but for rounding.
/// @throws InvalidArgument unless step > 0 and first <= last, with under 1e10 steps between.
[[nodiscard]] inline Eigen::VectorXd time_range(double first, double step, double last) {
  const double steps = (last - first) / step;
  detail::require(step > 0 && steps >= 0 && steps < 1e10, "there is no range from ", first, " to ",
                  last, " in steps of ", step);
  const double slack = 8 * detail::epsilon * (1 + (std::abs(first) + std::abs(last)) / step);
  const auto count = static_cast<Index>(steps + slack);
  Eigen::VectorXd time(count + 1);
  for (Index i = 0; i <= count; ++i) {
    time[i] = first + static_cast<double>(i) * step;
  }
  if (steps - static_cast<double>(count) <= slack) {
    time[count] = last;
  }
  return time;
}

}  // namespace greyfit
