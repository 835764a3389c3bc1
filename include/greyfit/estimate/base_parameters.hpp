/// @file
/// The combinations of parameters that an experiment can determine.
#pragma once

#include <string>
#include <vector>

#include "greyfit/estimate/objective.hpp"

namespace greyfit {

/// A smallest set of combinations on which all predictions depend.
struct BaseParameters {
  /// Each combination's leading parameter. Fix all other parameters, and a fit of these
  /// gives the combinations, less the fixed parameters' share.
  std::vector<std::string> names{};
  std::vector<std::string> formulas{};  ///< Each written out, such as `a + 2 b`.
  Eigen::MatrixXd combinations{};       ///< A row for each; a column for each of the parameters.
};

/// Finds the base parameters numerically from the Jacobian at the problem's values,
/// which for a LinearModel is its regressor. Earlier parameters lead; a later one whose
/// column is a combination of theirs, to within `tolerance` of its norm, joins them.
/// A column below 1e-13 of the largest is taken for rounding error.
/// @throws EvaluationError if the model fails or is not finite there.
GREYFIT_LAZY [[nodiscard]] BaseParameters base_parameters(const Objective& objective,
                                                          double tolerance = 1e-8);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/solver/base_parameters-inl.hpp"
#endif
