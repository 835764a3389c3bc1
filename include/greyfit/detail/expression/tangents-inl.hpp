/// @file
/// The chain rule on a Graph. A slope is a node of its own, so all directions share it.
#pragma once

#include <numbers>

#include "greyfit/detail/expression/graph.hpp"

namespace greyfit::detail::expression {

/// The tangent of one node, y = f(a, b, c), from those of its operands.
class ChainRule {
 public:
  ChainRule(Graph& graph, Node node)
      : graph_(graph),
        operation_(graph[node].operation),
        y_(node),
        a_(graph[node].operands[0]),
        b_(graph[node].operands[1]) {}

  [[nodiscard]] Node operator()(Node da, Node db, Node dc) {
    switch (operation_) {
      case Operation::negate:
        return graph_.negate(da);
      case Operation::add:
      case Operation::subtract:
        return graph_.apply(operation_, da, db);
      case Operation::multiply:
        return a_ == b_ ? times(graph_.add(a_, a_), da) : graph_.add(times(b_, da), times(a_, db));
      case Operation::steep_multiply:
        return graph_.add(steep(da, b_), steep(a_, db));
      case Operation::divide:
        return times(inverse(b_), graph_.subtract(da, times(y_, db)));
      case Operation::pow:
        return graph_.add(times(slope_by_base(), da), steep(slope_by_power(), db));
      case Operation::atan2:
        return times(inverse_or_zero(graph_.add(times(a_, a_), times(b_, b_))),
                     graph_.subtract(times(b_, da), times(a_, db)));
      case Operation::hypot:
        return times(inverse_or_zero(y_), graph_.add(times(a_, da), times(b_, db)));
      case Operation::min:
        return select(graph_.apply(Operation::less, b_, a_), db, da);
      case Operation::max:
        return select(graph_.apply(Operation::less, a_, b_), db, da);
      case Operation::select:
        return select(a_, db, dc);
      case Operation::sqrt:
      case Operation::cbrt:
      case Operation::log:
      case Operation::asin:
      case Operation::acos:
        return steep(slope(), da);
      default:
        return times(slope(), da);
    }
  }

 private:
  /// Of a function of one argument; 0 for those that only jump.
  [[nodiscard]] Node slope() {
    // clang-format off
    switch (operation_) {
      case Operation::abs: return graph_.apply(Operation::direction, a_);
      case Operation::sqrt: return graph_.divide(graph_.constant(0.5), y_);
      case Operation::cbrt: return graph_.divide(graph_.constant(1.0 / 3), times(y_, y_));
      case Operation::exp: return y_;
      case Operation::expm1: return graph_.apply(Operation::exp, a_);
      case Operation::log: return inverse(a_);
      case Operation::log1p: return inverse(graph_.add(Graph::one, a_));
      case Operation::sin: return graph_.apply(Operation::cos, a_);
      case Operation::cos: return graph_.negate(graph_.apply(Operation::sin, a_));
      case Operation::tan: return graph_.add(Graph::one, times(y_, y_));
      case Operation::asin: return arc_slope();
      case Operation::acos: return graph_.negate(arc_slope());
      case Operation::atan: return inverse(graph_.add(Graph::one, times(a_, a_)));
      case Operation::sinh: return graph_.apply(Operation::cosh, a_);
      case Operation::cosh: return graph_.apply(Operation::sinh, a_);
      case Operation::tanh: return graph_.subtract(Graph::one, times(y_, y_));
      case Operation::erf: return bell();
      default: return Graph::zero;
    }
    // clang-format on
  }

  [[nodiscard]] Node arc_slope() {
    return inverse(graph_.apply(Operation::sqrt, graph_.subtract(Graph::one, times(a_, a_))));
  }

  [[nodiscard]] Node bell() {
    return times(graph_.constant(2 * std::numbers::inv_sqrtpi),
                 graph_.apply(Operation::exp, graph_.negate(times(a_, a_))));
  }

  [[nodiscard]] Node slope_by_base() {
    // As in Dual: it stands for the infinite slope at 0, but times 0 it is 0.
    constexpr double vertical = 1e200;
    const Node lowered = graph_.apply(Operation::pow, Graph::zero, graph_.subtract(b_, Graph::one));
    const Node capped = graph_.apply(Operation::min, steep(lowered, b_), graph_.constant(vertical));
    return select(a_, graph_.divide(times(b_, y_), a_),
                  graph_.apply(Operation::max, capped, graph_.constant(-vertical)));
  }

  [[nodiscard]] Node slope_by_power() {
    return select(a_, steep(graph_.apply(Operation::log, a_), y_), Graph::zero);
  }

  [[nodiscard]] Node times(Node x, Node y) { return graph_.multiply(x, y); }
  [[nodiscard]] Node steep(Node x, Node y) { return graph_.apply(Operation::steep_multiply, x, y); }
  [[nodiscard]] Node inverse(Node x) { return graph_.divide(Graph::one, x); }
  [[nodiscard]] Node inverse_or_zero(Node x) { return select(x, inverse(x), Graph::zero); }
  [[nodiscard]] Node select(Node condition, Node yes, Node no) {
    return graph_.apply(Operation::select, condition, yes, no);
  }

  Graph& graph_;
  Operation operation_;
  Node y_;
  Node a_;
  Node b_;
};

GREYFIT_LAZY std::vector<Node> Graph::tangents(std::span<const Node> results,
                                               std::span<const Node> seeds) {
  return fold(*this, results, zero, [&](Node node, const Term& term, const auto& operands) {
    if (term.operation == Operation::variable) {
      return term.variable() < std::ssize(seeds) ? seeds[term.variable()] : zero;
    }
    if (operands == std::array{zero, zero, zero}) {
      return zero;
    }
    return ChainRule(*this, node)(operands[0], operands[1], operands[2]);
  });
}

GREYFIT_LAZY std::vector<Node> Graph::derivatives(std::span<const Node> results, Index variable) {
  std::vector<Node> seeds(variable, zero);
  seeds.push_back(one);
  return tangents(results, seeds);
}

}  // namespace greyfit::detail::expression
