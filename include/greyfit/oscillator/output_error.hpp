/// @file
/// The default estimator for an oscillator, which needs no starting values.
///
/// 1. The forcing frequency, if there is one, is looked for in the spectrum.
/// 2. Weak-form regression gives the coefficients.
/// 3. From there, least squares fits a simulation to the records. A harmonic forcing is
///    fitted as a cosine and a sine, which converges far faster than amplitude and phase.
/// 4. The integration step is shortened until halving it would move no parameter by more
///    than a tenth of its error bar, and the fit is polished.
/// 5. If the records hold only a steady state, very different oscillators are tried too, and
///    if one fits as well, the error bars are widened to it and the user is warned.
///
/// With white noise in the measurement this is the maximum-likelihood estimate.
#pragma once

#include "greyfit/detail/oscillator/output_error_search.hpp"
#include "greyfit/detail/oscillator/steady_state.hpp"

namespace greyfit {

/// Keeps to the problem's fixed values, bounds and priors, and to its model's
/// `steps_per_sample` if that is set. Where the terms cannot tell `input_offset` from an
/// offset of the displacement, it is fixed at 0.
struct OutputError {
  LeastSquares fit{};  ///< The options of the final fit.

  /// Fits the free parameters.
  /// @throws InvalidArgument if a record is too short or constant; EvaluationError if no
  /// start can be simulated.
  [[nodiscard]] Estimate estimate(const Problem<OscillatorModel>& problem) const {
    detail::OutputErrorSearch search(problem, fit);
    const Problem<OscillatorModel> started = search.run();
    LeastSquares last = fit;
    if (search.cancelled()) {
      last.progress = [](const Progress&) { return false; };
    }
    Estimate result = last.estimate(started);
    result.method = "output error";
    result.iterations += search.iterations();
    if (!search.cancelled() && detail::shows_no_transient(started, result)) {
      detail::admit_rivals(result, started, search.rivals(result));
    }
    return result;
  }
};

}  // namespace greyfit
