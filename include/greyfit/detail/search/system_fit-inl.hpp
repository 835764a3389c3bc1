/// @file
/// The body of estimate/system_fit.hpp.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/challenge.hpp"
#include "greyfit/detail/challenge/records.hpp"
#include "greyfit/detail/challenge/words.hpp"
#include "greyfit/detail/problem/rerouted.hpp"
#include "greyfit/detail/search/exploration.hpp"
#include "greyfit/estimate/prediction_error.hpp"
#include "greyfit/estimate/system_fit.hpp"

namespace greyfit {
namespace detail {

/// The options of a SystemFit, joined to a model.
struct SystemFitter {
  const SystemFit& options;
  const std::function<ErasedOdeModel()>& erased;

  [[nodiscard]] Estimate filtered(const Objective& problem,
                                  const std::vector<Disturbance>& disturbances,
                                  bool tries_holding) const {
    ErasedOdeModel model = erased();
    std::vector<Experiment> records;
    for (Index k = 0; k < problem.experiment_count(); ++k) {
      const auto simulator = Rerouted::evaluator_of(problem)->simulator(k);
      records.push_back(simulator->course.experiment);
      model.integration = simulator->course.integration;
    }
    const LeastSquares& fit = options.fit;
    return run_prediction_error({.disturbances = disturbances,
                                 .starts = tries_holding ? fit.starts : 1,
                                 .seed = fit.seed,
                                 .executor = fit.executor,
                                 .progress = fit.progress},
                                std::move(model), problem, records, tries_holding);
  }

  [[nodiscard]] Challenger challenger() const {
    Challenger lent = challenger_of(options.fit);
    lent.repairs = true;
    lent.terms = options.terms;
    if (options.fit.loss.kind == Loss::Kind::squared) {
      lent.filter = [this](const Objective& clean, const std::vector<Disturbance>& likely) {
        return filtered(clean, options.disturbances.empty() ? likely : options.disturbances, false);
      };
    }
    return lent;
  }

  /// The filter's fit from the values given, or if that is lost from the likeliest start.
  [[nodiscard]] Estimate searched(const Objective& problem) const {
    std::optional<Estimate> first;
    try {
      first = filtered(problem, options.disturbances, true);
      if (first->verdict != Verdict::unreliable || first->status == Status::cancelled ||
          !options.fit.search) {
        return std::move(*first);
      }
    } catch (const EvaluationError&) {
      if (!options.fit.search) {
        throw;
      }
    }
    Objective started = problem;
    started.set_values(likeliest_start(problem, options.fit.seed));
    try {
      Estimate second = filtered(started, options.disturbances, true);
      return first && !(second.log_likelihood > first->log_likelihood) ? std::move(*first)
                                                                       : std::move(second);
    } catch (const EvaluationError&) {
      if (!first) {
        throw;
      }
      return std::move(*first);
    }
  }

  /// Faults are found on a simulation, which follows a disturbed system only if that is driven.
  [[nodiscard]] Estimate with_known_disturbances(Objective problem) const {
    Estimate fit = searched(problem);
    const auto simulator = Rerouted::evaluator_of(problem)->simulator(0);
    if (fit.verdict == Verdict::good || fit.status == Status::cancelled ||
        !challenge::is_driven(simulator->course.experiment)) {
      return fit;
    }
    try {
      problem.start_from(fit);
      const Challenger lent = challenger();
      Estimate mended = challenged(problem, lent.descend(problem, false), lent);
      if (std::ranges::count(mended.repairs, Repair{Repair::Kind::disturbance}) > 0 &&
          mended.verdict < fit.verdict) {
        return mended;
      }
      if (!mended.suggestions.empty()) {
        fit.suggestions = mended.suggestions;
        fit.warnings.push_back({"missing_term", challenge::term_fault(fit.suggestions.front())});
      }
      return fit;
    } catch (const EvaluationError&) {
      return fit;
    }
  }
};

}  // namespace detail

GREYFIT_INLINE Estimate SystemFit::estimate(
    const Objective& objective, const std::function<detail::ErasedOdeModel()>& erased) const {
  detail::require(
      fit.challenge && fit.check_residuals,
      "SystemFit needs `challenge` and `check_residuals`; use LeastSquares to do without");
  const detail::SystemFitter fitter{*this, erased};
  if (!disturbances.empty()) {
    detail::require(fit.loss.kind == Loss::Kind::squared,
                    "a filter is Gaussian, so `disturbances` exclude a robust loss");
    return fitter.with_known_disturbances(objective);
  }
  if (!detail::can_be_challenged(objective)) {
    return fit.estimate(objective);
  }
  const detail::Challenger challenger = fitter.challenger();
  return fit.search
             ? detail::explore_with(fit, objective, challenger, std::nullopt)
             : detail::challenged(objective, challenger.descend(objective, false), challenger);
}

}  // namespace greyfit
