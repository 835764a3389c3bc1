/// @file
/// The standard normal distribution's probabilities and quantiles.
#pragma once

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

[[nodiscard]] double normal_probability(double score);

/// The inverse of normal_probability; finite even at 0 and 1.
GREYFIT_LAZY [[nodiscard]] double normal_score(double probability);

/// A quantile of the standard normal cut off at `range`.
GREYFIT_LAZY [[nodiscard]] double truncated_normal_score(double probability, const Interval& range);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/numeric/normal_distribution-inl.hpp"
#endif
