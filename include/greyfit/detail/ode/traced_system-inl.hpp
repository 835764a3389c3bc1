/// @file
/// The bodies of detail/ode/traced_system.hpp.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "greyfit/detail/ode/step_formulas.hpp"
#include "greyfit/detail/ode/traced_system.hpp"

namespace greyfit::detail {

[[nodiscard]] inline bool reads_time(const Formulas& formulas,
                                     const std::vector<expression::Node>& results) {
  return std::ranges::any_of(formulas.graph.needed_for(results), [&](expression::Node node) {
    const expression::Term& term = formulas.graph[node];
    return term.operation == expression::Operation::variable &&
           (term.variable() == formulas.time() || term.variable() == formulas.elapsed());
  });
}

GREYFIT_INLINE TracedSystem::TracedSystem(Formulas traced)
    : formulas(std::move(traced)),
      outputs(formulas, differentiated(formulas, formulas.outputs)),
      initial(formulas, differentiated(formulas, formulas.initial)) {
  constexpr Index most_products = 100'000;  // In a stage; more take about a second to record.
  timed = reads_time(formulas, formulas.rates) || reads_time(formulas, formulas.outputs);
  const Jet rates = differentiated(formulas, formulas.rates);
  Index slopes = 0;
  for (const auto& of_rate : rates.slopes) {
    slopes += std::ssize(of_rate);
  }
  if (slopes * formulas.states <= most_products) {
    step = {formulas, StepFormulas(formulas, rates).end()};
  }
}

}  // namespace greyfit::detail
