/// @file
/// The bodies of estimate/least_squares.hpp.
#pragma once

#include <algorithm>
#include <utility>

#include "greyfit/detail/assess/assessment.hpp"
#include "greyfit/detail/assess/unequal_noise.hpp"
#include "greyfit/detail/solver/hidden_jump.hpp"
#include "greyfit/detail/solver/search.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit {
namespace detail {

/// Goes on from a fit with each experiment weighed by its own noise, if they differ in that.
/// Returns the problem to which the fit then belongs.
[[nodiscard]] inline Objective weigh_experiments(Objective objective, FitSettings settings,
                                                 Fit& fit) {
  constexpr int rounds = 3;  // The weights need to be right to a few percent only.

  if (objective.experiment_count() == 1 || objective.noise().size() > 0 ||
      objective.noise_factors().size() > 0 || unexplained(objective, fit) < exact_fit) {
    return objective;
  }
  const Index budget = settings.max_iterations;
  for (int round = 0; round < rounds && fit.outcome == Outcome::converged; ++round) {
    const Eigen::MatrixXd factors = unequal_noise(objective, fit.model.residuals);
    if (factors.size() == 0 || (round > 0 && factors.isApprox(objective.noise_factors(), 0.01))) {
      break;
    }
    Objective weighed = objective;
    weighed.set_noise_factors(factors);
    settings.max_iterations = budget - fit.iterations;
    std::optional<Fit> better = try_descent(weighed, settings, fit.values);
    if (!better || better->outcome != Outcome::converged) {
      break;
    }
    better->iterations += fit.iterations;
    fit = std::move(*better);
    objective = std::move(weighed);
  }
  return objective;
}

/// Goes on from the fit of a simulation by finite differences, if its own derivatives miss a jump.
/// Returns the names of the parameters that showed this; `objective` then takes differences.
[[nodiscard]] inline std::string mend_hidden_jump(Objective& objective, FitSettings settings,
                                                  Fit& fit) {
  if (!objective.causal() || !objective.exact_derivatives() || settings.max_iterations == 0 ||
      fit.outcome == Outcome::cancelled) {
    return {};
  }
  std::string names = JumpCheck(objective, fit, settings.loss).suspects();
  if (!names.empty()) {
    const Index spent = fit.iterations;
    objective.use_differences();
    settings.max_iterations = std::max<Index>(0, settings.max_iterations - spent);
    fit = local_search(objective, settings, fit.values);
    fit.iterations += spent;
  }
  return names;
}

GREYFIT_INLINE Estimate run_least_squares(const Objective& objective, const LeastSquares& options,
                                          std::vector<Index> linear, std::string method) {
  require(options.tolerance > 0, "the tolerance must be positive, not ", options.tolerance);
  require(options.max_iterations >= 0, "max_iterations cannot be ", options.max_iterations);
  require(options.starts > 0, "a fit needs at least one start, not ", options.starts);
  check_loss(options.loss);
  check_parameters(objective.parameters());
  require(objective.observations().sum() > 0,
          "there is nothing to fit: every output is missing or has no weight");

  const bool several = options.starts > 1;
  Monitor monitor(options.progress, method, several ? options.starts : options.max_iterations);
  const FitSettings settings{.tolerance = options.tolerance,
                             .precision = std::max(FitSettings{}.precision, options.tolerance),
                             .max_iterations = options.max_iterations,
                             .loss = options.loss,
                             .linear = std::move(linear),
                             .executor = options.executor,
                             .go_on = shared_decision(monitor, options.executor)};
  Fit fit = several ? multi_start(objective, settings, options.starts, options.seed, monitor)
                    : local_search(objective, settings, objective.values());
  Objective fitted = objective;
  const std::string jumping =
      options.check_residuals ? mend_hidden_jump(fitted, settings, fit) : "";
  if (options.noise_per_experiment) {
    fitted = weigh_experiments(fitted, settings, fit);
  }
  Estimate estimate = Assessment(fitted, fit, options.loss, options.executor)
                          .estimate(std::move(method), options.check_residuals);
  if (!jumping.empty()) {
    estimate.warnings.push_back(
        {"hidden_jump", concat("the derivatives by ", jumping,
                               " disagree with finite differences, so those were used; if the "
                               "equations jump, declare that as an event")});
    estimate.doubt(Verdict::approximate, "the model seems to jump without declaring an event",
                   "declare the event, for exact derivatives");
  }
  return estimate;
}

}  // namespace detail

GREYFIT_INLINE Estimate LeastSquares::estimate(const Objective& objective) const {
  return detail::run_least_squares(objective, *this, {}, "least squares");
}

}  // namespace greyfit
