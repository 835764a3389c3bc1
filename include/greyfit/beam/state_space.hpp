/// @file
/// A beam as a state-space system, and its exact response in time.
///
/// The states are (w_i q_i, q_i') for each mode q_i of frequency w_i, so A has the blocks
///
///     [  0         w_i       ]
///     [ -w_i  -2 ratio_i w_i ]
///
/// Each row then has the norm of its column. The textbook form [0 I; -M^-1 K, -M^-1 D] is the same
/// system, but its entries span so many decades that it loses digits in use.
#pragma once

#include "greyfit/analysis/state_space.hpp"
#include "greyfit/beam/response.hpp"

namespace greyfit {

/// The balanced state space of every mode of the mesh, under an axial load in N. It is dense: the
/// time grows as the cube of the number of elements.
/// @throws EvaluationError as frequency_response(), or if a mode's damping is negative.
GREYFIT_LAZY [[nodiscard]] StateSpace state_space(const Beam& beam, double load = 0);

/// The sensors' signals from rest, exact for inputs that are held for `interval` s each. Samples
/// are rows. The fastest modes are far too stiff for an explicit integrator.
/// @throws InvalidArgument unless `inputs` is finite with a column for each input, and `interval`
/// is positive; EvaluationError as state_space().
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd time_response(const Beam& beam,
                                                         const Eigen::MatrixXd& inputs,
                                                         double interval, double load = 0);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/beam/state_space-inl.hpp"
#endif
