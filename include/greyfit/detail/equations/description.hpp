/// @file
/// A model file's meaning: its unknowns, and all its equations as nodes of one Graph.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <vector>

#include "greyfit/core/parameter.hpp"
#include "greyfit/detail/equations/model_units.hpp"
#include "greyfit/detail/equations/names.hpp"
#include "greyfit/estimate/curve.hpp"
#include "greyfit/estimate/disturbance.hpp"

namespace greyfit::detail::equations {

using greyfit::Curve;  // Not the modal fit's detail::Curve.

/// The numbers of the graph's variables: those of Formulas, and then OdePoint's two lists of signs.
struct Layout {
  Index parameters = 0;
  Index states = 0;
  Index inputs = 0;
  Index events = 0;

  [[nodiscard]] Index state(Index k) const { return parameters + k; }
  [[nodiscard]] Index time() const { return state(states); }
  [[nodiscard]] Index input(Index k) const { return time() + 2 + k; }
  [[nodiscard]] Index held(Index k) const { return input(inputs) + k; }
  [[nodiscard]] Index side(Index k) const { return held(states) + k; }
  [[nodiscard]] Index size() const { return side(events); }
};

/// What stands for a comparison or a `sign`: `factor` times an entry of OdePoint::side or
/// OdePoint::held. A comparison is true where that is positive, unless it is `inverted`.
struct Switch {
  bool held = false;
  Index position = 0;
  double factor = 1;
  bool inverted = false;
  bool ties = false;  ///< Where its operands are equal, it has its plain value instead.
};

struct Event {
  Node condition;
  Node origin = Graph::zero;  ///< The Item::node that it serves; `zero` for a `when`.
  std::vector<Node> reset{};  ///< For a `when`, each state after it.
};

struct Description {
  Script script;
  Names names;
  ModelUnits units{};
  Graph graph{};
  Layout layout{};
  std::vector<Parameter> parameters{};  ///< With the curves', and then the initial state.
  std::vector<Node> rates{};
  std::vector<Node> outputs{};
  std::vector<Node> initial{};  ///< For each state: itself, or a formula of the parameters.
  std::vector<Node> lower{};    ///< For each state; empty if none has a limit.
  std::vector<Node> upper{};
  std::vector<Node> delays{};    ///< For each input; empty if none has one.
  std::vector<double> before{};  ///< For each input: its value before the record, or NaN.
  std::vector<Disturbance> disturbances{};
  std::vector<Curve> curves{};
  std::vector<std::vector<Node>> arguments{};  ///< For each curve, those of its calls.
  std::set<Node> rounded{};  ///< The uses of `abs` within curves, which make no kink.

  /// The `when`s, then the jumps of the rates, and then their kinks. A kink changes no equation:
  /// its event only ends a step.
  std::vector<Event> events{};
  Index jumps = 0;                    ///< The events before the kinks.
  std::map<Node, Switch> switches{};  ///< By Item::node.
  std::set<Node> kinks{};             ///< Likewise.

  [[nodiscard]] const Statement& statement(Kind kind, Index k) const {
    return script.statements[names.all(kind)[k]];
  }

  /// Null unless the item is a comparison or a `sign` that a Switch stands for.
  [[nodiscard]] const Switch* switch_at(const Item& item) const {
    const auto found = switches.find(item.node);
    const bool jumpy = item.compares() || item.operation == Operation::sign;
    return jumpy && found != switches.end() ? &found->second : nullptr;
  }

  [[nodiscard]] bool smooth() const { return jumps == 0 && lower.empty() && delays.empty(); }

  [[nodiscard]] bool any_before() const {
    return !std::ranges::all_of(before, [](double value) { return std::isnan(value); });
  }

  [[nodiscard]] bool reads_time() const {
    return std::ranges::any_of(script.statements, [](const Statement& statement) {
      return std::ranges::any_of(statement.formulas(), [](const Formula* formula) {
        return std::ranges::count(*formula, "t", &Item::text) > 0;
      });
    });
  }

  /// Whether a state starts from a formula of the parameters.
  [[nodiscard]] bool starts_from_formula(Index state) const {
    const expression::Term& term = graph[initial[state]];
    return term.operation != Operation::variable || term.variable() != layout.state(state);
  }
};

}  // namespace greyfit::detail::equations
