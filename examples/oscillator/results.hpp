// What the oscillator program prints under --json.
#pragma once

#include "greyfit/io/write_file.hpp"
#include "greyfit/oscillator/oscillator_estimate.hpp"
#include "greyfit/oscillator/resonance_curve.hpp"
#include "greyfit/report/oscillator_text.hpp"
#include "study.hpp"

namespace oscillator {

support::Json results(const greyfit::OscillatorEstimate& fit, const Study& study);
support::Json results(const greyfit::ResonanceCurveEstimate& fit);

// For --write-model. A fit that found only noise has no model to write.
template <std::derived_from<greyfit::Estimate> Fit>
void write_model(support::Program& program, const Options& options, const Fit& fit,
                 const std::string& output) {
  if (std::isfinite(fit.rmse)) {
    greyfit::write_file(options.model_file, model_text(fit, output));
  } else {
    program.warn({{"no_model", options.model_file + " is not written, as the fit has no values"}});
  }
}

}  // namespace oscillator
