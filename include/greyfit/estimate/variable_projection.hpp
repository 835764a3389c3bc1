/// @file
/// Least squares for a model that is linear in most of its parameters.
///
/// For each trial of the nonlinear parameters the linear ones are solved for
/// exactly (Golub and Pereyra), so they need no starting values and the search has
/// fewer dimensions and fewer local minima.
///
///     VariableProjection{.linear = {"first_height", "second_height"}}.estimate(problem);
#pragma once

#include <string>
#include <vector>

#include "greyfit/estimate/least_squares.hpp"

namespace greyfit {

/// Ends with ordinary steps in all parameters, so the result and its error bars are
/// those of LeastSquares, even if a parameter named here is not quite linear.
struct VariableProjection {
  std::vector<std::string> linear{};  ///< The parameters that predictions are linear in.
  LeastSquares fit{};                 ///< The options of the search over the others.

  /// Fits the free parameters.
  /// @throws InvalidArgument for an unknown name or one on a log scale, and whatever LeastSquares
  /// throws.
  GREYFIT_LAZY [[nodiscard]] Estimate estimate(const Objective& objective) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/solver/variable_projection-inl.hpp"
#endif
