/// @file
/// Which terms a model needs: every subset is fitted, and the fits are ranked.
///
///     const auto ranking = rank_terms(OutputError{}, problem,
///                                     {.terms = {"quadratic_damping", "cubic_stiffness"}});
///
/// No threshold on a coefficient's size is involved, so units do not matter.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "greyfit/analysis/validation.hpp"
#include "greyfit/core/progress.hpp"

namespace greyfit {

/// What a ranking is by; less is better. AIC and BIC assume white residuals. Where those are
/// correlated they favour more terms than are real, and held-out data are the better judge.
enum class Criterion : std::uint8_t {
  bic,         ///< k log n - 2 log likelihood, for k parameters and n observations.
  aic,         ///< 2 k - 2 log likelihood.
  validation,  ///< The RMSE of free simulation on held-out data.
};

/// A criterion's value for one fit. Only differences between fits of the same data mean anything.
/// @throws InvalidArgument for Criterion::validation if the estimate has no scores.
[[nodiscard]] double criterion_of(const Estimate& estimate, Criterion criterion);

/// The options of rank_terms().
struct TermRanking {
  std::vector<std::string> terms{};      ///< Up to 12 parameters, each of which may be 0 instead.
  Criterion criterion = Criterion::bic;  ///< What to rank by.
  Validation validation{};               ///< How held-out experiments are scored.
  AnyExecutor executor{};                ///< Shares out the subsets.
  ProgressCallback progress{};           ///< Hears of each subset.
};

/// One subset of the terms.
struct RankedTerms {
  std::vector<std::string> terms{};  ///< Those that were free.
  double criterion = infinity;       ///< Infinite if the fit failed or was cancelled.
  Estimate estimate{};               ///< Its fit, with a score for each held-out experiment.
};

namespace detail {

using SubsetFit = std::function<Estimate(const std::vector<std::string>& left_out)>;

/// An estimator that is not one of maximum likelihood is judged by the likelihood of its values.
GREYFIT_LAZY void supply_likelihood(Estimate& fit, Objective problem);

GREYFIT_LAZY [[nodiscard]] std::vector<RankedTerms> rank_subsets(const TermRanking& options,
                                                                 const SubsetFit& fit_without);

}  // namespace detail

/// Fits each subset of `options.terms`, with the rest fixed at 0. Returns them best first.
/// Where the estimator gives no likelihood, AIC and BIC use that of the problem at its values.
/// @throws InvalidArgument for an unknown name, more than 12 terms, a bound that excludes 0,
/// or Criterion::validation with nothing held out, here or by the estimator.
template <Model M, Estimator<Problem<M>> E>
[[nodiscard]] std::vector<RankedTerms> rank_terms(const E& estimator, const Problem<M>& problem,
                                                  const TermRanking& options,
                                                  const std::vector<DataOf<M>>& held_out = {}) {
  return detail::rank_subsets(options, [&](const std::vector<std::string>& left_out) {
    Problem<M> reduced = problem;
    for (const std::string& term : left_out) {
      reduced.fix(term, 0);
    }
    Estimate fit = estimator.estimate(reduced);
    if (options.criterion != Criterion::validation) {
      detail::supply_likelihood(fit, reduced);
    }
    for (const DataOf<M>& experiment : held_out) {
      fit.validation.push_back(validate(problem.model(), fit, experiment, options.validation));
    }
    return fit;
  });
}

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/analysis/ranking-inl.hpp"
#endif
