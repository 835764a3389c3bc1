/// @file
/// A user's names, units, comments and numbers as C++ source, in which they stay what they are.
#pragma once

#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <string_view>

#include "greyfit/core/error.hpp"
#include "greyfit/detail/io/text.hpp"

namespace greyfit::detail::equations {

[[nodiscard]] inline std::string cpp_number(double value) {
  if (std::isinf(value)) {
    return value > 0 ? "greyfit::infinity" : "-greyfit::infinity";
  }
  const std::string digits = exact_digits(value);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

/// With its quotes, in ASCII. A question mark could begin a trigraph.
[[nodiscard]] inline std::string cpp_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (const auto byte = static_cast<unsigned char>(letter); byte < ' ' || byte > '~') {
      result += concat('\\', byte / 64, byte / 8 % 8, byte % 8);
    } else {
      result += reading::contains("\"\\?", {&letter, 1}) ? "\\" : "";
      result += letter;
    }
  }
  return result + '"';
}

/// One line that neither runs on into the next nor turns the direction of writing.
GREYFIT_LAZY [[nodiscard]] inline std::string cpp_comment(std::string_view text) {
  std::string result = "// ";
  while (!text.empty()) {
    const char32_t code = take_code_point(text);
    const bool turns = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    append_code_point(result, turns || is_control_code(code) ? U' ' : code);
  }
  result.erase(result.find_last_not_of(' ') + 1);
  return result.ends_with('\\') || result.ends_with("?\?/") ? result + " ." : result;
}

/// Hands out identifiers, each like the name that it stands for and unlike all the others.
class CppNames {
 public:
  GREYFIT_LAZY [[nodiscard]] std::string add(std::string_view name) {
    const std::string plain = ascii(name);
    std::string result = is_taken(plain) ? plain + "_" : plain;
    for (int& number = last_number_; !given_.insert(result).second;) {
      result = concat(plain, "_", ++number);
    }
    return result;
  }

 private:
  /// C++ keeps names with underscores at the front or side by side for itself.
  GREYFIT_LAZY [[nodiscard]] static std::string ascii(std::string_view name) {
    constexpr auto greek = std::to_array<std::string_view>(
        {"alpha", "beta",   "gamma",   "delta", "epsilon", "zeta",    "eta",  "theta", "iota",
         "kappa", "lambda", "mu",      "nu",    "xi",      "omicron", "pi",   "rho",   "sigma",
         "sigma", "tau",    "upsilon", "phi",   "chi",     "psi",     "omega"});
    std::string result;
    while (!name.empty()) {
      const char32_t code = take_code_point(name);
      const bool letter = (code | 0x20U) >= 'a' && (code | 0x20U) <= 'z';
      if (letter || (code >= '0' && code <= '9')) {
        result += static_cast<char>(code);
      } else if (code >= 0x3B1 && code < 0x3B1 + greek.size()) {
        result += greek[code - 0x3B1];
      } else if (code >= 0x2080 && code <= 0x2089) {
        result += static_cast<char>('0' + (code - 0x2080));
      } else if (!result.empty() && result.back() != '_') {
        result += code == '\'' ? "_rate" : "_";
      }
    }
    result.erase(result.find_last_not_of('_') + 1);
    return result.empty() || reading::is_digit(result[0]) ? "x" + result : result;
  }

  /// By the language, by the code around it, or perhaps by a macro.
  [[nodiscard]] static bool is_taken(std::string_view name) {
    constexpr std::string_view words =
        "alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|char|char8_t|"
        "char16_t|char32_t|class|compl|concept|const|consteval|constexpr|constinit|const_cast|"
        "continue|co_await|co_return|co_yield|decltype|default|delete|do|double|dynamic_cast|else|"
        "enum|explicit|export|extern|false|float|for|friend|goto|if|inline|int|long|mutable|"
        "namespace|new|noexcept|not|not_eq|nullptr|operator|or|or_eq|private|protected|public|"
        "register|reinterpret_cast|requires|return|short|signed|sizeof|static|static_assert|"
        "static_cast|struct|switch|template|this|thread_local|throw|true|try|typedef|typeid|"
        "typename|typeof|union|unsigned|using|virtual|void|volatile|wchar_t|while|xor|xor_eq|"
        "errno|stdin|stdout|stderr|linux|unix|math_errhandling|std|greyfit|"
        "abs|pow|sqrt|exp|log|sin|cos|tan|asin|acos|atan|atan2|sinh|cosh|tanh|"
        "at|rate|measured|condition|event|state|least|most|delay|parameters|states|outputs|events|"
        "lanes|differentiable|initial_state|initialise|limits|delays|conditions|derivative|output|"
        "reset|smooth|disturbances|curves|inputs_before";
    const auto capitals = std::ranges::count_if(name, [](char c) { return c >= 'A' && c <= 'Z'; });
    return (capitals >= 2 && name.size() > 2 && name[1] < 'a') || reading::is_one_of(name, words);
  }

  std::set<std::string> given_;
  int last_number_ = 1;
};

}  // namespace greyfit::detail::equations
