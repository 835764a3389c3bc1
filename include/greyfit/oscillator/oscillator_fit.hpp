/// @file
/// An oscillator from records as they come, in one call.
///
///     const Problem problem{OscillatorModel{{}}, record};
///     const OscillatorEstimate fit = OscillatorFit{}.estimate(problem);
///     if (fit.verdict != Verdict::unreliable) use(fit.typical.frequency_hz);
///
/// It finds the free decays, leaves out the sensor's faults, allows for drift, hum and other modes,
/// repairs a measured input's delay, hold and gaps and a filter in the sensor, and chooses the
/// terms. Each choice is in the result.
#pragma once

#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/oscillator/oscillator_estimate.hpp"

namespace greyfit {

/// OutputError with all that a real record needs. It needs no starting values, and keeps to the
/// problem's fixed values, bounds, priors and noise. Besides the warnings of LeastSquares, it may
/// give `clipped`, `drift`, `dropouts`, `hum`, `negative_damping`, `no_oscillation`, `other_mode`,
/// `outliers`, `partial_record` and the name of any Repair.
struct OscillatorFit {
  /// Fits only the free decays in the records of an oscillator with no forcing. Otherwise each
  /// record is one run. So it is too if the problem says anything of a run's own parameters or
  /// noise, since that refers to the record as given.
  bool find_decays = true;

  /// Keeps a built-in nonlinear term only if the data show it, and tries those that the model lacks
  /// as well. One of the model's that is left out is fixed at 0. Terms that are fixed, have a prior
  /// or are your own stay as they are.
  bool choose_terms = true;

  /// Looks for clipping, outliers, dropouts, drift, hum, other modes and uneven noise; and with a
  /// measured input for noise on that, and for a lag or AC coupling in the sensor.
  bool check_sensor = true;

  /// By how many s the output lags a measured input. NaN fits it if the data show one, and
  /// otherwise holds it at 0.
  double delay = missing;

  LeastSquares fit{};  ///< For the final fit. The trial fits before it keep to its limits too.

  /// Identifies the oscillator. Mere noise gives an unreliable estimate that has no values.
  /// @throws InvalidArgument if a record is too short or constant, or there is a delay but no
  /// input; EvaluationError if no start can be simulated.
  GREYFIT_LAZY [[nodiscard]] OscillatorEstimate estimate(
      const Problem<OscillatorModel>& problem) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/oscillator/oscillator_fit-inl.hpp"
#endif
