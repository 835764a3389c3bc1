/// @file
/// The body of equations/completion.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/equations/completion.hpp"

namespace greyfit {

GREYFIT_LAZY Estimate complete(Problem<TextModel>& problem, const SystemFit& estimator) {
  constexpr std::size_t most_terms = 4;  // More are a black box, and no longer physics.
  constexpr double least_gain = 0.05;    // Of the RMSE, unless the term makes the fit good.
  Estimate fit = estimator.estimate(problem);
  std::vector<Warning> added;
  for (std::size_t k = 0; k < fit.suggestions.size() && added.size() < most_terms &&
                          fit.status != Status::cancelled;) {
    const Suggestion term = fit.suggestions[k++];
    const TextModel& model = problem.model();
    const auto states = std::span(model.parameters()).last(model.states());
    const Index state = std::ranges::find(states, term.state, &Parameter::name) - states.begin();
    const double seconds = model.simulator(problem.experiments().front())->time_unit();
    Problem longer = problem.with_model(model.with_term(state, term.term, term.value / seconds));
    Estimate next = estimator.estimate(longer);
    if (next.status == Status::cancelled) {
      break;
    }
    const bool closer = next.method == fit.method && next.rmse < (1 - least_gain) * fit.rmse;
    if (next.verdict > fit.verdict || (next.verdict == fit.verdict && !closer)) {
      continue;
    }
    const auto is_new = [&](const Parameter& parameter) {
      return detail::find_all(model.parameters(), parameter.name).empty();
    };
    added.push_back(
        {"added_term",
         detail::concat(std::ranges::find_if(longer.model().parameters(), is_new)->name, "*(",
                        term.term, ") was added to the rate of '", term.state, "'")});
    problem = std::move(longer);
    fit = std::move(next);
    k = 0;
  }
  fit.warnings.insert(fit.warnings.begin(), added.begin(), added.end());
  return fit;
}

}  // namespace greyfit
