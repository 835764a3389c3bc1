/// @file
/// The standard normal distribution's probabilities and quantiles.
#pragma once

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <limits>
#include <numbers>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

[[nodiscard]] inline double normal_probability(double score) {
  return 0.5 * std::erfc(-score / std::numbers::sqrt2);
}

/// The inverse of normal_probability; finite even at 0 and 1.
[[nodiscard]] inline double normal_score(double probability) {
  using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const double inside = std::clamp(probability, std::numeric_limits<double>::min(), 1 - epsilon);
  return -std::numbers::sqrt2 * boost::math::erfc_inv(2 * inside, InDouble{});
}

/// A quantile of the standard normal cut off at `range`.
[[nodiscard]] inline double truncated_normal_score(double probability, const Interval& range) {
  if (range.lower > 0) {  // Probabilities near 1 have few digits, so work in the mirror image.
    return -truncated_normal_score(1 - probability, {-range.upper, -range.lower});
  }
  const double score = normal_score(
      std::lerp(normal_probability(range.lower), normal_probability(range.upper), probability));
  return std::clamp(score, range.lower, range.upper);
}

}  // namespace greyfit::detail
