/// @file
/// The bodies of estimate/least_squares.hpp.
#pragma once

#include <algorithm>
#include <utility>

#include "greyfit/detail/assess/assessment.hpp"
#include "greyfit/detail/solver/search.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit {
namespace detail {

GREYFIT_INLINE Estimate run_least_squares(const Objective& objective, const LeastSquares& options,
                                          std::vector<Index> linear, std::string method) {
  require(options.tolerance > 0, "the tolerance must be positive, not ", options.tolerance);
  require(options.max_iterations >= 0, "max_iterations cannot be ", options.max_iterations);
  require(options.starts > 0, "a fit needs at least one start, not ", options.starts);
  require(options.loss.scale > 0 && options.loss.scale < infinity,
          "the scale of a loss must be positive, not ", options.loss.scale);
  check_parameters(objective.parameters());
  require(ObjectiveAccess::counts(objective).sum() > 0,
          "there is nothing to fit: every output is missing or has no weight");

  const bool several = options.starts > 1;
  Monitor monitor(options.progress, method, several ? options.starts : options.max_iterations);
  const FitSettings settings{.tolerance = options.tolerance,
                             .precision = std::max(0.01, options.tolerance),
                             .max_iterations = options.max_iterations,
                             .loss = options.loss,
                             .linear = std::move(linear),
                             .executor = options.executor,
                             .go_on = shared_decision(monitor, options.executor)};
  const Fit fit = several ? multi_start(objective, settings, options.starts, options.seed, monitor)
                          : local_search(objective, settings, objective.values());
  return Assessment(objective, fit, options.loss)
      .estimate(std::move(method), options.check_residuals);
}

}  // namespace detail

GREYFIT_INLINE Estimate LeastSquares::estimate(const Objective& objective) const {
  return detail::run_least_squares(objective, *this, {}, "least squares");
}

}  // namespace greyfit
