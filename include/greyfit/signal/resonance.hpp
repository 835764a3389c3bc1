/// @file
/// Resonances and the static gain, read from a noisy frequency response without a model of the
/// structure. Around each peak, the receptance is fitted by one pole and a smooth background,
///
///     H(w) = residue / (w - pole) + c0 + c1 w + c2 w^2,
///     pole = w_n (sqrt(1 - ratio^2) + j ratio),
///
/// which uses many lines, and finds a peak that falls between two of them.
#pragma once

#include <array>
#include <vector>

#include "greyfit/core/frequency_response.hpp"

namespace greyfit {

/// One mode as a peak shows it. The sds come from the scatter of the lines about the fit.
struct Resonance {
  double frequency_hz = missing;     ///< Undamped.
  double frequency_sd_hz = missing;  ///< Its standard deviation.
  double damping_ratio = missing;    ///< A share of critical damping.
  double peak = missing;     ///< |H| at that frequency; a mobility or accelerance as a receptance.
  double peak_sd = missing;  ///< Its standard deviation.
  /// If no pole fits the peak, this is false, the frequency and the height are those of its highest
  /// line, and the rest is NaN.
  bool fitted = true;
};

/// The static gain and the peak at the first resonance, both as Resonance::peak is, and the
/// frequency of that resonance in rad/s, not Hz.
struct FrfFeatures {
  std::array<double, 3> values{missing, missing, missing};  ///< In that order.
  std::array<double, 3> sd{missing, missing, missing};      ///< Their standard deviations.
};

/// The peaks in a band that stand at least twice as high as their surroundings, from the lowest.
/// A hump between two antiresonances is no peak, since the phase does not lag through it. Modes
/// that merge into one peak are not told apart; ModalFit does that. Negative damping ratios mean
/// that the whole response follows the opposite sign convention: take its conjugate.
/// @throws InvalidArgument unless the frequencies rise and each has a value.
GREYFIT_LAZY [[nodiscard]] std::vector<Resonance> find_resonances(const FrequencyResponse& response,
                                                                  const Interval& band_hz = {});

/// The features of the first resonance in a band. The static gain is extrapolated from the lines
/// below it, so a line at 0 Hz is neither needed nor used.
/// @throws EvaluationError if the band holds no peak, or no pole fits the first one;
/// InvalidArgument as find_resonances().
GREYFIT_LAZY [[nodiscard]] FrfFeatures frf_features(const FrequencyResponse& response,
                                                    const Interval& band_hz = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/signal/resonance-inl.hpp"
#endif
