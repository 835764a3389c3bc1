/// @file
/// Weak-form regression: an oscillator's coefficients with no starting values and no
/// simulation. This is our addition, not the paper's. docs/oscillator.md has the method.
#pragma once

#include "greyfit/estimate/problem.hpp"
#include "greyfit/oscillator/oscillator.hpp"

namespace greyfit {

/// Fast and free of local minima, but noise in the regressors biases it a little, and its
/// error bars do not cover that bias. OutputError starts from it and removes the bias.
struct WeakForm {
  /// Estimates the coefficients and the forcing. The initial states and the RMSE then come
  /// from a simulation, and have no error bars.
  /// @throws InvalidArgument if a record is too short or constant.
  GREYFIT_LAZY [[nodiscard]] Estimate estimate(const Problem<OscillatorModel>& problem) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/oscillator/weak_form-inl.hpp"
#endif
