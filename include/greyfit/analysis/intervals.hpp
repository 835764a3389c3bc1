/// @file
/// Confidence intervals: from the error bar, or from the profile of the likelihood.
#pragma once

#include <string_view>

#include "greyfit/estimate/least_squares.hpp"

namespace greyfit {

/// value +- t sd, which is right where the model is nearly linear over that range.
/// @throws InvalidArgument for an unknown name, or a probability outside (0, 1).
GREYFIT_LAZY [[nodiscard]] Interval confidence_interval(const Estimate& estimate,
                                                        std::string_view name,
                                                        double probability = 0.95);

/// The values of one parameter at which the best fit of the others is not significantly
/// worse. It follows curvature and bounds, so it may be lopsided, and it is open on a side
/// that the data do not limit within a million sds. It takes a few dozen fits.
/// @param estimate The problem's least-squares fit, with the squared loss.
/// @throws InvalidArgument for an unknown name, a probability outside (0, 1), or another estimate.
GREYFIT_LAZY [[nodiscard]] Interval profile_interval(const Objective& problem,
                                                     const Estimate& estimate,
                                                     std::string_view name,
                                                     double probability = 0.95);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/analysis/intervals-inl.hpp"
#endif
