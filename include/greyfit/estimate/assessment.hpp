/// @file
/// Error bars, warnings and a verdict for values that any method has found.
///
///     return assess(problem, values, {.method = "my search", .iterations = steps});
#pragma once

#include <string>

#include "greyfit/core/estimate.hpp"
#include "greyfit/core/executor.hpp"
#include "greyfit/estimate/loss.hpp"
#include "greyfit/estimate/objective.hpp"

namespace greyfit {

/// The options of assess().
struct AssessmentOptions {
  std::string method = "given values";  ///< Becomes Estimate::method.
  Index iterations = 0;                 ///< Becomes Estimate::iterations.
  /// The error bars are those of the least-squares minimum, so they describe only values near it.
  /// The status is `converged` if these lie within so many sds of it.
  double tolerance = 1;
  Loss loss{};                  ///< The one that the values minimise.
  bool check_residuals = true;  ///< See LeastSquares.
  AnyExecutor executor{};       ///< Shares out the experiments.
};

/// The Estimate that LeastSquares would return if it had ended at `values`, which are not changed.
/// @throws InvalidArgument if they are outside the bounds, or they or an option are malformed.
/// @throws EvaluationError if the model fails, or is not finite, there.
GREYFIT_LAZY [[nodiscard]] Estimate assess(const Objective& objective,
                                           const Eigen::VectorXd& values,
                                           const AssessmentOptions& options = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/assess/given_values-inl.hpp"
#endif
