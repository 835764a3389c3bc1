/// @file
/// Linear systems, as a beam or the linear form of any model gives them.
#pragma once

#include <complex>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// x' = a x + b u,  y = c x + d u, with time in s. With an `interval`, a x + b u is instead the
/// state at the next sample.
struct StateSpace {
  Eigen::MatrixXd a{};  ///< States by states.
  Eigen::MatrixXd b{};  ///< States by inputs.
  Eigen::MatrixXd c{};  ///< Outputs by states.
  Eigen::MatrixXd d{};  ///< Outputs by inputs.
  double interval = 0;  ///< s between samples; 0 for continuous time.
};

/// The same system at samples, exact for inputs that are held for `interval` s each.
/// @throws InvalidArgument unless the system is continuous and well formed, and the interval
/// positive.
GREYFIT_LAZY [[nodiscard]] StateSpace discretised(const StateSpace& system, double interval);

/// The eigenvalues of `a`, smallest first; of a pair, first the one above the real axis.
/// @throws InvalidArgument unless the system is finite and its sizes agree.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXcd poles(const StateSpace& system);

/// Outputs by inputs, for a steady sine. It is not finite at a pole.
/// @throws InvalidArgument as poles() does.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXcd transfer_matrix(const StateSpace& system,
                                                            double frequency_hz);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/dynamics/state_space-inl.hpp"
#endif
