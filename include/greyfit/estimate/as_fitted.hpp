/// @file
/// What a fit predicts of its own data, chaotic or not.
///
///     const Objective fitted = as_fitted(problem, fit);
///     const Eigen::VectorXd errors = fitted.residuals(fitted.values(), 0);
#pragma once

#include "greyfit/estimate/objective.hpp"

namespace greyfit {

/// The problem with an estimate's repairs and at its values, which are found by name. If the
/// estimate has a horizon, no one simulation follows a record, and predictions at those values are
/// made in joined segments.
/// @throws InvalidArgument if the estimate lacks a parameter.
/// @throws EvaluationError if the model fails in the segments.
GREYFIT_LAZY [[nodiscard]] Objective as_fitted(Objective problem, const Estimate& estimate);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/shooting/as_fitted-inl.hpp"
#endif
