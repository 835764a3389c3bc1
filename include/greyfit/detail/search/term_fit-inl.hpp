/// @file
/// The body of detail/search/term_fit.hpp.
#pragma once

#include <vector>

#include "greyfit/detail/challenge/colour.hpp"
#include "greyfit/detail/search/lane_descent.hpp"
#include "greyfit/detail/search/term_fit.hpp"

namespace greyfit::detail {

/// A firm pull suits a disturbed system and a light one any other, so the better of the two counts.
GREYFIT_LAZY TermFit fit_with_term(const Objective& problem, const RateTerm* term,
                                   double coefficient) {
  constexpr double precision = 1e-3;
  const auto simulator = Rerouted::evaluator_of(problem)->simulator(0);
  if (!simulator->field() ||
      !simulator->smooth(as_span(problem.model_values(problem.values(), 0)))) {
    return {};
  }
  search::Follower follower(problem, term);
  follower.steps = 2;
  search::LaneDescent descent(follower, problem);
  Eigen::VectorXd values(std::ssize(follower.unknowns) + 1);
  values << gather(problem.values(), follower.unknowns), coefficient / 2;
  TermFit best;
  for (const double pull : {search::firm_pull, search::light_pull}) {
    follower.pull = pull;
    const search::Candidate found = descent.descend(values, precision);
    if (!(found.cost < infinity)) {
      break;
    }
    values = found.values;
    double cost = 0;
    WhitenessTest test;
    for (const std::vector<double>& errors : follower.errors_by_output(values)) {
      cost += challenge::colour_cost(challenge::colour_of(as_vector(errors)), std::ssize(errors));
      test.add(as_vector(errors));
    }
    if (cost < best.cost) {
      best = {follower.values_of(values), values[values.size() - 1], cost, test.passed()};
    }
  }
  return best;
}

}  // namespace greyfit::detail
