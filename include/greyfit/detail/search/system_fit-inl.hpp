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
#include "greyfit/detail/search/filtered_rig.hpp"
#include "greyfit/estimate/prediction_error.hpp"
#include "greyfit/estimate/system_fit.hpp"

namespace greyfit {
namespace detail {

/// The options of a SystemFit, joined to a model.
struct SystemFitter {
  const SystemFit& options;
  const std::function<ErasedOdeModel()>& erased;

  GREYFIT_LAZY [[nodiscard]] Estimate filtered(ErasedOdeModel model, const Objective& problem,
                                               const std::vector<Disturbance>& disturbances,
                                               bool tries_holding) const {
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

  GREYFIT_LAZY [[nodiscard]] Challenger challenger() const {
    Challenger lent = challenger_of(options.fit);
    lent.repairs = true;
    lent.terms = options.terms;
    if (options.fit.loss.kind == Loss::Kind::squared) {
      lent.filter = [this](const Objective& clean, const std::vector<Disturbance>& likely) {
        return filtered(erased(), clean,
                        options.disturbances.empty() ? likely : options.disturbances, false);
      };
      lent.filter_with_sensors = [this](const Objective& given, Estimate fit) {
        return rig(given).with_disturbance(std::move(fit));
      };
    }
    return lent;
  }

  GREYFIT_LAZY [[nodiscard]] search::FilteredRig rig(const Objective& given) const {
    return {given, erased,
            [this](const auto&... arguments) { return this->filtered(arguments...); },
            options.disturbances};
  }

  /// The filter's fit from the values given, or if that is lost from the likeliest start.
  GREYFIT_LAZY [[nodiscard]] Estimate searched(const Objective& problem) const {
    std::optional<Estimate> first;
    try {
      first = filtered(erased(), problem, options.disturbances, true);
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
      Estimate second = filtered(erased(), started, options.disturbances, true);
      return first && !(second.log_likelihood > first->log_likelihood) ? std::move(*first)
                                                                       : std::move(second);
    } catch (const EvaluationError&) {
      if (!first) {
        throw;
      }
      return std::move(*first);
    }
  }

  /// Process noise can take up a sensor's fault and leave white innovations, so even a good fit is
  /// challenged. That is done on a simulation, which follows the system only if it is driven.
  GREYFIT_LAZY [[nodiscard]] Estimate with_known_disturbances(Objective problem) const {
    Estimate fit = searched(problem);
    const auto simulator = Rerouted::evaluator_of(problem)->simulator(0);
    if (fit.status == Status::cancelled || !challenge::is_driven(simulator->course.experiment)) {
      return fit;
    }
    try {
      problem.start_from(fit);
      const Challenger lent = challenger();
      Estimate mended = challenged(problem, lent.descend(problem, false), lent);
      const bool likelier = mended.verdict == fit.verdict &&
                            2 * (mended.log_likelihood - fit.log_likelihood) > chi_squared_limit(1);
      if (search::has_repair(mended, {Repair::Kind::disturbance}) &&
          (mended.verdict < fit.verdict || likelier)) {
        return mended;
      }
      if (!mended.suggestions.empty() && fit.verdict != Verdict::good) {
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

GREYFIT_LAZY Estimate SystemFit::estimate(
    const Objective& objective, const std::function<detail::ErasedOdeModel()>& erased) const {
  detail::require(
      fit.challenge && fit.check_residuals,
      "SystemFit needs `challenge` and `check_residuals`; use LeastSquares to do without");
  const detail::SystemFitter fitter{*this, erased};
  if (!disturbances.empty()) {
    detail::require(fit.loss.kind == Loss::Kind::squared,
                    "a filter is Gaussian, so `disturbances` exclude a robust loss");
    return fitter.rig(objective).with_lag(fitter.with_known_disturbances(objective));
  }
  if (!detail::can_be_challenged(objective)) {
    return fit.estimate(objective);
  }
  const detail::Challenger challenger = fitter.challenger();
  Estimate found =
      fit.search ? detail::explore_with(fit, objective, challenger, std::nullopt)
                 : detail::challenged(objective, challenger.descend(objective, false), challenger);
  return challenger.filter ? fitter.rig(objective).with_lag(std::move(found)) : found;
}

}  // namespace greyfit
