/// @file
/// Which terms a model needs: every subset is fitted, and the fits are ranked.
///
///     const auto ranking = rank_terms(OutputError{}, problem,
///                                     {.terms = {"quadratic_damping", "cubic_stiffness"}});
///
/// No threshold on a coefficient's size is involved, so units do not matter.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/analysis/validation.hpp"
#include "greyfit/detail/core/batch.hpp"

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
[[nodiscard]] inline double criterion_of(const Estimate& estimate, Criterion criterion) {
  if (criterion == Criterion::validation) {
    return pooled(estimate.validation).rmse;
  }
  const auto fitted = static_cast<double>(estimate.observations - estimate.degrees_of_freedom);
  const double price =
      criterion == Criterion::aic ? 2 : std::log(static_cast<double>(estimate.observations));
  return price * fitted - 2 * estimate.log_likelihood;
}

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

/// Fits each subset of `options.terms`, with the rest fixed at 0. Returns them best first.
/// @throws InvalidArgument for an unknown name, more than 12 terms, a bound that excludes 0,
/// or Criterion::validation with nothing held out, here or by the estimator.
template <Model M, Estimator<Problem<M>> E>
[[nodiscard]] std::vector<RankedTerms> rank_terms(const E& estimator, const Problem<M>& problem,
                                                  const TermRanking& options,
                                                  const std::vector<DataOf<M>>& held_out = {}) {
  detail::require(options.terms.size() <= 12, options.terms.size(),
                  " terms have too many subsets; rank at most 12");
  const Index count = Index{1} << options.terms.size();
  const auto has = [](Index subset, std::size_t term) { return (subset >> term) % 2 == 1; };
  detail::Monitor monitor(options.progress, "ranking", count);
  std::vector<Estimate> fits = detail::run_batch(options.executor, count, [&](Index subset) {
    Estimate fit{.status = Status::cancelled};
    if (monitor.cancelled()) {
      return fit;
    }
    Problem<M> reduced = problem;
    for (std::size_t term = 0; term < options.terms.size(); ++term) {
      if (!has(subset, term)) {
        reduced.fix(options.terms[term], 0);
      }
    }
    try {
      fit = estimator.estimate(reduced);
      for (const DataOf<M>& experiment : held_out) {
        fit.validation.push_back(validate(problem.model(), fit, experiment, options.validation));
      }
    } catch (const EvaluationError& error) {
      fit = {.warnings = {{"not_converged", error.what()}}};
    }
    monitor.advance();
    return fit;
  });
  std::vector<RankedTerms> ranking(count);
  for (Index subset = 0; subset < count; ++subset) {
    RankedTerms& entry = ranking[subset];
    entry.estimate = std::move(fits[subset]);
    if (!entry.estimate.parameters.empty()) {
      entry.criterion = std::fmin(criterion_of(entry.estimate, options.criterion), infinity);
    }
    for (std::size_t term = 0; term < options.terms.size(); ++term) {
      if (has(subset, term)) {
        entry.terms.push_back(options.terms[term]);
      }
    }
  }
  std::ranges::sort(ranking, {}, [](const RankedTerms& entry) {
    return std::pair(entry.criterion, entry.terms.size());
  });
  return ranking;
}

}  // namespace greyfit
