/// @file
/// The steady response of a nonlinear model to a sine, over a range of frequencies.
///
///     const ForcedResponse curve = forced_response(model, {.hz = {0.5, 2}, .amplitude = 0.1});
///
/// Periodic solutions are found by harmonic balance, with as many harmonics as they need. A model
/// with switches, limits or delays, or one that needs too many, is solved by shooting over one
/// period. Either way the branch is followed along its arc, so it passes through its folds.
#pragma once

#include <vector>

#include "greyfit/analysis/sine_sweep.hpp"

namespace greyfit {

/// The output's first harmonic is `amplitude` cos(2 pi f t + `phase`). The sds are of first order,
/// and NaN without an estimate.
struct SteadyPoint {
  double frequency_hz = 0;           ///< Of the drive.
  double amplitude = 0;              ///< In the output's unit.
  double phase = 0;                  ///< rad, unwrapped along a branch; a lag is negative.
  bool stable = true;                ///< No Floquet multiplier lies outside the unit circle.
  Index branch = 0;                  ///< From 0. Neighbours on one branch are joined by solutions.
  double frequency_hz_sd = missing;  ///< Of a fold or the backbone; 0 where the frequency is given.
  double amplitude_sd = missing;     ///< At a given frequency it grows without limit near a fold.
  double phase_sd = missing;         ///< Likewise.
};

/// Only solutions with the period of the drive are found, on branches that reach an end of the
/// range.
struct ForcedResponse {
  std::vector<SteadyPoint> points{};  ///< Along the curve, from the lowest frequency.
  std::vector<SteadyPoint> folds{};   ///< Where it turns back, and a slow sweep jumps.

  /// Where the highest peak is in phase resonance, as the drive rises from a fiftieth of its
  /// amplitude. Empty if there is no peak within the range.
  std::vector<SteadyPoint> backbone{};
  Index harmonics = 0;              ///< The most that were needed; 0 after shooting.
  std::vector<Warning> warnings{};  ///< `incomplete_curve`, `no_stable_solution`.
};

/// @throws InvalidArgument if the sweep does not suit the model, or its rates depend on the time;
/// EvaluationError if no periodic solution is found.
GREYFIT_LAZY [[nodiscard]] ForcedResponse forced_response(const FittedModel& model,
                                                          const SineSweep& sweep);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/dynamics/forced_response-inl.hpp"
#endif
