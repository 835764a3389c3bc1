/// @file
/// An oscillator from its steady amplitude, and perhaps phase, at several drive frequencies. The
/// displacement's amplitude X obeys the balance of the first harmonic,
///
///     X |K(X) - w^2 + j w C(X, w)| = force,
///
/// where K and C are the stiffness and the damping that the terms of oscillator/term.hpp add up to.
/// So a curve may be bent, and have several branches.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/oscillator/curve_drive.hpp"
#include "greyfit/oscillator/equivalent_linear.hpp"

namespace greyfit {

/// The measured points, in any order. A value that is NaN is missing. Without a phase, the order of
/// measuring helps: it shows where a sweep jumped.
struct ResonanceCurve {
  Eigen::VectorXd frequency_hz{};  ///< Of the drive.
  Eigen::VectorXd amplitude{};     ///< In any unit but decibels.
  Eigen::VectorXd phase{};         ///< In rad, as a lead or as a lag, from any zero; may be empty.
  std::string name{};              ///< For messages.
};

/// The parameters are `linear_damping`, `linear_stiffness`, `input_gain` (`input_gain[1]`, ... for
/// several curves), with a phase `phase_offset`, the other terms, and `delay` if the phase shows
/// one.
struct ResonanceCurveEstimate : Estimate {
  Measured measured = Measured::displacement;  ///< As given, or as the curve's flanks show.
  Uncertain natural_frequency_hz{};            ///< Undamped, and of small swings.
  Uncertain damping_ratio{};  ///< The damping at `at_amplitude` over twice that frequency.
  ResonanceCurve curve{};     ///< The first of `curves`.
  ResonanceCurve model{};     ///< The first of `models`.
  CurveDrive drive = CurveDrive::force;  ///< As given, or as the curves show.
  double at_amplitude = missing;         ///< A typical one; NaN if the damping is linear.

  /// The points by rising frequency. Each phase is within half a turn of the model's.
  std::vector<ResonanceCurve> curves{};

  /// The fitted curves along their arcs. They are unstable where the frequency falls.
  std::vector<ResonanceCurve> models{};
  std::vector<EquivalentLinear> backbone{};  ///< Over the amplitudes; empty if all is linear.
};

/// Needs no starting values. Besides the warnings of LeastSquares, it may give `outliers`,
/// `jump_used` and `unlike_decays`.
struct ResonanceCurveFit {
  /// What the amplitude is of. By default a displacement, unless another kind fits clearly better.
  std::optional<Measured> measured{};
  LeastSquares fit{};                 ///< The options of the fit.
  std::optional<CurveDrive> drive{};  ///< By default a force, unless another fits clearly better.
  std::vector<std::string> terms{};   ///< Exactly these built-in ones; empty chooses them.
  /// Labels the coefficients; nothing is converted. Unless `measured` is given, give the
  /// amplitude's.
  std::string displacement_unit = "m";

  /// Fits one curve.
  /// @throws InvalidArgument if the lengths differ, there are fewer than 5 frequencies, a frequency
  /// or an amplitude is negative, or the terms are unknown or lack `linear_stiffness`.
  GREYFIT_LAZY [[nodiscard]] ResonanceCurveEstimate estimate(const ResonanceCurve& curve) const;

  /// Fits curves of one oscillator at several levels, each with its own gain, and with them any
  /// records of its free decays. All are of the same sensor, in the same unit.
  /// @throws InvalidArgument as above, if there is no curve, and as OscillatorFit does.
  GREYFIT_LAZY [[nodiscard]] ResonanceCurveEstimate estimate(
      const std::vector<ResonanceCurve>& curves, const std::vector<Experiment>& decays = {}) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/resonance/resonance_curve-inl.hpp"
#endif
