/// @file
/// A smooth system as expressions, and their derivatives.
#pragma once

#include <algorithm>
#include <vector>

#include "greyfit/detail/expression/graph.hpp"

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
  [[nodiscard]] Index rounded() const { return length() + 1; }  ///< See Sweep; 1 or 0.

  /// Kinks are allowed.
  [[nodiscard]] bool continuous() const {
    using enum expression::Operation;
    const auto jumps = [&](expression::Node node) {
      const expression::Operation operation = graph[node].operation;
      return operation == sign || operation == direction || operation == floor || operation >= less;
    };
    return std::ranges::none_of(graph.needed_for(rates), jumps) &&
           std::ranges::none_of(graph.needed_for(outputs), jumps);
  }

  /// Whether the rates have no kink either, so that a method of high order keeps its order.
  [[nodiscard]] bool free_of_kinks() const {
    using enum expression::Operation;
    return continuous() && std::ranges::none_of(graph.needed_for(rates), [&](expression::Node k) {
             return graph[k].operation == abs || graph[k].operation == min ||
                    graph[k].operation == max;
           });
  }

  /// Whether the state at the start is any other than the one given.
  [[nodiscard]] bool has_initial() const {
    for (Index k = 0; k < std::ssize(initial); ++k) {
      const expression::Term& term = graph[initial[k]];
      if (term.operation != expression::Operation::variable || term.variable() != state(k)) {
        return true;
      }
    }
    return false;
  }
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
GREYFIT_LAZY [[nodiscard]] inline Jet differentiated(Formulas& formulas,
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

}  // namespace greyfit::detail
