/// @file
/// Building and simplifying a Graph.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "greyfit/detail/expression/graph.hpp"

namespace greyfit::detail::expression {

GREYFIT_INLINE double evaluate(Operation operation, double x, double y, double z) {
  // clang-format off
  switch (operation) {
    case Operation::constant:
    case Operation::variable: return x;
    case Operation::negate: return -x;
    case Operation::abs: return std::abs(x);
    case Operation::sign: return x > 0 ? 1 : (x < 0 ? -1 : x);
    case Operation::direction: return std::copysign(1.0, x);
    case Operation::floor: return std::floor(x);
    case Operation::sqrt: return std::sqrt(x);
    case Operation::cbrt: return std::cbrt(x);
    case Operation::exp: return std::exp(x);
    case Operation::expm1: return std::expm1(x);
    case Operation::log: return std::log(x);
    case Operation::log1p: return std::log1p(x);
    case Operation::sin: return std::sin(x);
    case Operation::cos: return std::cos(x);
    case Operation::tan: return std::tan(x);
    case Operation::asin: return std::asin(x);
    case Operation::acos: return std::acos(x);
    case Operation::atan: return std::atan(x);
    case Operation::sinh: return std::sinh(x);
    case Operation::cosh: return std::cosh(x);
    case Operation::tanh: return std::tanh(x);
    case Operation::erf: return std::erf(x);
    case Operation::power_of_two: return std::exp2(x);
    case Operation::add: return x + y;
    case Operation::subtract: return x - y;
    case Operation::multiply: return x * y;
    case Operation::steep_multiply: return y == 0 ? 0 : x * y;
    case Operation::divide: return x / y;
    case Operation::pow: return std::pow(x, y);
    case Operation::atan2: return std::atan2(x, y);
    case Operation::hypot: return std::hypot(x, y);
    case Operation::min: return std::min(x, y);
    case Operation::max: return std::max(x, y);
    case Operation::less: return x < y ? 1 : 0;
    case Operation::less_equal: return x <= y ? 1 : 0;
    case Operation::equal: return x == y ? 1 : 0;
    case Operation::select: return x != 0 ? y : z;
  }
  // clang-format on
  return missing;
}

GREYFIT_INLINE Node& Graph::slot_for(const Term& term) {
  constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;  // Knuth's multiplicative hash.
  auto hash = std::bit_cast<std::uint64_t>(term.value);
  hash ^= (hash >> 32) ^ static_cast<std::uint64_t>(term.operation);
  for (const Node operand : term.operands) {
    hash = (hash * golden + static_cast<std::uint64_t>(operand)) * golden;
  }
  for (std::size_t at = hash >> 32;; ++at) {
    if (Node& node = table_[at & (table_.size() - 1)]; node < 0 || terms_[node] == term) {
      return node;
    }
  }
}

GREYFIT_INLINE Graph::Graph() {
  (void)constant(0);
  (void)constant(1);
}

GREYFIT_INLINE Node Graph::intern(const Term& term) {
  if (2 * terms_.size() >= table_.size()) {
    table_.assign(std::max<std::size_t>(256, 4 * table_.size()), -1);
    for (Node node = 0; node < size(); ++node) {
      slot_for(terms_[node]) = node;
    }
  }
  Node& node = slot_for(term);
  if (node < 0) {
    node = size();
    terms_.push_back(term);
  }
  return node;
}

GREYFIT_INLINE Node Graph::constant(double value) {
  return intern({.operation = Operation::constant, .value = value == 0 ? 0 : value});
}

GREYFIT_INLINE Node Graph::variable(Index number) {
  return intern({.operation = Operation::variable, .value = static_cast<double>(number)});
}

GREYFIT_INLINE std::optional<double> Graph::value_of(Node node) const {
  const Term& term = terms_[node];
  return term.operation == Operation::constant ? std::optional(term.value) : std::nullopt;
}

GREYFIT_INLINE Node Graph::apply(Operation operation, Node x, Node y, Node z) {
  if (const std::optional<Node> node = simpler(operation, x, y, z)) {
    return *node;
  }
  if (value_of(x) && value_of(y) && value_of(z)) {
    return constant(evaluate(operation, terms_[x].value, terms_[y].value, terms_[z].value));
  }
  if ((operation == Operation::add || operation == Operation::multiply) && y < x) {
    std::swap(x, y);
  }
  return intern({.operation = operation, .operands = {x, y, z}});
}

GREYFIT_INLINE std::optional<Node> Graph::simpler(Operation operation, Node x, Node y, Node z) {
  switch (operation) {
    case Operation::negate:
      if (terms_[x].operation == Operation::negate) {
        return terms_[x].operands[0];
      }
      break;
    case Operation::add:
    case Operation::subtract:
      return simpler_sum(operation == Operation::subtract, x, y);
    case Operation::steep_multiply:
      if (value_of(y) || std::isfinite(value_of(x).value_or(missing))) {
        return multiply(x, y);
      }
      break;
    case Operation::multiply:
      if (x == zero || y == zero) {
        return zero;
      }
      for (const auto& [factor, other] : {std::pair(x, y), std::pair(y, x)}) {
        if (std::abs(value_of(factor).value_or(0)) == 1) {
          return factor == one ? other : negate(other);
        }
      }
      break;
    case Operation::divide:
      if (y == one || (x == zero && !value_of(y))) {
        return x;
      }
      break;
    case Operation::pow:
      return whole_power(x, y);
    case Operation::select:
      if (value_of(x) || y == z) {
        return x == zero ? z : y;
      }
      break;
    default:
      break;
  }
  return std::nullopt;
}

GREYFIT_INLINE std::optional<Node> Graph::simpler_sum(bool subtracting, Node x, Node y) {
  if (y == zero) {
    return x;
  }
  if (x == zero) {
    return subtracting ? negate(y) : y;
  }
  if (terms_[y].operation == Operation::negate) {
    return apply(subtracting ? Operation::add : Operation::subtract, x, terms_[y].operands[0]);
  }
  if (!subtracting && terms_[x].operation == Operation::negate) {
    return subtract(y, terms_[x].operands[0]);
  }
  return std::nullopt;
}

GREYFIT_INLINE std::optional<Node> Graph::whole_power(Node base, Node power) {
  // Each product may round, so higher powers are left to pow().
  constexpr double highest = 16;
  const double exponent = value_of(power).value_or(missing);
  if (value_of(base) || !(std::abs(exponent) <= highest) || exponent != std::floor(exponent)) {
    return std::nullopt;
  }
  Node product = one;
  for (auto rest = static_cast<int>(std::abs(exponent)); rest > 0; rest /= 2) {
    product = rest % 2 == 1 ? multiply(product, base) : product;
    base = rest > 1 ? multiply(base, base) : base;
  }
  return exponent < 0 ? divide(one, product) : product;
}

GREYFIT_INLINE std::vector<Node> Graph::needed_for(std::span<const Node> results) const {
  std::vector<bool> needed(results.empty() ? 0 : std::ranges::max(results) + 1);
  for (const Node result : results) {
    needed[result] = true;
  }
  std::vector<Node> nodes;
  for (auto node = static_cast<Node>(needed.size()); node-- > 0;) {
    if (needed[node]) {
      nodes.push_back(node);
      for (int k = 0; k < operand_count(terms_[node].operation); ++k) {
        needed[terms_[node].operands[k]] = true;
      }
    }
  }
  std::ranges::reverse(nodes);
  return nodes;
}

GREYFIT_LAZY std::vector<Node> Graph::copy_from(const Graph& other, std::span<const Node> results,
                                                std::span<const Node> replacements) {
  return fold(other, results, zero, [&](Node /*node*/, const Term& term, const auto& operands) {
    if (operand_count(term.operation) > 0) {
      return apply(term.operation, operands[0], operands[1], operands[2]);
    }
    const bool replaced =
        term.operation == Operation::variable && term.variable() < std::ssize(replacements);
    return replaced ? replacements[term.variable()] : intern(term);
  });
}

GREYFIT_LAZY std::vector<double> Graph::values(std::span<const Node> results,
                                               std::span<const double> variables) const {
  return fold(*this, results, 0.0, [&](Node /*node*/, const Term& term, const auto& operands) {
    if (operand_count(term.operation) > 0) {
      return evaluate(term.operation, operands[0], operands[1], operands[2]);
    }
    return term.operation == Operation::variable ? variables[term.variable()] : term.value;
  });
}

}  // namespace greyfit::detail::expression
