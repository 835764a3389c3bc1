/// @file
/// The bodies of detail/numeric/root.hpp.
#pragma once

#include <boost/math/tools/toms748_solve.hpp>
#include <cmath>
#include <cstdint>
#include <functional>

#include "greyfit/detail/numeric/root.hpp"

namespace greyfit::detail {

GREYFIT_LAZY double bracketed_root(const std::function<double(double)>& function, double first,
                                   double last, double share) {
  std::uintmax_t evaluations = 100;
  const auto close_enough = [&](double a, double b) {
    return std::abs(b - a) <= share * (last - first) + 2 * epsilon * std::abs(a);
  };
  const auto [lower, upper] =
      boost::math::tools::toms748_solve(function, first, last, close_enough, evaluations);
  return (lower + upper) / 2;
}

}  // namespace greyfit::detail
