/// @file
/// A scalar that writes what is done to it into a Graph, so that generic code can be traced.
///
/// It is the dual number of no width, so all code that was written for duals compiles with it. Code
/// that looks at its value gets that, but the graph is then marked as one that has branched.
#pragma once

#include <array>
#include <compare>
#include <concepts>
#include <numbers>
#include <ostream>

#include "greyfit/detail/expression/graph.hpp"
#include "greyfit/numeric/dual.hpp"

/// @cond
namespace greyfit {

template <>
class Dual<0> {
  using Symbol = Dual;
  using Graph = detail::expression::Graph;
  using Node = detail::expression::Node;
  using Operation = detail::expression::Operation;

 public:
  /// Zero.
  constexpr Dual() = default;

  /// A constant, which belongs to no graph.
  constexpr Dual(double value) : value_(value) {}

  /// Refers to the graph. Symbols that meet must have the same one.
  Dual(Graph& graph, Node node, double value = 0) : graph_(&graph), node_(node), value_(value) {}

  [[nodiscard]] Node node(Graph& graph) const { return graph_ ? node_ : graph.constant(value_); }

  [[nodiscard]] static Symbol apply(Operation operation, const Symbol& x, const Symbol& y = 0.0,
                                    const Symbol& z = 0.0) {
    const double value = evaluate(operation, x.value_, y.value_, z.value_);
    Graph* graph = x.graph_ ? x.graph_ : (y.graph_ ? y.graph_ : z.graph_);
    if (!graph) {
      return value;
    }
    const std::array nodes{x.node(*graph), y.node(*graph), z.node(*graph)};
    return {*graph, graph->apply(operation, nodes[0], nodes[1], nodes[2]), value};
  }

  [[nodiscard]] constexpr double value() const {
    if (graph_) {
      graph_->branched = true;
    }
    return value_;
  }

  // What else a dual has. No graph can follow it.
  Dual(double value, const std::array<double, 0>& /*derivatives*/) : value_(value) {}
  [[nodiscard]] static Symbol variable(double value, Index /*position*/) { return value; }
  [[nodiscard]] std::array<double, 0> derivatives() const {
    static_cast<void>(value());
    return {};
  }
  [[nodiscard]] double derivative(Index /*position*/) const { return 0 * value(); }
  [[nodiscard]] Symbol chain(double result, double /*slope*/, const Symbol& y = 0.0,
                             double /*y_slope*/ = 0) const {
    static_cast<void>(value() + y.value());
    return result;
  }
  friend bool operator==(Symbol x, Symbol y) { return x.value() == y.value(); }
  friend std::partial_ordering operator<=>(Symbol x, Symbol y) { return x.value() <=> y.value(); }
  friend std::ostream& operator<<(std::ostream& stream, Symbol x) { return stream << x.value_; }
  friend bool isfinite(Symbol x) { return std::isfinite(x.value()); }
  friend bool isinf(Symbol x) { return std::isinf(x.value()); }
  friend bool isnan(Symbol x) { return std::isnan(x.value()); }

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
  friend Symbol fmin(Symbol x, Symbol y) {
    return unless_missing(x, apply(Operation::min, x, y), y);
  }
  friend Symbol fmax(Symbol x, Symbol y) {
    return unless_missing(x, apply(Operation::max, x, y), y);
  }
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

namespace detail::expression {

using Symbol = Dual<0>;

}  // namespace detail::expression

// The four functions of numeric/dual.hpp, without their comparisons.

template <typename... Values>
  requires(sizeof...(Values) >= 2 && detail::Symbolic<Values...>)
[[nodiscard]] Dual<0> max(const Values&... values) {
  return [](Dual<0> most, auto... rest) {
    ((most = Dual<0>::apply(detail::expression::Operation::max, most, rest)), ...);
    return most;
  }(Dual<0>(values)...);
}

template <typename... Values>
  requires(sizeof...(Values) >= 2 && detail::Symbolic<Values...>)
[[nodiscard]] Dual<0> min(const Values&... values) {
  return [](Dual<0> least, auto... rest) {
    ((least = Dual<0>::apply(detail::expression::Operation::min, least, rest)), ...);
    return least;
  }(Dual<0>(values)...);
}

template <typename... Values>
  requires(sizeof...(Values) == 3 && detail::Symbolic<Values...>)
[[nodiscard]] Dual<0> clamp(const Values&... values) {
  const auto [x, lower, upper] = std::array{Dual<0>(values)...};
  return max(min(x, upper), lower);
}

template <std::same_as<Dual<0>>... Scalar>
  requires(sizeof...(Scalar) == 1)
[[nodiscard]] Dual<0> sign(const Scalar&... x) {
  return Dual<0>::apply(detail::expression::Operation::sign, x...);
}

}  // namespace greyfit
/// @endcond
