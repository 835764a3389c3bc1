/// @file
/// A fitted oscillator as a model file, which TextModel reads.
///
/// Its parameters have the estimate's names and values, so FittedModel::use() takes that estimate
/// for their error bars. It declares no units: its numbers are in those of the fitted columns.
#pragma once

#include <string>
#include <string_view>

#include "greyfit/oscillator/oscillator_estimate.hpp"
#include "greyfit/oscillator/resonance_curve.hpp"

namespace greyfit {

/// With the first run's initial state and forcing. A measured force is the input `force`. Drift,
/// hum and other modes are left out.
/// @param output The output's name, which becomes `y` unless it is a plain word that is not taken.
/// @throws InvalidArgument if there is a term of your own, or a value is not finite.
GREYFIT_LAZY [[nodiscard]] std::string model_text(const OscillatorEstimate& estimate,
                                                  std::string_view output = "y");

/// At rest, with one input: `force`, which is 1 at the first curve's level, or `base_acceleration`.
/// @throws InvalidArgument if a value is not finite.
GREYFIT_LAZY [[nodiscard]] std::string model_text(const ResonanceCurveEstimate& estimate,
                                                  std::string_view output = "y");

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/oscillator_text-inl.hpp"
#endif
