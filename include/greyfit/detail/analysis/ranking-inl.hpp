/// @file
/// The bodies of analysis/ranking.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/analysis/ranking.hpp"
#include "greyfit/core/batch.hpp"
#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/estimate/assessment.hpp"

namespace greyfit {

GREYFIT_INLINE double criterion_of(const Estimate& estimate, Criterion criterion) {
  if (criterion == Criterion::validation) {
    return pooled(estimate.validation).rmse;
  }
  const auto fitted = static_cast<double>(estimate.observations - estimate.degrees_of_freedom);
  const double price =
      criterion == Criterion::aic ? 2 : std::log(static_cast<double>(estimate.observations));
  return price * fitted - 2 * estimate.log_likelihood;
}

namespace detail {

GREYFIT_LAZY void supply_likelihood(Estimate& fit, Objective problem) {
  if (std::isnan(fit.log_likelihood)) {
    for (Parameter& parameter : problem.mutable_parameters()) {
      parameter.value = fit[parameter.name].value;
      parameter.fixed = fit[parameter.name].fixed;
    }
    const Estimate assessed = assess(problem, problem.values(), {.check_residuals = false});
    fit.log_likelihood = assessed.log_likelihood;
    fit.observations = assessed.observations;
    fit.degrees_of_freedom = assessed.degrees_of_freedom;
  }
}

GREYFIT_LAZY std::vector<RankedTerms> rank_subsets(const TermRanking& options,
                                                   const SubsetFit& fit_without) {
  constexpr std::size_t most_terms = 12;  // 4096 fits.
  require(options.terms.size() <= most_terms, options.terms.size(),
          " terms have too many subsets; rank at most ", most_terms);
  const Index count = Index{1} << options.terms.size();
  const auto terms_of = [&](Index subset) {
    std::vector<std::string> terms;
    for (std::size_t term = 0; term < options.terms.size(); ++term) {
      if ((subset >> term) % 2 == 1) {
        terms.push_back(options.terms[term]);
      }
    }
    return terms;
  };
  Monitor monitor(options.progress, "ranking", count);
  std::vector<Estimate> fits = parallel_map(options.executor, count, [&](Index subset) {
    Estimate fit{.status = Status::cancelled};
    if (monitor.cancelled()) {
      add_finding(fit, common_finding::cancelled, "the ranking was cancelled");
      return fit;
    }
    try {
      fit = fit_without(terms_of(count - 1 - subset));
    } catch (const EvaluationError& error) {
      fit = {.warnings = {{"not_converged", error.what()}}};
      add_finding(fit, common_finding::not_converged, error.what());
    }
    monitor.advance();
    return fit;
  });

  std::vector<RankedTerms> ranking(count);
  for (Index subset = 0; subset < count; ++subset) {
    RankedTerms& entry = ranking[subset];
    entry.terms = terms_of(subset);
    entry.estimate = std::move(fits[subset]);
    if (!entry.estimate.parameters.empty()) {
      entry.criterion = std::fmin(criterion_of(entry.estimate, options.criterion), infinity);
    }
  }
  std::ranges::sort(ranking, {}, [](const RankedTerms& entry) {
    return std::pair(entry.criterion, entry.terms.size());
  });
  return ranking;
}

}  // namespace detail
}  // namespace greyfit
