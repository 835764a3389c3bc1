/// @file
/// A smooth system as expressions, and the tapes that give their values and slopes.
#pragma once

#include <span>
#include <vector>

#include "greyfit/detail/expression/tape.hpp"

namespace greyfit::detail {

/// The graph's variables are the parameters, the states, the time, the time elapsed and the inputs.
/// A step has the last three for each `moment`, its start, middle and end, and then its length.
struct Formulas {
  expression::Graph graph{};
  Index parameters = 0;
  Index states = 0;
  Index inputs = 0;
  std::vector<expression::Node> rates{};
  std::vector<expression::Node> outputs{};
  std::vector<expression::Node> initial{};  ///< The state at the start, from the one given.

  [[nodiscard]] Index state(Index k) const { return parameters + k; }
  [[nodiscard]] Index time(Index moment = 0) const {
    return parameters + states + moment * (2 + inputs);
  }
  [[nodiscard]] Index elapsed(Index moment = 0) const { return time(moment) + 1; }
  [[nodiscard]] Index input(Index k, Index moment = 0) const { return time(moment) + 2 + k; }
  [[nodiscard]] Index length() const { return time(3); }
};

/// Results, with those of their derivatives that are not zero everywhere.
struct Jet {
  struct Slope {
    Index variable;
    expression::Node node;
  };

  std::vector<expression::Node> values{};
  std::vector<std::vector<Slope>> slopes{};  ///< Of each value, by parameters and states.
};

/// Adds the derivatives of `results` to the graph.
[[nodiscard]] inline Jet differentiated(Formulas& formulas,
                                        const std::vector<expression::Node>& results) {
  Jet jet{results, std::vector<std::vector<Jet::Slope>>(results.size())};
  for (Index variable = 0; variable < formulas.time(); ++variable) {
    const auto slopes = formulas.graph.derivatives(results, variable);
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (slopes[k] != expression::Graph::zero) {
        jet.slopes[k].push_back({variable, slopes[k]});
      }
    }
  }
  return jet;
}

/// A Jet, ready to be played.
struct Recording {
  struct Slope {
    Index variable;
    Index result;  ///< Of the tape `with_slopes`.
  };

  Recording() = default;
  Recording(const Formulas& formulas, const Jet& jet);

  expression::Tape plain;
  expression::Tape with_slopes;                   ///< Its first results are those of `plain`.
  std::vector<std::vector<Slope>> by_parameters;  ///< For each result.
  std::vector<std::vector<Slope>> by_states;      ///< Likewise; `variable` counts the states.
};

inline Recording::Recording(const Formulas& formulas, const Jet& jet)
    : by_parameters(jet.values.size()), by_states(jet.values.size()) {
  std::vector<bool> steady(formulas.parameters, true);
  steady.resize(formulas.length() + 1, false);
  std::vector<expression::Node> results = jet.values;
  plain = {formulas.graph, results, steady};
  for (std::size_t k = 0; k < jet.values.size(); ++k) {
    for (const auto& [variable, node] : jet.slopes[k]) {
      const Index state = variable - formulas.parameters;
      (state < 0 ? by_parameters : by_states)[k].push_back(
          {state < 0 ? variable : state, std::ssize(results)});
      results.push_back(node);
    }
  }
  with_slopes = {formulas.graph, results, steady};
}

}  // namespace greyfit::detail
