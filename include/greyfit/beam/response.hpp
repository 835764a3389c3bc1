/// @file
/// Frequency responses of the full finite-element model,
///
///     G(s) = C (K + s D + s^2 M)^-1 B,    s = j 2 pi frequency_hz,
///
/// times s or s^2 for a velocity or an acceleration. The modes that the damping names are summed
/// one by one. All higher ones have Rayleigh damping, so one banded solve gives their sum, and
/// nothing is truncated.
#pragma once

#include "greyfit/beam/modes.hpp"

namespace greyfit {

/// The response under an axial load in N, in the sensors' units for each unit of input. There is
/// a row for each frequency. The columns are every sensor's response to input 0, then to input 1...
/// @throws EvaluationError if the beam is impossible or buckles, or if a response is unbounded;
/// InvalidArgument if it has no actuator or no sensor, or a frequency is not finite.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXcd frequency_response(const Beam& beam,
                                                               const Eigen::VectorXd& frequency_hz,
                                                               double load = 0);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/beam/response-inl.hpp"
#endif
