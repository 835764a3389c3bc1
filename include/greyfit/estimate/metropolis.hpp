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

#include <concepts>
#include <cstdint>

#include "greyfit/core/concepts.hpp"
#include "greyfit/core/executor.hpp"
#include "greyfit/core/posterior.hpp"
#include "greyfit/core/progress.hpp"
#include "greyfit/estimate/chain_diagnostics.hpp"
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

  /// Finds the start and checks the residuals; its loss does not change the likelihood. It runs
  /// with the executor and progress below, unless it has its own. A Density needs no fit, and warns
  /// `option_ignored` if this is set.
  LeastSquares fit{};
  std::uint64_t seed = 0;       ///< With the other options, it determines the draws.
  AnyExecutor executor{};       ///< Shares out the chains.
  ProgressCallback progress{};  ///< Counts steps. After cancelling, the draws are the latest made.

  /// Samples Objective::log_density. The result keeps the fit's warnings where they still apply,
  /// and its `rmse`, `noise_sd` and `log_likelihood`. If the residuals are correlated, the default
  /// algorithm widens the posterior to match, and the plain one warns by how much it should.
  /// @throws InvalidArgument for bad options, or if nothing is free, the noise cannot be known or
  /// the motion is chaotic.
  /// @throws EvaluationError if the model fails at the start.
  GREYFIT_LAZY [[nodiscard]] Posterior estimate(const Objective& objective) const;

  /// The same, with the fit started where another estimator ends: one that needs no starting
  /// values, say. What that estimator holds fixed stays so, and if it is `unreliable` so is the
  /// posterior.
  /// @throws Error as above, and whatever the estimator throws.
  template <std::derived_from<Objective> P, Estimator<P> E>
  [[nodiscard]] Posterior estimate(const P& problem, const E& starter) const {
    return estimate_from(problem, starter.estimate(problem));
  }

  /// Samples a density exactly as it is given.
  /// @throws InvalidArgument for bad options, if nothing is free, or if it is zero at the start.
  GREYFIT_LAZY [[nodiscard]] Posterior estimate(const Density& density) const;

 private:
  GREYFIT_LAZY [[nodiscard]] Posterior estimate_from(Objective objective,
                                                     const Estimate& start) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/sampling/metropolis-inl.hpp"
#endif
