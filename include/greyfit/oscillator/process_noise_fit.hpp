/// @file
/// An oscillator under an unmeasured random force, with no starting values.
///
///     const Estimate fit = ProcessNoiseFit{}.estimate(problem);
///
/// With Forcing::none this serves ambient vibration. It is PredictionError with white noise on the
/// acceleration, which an accelerometer also reads at once. The starts are linear oscillators tuned
/// to the peaks of the spectrum, and with a forcing also the weak form and output error.
#pragma once

#include "greyfit/estimate/prediction_error.hpp"
#include "greyfit/oscillator/oscillator.hpp"

namespace greyfit {

/// Keeps to the problem's fixed values, bounds and priors. Like OutputError, it fixes
/// `input_offset` at 0 where that cannot be told from an offset of the displacement. Friction does
/// not stick here: a `friction_smoothing` of 0 becomes a tenth of the RMS velocity. If the filter
/// knows the velocity less well than that, it is widened, and the fit is at best `approximate`.
struct ProcessNoiseFit {
  Index max_iterations = 200;   ///< Trial steps from each start.
  AnyExecutor executor{};       ///< Shares out the experiments.
  ProgressCallback progress{};  ///< Hears of each iteration.

  /// Fits the free parameters, `process_noise_2` (the force for each unit of mass) and
  /// `measurement_noise_1`: see FilterEstimate.
  /// @throws InvalidArgument if a record is too short or constant, or as PredictionError does;
  /// EvaluationError if the filter blows up from every start.
  GREYFIT_LAZY [[nodiscard]] FilterEstimate estimate(const Problem<OscillatorModel>& problem) const;

  /// The estimator that estimate() runs from each start, for its `density()`.
  [[nodiscard]] PredictionError estimator_for(const Oscillator& oscillator) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/oscillator/process_noise_fit-inl.hpp"
#endif
