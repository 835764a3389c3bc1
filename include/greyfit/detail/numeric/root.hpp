/// @file
/// Root finding in one variable.
#pragma once

#include <boost/math/tools/toms748_solve.hpp>
#include <cmath>
#include <cstdint>
#include <functional>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// The root of a function that changes sign between two points, to a share of their distance.
[[nodiscard]] inline double bracketed_root(const std::function<double(double)>& function,
                                           double first, double last, double share) {
  std::uintmax_t evaluations = 100;
  const auto close_enough = [&](double a, double b) {
    return std::abs(b - a) <= share * (last - first) + 2 * epsilon * std::abs(a);
  };
  const auto [lower, upper] =
      boost::math::tools::toms748_solve(function, first, last, close_enough, evaluations);
  return (lower + upper) / 2;
}

}  // namespace greyfit::detail
