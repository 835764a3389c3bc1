/// @file
/// Draws from the posterior of any model, by Metropolis-Hastings.
///
///     const Posterior posterior = Metropolis{.draws = 4000, .seed = 1}.estimate(problem);
///     if (posterior.status == Status::converged) use(posterior.quantile("damping", 0.975));
///
/// By default the chains start scattered around the least-squares fit. A warm-up learns the
/// posterior's shape: its full covariance, which bounded parameters to transform, and how a ridge
/// bends. The proposal is then frozen, so the draws come from an exact Markov chain, which mixes
/// random-walk steps with independent proposals from a Student's t of that shape.
///
/// With a `proposal` covariance it is the plain random walk of Metropolis et al. instead.
///
/// The chains explore the mode that they start in. They cannot vouch that there is no other.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/posterior.hpp"
#include "greyfit/detail/assess/identifiability.hpp"
#include "greyfit/detail/sampling/chain_group.hpp"
#include "greyfit/detail/sampling/fit_doubts.hpp"
#include "greyfit/estimate/density.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit {

/// The general sampler. Its status is `converged` only if ChainDiagnostics::converged() holds for
/// every free parameter. A point at which the model fails is rejected.
struct Metropolis {
  Index draws = 4000;  ///< Kept from each chain.

  /// Steps of each chain before the first draw. 0 means until the proposal is learnt or, for the
  /// plain algorithm, a quarter as many as follow.
  Index warmup = 0;
  Index chains = 4;  ///< R-hat needs several to be of much use.

  /// Steps for each draw. 0 means 1 for the plain algorithm; otherwise from 1 to 32, as the warm-up
  /// suggests, with up to two more attempts at a larger one if the chains have not converged.
  Index thinning = 0;

  /// The covariance of a normal step in the free parameters, in their order and units. Giving one
  /// selects the plain algorithm, started at the parameters' values.
  Eigen::MatrixXd proposal{};

  /// Finds the start and checks the residuals. It runs with the executor and progress below, and
  /// its loss does not change the likelihood.
  LeastSquares fit{};
  std::uint64_t seed = 0;       ///< With the other options, it determines the draws.
  AnyExecutor executor{};       ///< Shares out the chains.
  ProgressCallback progress{};  ///< Counts steps. After cancelling, the draws are the latest made.

  /// Samples Objective::log_density. The result keeps the fit's warnings where they still apply,
  /// and its `rmse`, `noise_sd` and `log_likelihood`. If the residuals are correlated, the default
  /// algorithm widens the posterior to match, and the plain one warns by how much it should.
  /// @throws InvalidArgument for bad options, or if nothing is free or the noise cannot be known.
  /// @throws EvaluationError if the model fails at the start.
  [[nodiscard]] Posterior estimate(const Objective& objective) const;

  /// Samples a density exactly as it is given.
  /// @throws InvalidArgument for bad options, if nothing is free, or if it is zero at the start.
  [[nodiscard]] Posterior estimate(const Density& density) const;
};

namespace detail {

inline void check_options(const Metropolis& options, std::span<const Parameter> parameters) {
  require(options.draws > 0, "a chain needs at least one draw, not ", options.draws);
  require(options.chains > 0, "a sampler needs at least one chain, not ", options.chains);
  require(options.warmup >= 0, "the warm-up cannot be ", options.warmup, " steps");
  require(options.thinning >= 0, "the thinning cannot be ", options.thinning);
  check_parameters(parameters);
  require(!free_indices(parameters).empty(), "every parameter is fixed, so none can be sampled");
}

[[nodiscard]] inline Posterior summarise_chains(const Density& density, const ChainGroup& group) {
  const std::vector<Index> free = free_indices(density.parameters());
  Posterior posterior;
  posterior.method = "Metropolis";
  posterior.chains = group.chains();
  posterior.iterations = group.steps();
  posterior.acceptance_rate = group.acceptance_rate();
  posterior.draws = density.values().transpose().replicate(group.draws().rows(), 1);
  std::vector<ChainDiagnostics> diagnostics(density.parameters().size());
  ChainDiagnoser diagnose;
  for (Index k = 0; k < group.size(); ++k) {
    posterior.draws.col(free[k]) = group.draws().col(k);
    diagnostics[free[k]] = diagnose(chains_of(group.draws(), k, group.chains()));
  }
  set_moments(posterior, density.parameters(), posterior.draws);
  judge_chains(posterior, diagnostics,
               "raise draws or thinning, or limit weak parameters with bounds or priors");
  posterior.status = group.cancelled() ? Status::cancelled : posterior.status;
  return posterior;
}

/// @param widths A guess at each parameter's sd; may be empty.
[[nodiscard]] inline Posterior run_metropolis(const Metropolis& options, const Density& density,
                                              const Eigen::VectorXd& widths, bool cancelled) {
  const bool plain = options.proposal.size() > 0;
  const ProgressCallback progress =
      cancelled ? [](const Progress&) { return false; } : options.progress;
  const auto find_start = [&](Index) {
    const Random random(options.seed);
    return plain ? plain_start(density, options.proposal, options.chains, random)
                 : adaptive_start(density, widths, options.chains, random, progress);
  };
  ChainGroup group(density, run_batch(options.executor, 1, find_start).front(), options.seed,
                   options.executor, progress);
  Index thinning = std::max<Index>(options.thinning, 1);
  if (plain) {
    group.burn_in(options.warmup > 0 ? options.warmup : options.draws * thinning / 4);
  } else {
    group.warm_up(options.warmup);
    thinning = options.thinning > 0 ? thinning : group.advised_thinning();
  }
  const bool may_retry = !plain && options.thinning == 0 && options.draws * options.chains >= 1000;
  for (int attempt = 1;; ++attempt) {
    group.sample(options.draws, thinning);
    Posterior posterior = summarise_chains(density, group);
    if (posterior.status != Status::not_converged || !may_retry || attempt == 3 ||
        thinning == ChainGroup::most_thinning) {
      return posterior;
    }
    group.learn();
    thinning = std::clamp(3 * thinning, group.advised_thinning(), ChainGroup::most_thinning);
  }
}

/// Gives a posterior the fit's description of the residuals, and those doubts that draws do not
/// lift.
inline void inherit_from_fit(Posterior& posterior, const Estimate& fit, double inflation,
                             bool widened) {
  posterior.rmse = fit.rmse;
  posterior.noise_sd = fit.noise_sd;
  posterior.noise_known = fit.noise_known;
  posterior.log_likelihood = fit.log_likelihood;
  posterior.observations = fit.observations;
  posterior.degrees_of_freedom = fit.degrees_of_freedom;
  for (Warning warning : fit.warnings) {
    if (warning.code == "correlated_residuals") {
      const double factor = std::round(10 * std::sqrt(inflation)) / 10;
      warning.message =
          widened ? concat("the residuals are not white noise; the posterior is widened up to ",
                           factor, " times to allow for that, but cannot allow for a wrong model")
                  : concat("the residuals are not white noise, so this posterior is up to ", factor,
                           " times too narrow; without a proposal, Metropolis widens it");
    } else if (warning.code == "unidentifiable") {
      warning.message += "; until then the draws reflect the bounds and priors more than the data";
    } else if (warning.code == "at_bound") {
      warning.message = "in the least-squares fit, " + warning.message + ", so use quantiles";
    } else if (warning.code == "not_converged" || warning.code == "prior_ignored") {
      continue;
    }
    posterior.warnings.push_back(std::move(warning));
  }
}

/// The objective's likelihood to the power 1 / inflation, with other parameters.
[[nodiscard]] inline Density tempered_density(Objective objective,
                                              std::vector<Parameter> parameters, double inflation) {
  return {std::move(parameters),
          [likelihood = likelihood_of(std::move(objective)), power = 1 / inflation](
              std::span<const double> values) { return power * likelihood(values); }};
}

}  // namespace detail

inline Posterior Metropolis::estimate(const Density& density) const {
  detail::check_options(*this, density.parameters());
  return detail::run_metropolis(*this, density, {}, false);
}

inline Posterior Metropolis::estimate(const Objective& objective) const {
  detail::check_options(*this, objective.parameters());
  LeastSquares fitter = fit;
  fitter.executor = executor;
  fitter.progress = progress;
  const Estimate start = fitter.estimate(objective);
  detail::require(start.noise_known || start.degrees_of_freedom > 0,
                  "the parameters can match all ", start.observations,
                  " observations, so the noise is unknown; declare it with set_noise()");
  const bool plain = proposal.size() > 0;
  Objective started = objective;
  if (!plain) {
    started.start_from(start);
  }
  std::vector<Parameter> parameters = started.parameters();
  const detail::Walls walls(parameters, start);
  double inflation = detail::variance_inflation(objective, start, fit.loss);
  if (!start.noise_known) {  // Leave enough effective observations for the posterior to have an sd.
    const Index needed = start.observations - start.degrees_of_freedom + 5;
    inflation = std::min(inflation, std::max(1.0, static_cast<double>(start.observations) /
                                                      static_cast<double>(needed)));
  }
  Posterior posterior = detail::run_metropolis(
      *this, detail::tempered_density(objective, std::move(parameters), plain ? 1 : inflation),
      start.covariance.diagonal().cwiseSqrt(), start.status == Status::cancelled);
  detail::inherit_from_fit(posterior, start, inflation, !plain);
  std::string names;
  for (const Index i : walls.reached_by(posterior.draws)) {
    detail::mark_undetermined(posterior, i);
    detail::append_name(names, posterior.parameters[i].name);
  }
  if (!names.empty() && posterior.status != Status::cancelled) {
    posterior.status = Status::not_converged;
    posterior.warnings.push_back(
        {"not_converged", "nothing limits " + names +
                              ", so there is no posterior to converge to; give bounds or a prior"});
  }
  return posterior;
}

}  // namespace greyfit
