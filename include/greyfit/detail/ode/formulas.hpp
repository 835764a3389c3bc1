/// @file
/// A smooth system as expressions, and the tapes that give their values and slopes.
#pragma once

#include <span>
#include <vector>

#include "greyfit/detail/expression/tape.hpp"

namespace greyfit::detail {

/// The graph's variables are the parameters, the states, the time, the time elapsed and the inputs.
struct Formulas {
  expression::Graph graph{};
  Index parameters = 0;
  Index states = 0;
  Index inputs = 0;
  std::vector<expression::Node> rates{};
  std::vector<expression::Node> outputs{};
  std::vector<expression::Node> initial{};  ///< The state at the start, from the one given.

  [[nodiscard]] Index state(Index k) const { return parameters + k; }
  [[nodiscard]] Index time() const { return parameters + states; }
  [[nodiscard]] Index elapsed() const { return time() + 1; }
  [[nodiscard]] Index input(Index k) const { return time() + 2 + k; }
};

/// Some of the formulas, ready to be played.
struct Recording {
  /// A derivative that is not zero everywhere.
  struct Slope {
    Index variable;
    Index result;  ///< Of the tape `with_slopes`.
  };

  Recording() = default;

  /// Adds the derivatives of `results` to the graph.
  Recording(Formulas& formulas, std::vector<expression::Node> results);

  expression::Tape plain;
  expression::Tape with_slopes;                   ///< Its first results are those of `plain`.
  std::vector<std::vector<Slope>> by_parameters;  ///< For each result.
  std::vector<std::vector<Slope>> by_states;      ///< Likewise; `variable` counts the states.
};

inline Recording::Recording(Formulas& formulas, std::vector<expression::Node> results)
    : by_parameters(results.size()), by_states(results.size()) {
  std::vector<bool> steady(formulas.parameters, true);
  steady.resize(formulas.input(formulas.inputs), false);
  plain = {formulas.graph, results, steady};
  const std::size_t count = results.size();
  for (Index variable = 0; variable < formulas.time(); ++variable) {
    const auto slopes = formulas.graph.derivatives(std::span(results).first(count), variable);
    const Index state = variable - formulas.parameters;
    for (std::size_t k = 0; k < count; ++k) {
      if (slopes[k] != expression::Graph::zero) {
        (state < 0 ? by_parameters : by_states)[k].push_back(
            {state < 0 ? variable : state, std::ssize(results)});
        results.push_back(slopes[k]);
      }
    }
  }
  with_slopes = {formulas.graph, results, steady};
}

}  // namespace greyfit::detail
