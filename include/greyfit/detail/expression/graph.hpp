/// @file
/// Expressions as one graph, in which equal terms are one node and a node's operands come before
/// it. So every pass is a loop, however deep an expression is.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "greyfit/core/types.hpp"

namespace greyfit::detail::expression {

/// In order of the number of operands.
enum class Operation : std::uint8_t {
  constant,
  variable,

  negate,
  abs,
  sign,       ///< -1, 0 or 1.
  direction,  ///< -1 or 1, by the sign bit.
  floor,
  sqrt,
  cbrt,
  exp,
  expm1,
  log,
  log1p,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  erf,
  power_of_two,  ///< Of a whole number; it has no slope.

  add,
  subtract,
  multiply,
  steep_multiply,  ///< A product that is 0 where the second factor is, even if the first is not
                   ///< finite.
  divide,
  pow,
  atan2,
  hypot,
  min,   ///< The first operand in a tie.
  max,   ///< Likewise.
  less,  ///< 1 or 0.
  less_equal,
  equal,

  select,  ///< The second operand where the first is not 0, and else the third.
};

[[nodiscard]] constexpr int operand_count(Operation operation) {
  return int{operation >= Operation::negate} + int{operation >= Operation::add} +
         int{operation >= Operation::select};
}

/// The value of an operation on numbers.
[[nodiscard]] double evaluate(Operation operation, double x, double y = 0, double z = 0);

/// A position in a Graph.
using Node = std::int32_t;

struct Term {
  Operation operation;
  std::array<Node, 3> operands{};  ///< Those not used are Graph::zero.
  double value = 0;                ///< Of a constant; or the number of a variable.

  [[nodiscard]] Index variable() const { return static_cast<Index>(value); }

  friend bool operator==(const Term& a, const Term& b) {
    return a.operation == b.operation && a.operands == b.operands &&
           std::bit_cast<std::uint64_t>(a.value) == std::bit_cast<std::uint64_t>(b.value);
  }
};

/// Only ever grows, so a Node stays valid, in copies too.
class Graph {
 public:
  static constexpr Node zero = 0;
  static constexpr Node one = 1;

  Graph();

  [[nodiscard]] Node constant(double value);

  /// Variable `number`, from 0.
  [[nodiscard]] Node variable(Index number);

  /// Folds constants, drops terms of 0 and factors of 1, takes 0 times anything for 0, and writes
  /// small whole powers as products.
  [[nodiscard]] Node apply(Operation operation, Node x, Node y = zero, Node z = zero);

  [[nodiscard]] Node add(Node x, Node y) { return apply(Operation::add, x, y); }
  [[nodiscard]] Node subtract(Node x, Node y) { return apply(Operation::subtract, x, y); }
  [[nodiscard]] Node multiply(Node x, Node y) { return apply(Operation::multiply, x, y); }
  [[nodiscard]] Node divide(Node x, Node y) { return apply(Operation::divide, x, y); }
  [[nodiscard]] Node negate(Node x) { return apply(Operation::negate, x); }

  /// How fast the results change if variable k changes at the rate `seeds[k]`; those beyond the
  /// list are at rest. A result that cannot change gets `zero`. Kinks and infinite slopes are
  /// treated as by Dual.
  GREYFIT_LAZY [[nodiscard]] std::vector<Node> tangents(std::span<const Node> results,
                                                        std::span<const Node> seeds);

  /// The partial derivatives of the results by one variable.
  GREYFIT_LAZY [[nodiscard]] std::vector<Node> derivatives(std::span<const Node> results,
                                                           Index variable);

  /// The results with `replacements[k]` in place of variable k; those beyond the list stay.
  GREYFIT_LAZY [[nodiscard]] std::vector<Node> substitute(std::span<const Node> results,
                                                          std::span<const Node> replacements) {
    return copy_from(*this, results, replacements);
  }

  /// The same for the results of any graph, with replacements from this one.
  GREYFIT_LAZY [[nodiscard]] std::vector<Node> copy_from(const Graph& other,
                                                         std::span<const Node> results,
                                                         std::span<const Node> replacements);

  /// The results and all that they are made of, in rising order.
  [[nodiscard]] std::vector<Node> needed_for(std::span<const Node> results) const;

  /// The results at these values of the variables. For repeated use a Tape is faster.
  GREYFIT_LAZY [[nodiscard]] std::vector<double> values(std::span<const Node> results,
                                                        std::span<const double> variables) const;

  /// The number, if the node is a constant.
  [[nodiscard]] std::optional<double> value_of(Node node) const;

  /// The reference lasts until the graph grows.
  [[nodiscard]] const Term& operator[](Node node) const { return terms_[node]; }

  [[nodiscard]] Node size() const { return static_cast<Node>(terms_.size()); }

  /// The code that was traced has looked at a value, so it may do something else at another.
  bool branched = false;

 private:
  /// Where a term is in the table, or else would be.
  [[nodiscard]] Node& slot_for(const Term& term);

  [[nodiscard]] Node intern(const Term& term);
  [[nodiscard]] std::optional<Node> simpler(Operation operation, Node x, Node y, Node z);
  [[nodiscard]] std::optional<Node> simpler_sum(bool subtracting, Node x, Node y);
  [[nodiscard]] std::optional<Node> whole_power(Node base, Node power);

  std::vector<Term> terms_;
  std::vector<Node> table_;  ///< Of hashes, with linear probing; -1 where it is empty.
};

/// Works out a `Value` for each result, from the bottom up. `visit(node, term, operands)` is given
/// the values of the node's operands, with `none` for those that it lacks, and may grow the graph.
template <std::copyable Value, std::invocable<Node, const Term&, const std::array<Value, 3>&> Visit>
[[nodiscard]] std::vector<Value> fold(const Graph& graph, std::span<const Node> results,
                                      const Value& none, const Visit& visit) {
  const std::vector<Node> nodes = graph.needed_for(results);
  std::vector<Value> values(nodes.empty() ? 0 : nodes.back() + 1, none);
  for (const Node node : nodes) {
    const Term term = graph[node];
    std::array<Value, 3> operands{none, none, none};
    for (int k = 0; k < operand_count(term.operation); ++k) {
      operands[k] = values[term.operands[k]];
    }
    values[node] = visit(node, term, operands);
  }
  std::vector<Value> wanted;
  wanted.reserve(results.size());
  for (const Node result : results) {
    wanted.push_back(values[result]);
  }
  return wanted;
}

}  // namespace greyfit::detail::expression

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/expression/graph-inl.hpp"
#include "greyfit/detail/expression/tangents-inl.hpp"
#endif
