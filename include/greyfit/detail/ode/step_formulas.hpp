/// @file
/// One classical Runge-Kutta step as formulas, so that a single tape takes it.
///
/// Its derivatives are summed from the last stage to the first, with the matrix W that takes a
/// change of a stage's rates to the end of the step. Each parameter then costs only where it
/// appears.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "greyfit/detail/ode/formulas.hpp"

namespace greyfit::detail {

class StepFormulas {
  using Node = expression::Node;
  using Row = std::map<Index, Node>;  ///< The entries that are not zero.

 public:
  StepFormulas(Formulas& formulas, const Jet& rates) : formulas_(formulas), graph_(formulas.graph) {
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      stages_[stage] = at_stage(rates, stage);
    }
  }

  /// The state at the end of the step.
  [[nodiscard]] Jet end() {
    Jet jet;
    for (Index k = 0; k < formulas_.states; ++k) {
      const Node outer = graph_.add(stages_[0].values[k], stages_[3].values[k]);
      const Node inner = graph_.add(stages_[1].values[k], stages_[2].values[k]);
      jet.values.push_back(graph_.add(graph_.variable(formulas_.state(k)),
                                      graph_.add(graph_.multiply(share(weights[0]), outer),
                                                 graph_.multiply(share(weights[1]), inner))));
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

  [[nodiscard]] Jet at_stage(Jet rates, std::size_t stage) {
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
    std::vector<Node*> places;
    for (Index k = 0; k < formulas_.states; ++k) {
      places.push_back(&rates.values[k]);
      for (Jet::Slope& slope : rates.slopes[k]) {
        places.push_back(&slope.node);
      }
    }
    std::vector<Node> nodes(places.size());
    std::ranges::transform(places, nodes.begin(), [](const Node* place) { return *place; });
    for (std::size_t k = 0; const Node node : graph_.substitute(nodes, variables)) {
      *places[k++] = node;
    }
    return rates;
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
  std::array<Jet, 4> stages_;
};

}  // namespace greyfit::detail
