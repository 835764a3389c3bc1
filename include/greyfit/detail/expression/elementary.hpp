/// @file
/// The commonest functions as plain arithmetic, which runs in lanes where a library call cannot.
#pragma once

#include <numbers>
#include <span>
#include <vector>

#include "greyfit/detail/expression/symbol.hpp"

namespace greyfit::detail::expression {

/// The nearest whole number, for a size below 2^51: the sum has no bits for a fraction.
[[nodiscard]] inline Symbol nearest_whole(const Symbol& x) { return (x + 0x1.8p52) - 0x1.8p52; }

/// The sum of x^k / (first + stride k)! over so many terms. Even and odd ones are summed apart, so
/// that the processor can work on both.
[[nodiscard]] inline Symbol factorial_series(const Symbol& x, int first, int stride, int terms) {
  std::vector<double> inverse_factorials{1};
  for (int n = 1; n <= first + stride * terms; ++n) {
    inverse_factorials.push_back(inverse_factorials.back() / n);
  }
  std::array<Symbol, 2> sums;
  for (int k = terms; k-- > 0;) {
    sums[k % 2] = sums[k % 2] * (x * x) + inverse_factorials[first + stride * k];
  }
  return sums[0] + x * sums[1];
}

/// Within 5e-16. The angle is reduced to [-pi/2, pi/2] with pi split in two (Cody and Waite).
[[nodiscard]] inline Symbol sine_or_cosine(const Symbol& angle, bool cosine) {
  const Symbol turns = nearest_whole(angle * std::numbers::inv_pi);
  const Symbol x = (angle - turns * 0x1.921fb544p1) - turns * 0x1.0b4611a626331p-33;
  const Symbol odd = turns - 2 * nearest_whole(turns * 0.5);
  const Symbol flip = 1 - (odd + odd) * odd;
  return factorial_series(-(x * x), cosine ? 0 : 1, 2, 11) * (cosine ? flip : flip * x);
}

/// exp(x) = scale (1 + rest), where the scale is a power of 2.
struct Exponential {
  GREYFIT_LAZY explicit Exponential(const Symbol& x) {
    const Symbol limited = min(max(x, -709.0), 710.0);
    const Symbol doublings = nearest_whole(limited * std::numbers::log2e);
    const Symbol left = (limited - doublings * 0x1.62e42feep-1) - doublings * 0x1.a39ef35793c76p-33;
    scale = Symbol::apply(Operation::power_of_two, doublings);
    rest = left * factorial_series(left, 1, 1, 13);
  }

  Symbol scale;
  Symbol rest;
};

GREYFIT_LAZY [[nodiscard]] inline Symbol in_arithmetic(Operation operation, const Symbol& x) {
  if (operation == Operation::sign) {
    return Symbol::apply(Operation::select, x, Symbol::apply(Operation::direction, x), 0.0);
  }
  if (operation == Operation::exp) {
    const Exponential e(x);
    return e.scale * (1 + e.rest);
  }
  if (operation == Operation::tanh) {
    const Exponential e(min(x + x, 40.0));  // Beyond that, tanh rounds to 1.
    const Symbol less_one = e.scale * e.rest + (e.scale - 1);
    return less_one / (less_one + 2);
  }
  return sine_or_cosine(x, operation == Operation::cos);
}

/// The results, with no sin, cos, exp, tanh or sign in them. A minus moves out of a product,
/// towards a sum that takes it for nothing.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Node> in_arithmetic(Graph& graph,
                                                                  std::span<const Node> results) {
  return fold(graph, results, Graph::zero, [&](Node node, const Term& term, const auto& operands) {
    using enum Operation;
    const Operation operation = term.operation;
    if (operation == sin || operation == cos || operation == exp || operation == tanh ||
        operation == sign) {
      return in_arithmetic(operation, {graph, operands[0]}).node(graph);
    }
    if (operation == multiply) {
      const auto [x, y] = std::array{graph[operands[0]], graph[operands[1]]};
      const Node product = graph.multiply(x.operation == negate ? x.operands[0] : operands[0],
                                          y.operation == negate ? y.operands[0] : operands[1]);
      return (x.operation == negate) != (y.operation == negate) ? graph.negate(product) : product;
    }
    if (const Term x = graph[operands[0]]; operation == subtract && x.operation == negate) {
      return graph.negate(graph.add(x.operands[0], operands[1]));
    }
    if (const Term x = graph[operands[0]], y = graph[operands[1]];
        operation == add && x.operation == negate && y.operation == negate) {
      return graph.negate(graph.add(x.operands[0], y.operands[0]));
    }
    return operands == term.operands
               ? node
               : graph.apply(operation, operands[0], operands[1], operands[2]);
  });
}

}  // namespace greyfit::detail::expression
