/// @file
/// The check that spectra and filters need: were the samples taken at equal steps?
#pragma once

#include "greyfit/core/error.hpp"
#include "greyfit/core/experiment.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// The time between samples, in the unit of `time`: the slope of the line that fits the stamps.
/// A stamp may miss that line by 1% of a step, or by as much as its rounding explains.
/// @throws InvalidArgument if there are fewer than two stamps, if they do not increase, or if
/// they are jittered or have a gap. The message names the row and asks for resampling.
GREYFIT_LAZY [[nodiscard]] double sample_interval(const Eigen::VectorXd& time);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/signal/sampling-inl.hpp"
#endif
