// The HTML report of the oscillator program.
#pragma once

#include "greyfit/estimate/problem.hpp"
#include "greyfit/report/html.hpp"
#include "study.hpp"

namespace oscillator {

greyfit::Report make_report(const Study& study,
                            const greyfit::Problem<greyfit::OscillatorModel>& problem,
                            const greyfit::Estimate& fit);

}  // namespace oscillator
