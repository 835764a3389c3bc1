/// @file
/// An experiment whose inputs arrive late.
#pragma once

#include "greyfit/core/experiment.hpp"
#include "greyfit/signal/interpolation.hpp"

namespace greyfit {

/// A copy whose inputs at time t are those at t - `delay`, in s. Beyond the record's ends they keep
/// their end values. A held input is averaged over each new interval, which keeps its impulse.
/// @throws InvalidArgument if the experiment is malformed, or the delay is not finite.
GREYFIT_LAZY [[nodiscard]] Experiment with_delayed_inputs(
    Experiment experiment, double delay, Interpolation interpolation = Interpolation::cubic);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/signal/delay-inl.hpp"
#endif
