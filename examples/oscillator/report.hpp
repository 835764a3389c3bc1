// The HTML report of the oscillator program.
#pragma once

#include "greyfit/oscillator/oscillator_estimate.hpp"
#include "greyfit/report/oscillator_report.hpp"
#include "study.hpp"

namespace oscillator {

// A motion that was not `simulated` from its start gets no phase portrait.
greyfit::Report make_report(const Study& study,
                            const greyfit::Problem<greyfit::OscillatorModel>& problem,
                            const greyfit::OscillatorEstimate& fit, bool simulated,
                            const std::vector<greyfit::RunCrossings>& crossings);

}  // namespace oscillator
