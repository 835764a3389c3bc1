/// @file
/// A model file as it was written: statements, whose formulas are in postfix order.
#pragma once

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
inline constexpr Index most_curves = 10;      ///< Each has 44 parameters.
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

/// Stands for the call of a curve, as an operation on one operand that no formula can name.
inline constexpr Operation curve_call = Operation::erf;

/// A number, a name, or an operation on the items before it.
struct Item {
  Operation operation;  ///< `constant` for a number, and `variable` for any name.
  std::string text;     ///< As written: so `>` is `less` with its operands swapped.
  Place place;
  double number = 0;
  Node node = Graph::zero;  ///< What it comes to, once the model is built.

  [[nodiscard]] bool is_name() const { return operation == Operation::variable; }
  [[nodiscard]] bool calls_curve() const { return operation == curve_call; }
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
  curve,
  definition,
  rate,  ///< Its name ends with the prime.
};

/// The words that begin the first eight kinds of statement.
inline constexpr auto keywords = std::to_array<std::string_view>(
    {"parameter", "constant", "state", "input", "output", "when", "noise", "curve"});

struct Statement {
  Kind kind = Kind::definition;
  std::string name{};
  Place place{};    ///< Of the name.
  Formula value{};  ///< For an input, its delay; for a curve, its first slope.
  Formula lower{};  ///< A `when` happens as `upper` falls below `lower`.
  Formula upper{};
  Formula before{};  ///< An input's value before the record.
  std::vector<Assignment> resets{};
  bool fixed = false;
  bool log_scale = false;
  bool per_run = false;
  std::string unit{};
  Place unit_place{};
  std::string comment{};

  [[nodiscard]] std::vector<const Formula*> formulas() const {
    std::vector<const Formula*> all{&value, &lower, &upper, &before};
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

}  // namespace greyfit::detail::equations
