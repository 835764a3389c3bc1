/// @file
/// A scalar that writes what is done to it into a Graph, so that generic code can be traced. It has
/// no value and no comparisons, so code that branches on one does not compile.
#pragma once

#include <concepts>
#include <numbers>

#include "greyfit/detail/expression/graph.hpp"

namespace greyfit::detail::expression {

class Symbol {
 public:
  /// Zero.
  constexpr Symbol() = default;

  /// A constant, which belongs to no graph.
  constexpr Symbol(double value) : value_(value) {}

  /// Refers to the graph. Symbols that meet must have the same one.
  Symbol(Graph& graph, Node node) : graph_(&graph), node_(node) {}

  [[nodiscard]] Node node(Graph& graph) const { return graph_ ? node_ : graph.constant(value_); }

  [[nodiscard]] static Symbol apply(Operation operation, const Symbol& x, const Symbol& y = 0.0,
                                    const Symbol& z = 0.0) {
    Graph* graph = x.graph_ ? x.graph_ : (y.graph_ ? y.graph_ : z.graph_);
    if (!graph) {
      return evaluate(operation, x.value_, y.value_, z.value_);
    }
    const std::array nodes{x.node(*graph), y.node(*graph), z.node(*graph)};
    return {*graph, graph->apply(operation, nodes[0], nodes[1], nodes[2])};
  }

  friend Symbol operator+(Symbol x) { return x; }
  friend Symbol operator-(Symbol x) { return apply(Operation::negate, x); }
  friend Symbol operator+(Symbol x, Symbol y) { return apply(Operation::add, x, y); }
  friend Symbol operator-(Symbol x, Symbol y) { return apply(Operation::subtract, x, y); }
  friend Symbol operator*(Symbol x, Symbol y) { return apply(Operation::multiply, x, y); }
  friend Symbol operator/(Symbol x, Symbol y) { return apply(Operation::divide, x, y); }
  Symbol& operator+=(Symbol y) { return *this = *this + y; }
  Symbol& operator-=(Symbol y) { return *this = *this - y; }
  Symbol& operator*=(Symbol y) { return *this = *this * y; }
  Symbol& operator/=(Symbol y) { return *this = *this / y; }

  friend Symbol abs(Symbol x) { return apply(Operation::abs, x); }
  friend Symbol fabs(Symbol x) { return abs(x); }
  friend Symbol copysign(Symbol x, Symbol y) { return apply(Operation::direction, y) * abs(x); }
  friend Symbol min(Symbol x, Symbol y) { return apply(Operation::min, x, y); }
  friend Symbol max(Symbol x, Symbol y) { return apply(Operation::max, x, y); }
  friend Symbol fmin(Symbol x, Symbol y) { return unless_missing(x, min(x, y), y); }
  friend Symbol fmax(Symbol x, Symbol y) { return unless_missing(x, max(x, y), y); }
  friend Symbol floor(Symbol x) { return apply(Operation::floor, x); }
  friend Symbol ceil(Symbol x) { return -floor(-x); }
  friend Symbol sqrt(Symbol x) { return apply(Operation::sqrt, x); }
  friend Symbol cbrt(Symbol x) { return apply(Operation::cbrt, x); }
  friend Symbol hypot(Symbol x, Symbol y) { return apply(Operation::hypot, x, y); }
  friend Symbol exp(Symbol x) { return apply(Operation::exp, x); }
  friend Symbol expm1(Symbol x) { return apply(Operation::expm1, x); }
  friend Symbol log(Symbol x) { return apply(Operation::log, x); }
  friend Symbol log1p(Symbol x) { return apply(Operation::log1p, x); }
  friend Symbol log10(Symbol x) { return log(x) * std::numbers::log10e; }
  friend Symbol pow(Symbol x, Symbol power) { return apply(Operation::pow, x, power); }
  friend Symbol sin(Symbol x) { return apply(Operation::sin, x); }
  friend Symbol cos(Symbol x) { return apply(Operation::cos, x); }
  friend Symbol tan(Symbol x) { return apply(Operation::tan, x); }
  friend Symbol asin(Symbol x) { return apply(Operation::asin, x); }
  friend Symbol acos(Symbol x) { return apply(Operation::acos, x); }
  friend Symbol atan(Symbol x) { return apply(Operation::atan, x); }
  friend Symbol atan2(Symbol y, Symbol x) { return apply(Operation::atan2, y, x); }
  friend Symbol sinh(Symbol x) { return apply(Operation::sinh, x); }
  friend Symbol cosh(Symbol x) { return apply(Operation::cosh, x); }
  friend Symbol tanh(Symbol x) { return apply(Operation::tanh, x); }
  friend Symbol erf(Symbol x) { return apply(Operation::erf, x); }

 private:
  [[nodiscard]] static Symbol unless_missing(Symbol x, Symbol usual, Symbol otherwise) {
    return apply(Operation::select, apply(Operation::equal, x, x), usual, otherwise);
  }

  Graph* graph_ = nullptr;
  Node node_ = Graph::zero;
  double value_ = 0;
};

/// Symbols, with or without plain numbers beside them.
template <typename... Values>
concept Symbolic =
    (std::convertible_to<Values, Symbol> && ...) && (std::same_as<Values, Symbol> || ...);

// The counterparts of greyfit's four functions for duals.

template <typename... Values>
  requires(sizeof...(Values) >= 2 && Symbolic<Values...>)
[[nodiscard]] Symbol max(const Values&... values) {
  return [](Symbol most, auto... rest) {
    ((most = Symbol::apply(Operation::max, most, rest)), ...);
    return most;
  }(Symbol(values)...);
}

template <typename... Values>
  requires(sizeof...(Values) >= 2 && Symbolic<Values...>)
[[nodiscard]] Symbol min(const Values&... values) {
  return [](Symbol least, auto... rest) {
    ((least = Symbol::apply(Operation::min, least, rest)), ...);
    return least;
  }(Symbol(values)...);
}

template <typename... Values>
  requires(sizeof...(Values) == 3 && Symbolic<Values...>)
[[nodiscard]] Symbol clamp(const Values&... values) {
  const auto [x, lower, upper] = std::array{Symbol(values)...};
  return max(min(x, upper), lower);
}

template <std::same_as<Symbol>... Scalar>
  requires(sizeof...(Scalar) == 1)
[[nodiscard]] Symbol sign(const Scalar&... x) {
  return Symbol::apply(Operation::sign, x...);
}

}  // namespace greyfit::detail::expression

/// @cond
namespace greyfit {
using detail::expression::clamp;
using detail::expression::max;
using detail::expression::min;
using detail::expression::sign;
}  // namespace greyfit

template <>
struct Eigen::NumTraits<greyfit::detail::expression::Symbol> : Eigen::NumTraits<double> {
  using Real = greyfit::detail::expression::Symbol;
  using NonInteger = Real;
  using Nested = Real;
  using Literal = Real;
  static constexpr int RequireInitialization = 1;
};

template <typename Operation>
struct Eigen::ScalarBinaryOpTraits<greyfit::detail::expression::Symbol, double, Operation> {
  using ReturnType = greyfit::detail::expression::Symbol;
};

template <typename Operation>
struct Eigen::ScalarBinaryOpTraits<double, greyfit::detail::expression::Symbol, Operation> {
  using ReturnType = greyfit::detail::expression::Symbol;
};
/// @endcond
