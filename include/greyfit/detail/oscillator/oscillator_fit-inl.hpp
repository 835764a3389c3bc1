/// @file
/// The body of oscillator/oscillator_fit.hpp.
#pragma once

#include "greyfit/detail/oscillator/decay_fitter-inl.hpp"
#include "greyfit/detail/oscillator/forced_fitter-inl.hpp"
#include "greyfit/oscillator/oscillator_fit.hpp"

namespace greyfit {

GREYFIT_LAZY OscillatorEstimate
OscillatorFit::estimate(const Problem<OscillatorModel>& problem) const {
  return problem.model().system().forcing == Forcing::none
             ? detail::DecayFitter<>(problem, *this).run()
             : detail::ForcedFitter<>(problem, *this).run();
}

}  // namespace greyfit
