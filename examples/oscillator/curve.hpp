// The oscillator program on a resonance curve.
#pragma once

#include "options.hpp"

namespace oscillator {

// Fits the record's amplitude at `frequency_hz`, and prints the result.
void identify_curve(support::Program& program, const Options& options,
                    const greyfit::Record& record, const Eigen::VectorXd& frequency_hz);

}  // namespace oscillator
