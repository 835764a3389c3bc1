/// @file
/// Finds where a model's rates jump or have a kink, and makes an event of each place. A comparison
/// or a `sign` then reads its event's side, as a compiled system does. Those that cannot change in
/// the course of a step stay as they are, and so do those that only outputs or resets use.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "greyfit/detail/equations/description.hpp"

namespace greyfit::detail::equations {

class SwitchFinder {
 public:
  explicit SwitchFinder(Description& model) : model_(model), graph_(model.graph) {}

  /// @throws FileError if there are too many.
  GREYFIT_LAZY void run() && {
    std::vector<Node> moving = model_.rates;
    for (const Event& when : model_.events) {
      moving.push_back(when.condition);  // NOLINT(performance-inefficient-vector-operation)
    }
    moving = rewritten(moving);
    searching_ = false;
    model_.outputs = rewritten(model_.outputs);
    for (std::vector<Node>& arguments : model_.arguments) {
      arguments = rewritten(arguments);
    }
    const Index states = model_.layout.states;
    model_.rates.assign(moving.begin(), moving.begin() + states);
    for (Index k = states; k < std::ssize(moving); ++k) {
      model_.events[k - states].condition = moving[k];
    }
    model_.jumps = std::ssize(model_.events);
    for (const Node kink : kinks_) {
      if (!events_.contains(kink) && !events_.contains(opposite(kink))) {
        // It may be in a branch that is not taken, and have no value there.
        const Node has_value = graph_.apply(Operation::equal, kink, kink);
        events_[kink] = std::ssize(model_.events);
        model_.events.push_back({graph_.apply(Operation::select, has_value, kink, Graph::one)});
      }
    }
    model_.layout.events = std::ssize(model_.events);
    require<FileError>(model_.layout.events <= most_of_a_kind, model_.script.file,
                       " has more than the limit of ", most_of_a_kind, " switches");
  }

 private:
  /// A node's replacement, and what moves it between events.
  struct Found {
    Node node = Graph::zero;
    bool by_motion = false;  ///< The time, or a state that has a rate.
    bool by_input = false;
  };

  GREYFIT_LAZY [[nodiscard]] std::vector<Node> rewritten(const std::vector<Node>& nodes) {
    const auto found = fold(
        graph_, nodes, Found{}, [&](Node node, const expression::Term& term, const auto& operands) {
          return operand_count(term.operation) == 0 ? leaf(node, term)
                                                    : visit(node, term.operation, operands);
        });
    std::vector<Node> result(nodes.size());
    std::ranges::transform(found, result.begin(), &Found::node);
    return result;
  }

  /// The position of the state that a node is; -1 if it is none.
  [[nodiscard]] Index state_of(Node node) const {
    const Index k = graph_[node].operation == Operation::variable
                        ? graph_[node].variable() - model_.layout.state(0)
                        : -1;
    return k >= 0 && k < model_.layout.states ? k : -1;
  }

  [[nodiscard]] Found leaf(Node node, const expression::Term& term) const {
    if (term.operation == Operation::constant || term.variable() < model_.layout.parameters) {
      return {node};
    }
    const Index state = state_of(node);
    const bool input = term.variable() >= model_.layout.input(0);
    return {node, !input && (state < 0 || model_.rates[state] != Graph::zero), input};
  }

  [[nodiscard]] Found visit(Node origin, Operation operation,
                            const std::array<Found, 3>& operands) {
    const auto [x, y, z] = std::array{operands[0].node, operands[1].node, operands[2].node};
    const Found plain{graph_.apply(operation, x, y, z),
                      std::ranges::any_of(operands, &Found::by_motion),
                      std::ranges::any_of(operands, &Found::by_input)};
    if (!plain.by_motion && !plain.by_input) {
      return plain;
    }
    switch (operation) {
      case Operation::abs:
      case Operation::min:
      case Operation::max:
        if (searching_ && !model_.rounded.contains(origin)) {
          model_.kinks.insert(origin);
          kinks_.insert(graph_.subtract(x, y));
        }
        return plain;
      case Operation::sign:
      case Operation::less:
      case Operation::less_equal: {
        std::optional<Switch> found = limit_switch(operation, x, y);
        found = found ? found : event_switch(origin, operation, x, y, !plain.by_motion);
        if (!found) {
          return plain;
        }
        model_.switches[origin] = *found;
        const Node read = reading(*found, operation);
        return {found->ties
                    ? graph_.apply(Operation::select, graph_.subtract(x, y), read, plain.node)
                    : read};
      }
      case Operation::equal:
        return {plain.node};
      default:
        return plain;
    }
  }

  [[nodiscard]] Node reading(const Switch& of, Operation operation) {
    const Layout& layout = model_.layout;
    const Node side = graph_.multiply(
        graph_.constant(of.factor),
        graph_.variable(of.held ? layout.held(of.position) : layout.side(of.position)));
    if (operation == Operation::sign) {
      return side;
    }
    return of.inverted ? graph_.apply(Operation::less_equal, side, Graph::zero)
                       : graph_.apply(Operation::less, Graph::zero, side);
  }

  /// Comparing a state with its own limit asks whether it is held there.
  [[nodiscard]] std::optional<Switch> limit_switch(Operation operation, Node less,
                                                   Node more) const {
    if (operation == Operation::sign || model_.lower.empty()) {
      return std::nullopt;
    }
    for (const auto& [node, limit] : {std::pair(less, more), std::pair(more, less)}) {
      const Index state = state_of(node);
      if (state >= 0 && (limit == model_.lower[state] || limit == model_.upper[state])) {
        const bool upper = limit == model_.upper[state];
        return Switch{.held = true,
                      .position = state,
                      .factor = upper ? 1.0 : -1.0,
                      .inverted = upper == (node == less)};
      }
    }
    return std::nullopt;
  }

  /// A side starts as 1 where its condition is 0, so a new condition is the one for which that is
  /// right. An input, unlike a motion, may come back to exactly 0 and stay: it `ties`.
  [[nodiscard]] std::optional<Switch> event_switch(Node origin, Operation operation, Node x, Node y,
                                                   bool ties) {
    const Node condition =
        operation == Operation::less_equal ? graph_.subtract(y, x) : graph_.subtract(x, y);
    const double factor = operation == Operation::less ? -1 : 1;
    if (const auto known = events_.find(opposite(condition)); known != events_.end()) {
      return Switch{.position = known->second, .factor = -factor, .ties = ties};
    }
    if (!events_.contains(condition)) {
      if (!searching_) {
        return std::nullopt;
      }
      events_[condition] = std::ssize(model_.events);
      model_.events.push_back({condition, origin});
    }
    return Switch{.position = events_[condition], .factor = factor, .ties = ties};
  }

  [[nodiscard]] Node opposite(Node node) {
    const expression::Term term = graph_[node];
    return term.operation == Operation::subtract
               ? graph_.subtract(term.operands[1], term.operands[0])
               : graph_.negate(node);
  }

  Description& model_;
  Graph& graph_;
  std::map<Node, Index> events_;  ///< By their conditions.
  std::set<Node> kinks_;          ///< Their conditions.
  bool searching_ = true;         ///< New events may be made.
};

}  // namespace greyfit::detail::equations
