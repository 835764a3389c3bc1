/// @file
/// The default estimator for an oscillator, which needs no starting values.
///
/// 1. The forcing frequency, if there is one, is looked for in the spectrum.
/// 2. Weak-form regression gives the coefficients.
/// 3. From there, least squares fits a simulation to the records. A harmonic forcing is
///    fitted as a cosine and a sine, which converges far faster than amplitude and phase.
/// 4. LeastSquares polishes that fit, with steps that suit the noise, and challenges it.
/// 5. If the records hold only a steady state, very different oscillators are tried too, and
///    if one fits as well, the error bars are widened to it and the user is warned.
///
/// With white noise in the measurement this is the maximum-likelihood estimate.
#pragma once

#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/oscillator/oscillator.hpp"

namespace greyfit {

/// Fits each record whole, with the terms given; OscillatorFit does more for a real record. It
/// keeps to the problem's fixed values, bounds and priors, and to its model's `steps_per_sample` if
/// that is set. Where the data cannot tell `input_offset` from an offset of the displacement, it is
/// fixed: at 0, or at the input's mean if that never comes near 0.
struct OutputError {
  LeastSquares fit{};  ///< The options of the final fit. Its iterations include the search's.

  /// Fits the free parameters.
  /// @throws InvalidArgument if a record is too short or constant; EvaluationError if no
  /// start can be simulated.
  GREYFIT_LAZY [[nodiscard]] Estimate estimate(const Problem<OscillatorModel>& problem) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/oscillator/output_error-inl.hpp"
#endif
