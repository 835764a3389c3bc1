// What the oscillator program prints under --json.
#pragma once

#include "greyfit/oscillator/oscillator_estimate.hpp"
#include "greyfit/oscillator/resonance_curve.hpp"
#include "study.hpp"

namespace oscillator {

support::Json results(const greyfit::OscillatorEstimate& fit, const Study& study);
support::Json results(const greyfit::ResonanceCurveEstimate& fit);

}  // namespace oscillator
