/// @file
/// One classical Runge-Kutta step as formulas, so that a single tape takes it.
///
/// Its derivatives are summed from the last stage to the first, with the matrix W that takes a
/// change of a stage's rates to the end of the step. Each parameter then costs only where it
/// appears.
#pragma once

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <utility>
#include <vector>

#include "greyfit/detail/expression/symbol.hpp"
#include "greyfit/detail/ode/formulas.hpp"

namespace greyfit::detail {

class StepFormulas {
  using Node = expression::Node;
  using Operation = expression::Operation;
  using Symbol = expression::Symbol;
  using Row = std::map<Index, Node>;  ///< The entries that are not zero.

 public:
  GREYFIT_LAZY StepFormulas(Formulas& formulas, const Jet& rates)
      : formulas_(formulas), graph_(formulas.graph) {
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      variables_[stage] = variables_at(stage);
      stages_[stage].values = graph_.substitute(rates.values, variables_[stage]);
    }
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      stages_[stage].slopes = slopes_at(rates, stage);
    }
  }

  /// The state at the end of the step.
  [[nodiscard]] Jet end() {
    Jet jet;
    for (Index k = 0; k < formulas_.states; ++k) {
      const auto rate = [&](int stage) { return Symbol(graph_, stages_[stage].values[k]); };
      const Symbol outer(graph_, share(weights[0]));
      const Symbol inner(graph_, share(weights[1]));
      const Symbol start(graph_, graph_.variable(formulas_.state(k)));
      jet.values.push_back(
          (start + outer * rate(0) + inner * (rate(1) + rate(2)) + outer * rate(3)).node(graph_));
      jet.slopes.emplace_back();
      for (const auto& [variable, node] : slopes_of(k)) {
        jet.slopes.back().push_back({variable, node});
      }
    }
    return jet;
  }

 private:
  static constexpr std::array reaches{0.0, 0.5, 0.5, 1.0};
  static constexpr std::array weights{1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6};

  /// Of the step's length.
  [[nodiscard]] Node share(double fraction) {
    return graph_.multiply(graph_.constant(fraction), graph_.variable(formulas_.length()));
  }

  [[nodiscard]] std::vector<Node> variables_at(std::size_t stage) {
    std::vector<Node> variables(formulas_.time(1));
    const Index later = formulas_.time(static_cast<Index>(2 * reaches[stage])) - formulas_.time();
    for (Index k = 0; k < std::ssize(variables); ++k) {
      variables[k] = graph_.variable(k < formulas_.time() ? k : k + later);
    }
    for (Index k = 0; stage > 0 && k < formulas_.states; ++k) {
      Node& state = variables[formulas_.state(k)];
      state =
          graph_.add(state, graph_.multiply(share(reaches[stage]), stages_[stage - 1].values[k]));
    }
    return variables;
  }

  GREYFIT_LAZY [[nodiscard]] std::vector<std::vector<Jet::Slope>> slopes_at(Jet rates,
                                                                            std::size_t stage) {
    std::vector<Node> nodes;
    for (const auto& of_rate : rates.slopes) {
      std::ranges::transform(of_rate, std::back_inserter(nodes), &Jet::Slope::node);
    }
    const auto visit = [&](Node node, const expression::Term& term, const auto& operands) {
      if (operand_count(term.operation) == 0) {
        return term.operation == Operation::variable ? variables_[stage][term.variable()] : node;
      }
      const Node plain = graph_.apply(term.operation, operands[0], operands[1], operands[2]);
      if (term.operation == Operation::direction) {
        return rounded(term.operands[0], expression::Graph::one, graph_.constant(-1), plain);
      }
      if (const expression::Term test = graph_[term.operands[0]];
          term.operation == Operation::select && test.operation == Operation::less) {
        return rounded(graph_.subtract(test.operands[1], test.operands[0]), operands[1],
                       operands[2], plain);
      }
      return plain;
    };
    nodes = fold(graph_, nodes, expression::Graph::zero, visit);
    for (auto next = nodes.begin(); auto& of_rate : rates.slopes) {
      std::ranges::for_each(of_rate, [&](Jet::Slope& slope) { slope.node = *next++; });
    }
    return std::move(rates.slopes);
  }

  /// A slope that is `above` or `below` by the sign of a `side`. See Sweep::rounded.
  GREYFIT_LAZY [[nodiscard]] Node rounded(Node side, Node above, Node below, Node plain) {
    const auto symbol = [&](Node node) { return Symbol(graph_, node); };
    const Symbol first = symbol(graph_.substitute({&side, 1}, variables_.front()).front());
    const Symbol last = symbol(graph_.substitute({&side, 1}, variables_.back()).front());
    const Symbol crosses = Symbol::apply(
        Operation::less, first * last * symbol(graph_.variable(formulas_.rounded())), 0.0);
    const Symbol share = max(first, last) / abs(first - last);
    const Symbol mean = symbol(below) + share * (symbol(above) - symbol(below));
    return Symbol::apply(Operation::select, crosses, mean, symbol(plain)).node(graph_);
  }

  void accumulate(Row& row, Index at, Node term) {
    row[at] = graph_.add(row[at], term);  // A new entry is Graph::zero.
  }

  [[nodiscard]] Row slopes_of(Index state) {
    Row total{{formulas_.state(state), expression::Graph::one}};
    Row influence;  // This state's row of W.
    for (std::size_t stage = stages_.size(); stage-- > 0;) {
      accumulate(influence, state, share(weights[stage]));
      Row through_states;
      for (const auto& [rate, factor] : std::exchange(influence, {})) {
        for (const auto& [variable, slope] : stages_[stage].slopes[rate]) {
          accumulate(variable < formulas_.parameters ? total : through_states, variable,
                     graph_.multiply(factor, slope));
        }
      }
      for (const auto& [variable, node] : through_states) {
        accumulate(total, variable, node);
        influence[variable - formulas_.parameters] = graph_.multiply(share(reaches[stage]), node);
      }
    }
    return total;
  }

  Formulas& formulas_;
  expression::Graph& graph_;
  std::array<std::vector<Node>, 4> variables_;
  std::array<Jet, 4> stages_;
};

}  // namespace greyfit::detail
