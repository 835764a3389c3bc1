/// @file
/// Numbers as files spell them, correctly rounded, with either decimal mark.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include "greyfit/core/types.hpp"
#include "greyfit/detail/io/text.hpp"

namespace greyfit::detail::reading {

/// A number as it is written: (-1)^negative whole.fraction 10^exponent.
struct Decimal {
  bool negative = false;
  std::string_view whole{};
  std::string_view fraction{};
  int exponent = 0;
  std::uint64_t digits = 0;  ///< Both runs of digits as one integer, if there are at most 19.
  std::string_view text{};   ///< All of it but the sign.
};

/// Takes a number off the front of `text`, which is left alone if none is there.
[[nodiscard]] inline bool take_decimal(std::string_view& text, char mark, Decimal& number) {
  const char* at = text.data();
  const char* const end = at + text.size();
  const auto take_sign = [end](const char*& sign) {
    const bool negative = sign != end && *sign == '-';
    sign += negative || (sign != end && *sign == '+') ? 1 : 0;
    return negative;
  };
  std::uint64_t digits = 0;
  const auto take_digits = [&] {
    const char* const first = at;
    for (; at != end && is_digit(*at); ++at) {
      digits = 10 * digits + static_cast<std::uint64_t>(*at - '0');
    }
    return std::string_view(first, at);
  };
  number.negative = take_sign(at);
  const char* const first = at;
  number.whole = take_digits();
  number.fraction = {};
  // `1.` is a number, but the comma of `1,` is a separator.
  if (at != end && *at == mark && (mark == '.' || (at + 1 != end && is_digit(at[1])))) {
    ++at;
    number.fraction = take_digits();
  }
  if (number.whole.empty() && number.fraction.empty()) {
    return false;
  }
  number.digits = digits;
  number.exponent = 0;
  if (at != end && (*at == 'e' || *at == 'E' || *at == 'D' || *at == 'd')) {
    const char* power = at + 1;
    const bool negative = take_sign(power);
    // Fortran's D always has a sign, and `1d2` is more likely a label.
    const bool is_exponent = *at == 'e' || *at == 'E' || power != at + 1;
    for (; is_exponent && power != end && is_digit(*power); at = ++power) {
      number.exponent = std::min(10 * number.exponent + (*power - '0'), 99'999);
    }
    number.exponent *= negative ? -1 : 1;
  }
  number.text = {first, at};
  text = {at, end};
  return true;
}

/// The magnitude of any number, through the standard library.
[[nodiscard]] inline double convert_slowly(const Decimal& number) {
#ifdef __cpp_lib_to_chars
  double value = 0;
  const char* const first = number.text.data();
  const char* const last = first + number.text.size();
  const auto [end, error] = std::from_chars(first, last, value);
  if (error == std::errc{} && end == last) {
    return value;
  }
#endif
  // Without a decimal mark, the locale has no say in what strtod reads.
  std::string plain(number.whole);
  plain.append(number.fraction).append("e");
  plain.append(std::to_string(number.exponent - std::ssize(number.fraction)));
  return std::strtod(plain.c_str(), nullptr);
}

/// Digits below 2^53 and powers of ten up to 22 are exact, so one operation rounds correctly.
[[nodiscard]] inline double to_double(const Decimal& number) {
  static constexpr std::array powers{1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                     1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                     1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  const std::ptrdiff_t power = number.exponent - std::ssize(number.fraction);
  double value = 0;
  if (number.whole.size() + number.fraction.size() <= 19 && number.digits >> 53U == 0 &&
      power >= -22 && power <= 22) {
    value = static_cast<double>(number.digits);
    value = power < 0 ? value / powers[static_cast<std::size_t>(-power)]
                      : value * powers[static_cast<std::size_t>(power)];
  } else {
    value = convert_slowly(number);
  }
  return number.negative ? -value : value;
}

/// The value of a text that is one plain number.
[[nodiscard]] inline std::optional<double> parse_number(std::string_view text, char mark) {
  Decimal number;
  if (take_decimal(text, mark, number) && text.empty()) {
    return to_double(number);
  }
  return std::nullopt;
}

/// Whether a text starts as a number does.
[[nodiscard]] inline bool starts_with_number(std::string_view text) {
  Decimal number;
  return take_decimal(text, '.', number);
}

/// The number of separators in a whole part such as `1,234,567`; 0 if it is not so grouped.
[[nodiscard]] inline std::size_t thousands_groups(std::string_view whole, char separator) {
  whole.remove_prefix(whole.starts_with('-') || whole.starts_with('+') ? 1 : 0);
  if (whole.size() % 4 == 0 || whole.front() == '0') {
    return 0;
  }
  for (std::size_t at = 0; at < whole.size(); ++at) {
    if ((whole.size() - at) % 4 == 0 ? whole[at] != separator : !is_digit(whole[at])) {
      return 0;
    }
  }
  return whole.size() / 4;
}

/// Removes what spreadsheets add to a number: thousands separators, and other ways to write minus
/// and the digits. A lone separator, as in `1,234`, might be a decimal mark, and goes only if
/// `mark_is_certain`.
GREYFIT_LAZY [[nodiscard]] inline std::string without_typography(std::string_view cell, char mark,
                                                                 bool mark_is_certain) {
  std::string text = clean(cell);
  replace_all(text, "\xE2\x88\x92", "-");  // −
  replace_all(text, "\xE2\x80\x93", "-");  // –
  replace_all(text, "\xE2\x80\x99", "'");  // ’
  for (int digit = 0; digit < 10 && contains(text, "\xEF\xBC"); ++digit) {
    const std::array full_width{'\xEF', '\xBC', static_cast<char>(0x90 + digit)};
    replace_all(text, {full_width.data(), full_width.size()}, std::to_string(digit));
  }
  if (text.size() > 2 && text.back() == '-') {
    text.pop_back();
    text.insert(0, 1, '-');
  } else if (text.starts_with('(') && text.ends_with(')') && contains(text, {&mark, 1})) {
    text.pop_back();
    text.front() = '-';
  }
  const std::size_t end = text.find(mark);
  const char other = mark == '.' ? ',' : '.';
  for (const char separator : {other, '\'', ' '}) {
    const std::size_t groups = thousands_groups(std::string_view(text).substr(0, end), separator);
    // A plain space more often separates two numbers.
    const bool certain = separator == ' ' ? !contains(cell, " ")
                                          : separator != other || mark_is_certain || groups > 1 ||
                                                end != std::string::npos;
    if (groups > 0 && certain) {
      std::erase(text, separator);
    }
  }
  return text;
}

/// Whether a cell stands for a value that was not measured or was out of range.
GREYFIT_LAZY [[nodiscard]] inline bool is_gap(std::string_view cell) {
  constexpr std::size_t longest = 12;
  return cell.size() <= longest &&
         is_one_of(fold(cell),
                   "nan|-nan|+nan|nan(ind)|-nan(ind)|1.#qnan|-1.#ind|na|n/a|n.a.|<na>|null|none|"
                   "missing|-|--|---|\xE2\x80\x93|\xE2\x80\x94|?|#n/a|#nv|#div/"
                   "0!|#value!|#num!|#ref!|#name?|#null!|inf|"  // – —
                   "-inf|+inf|infinity|-infinity|+infinity|1.#inf|-1.#inf|\xE2\x88\x9E|-"
                   "\xE2\x88\x9E|over|+over|-over|"  // ∞ -∞
                   "overload|overflow|ovf");
}

}  // namespace greyfit::detail::reading
