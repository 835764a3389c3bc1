/// @file
/// The bodies of estimate/metropolis.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/assessment.hpp"
#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/detail/assess/identifiability.hpp"
#include "greyfit/detail/assess/verdict.hpp"
#include "greyfit/detail/challenge/challenge.hpp"
#include "greyfit/detail/sampling/chain_group.hpp"
#include "greyfit/detail/sampling/density-inl.hpp"
#include "greyfit/detail/sampling/fit_doubts.hpp"
#include "greyfit/detail/sampling/lane_density.hpp"
#include "greyfit/detail/sampling/sampling_steps.hpp"
#include "greyfit/estimate/metropolis.hpp"

namespace greyfit {

namespace detail {

inline void check_options(const Metropolis& options, std::span<const Parameter> parameters) {
  require(options.draws > 0, "a chain needs at least one draw, not ", options.draws);
  require(options.chains > 0, "a sampler needs at least one chain, not ", options.chains);
  require(options.warmup >= 0, "the warm-up cannot be ", options.warmup, " steps");
  require(options.thinning >= 0, "the thinning cannot be ", options.thinning);
  check_parameters(parameters);
  require(!free_indices(parameters).empty(), "every parameter is fixed, so none can be sampled");
}

GREYFIT_LAZY [[nodiscard]] inline Posterior summarise_chains(const Density& density,
                                                             const ChainGroup& group) {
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
GREYFIT_LAZY [[nodiscard]] inline Posterior run_metropolis(const Metropolis& options,
                                                           const Density& density,
                                                           const Eigen::VectorXd& widths,
                                                           bool cancelled,
                                                           Densities together = {}) {
  const bool plain = options.proposal.size() > 0;
  const ProgressCallback progress =
      cancelled ? [](const Progress&) { return false; } : options.progress;
  const auto find_start = [&](Index) {
    const Random random(options.seed);
    return plain ? plain_start(density, options.proposal, options.chains, random)
                 : adaptive_start(density, widths, options.chains, random, progress);
  };
  ChainGroup group(density, std::move(together),
                   parallel_map(options.executor, 1, find_start).front(), options.seed,
                   options.executor, progress);
  Index thinning = std::max<Index>(options.thinning, 1);
  if (plain) {
    group.burn_in(options.warmup > 0 ? options.warmup : options.draws * thinning / 4);
  } else {
    group.warm_up(options.warmup);
    thinning = options.thinning > 0 ? thinning : group.advised_thinning();
  }
  const bool may_retry =
      !plain && options.thinning == 0 && options.draws * options.chains >= draws_worth_retrying;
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
  posterior.noise_factors = fit.noise_factors;
  posterior.noise_known = fit.noise_known;
  posterior.repairs = fit.repairs;
  posterior.suggestions = fit.suggestions;
  posterior.other_solutions = fit.other_solutions;
  posterior.log_likelihood = fit.log_likelihood;
  posterior.observations = fit.observations;
  posterior.degrees_of_freedom = fit.degrees_of_freedom;
  for (Warning warning : fit.warnings) {
    if (warning.code == "correlated_residuals") {
      const std::string factor = rounded(std::sqrt(inflation), 3);
      warning.message = "the residuals are not white noise";
      if (std::sqrt(inflation) < noticeable_widening) {
        warning.message += "; that does not widen the posterior, but the model may be wrong";
      } else if (widened) {
        warning.message += "; the posterior is widened up to " + factor +
                           " times to allow for that, but cannot allow for a wrong model";
      } else {
        warning.message += ", so this posterior is up to " + factor +
                           " times too narrow; without a proposal, Metropolis widens it";
      }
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

/// The doubts about a fit hold for its posterior too, but for those that sampling lifts: that the
/// descent was unfinished, and that it could not use a custom prior.
GREYFIT_LAZY inline void judge_model(Posterior& posterior, const Objective& objective, Estimate fit,
                                     const ResidualFindings& findings) {
  fit.status = Status::converged;
  std::erase_if(fit.warnings,
                [](const Warning& warning) { return warning.code == "prior_ignored"; });
  for (const Index i : objective.free_parameters()) {
    if (objective.parameters()[i].prior.kind() == Prior::Kind::custom) {
      fit.parameters[i].sd = posterior.parameters[i].sd;
    }
  }
  std::vector<Eigen::VectorXd> residuals(objective.experiment_count());
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    residuals[experiment] = objective.residuals(fit.values(), experiment);
  }
  judge(fit, objective, residuals, findings);
  posterior.doubt(fit.verdict, fit.reason, fit.advice);
}

/// Whether two forms of a density agree where each parameter's draws reach furthest.
GREYFIT_LAZY [[nodiscard]] inline bool agree_at_extremes(const Density& one, const Density& other,
                                                         const Eigen::MatrixXd& draws) {
  constexpr double slight = 0.5;  // In the logarithm: a shift of 0.1 sd makes so much at 5 sds.
  const auto excess = [&](Index row) {
    return one.log_density(draws.row(row).transpose()) -
           other.log_density(draws.row(row).transpose());
  };
  const double usual = excess(0);
  return std::ranges::all_of(free_indices(one.parameters()), [&](Index i) {
    const auto [least, most] = std::minmax_element(&draws(0, i), &draws(0, i) + draws.rows());
    return std::abs(excess(least - &draws(0, i)) - usual) <= slight &&
           std::abs(excess(most - &draws(0, i)) - usual) <= slight;
  });
}

/// The objective's likelihood to the power 1 / inflation, with other parameters.
GREYFIT_LAZY [[nodiscard]] inline Density tempered_density(Objective objective,
                                                           std::vector<Parameter> parameters,
                                                           double inflation) {
  return {std::move(parameters),
          [likelihood = likelihood_of(std::move(objective)), power = 1 / inflation](
              std::span<const double> values) { return power * likelihood(values); }};
}

/// A quicker form of a density.
struct ShortCut {
  Density density;
  Densities together{};
};

/// With fixed steps, the quickest first. Long records fill the lanes with their own parts, whose
/// starts are foreseen from the fit. Otherwise each lane takes whole records, at values of its own.
GREYFIT_LAZY [[nodiscard]] inline std::vector<ShortCut> short_cuts(
    const Objective& objective, const Estimate& fit, const std::vector<Parameter>& parameters,
    double inflation) {
  std::vector<ShortCut> cuts;
  const auto [classical, cheapest] = steps_to_sample(objective, fit);
  if (classical == 0) {
    return cuts;
  }
  const auto is_long = [](const Relay& relay) { return relay.legs.count() > 1; };
  if (Shooter pinned(objective, classical); std::ranges::all_of(pinned.relays(), is_long)) {
    pinned.pin({.values = objective.values(), .model = {}, .noise_sd = fit.noise_sd}, {});
    cuts.push_back({tempered_density(stepped(pinned, cheapest), parameters, inflation)});
  }
  Shooter unbroken(objective, classical);
  cuts.push_back({tempered_density(stepped(unbroken, cheapest), parameters, inflation)});
  if (cheapest.system && objective.residual() == Residual::difference) {
    cuts.back().together = LaneDensity(unbroken, cheapest, cuts.back().density, 1 / inflation);
  }
  return cuts;
}

}  // namespace detail

GREYFIT_LAZY Posterior Metropolis::estimate(const Density& density) const {
  detail::check_options(*this, density.parameters());
  Posterior posterior = detail::run_metropolis(*this, density, {}, false);
  if (detail::has_options(fit)) {
    posterior.warnings.push_back(
        {"option_ignored",
         "a density is sampled with no fit, so the options in `fit` were not used"});
  }
  detail::doubt_unfinished_chains(posterior);
  posterior.doubt(Verdict::good, "the chains have converged on the density as it was given");
  return posterior;
}

GREYFIT_LAZY Posterior Metropolis::estimate(const Objective& given) const {
  detail::check_options(*this, given.parameters());
  LeastSquares fitter = fit;
  fitter.executor = fit.executor.serial() ? executor : fit.executor;
  fitter.progress = fit.progress ? fit.progress : progress;
  const Estimate start = fitter.estimate(given);
  const Objective objective = detail::with_repairs(given, start.repairs);
  detail::require(objective.parameters().size() == given.parameters().size(),
                  "the inputs are unknown across a gap in a record, so one simulation has no "
                  "likelihood to sample; split the record there");
  detail::require(start.noise_known || start.degrees_of_freedom > 0,
                  "the parameters can match all ", start.observations,
                  " observations, so the noise is unknown; declare it with set_noise()");
  detail::require(!start.has_warning("chaotic"),
                  "the motion is chaotic, so one simulation has no likelihood to sample; use the "
                  "error bars of the fit, or sample the likelihood of PredictionError");
  const bool plain = proposal.size() > 0;
  Objective started = objective;
  started.set_noise_factors(start.noise_factors);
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
  const auto sample = [&](const detail::ShortCut& form) {
    return detail::run_metropolis(*this, form.density, start.covariance.diagonal().cwiseSqrt(),
                                  start.status == Status::cancelled, form.together);
  };
  const Density exact = detail::tempered_density(started, parameters, plain ? 1 : inflation);
  Posterior posterior;
  const auto serves = [&](const detail::ShortCut& quick) {
    posterior = sample(quick);
    return posterior.status == Status::cancelled ||
           detail::agree_at_extremes(quick.density, exact, posterior.draws);
  };
  if (plain ||
      std::ranges::none_of(detail::short_cuts(started, start, parameters, inflation), serves)) {
    posterior = sample({exact});
  }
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
    detail::add_finding(posterior, detail::common_finding::undetermined,
                        "the data cannot determine " + names, "give bounds or a prior");
  }
  detail::doubt_unfinished_chains(posterior);
  detail::judge_model(posterior, started, start,
                      {.exact = false,
                       .tested = fit.check_residuals,
                       .white = !start.has_warning("correlated_residuals"),
                       .inflation = inflation});
  if (detail::has_rival(start)) {
    posterior.doubt(start.verdict, start.reason, start.advice);
  }
  return posterior;
}

GREYFIT_LAZY Posterior Metropolis::estimate_from(Objective objective, const Estimate& start) const {
  for (Parameter& parameter : objective.mutable_parameters()) {
    const auto found =
        std::ranges::find(start.parameters, parameter.name, &ParameterEstimate::name);
    if (found != start.parameters.end() && found->fixed) {
      parameter.fixed = true;
      parameter.value = found->value;
    } else if (found != start.parameters.end() && parameter.provisional) {
      parameter.fixed = false;
    }
  }
  objective.start_from(start);
  Posterior posterior = estimate(objective);
  if (start.verdict == Verdict::unreliable) {
    posterior.doubt(start.verdict, "in the start by " + start.method + ", " + start.reason,
                    start.advice);
  }
  return posterior;
}

}  // namespace greyfit
