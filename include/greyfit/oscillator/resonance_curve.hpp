/// @file
/// A linear oscillator from its steady amplitude, and perhaps phase, at several drive frequencies:
///
///     amplitude = input_gain w^n / |linear_stiffness - w^2 + j w linear_damping|,
///
/// where n is 0 for a displacement, 1 for a velocity and 2 for an acceleration.
#pragma once

#include <optional>
#include <string>

#include "greyfit/analysis/derived.hpp"
#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/oscillator/oscillator.hpp"

namespace greyfit {

/// The measured points, in any order. A value that is NaN is missing.
struct ResonanceCurve {
  Eigen::VectorXd frequency_hz{};  ///< Of the drive.
  Eigen::VectorXd amplitude{};     ///< In any unit but decibels.
  Eigen::VectorXd phase{};         ///< In rad, as a lead or as a lag, from any zero; may be empty.
  std::string name{};              ///< For messages.
};

/// The parameters are those of the formula, and with a phase also `phase_offset`.
struct ResonanceCurveEstimate : Estimate {
  Measured measured = Measured::displacement;  ///< As given, or as the curve's flanks show.
  Uncertain natural_frequency_hz{};            ///< Undamped, so a little off the curve's peak.
  Uncertain damping_ratio{};                   ///< 1 is critical.
  ResonanceCurve curve{};                      ///< The points in order, with the phase unwrapped.
  ResonanceCurve model{};                      ///< The fitted curve, at many more frequencies.
};

/// Needs no starting values.
struct ResonanceCurveFit {
  /// What the amplitude is of. By default a displacement, unless another kind fits clearly better.
  std::optional<Measured> measured{};
  LeastSquares fit{};  ///< The options of the fit.

  /// Fits the curve.
  /// @throws InvalidArgument if the lengths differ, there are fewer than 5 frequencies, or a
  /// frequency or an amplitude is negative.
  [[nodiscard]] ResonanceCurveEstimate estimate(const ResonanceCurve& curve) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/oscillator/resonance_curve-inl.hpp"
#endif
