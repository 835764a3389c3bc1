/// @file
/// The ends of messages about unknown words. A hint that might mislead is not given.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/equations/syntax.hpp"
#include "greyfit/detail/io/text.hpp"

namespace greyfit::detail::equations {

GREYFIT_LAZY [[nodiscard]] inline std::u32string letters_of(std::string_view word) {
  std::u32string letters;
  while (!word.empty()) {
    letters += reading::take_character(word);
  }
  return letters;
}

/// The number of letters to add, drop, change or swap to get from one word to the other. A change
/// of case alone counts for a quarter.
[[nodiscard]] inline double spelling_distance(std::u32string_view from, std::u32string_view to) {
  Eigen::MatrixXd cost(from.size() + 1, to.size() + 1);
  for (Index i = 0; i < cost.rows(); ++i) {
    for (Index j = 0; j < cost.cols(); ++j) {
      if (i == 0 || j == 0) {
        cost(i, j) = static_cast<double>(i + j);
        continue;
      }
      const char32_t a = from[i - 1];
      const char32_t b = to[j - 1];
      const double change = a == b ? 0 : ((a ^ b) == (U'a' ^ U'A') ? 0.25 : 1);
      cost(i, j) = std::min({cost(i - 1, j) + 1, cost(i, j - 1) + 1, cost(i - 1, j - 1) + change});
      if (i > 1 && j > 1 && a == to[j - 2] && b == from[i - 2]) {
        cost(i, j) = std::min(cost(i, j), cost(i - 2, j - 2) + 1);
      }
    }
  }
  return cost(cost.rows() - 1, cost.cols() - 1);
}

/// Empty unless a known word is within a slip of the fingers: a third of it, or one of two letters.
GREYFIT_LAZY [[nodiscard]] inline std::string nearest_hint(
    std::string_view word, const std::vector<std::string_view>& known) {
  const std::u32string typed = letters_of(word);
  std::string_view nearest;
  double least = infinity;
  for (const std::string_view candidate : known) {
    const std::u32string letters = letters_of(candidate);
    const auto length = static_cast<double>(std::max(typed.size(), letters.size()));
    // Of two that are as near, the one that begins alike is meant.
    const double distance = spelling_distance(typed, letters);
    const double rank = distance + (letters.starts_with(typed.substr(0, 1)) ? 0 : 0.1);
    if (rank < least && distance < length && distance <= std::max(1.0, length / 3)) {
      least = rank;
      nearest = candidate;
    }
  }
  return nearest.empty() ? "" : concat("; the nearest is '", nearest, "'");
}

/// What other languages have under a name, and how it is written here.
using Rewrite = std::pair<std::string_view, std::string_view>;

GREYFIT_LAZY [[nodiscard]] inline std::string name_hint(
    std::string_view word, const std::vector<std::string_view>& known) {
  for (const auto& [names, here] : {Rewrite{"\xCF\x80|M_PI", "pi"}, Rewrite{"time", "t"}}) {  // π
    if (reading::is_one_of(word, names)) {
      return concat("; write ", here);
    }
  }
  const std::string nearest = nearest_hint(word, known);
  return nearest.empty() && !word.ends_with('\'')
             ? concat("; declare it as a parameter, a constant or an input")
             : nearest;
}

GREYFIT_LAZY [[nodiscard]] inline std::string function_hint(std::string_view word,
                                                            std::vector<std::string_view> known) {
  // clang-format off
  static constexpr auto rewrites = std::to_array<Rewrite>({
      {"ln", "log(x)"}, {"log10|lg", "log(x)/log(10)"}, {"log2", "log(x)/log(2)"},
      {"log1p", "log(1 + x)"}, {"expm1", "exp(x) - 1"}, {"exp2", "2^x"}, {"exp10", "10^x"},
      {"pow|power", "x^n"}, {"sqr|square", "x^2, or sqrt(x) for the root"},
      {"cbrt", "sign(x)*abs(x)^(1/3)"}, {"hypot", "sqrt(x^2 + y^2)"}, {"sgn|signum", "sign(x)"},
      {"cot", "1/tan(x)"}, {"sec", "1/cos(x)"}, {"csc", "1/sin(x)"}, {"coth", "1/tanh(x)"},
      {"sech", "1/cosh(x)"}, {"sinc", "sin(x)/x"}, {"acot", "atan(1/x)"},
      {"sind|cosd|tand", "sin, cos or tan, and declare the angle in [deg]"},
      {"arcsin", "asin(x)"}, {"arccos", "acos(x)"}, {"arctan", "atan(x)"},
      {"asinh", "log(x + sqrt(x^2 + 1))"}, {"acosh", "log(x + sqrt(x^2 - 1))"},
      {"atanh", "log((1 + x)/(1 - x))/2"}, {"step|heaviside", "(x > 0)"},
      {"clip|clamp|sat", "min(max(x, low), high)"}});
  // clang-format on
  for (const auto& [names, here] : rewrites) {
    if (reading::is_one_of(word, names)) {
      return concat("; write ", here);
    }
  }
  for (const Callable& function : functions) {
    known.push_back(function.name);  // NOLINT(performance-inefficient-vector-operation)
  }
  const std::string nearest = nearest_hint(word, known);
  return nearest.empty() ? concat("; if its shape is to be found, add: curve ", word) : nearest;
}

}  // namespace greyfit::detail::equations
