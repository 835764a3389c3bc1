// The oscillator program on resonance curves.
#pragma once

#include "options.hpp"

namespace oscillator {

// Fits the records, of which those along time are free decays, and prints the result.
void identify_curves(support::Program& program, const Options& options,
                     const std::vector<greyfit::Record>& records);

}  // namespace oscillator
