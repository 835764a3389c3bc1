/// @file
/// The bodies of detail/numeric/normal_distribution.hpp.
#pragma once

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <limits>
#include <numbers>

#include "greyfit/detail/numeric/normal_distribution.hpp"

namespace greyfit::detail {

GREYFIT_INLINE double normal_probability(double score) {
  return 0.5 * std::erfc(-score / std::numbers::sqrt2);
}

GREYFIT_LAZY double normal_score(double probability) {
  using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const double inside = std::clamp(probability, std::numeric_limits<double>::min(), 1 - epsilon);
  return -std::numbers::sqrt2 * boost::math::erfc_inv(2 * inside, InDouble{});
}

GREYFIT_LAZY double truncated_normal_score(double probability, const Interval& range) {
  if (range.lower > 0) {  // Probabilities near 1 have few digits, so work in the mirror image.
    return -truncated_normal_score(1 - probability, {-range.upper, -range.lower});
  }
  const double score = normal_score(
      std::lerp(normal_probability(range.lower), normal_probability(range.upper), probability));
  return std::clamp(score, range.lower, range.upper);
}

}  // namespace greyfit::detail
