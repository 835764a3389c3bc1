/// @file
/// The bodies of estimate/least_squares.hpp.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "greyfit/detail/assess/assessment.hpp"
#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/detail/assess/unequal_noise.hpp"
#include "greyfit/detail/challenge/challenge.hpp"
#include "greyfit/detail/search/exploration.hpp"
#include "greyfit/detail/search/term_fit.hpp"
#include "greyfit/detail/shooting/accuracy.hpp"
#include "greyfit/detail/shooting/segment_search.hpp"
#include "greyfit/detail/solver/hidden_jump.hpp"
#include "greyfit/detail/solver/search.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit {
namespace detail {

/// Goes on from a fit with each experiment weighed by its own noise, if they differ in that.
GREYFIT_LAZY inline void weigh_experiments(Shooter& shooter, FitSettings settings, Fit& fit) {
  constexpr int rounds = 3;  // The weights need to be right to a few percent only.

  Objective& objective = shooter.objective();
  if (objective.experiment_count() == 1 || objective.noise().size() > 0 ||
      objective.noise_factors().size() > 0 || unexplained(objective, fit) < exact_fit) {
    return;
  }
  const Index budget = settings.max_iterations;
  for (int round = 0; round < rounds && fit.outcome == Outcome::converged; ++round) {
    const Eigen::MatrixXd before = objective.noise_factors();
    const Eigen::MatrixXd factors = unequal_noise(objective, fit.model.residuals);
    if (factors.size() == 0 || (round > 0 && factors.isApprox(before, 0.01))) {
      return;
    }
    objective.set_noise_factors(factors);
    settings.max_iterations = budget - fit.iterations;
    std::optional<Fit> better = try_shooting(shooter, settings, fit.values);
    if (!better || better->outcome != Outcome::converged) {
      objective.set_noise_factors(before);
      shooter.pin(fit, settings);
      return;
    }
    better->iterations += fit.iterations;
    fit = std::move(*better);
  }
}

/// Goes on from the fit of a simulation by finite differences, if its own derivatives miss a jump.
/// Returns the names of the parameters that showed this.
GREYFIT_LAZY [[nodiscard]] inline std::string mend_hidden_jump(Shooter& shooter,
                                                               FitSettings settings, Fit& fit) {
  const Objective& objective = shooter.objective();
  if (!objective.causal() || !objective.exact_derivatives() || settings.max_iterations == 0 ||
      fit.outcome == Outcome::cancelled || shooter.segmented() || shooter.continuous()) {
    return {};
  }
  std::string names = JumpCheck(objective, fit, settings.loss).suspects();
  if (!names.empty()) {
    const Index spent = fit.iterations;
    Objective differenced = shooter.plain();
    differenced.use_differences();
    shooter = Shooter(differenced);
    settings.max_iterations = std::max<Index>(0, settings.max_iterations - spent);
    fit = local_search(shooter, settings, fit.values);
    fit.iterations += spent;
  }
  return names;
}

/// A fit makes and drops a few dozen columns of a record's length, again and again. glibc hands
/// their pages back to the system each time, which costs a fifth of the fit, unless it has seen
/// a block of their whole size.
inline void expect_columns(double rows) {
  constexpr double columns = 64;
  constexpr double most_bytes = 24e6;  // It takes no notice of a block over 32 MB.
  void* volatile block =
      std::malloc(static_cast<std::size_t>(std::min(sizeof(double) * columns * rows, most_bytes)));
  std::free(block);
}

/// In sds: where the fit of a simulation stops, unless its tolerance is set.
inline constexpr double simulation_precision = 0.03;

GREYFIT_LAZY Estimate run_least_squares(const Objective& objective, const LeastSquares& options,
                                        std::vector<Index> linear, std::string method, Seen* seen) {
  require(options.tolerance > 0, "the tolerance must be positive, not ", options.tolerance);
  require(options.max_iterations >= 0, "max_iterations cannot be ", options.max_iterations);
  require(options.starts > 0, "a fit needs at least one start, not ", options.starts);
  check_loss(options.loss);
  check_parameters(objective.parameters());
  require(objective.observations().sum() > 0,
          "there is nothing to fit: every output is missing or has no weight");

  expect_columns(objective.observations().sum());
  const bool several = options.starts > 1;
  Monitor monitor(options.progress, method, several ? options.starts : options.max_iterations);
  Shooter shooter(objective);
  const bool to_noise = options.tolerance == LeastSquares{}.tolerance && !shooter.relays().empty();
  const double tolerance = to_noise ? simulation_precision : options.tolerance;
  const FitSettings settings{.tolerance = tolerance,
                             .precision = std::max(FitSettings{}.precision, tolerance),
                             .max_iterations = options.max_iterations,
                             .loss = options.loss,
                             .linear = std::move(linear),
                             .executor = options.executor,
                             .go_on = shared_decision(monitor, options.executor),
                             .foresight = to_noise};
  Fit fit = several ? multi_start(shooter, settings, options.starts, options.seed, monitor)
                    : search_to_noise(shooter, settings, objective.values());
  const std::string jumping =
      options.check_residuals ? mend_hidden_jump(shooter, settings, fit) : "";
  if (options.noise_per_experiment) {
    weigh_experiments(shooter, settings, fit);
  }
  Estimate estimate = Assessment(shooter.objective(), fit, options.loss, options.executor)
                          .estimate(std::move(method), options.check_residuals);
  if (shooter.segmented()) {
    tell_of_segments(estimate, shooter, fit);
  }
  if (!jumping.empty()) {
    estimate.warnings.push_back(
        {"hidden_jump", concat("the derivatives by ", jumping,
                               " disagree with finite differences, so those were used; if the "
                               "equations jump, declare that as an event")});
    add_finding(estimate, common_finding::inexact,
                "the model seems to jump without declaring an event",
                "declare the event, for exact derivatives");
  }
  if (seen != nullptr && objective.residual() == Residual::difference) {
    *seen = {shooter.steps(), std::move(fit.model.residuals)};
  }
  return estimate;
}

GREYFIT_LAZY Challenger challenger_of(const LeastSquares& options) {
  const auto descend = [&options](const Objective& objective, bool trial) {
    constexpr Index patience = 60;  // A trial starts near its minimum, or is lost.
    LeastSquares own = options;
    if (trial || !objective.causal()) {
      own.starts = 1;
      own.tolerance = simulation_precision;
    }
    if (trial) {
      own.max_iterations = std::min(own.max_iterations, patience);
      own.check_residuals = false;
    }
    return run_least_squares(objective, own, {}, "least squares");
  };
  return {.descend = descend,
          .loss = options.loss,
          .fit_term = [](const Objective& problem, const RateTerm* term, double coefficient) {
            return fit_with_term(problem, term, coefficient);
          }};
}

GREYFIT_LAZY Estimate explore_with(const LeastSquares& options, const Objective& objective,
                                   const Challenger& challenger, std::optional<Estimate> known) {
  constexpr Index most_starts = 1000;  // For the progress report; few searches take a tenth.
  Monitor monitor(options.progress, "search for starts", most_starts);
  Estimate estimate =
      explored(objective, challenger,
               {options.seed, shared_decision(monitor, options.executor), std::move(known)});
  if (monitor.cancelled()) {
    estimate.status = Status::cancelled;
    add_finding(estimate, common_finding::cancelled, "the fit was cancelled");
  }
  return estimate;
}

}  // namespace detail

GREYFIT_LAZY Estimate LeastSquares::estimate(const Objective& objective) const {
  if (!challenge || !check_residuals || !detail::can_be_challenged(objective)) {
    return detail::run_least_squares(objective, *this, {}, "least squares");
  }
  const detail::Challenger challenger = detail::challenger_of(*this);
  const bool may_search = search && max_iterations >= LeastSquares{}.max_iterations;
  Estimate fit;
  try {
    detail::Seen seen;
    fit = detail::run_least_squares(objective, *this, {}, "least squares", &seen);
    detail::Challenger informed = challenger;
    informed.seen = seen.steps > 0 ? &seen : nullptr;
    fit = detail::challenged(objective, std::move(fit), informed);
  } catch (const EvaluationError&) {
    if (!may_search) {
      throw;
    }
    return detail::explore_with(*this, objective, challenger, std::nullopt);
  }
  return may_search && detail::calls_for_search(objective, fit)
             ? detail::explore_with(*this, objective, challenger, std::move(fit))
             : fit;
}

}  // namespace greyfit
