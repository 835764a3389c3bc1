/// @file
/// A model file as it was written: statements, whose formulas are in postfix order.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/detail/expression/graph.hpp"

namespace greyfit::detail::equations {

using expression::Graph;
using expression::Node;
using expression::Operation;

// The limits of a model. They are far beyond what anyone types, and keep a refusal quick.
inline constexpr std::size_t most_bytes = std::size_t{1} << 20;
inline constexpr Index most_tokens = 50'000;
inline constexpr int most_levels = 100;  ///< Of nesting; the parser recurses, and so do compilers.
inline constexpr std::size_t longest_name = 100;
inline constexpr Index most_of_a_kind = 500;  ///< Parameters, states, inputs, outputs or switches.
inline constexpr Node most_terms = 500'000;   ///< With the derivatives.

/// Both count from 1, and columns count characters.
struct Place {
  Index line = 1;
  Index column = 1;
};

template <Printable... Parts>
[[noreturn]] void mistake(std::string_view file, const Place& place, const Parts&... cause) {
  fail<FileError>(file, ":", place.line, ":", place.column, ": ", cause...);
}

struct Callable {
  std::string_view name;
  Operation operation;
};

inline constexpr auto functions = std::to_array<Callable>({{"abs", Operation::abs},
                                                           {"sign", Operation::sign},
                                                           {"min", Operation::min},
                                                           {"max", Operation::max},
                                                           {"sqrt", Operation::sqrt},
                                                           {"exp", Operation::exp},
                                                           {"log", Operation::log},
                                                           {"sin", Operation::sin},
                                                           {"cos", Operation::cos},
                                                           {"tan", Operation::tan},
                                                           {"asin", Operation::asin},
                                                           {"acos", Operation::acos},
                                                           {"atan", Operation::atan},
                                                           {"atan2", Operation::atan2},
                                                           {"sinh", Operation::sinh},
                                                           {"cosh", Operation::cosh},
                                                           {"tanh", Operation::tanh},
                                                           {"if", Operation::select}});

/// A number, a name, or an operation on the items before it.
struct Item {
  Operation operation;  ///< `constant` for a number, and `variable` for any name.
  std::string text;     ///< As written: so `>` is `less` with its operands swapped.
  Place place;
  double number = 0;
  Node node = Graph::zero;  ///< What it comes to, once the model is built.

  [[nodiscard]] bool is_name() const { return operation == Operation::variable; }
  [[nodiscard]] bool compares() const {
    return operation >= Operation::less && operation <= Operation::equal;
  }
};

/// Empty if none was given.
using Formula = std::vector<Item>;

struct Assignment {
  std::string state;
  Place place;
  Formula value;
};

enum class Kind : std::uint8_t {
  parameter,
  constant,
  state,
  input,
  output,
  when,
  noise,
  definition,
  rate,  ///< Its name ends with the prime.
};

/// The words that begin the first seven kinds of statement.
inline constexpr auto keywords = std::to_array<std::string_view>(
    {"parameter", "constant", "state", "input", "output", "when", "noise"});

struct Statement {
  Kind kind = Kind::definition;
  std::string name{};
  Place place{};    ///< Of the name.
  Formula value{};  ///< For an input, its delay.
  Formula lower{};  ///< A `when` happens as `upper` falls below `lower`.
  Formula upper{};
  std::vector<Assignment> resets{};
  bool fixed = false;
  bool log_scale = false;
  bool per_run = false;
  std::string unit{};
  std::string comment{};

  [[nodiscard]] std::vector<const Formula*> formulas() const {
    std::vector<const Formula*> all{&value, &lower, &upper};
    for (const Assignment& reset : resets) {
      all.push_back(&reset.value);  // NOLINT(performance-inefficient-vector-operation)
    }
    return all;
  }
};

struct Script {
  std::string file;
  std::vector<std::string> lines{};
  std::vector<std::string> heading{};  ///< The comments before the first statement.
  std::vector<Statement> statements{};
};

/// The number of letters to add, drop, change or swap to get from one word to the other. A change
/// of case alone counts for a half.
[[nodiscard]] inline double spelling_distance(std::string_view from, std::string_view to) {
  Eigen::MatrixXd cost(from.size() + 1, to.size() + 1);
  for (Index i = 0; i < cost.rows(); ++i) {
    for (Index j = 0; j < cost.cols(); ++j) {
      if (i == 0 || j == 0) {
        cost(i, j) = static_cast<double>(i + j);
        continue;
      }
      const char a = from[i - 1];
      const char b = to[j - 1];
      const double change = a == b ? 0 : ((a ^ b) == ('a' ^ 'A') ? 0.5 : 1);
      cost(i, j) = std::min({cost(i - 1, j) + 1, cost(i, j - 1) + 1, cost(i - 1, j - 1) + change});
      if (i > 1 && j > 1 && a == to[j - 2] && b == from[i - 2]) {
        cost(i, j) = std::min(cost(i, j), cost(i - 2, j - 2) + 1);
      }
    }
  }
  return cost(cost.rows() - 1, cost.cols() - 1);
}

/// The end of a message about an unknown word.
[[nodiscard]] inline std::string nearest_hint(std::string_view word,
                                              const std::vector<std::string_view>& known) {
  std::string_view nearest;
  double least = infinity;
  for (const std::string_view candidate : known) {
    if (const double distance = spelling_distance(word, candidate); distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return known.empty() ? "" : concat("; the nearest is '", nearest, "'");
}

}  // namespace greyfit::detail::equations
