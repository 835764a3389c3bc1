/// @file
/// The grammar of units. Each rule gives every reading of its text, the likeliest first.
///
///     quotient = product {"/" product}        product = factor {[" " | "*" | "_"] factor}
///     factor = (word | number | "(" quotient ")") [["^"] exponent]
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/units/vocabulary.hpp"

namespace greyfit::detail::units {

/// No real unit is longer or has more readings. These limits bound the work and the recursion.
inline constexpr std::size_t longest_unit = 100;
inline constexpr std::size_t most_readings = 32;

/// The text with its signs spelled in ASCII, and with one spelling where there are several.
[[nodiscard]] inline std::string plain_spelling(std::string_view text) {
  // clang-format off
  static constexpr auto spellings = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"\xC2\xA0", " "}, {"\xE2\x80\xAF", " "}, {"\xE2\x80\x89", " "}, {"\t", " "},  // Spaces
      {"\xC2\xB7", " "}, {"\xE2\x8B\x85", " "}, {"\xE2\x88\x99", " "}, {"\xE2\x80\xA2", " "},  // ·
      {"\xC3\x97", " "}, {"\xE2\x88\x92", "-"}, {"\xE2\x80\x93", "-"},  // × − –
      {"\xE2\x81\xBB", "^-"}, {"\xC2\xB9", "^1"}, {"\xC2\xB2", "^2"}, {"\xC2\xB3", "^3"},  // ⁻ ¹ ² ³
      {"\xE2\x81\xB4", "^4"}, {"\xE2\x81\xB5", "^5"}, {"\xE2\x81\xB6", "^6"},  // ⁴ ⁵ ⁶
      {"**", "^"}, {"^-^", "^-"}, {"^^", "^"},
      {"\xC2\xB5", "u"}, {"\xCE\xBC", "u"}, {"u\xCE\xB5", "ue"},  // µ μ uε
      {"\xCE\xA9", "ohm"}, {"\xE2\x84\xA6", "ohm"}, {"\xE2\x80\xB0", "permille"},  // Ω Ω ‰
      {"\xC2\xB0", "deg"}, {"\xC2\xBA", "deg"},  // ° º
      {"\xE2\x84\x83", "degC"}, {"\xE2\x84\x89", "degF"}, {"\xE2\x88\x9A", "sqrt "},  // ℃ ℉ √
      {"degrees ", "deg "}, {"degree ", "deg "}, {"Degrees ", "deg "}, {"Deg ", "deg "},
      {"deg_C", "degC"}, {"deg_F", "degF"}, {"deg_c", "degC"}, {"deg_f", "degF"},
      {"deg C", "degC"}, {"deg F", "degF"}, {"deg K", "K"}, {"deg c", "degC"},
      {"degCelsius", "degC"}, {"degFahrenheit", "degF"},
      {"_per_", "/"}, {" per ", "/"}, {"lb_f", "lbf"}, {"g_n", "gn"}, {"U/min", "rpm"},
      {"r/min", "rpm"}, {"trpm", "rpm"}, {"mps", "m/s"}, {"Am/s", "Amps"}, {"am/s", "amps"},
      {"a.u.", "arb"}, {"sec.", "sec"}, {"min.", "min"}, {"in.", "in "},
      {"[", "("}, {"]", ")"}, {"{", "("}, {"}", ")"}});
  // clang-format on
  std::string plain(text.starts_with("per ") ? " " : "");
  plain += text;
  for (const auto& [from, to] : spellings) {
    for (auto at = plain.find(from); at != std::string::npos;
         at = plain.find(from, at + to.size())) {
      plain.replace(at, from.size(), to);
    }
  }
  return plain;
}

inline void append(Readings& readings, const Readings& more) {
  for (const Unit& unit : more) {
    if (readings.size() < most_readings) {
      readings.push_back(unit);
    }
  }
}

/// Each reading of `left` times each of `right` to a power.
[[nodiscard]] inline Readings times(const Readings& left, const Readings& right, double power = 1) {
  Readings products;
  for (const Unit& first : left) {
    for (const Unit& second : right) {
      append(products, {first * second.pow(power)});
    }
  }
  return products;
}

[[nodiscard]] inline Readings raised(const Readings& readings, double power) {
  return power == 1 ? readings : times({Unit{}}, readings, power);
}

/// A word to a power. In a compound, the power is the last part's: `kgm2`, `ms-1`.
[[nodiscard]] inline Readings word_readings(std::string_view word, double power) {
  Readings readings;
  if (power < 0 && listed(word, "ms mms cms rads")) {
    readings = times(single_word(word.substr(0, word.size() - 1)), single_word("s"), power);
  }
  append(readings, raised(single_word(word), power));
  if (power == 2 && word == "ms") {  // A heading such as accel_ms2 has lost its slash.
    append(readings, {Unit{.dimensions = dimension::acceleration}});
  }
  for (std::size_t cut = 1; cut < word.size(); ++cut) {
    const std::string_view first = word.substr(0, cut);
    const std::string_view second = word.substr(cut);
    if (std::ranges::any_of(compounds, [&](const Compound& compound) {
          return listed(first, compound.first) && listed(second, compound.second);
        })) {
      append(readings, times(word_readings(first, 1), single_word(second), power));
    }
  }
  return readings;
}

class UnitParser {
 public:
  UnitParser(std::string_view plain, UnknownWords unknown) : rest_(plain), unknown_(unknown) {}

  [[nodiscard]] Readings whole() {
    Readings readings = quotient();
    const bool bare_number = scaled_ && words_ == 0;
    std::erase_if(readings, [](const Unit& unit) { return !std::isnormal(unit.factor); });
    return rest_.empty() && !bare_number ? readings : Readings{};
  }

 private:
  static constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

  static constexpr bool is_letter(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '%' ||
           letter == '$' || static_cast<unsigned char>(letter) > 127;
  }

  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return ahead < rest_.size() ? rest_[ahead] : '\0';
  }

  bool take(char wanted) {
    const bool found = peek() == wanted;
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  void skip_spaces() {
    while (take(' ')) {
    }
  }

  /// A product after a slash is usually all below it, as in `W/m K`; with `*` it usually is not.
  Readings quotient() {
    skip_spaces();
    Readings readings = peek() == '/' ? Readings{Unit{}} : product(factor());
    while (take('/')) {
      const Readings below = factor();
      skip_spaces();
      const bool starred = peek() == '*';
      const Readings divided = times(readings, below, -1);
      const std::size_t before = rest_.size();
      const Readings others = product({Unit{}});
      readings = times(divided, others, starred ? 1 : -1);
      if (rest_.size() != before) {
        append(readings, times(divided, others, starred ? -1 : 1));
      }
    }
    return readings;
  }

  /// An underscore stands for either sign: `rad_s` is usually a quotient, and `kg_m2` a product.
  Readings product(Readings readings) {
    for (skip_spaces(); !readings.empty() && !rest_.empty() && peek() != '/' && peek() != ')';
         skip_spaces()) {
      const bool either = take('_');
      if (!either && !take('*') && !take('.') && is_letter(peek(1))) {
        take('-');
      }
      skip_spaces();
      const Readings next = is_digit(peek()) && peek(1) != '/' ? Readings{} : factor();
      const bool per_time = either && !next.empty() && next.front().dimensions.powers[2] > 0;
      Readings products = times(readings, next, per_time ? -1 : 1);
      if (either) {
        append(products, times(readings, next, per_time ? 1 : -1));
      }
      readings = std::move(products);
    }
    return readings;
  }

  Readings factor() {
    skip_spaces();
    if (take('(')) {
      const Readings inner = quotient();
      return take(')') ? raised(inner, exponent()) : Readings{};
    }
    if (is_digit(peek())) {
      const double base = number();
      const double size = peek() == '^' ? std::pow(base, exponent()) : base;
      scaled_ = scaled_ || size != 1;
      skip_spaces();
      // `50*q` is a formula.
      return size != 1 && peek() == '*' ? Readings{} : Readings{Unit{.factor = size}};
    }
    std::size_t length = 0;
    while (is_letter(peek(length))) {
      ++length;
    }
    const std::string_view word = rest_.substr(0, length);
    rest_.remove_prefix(length);
    if (word.empty()) {
      return {};
    }
    if (word == "sqrt") {
      return raised(factor(), 0.5);
    }
    ++words_;
    const double power = exponent();
    const Readings readings = word_readings(word, power);
    return readings.empty() && unknown_ == UnknownWords::label ? raised({label(word)}, power)
                                                               : readings;
  }

  /// `cell` and `Cells` are one label.
  static Unit label(std::string_view word) {
    constexpr std::size_t shortest_plural = 4;
    std::string name = lower_case(word);
    if (name.size() >= shortest_plural && name.ends_with('s')) {
      name.pop_back();
    }
    return {.labels = {{name, 1}}};
  }

  /// `^2`, `^-0.5`, `^(1/2)`, or a digit up to 4 with no caret; 1 if there is none.
  double exponent() {
    if (!take('^')) {
      const std::size_t at = peek() == '-' ? 1 : 0;
      if (peek(at) < '1' || peek(at) > '4' || is_digit(peek(at + 1))) {
        return 1;
      }
      const double power = peek(at) - '0';
      rest_.remove_prefix(at + 1);
      return at == 1 ? -power : power;
    }
    const bool bracketed = take('(');
    const double sign = take('-') ? -1 : 1;
    double power = sign * number();
    if (bracketed && take('/')) {
      power /= number();
    }
    if (!std::isfinite(power) || (bracketed && !take(')'))) {
      rest_ = "^";  // No rule takes this.
      return 1;
    }
    return power;
  }

  double number() {
    std::size_t length = 0;
    while (is_digit(peek(length)) || (peek(length) == '.' && is_digit(peek(length + 1)))) {
      ++length;
    }
    const std::size_t sign = peek(length + 1) == '-' || peek(length + 1) == '+' ? 1 : 0;
    if ((peek(length) == 'e' || peek(length) == 'E') && is_digit(peek(length + 1 + sign))) {
      for (length += 1 + sign; is_digit(peek(length)); ++length) {
      }
    }
    std::istringstream digits{std::string(rest_.substr(0, length))};
    digits.imbue(std::locale::classic());
    rest_.remove_prefix(length);
    double value = 0;
    return digits >> value && digits.eof() ? value : std::nan("");
  }

  std::string_view rest_;
  UnknownWords unknown_;
  int words_ = 0;
  bool scaled_ = false;
};

}  // namespace greyfit::detail::units
