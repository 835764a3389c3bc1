/// @file
/// The bodies of estimate/assessment.hpp.
#pragma once

#include <string>

#include "greyfit/detail/assess/assessment.hpp"
#include "greyfit/estimate/assessment.hpp"

namespace greyfit {

GREYFIT_LAZY Estimate assess(const Objective& objective, const Eigen::VectorXd& values,
                             const AssessmentOptions& options) {
  detail::require(options.tolerance > 0, "the tolerance must be positive, not ", options.tolerance);
  detail::check_loss(options.loss);
  detail::require(objective.observations().sum() > 0,
                  "there is nothing to assess: every output is missing or has no weight");
  Objective at = objective;
  at.set_values(values);
  detail::check_parameters(at.parameters());

  const detail::FitSettings in_place{.precision = options.tolerance,
                                     .max_iterations = 0,
                                     .loss = options.loss,
                                     .executor = options.executor};
  detail::Fit fit = detail::Fitter(objective, in_place).descend(values);
  fit.iterations = options.iterations;
  const double misfit = detail::unexplained(objective, fit);
  if (misfit > 0 && misfit < detail::exact_fit) {  // There is no noise to measure a distance by.
    fit.outcome = detail::Outcome::converged;
  }
  Estimate estimate = detail::Assessment(objective, fit, options.loss, options.executor)
                          .estimate(options.method, options.check_residuals);
  for (Warning& warning : estimate.warnings) {
    if (warning.code == "not_converged") {
      estimate.reason =
          detail::concat("the values lie over ", options.tolerance, " sd from those that fit best");
      estimate.advice = "search further, or start LeastSquares from them";
      warning.message = estimate.reason + ", so the error bars do not describe them";
    }
  }
  return estimate;
}

}  // namespace greyfit
