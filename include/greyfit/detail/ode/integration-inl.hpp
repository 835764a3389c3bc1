/// @file
/// The bodies of ode/integration.hpp.
#pragma once

#include <cmath>

#include "greyfit/ode/integration.hpp"

namespace greyfit {

GREYFIT_INLINE Eigen::VectorXd time_range(double first, double step, double last) {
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
