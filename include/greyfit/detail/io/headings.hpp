/// @file
/// Tells units from names in headings, and brings an axis to s or Hz. core/units.hpp reads them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/units.hpp"
#include "greyfit/detail/io/text.hpp"

namespace greyfit::detail::reading {

[[nodiscard]] inline bool is_bracketed(std::string_view text) {
  return text.size() >= 2 && text.find_first_of(")]") == text.size() - 1 &&
         (text.front() == '[' || text.front() == '(');
}

[[nodiscard]] inline std::string_view without_brackets(std::string_view text) {
  text = trim(text);
  return is_bracketed(text) ? trim(text.substr(1, text.size() - 2)) : text;
}

/// A unit of time is factor * 10^power seconds. The power is kept apart so that it can be applied
/// to the digits of a time stamp, exactly.
struct TimeUnit {
  int power = 0;
  double factor = 1;
  bool stated = true;  ///< Or else seconds are assumed.

  [[nodiscard]] double to_seconds(double value) const { return value * factor / divisor(); }
  [[nodiscard]] double from_seconds(double seconds) const { return seconds * divisor() / factor; }

  /// As text that reads back. A unit without a size, whose stamps a rate replaces, gives `s`.
  /// One that is only assumed gives nothing.
  [[nodiscard]] std::string symbol() const {
    const double seconds = factor > 0 ? to_seconds(1) : 1;
    for (const char* name : {"s", "ms", "us", "ns", "ps", "min", "h", "day", "week", "year"}) {
      if (std::abs(conversion(name, "s").factor / seconds - 1) < 1e-12) {
        return stated ? name : "";
      }
    }
    return concat(seconds, " s");
  }

  /// 10^-power, which a double holds exactly as it does not 10^power.
  [[nodiscard]] double divisor() const {
    double result = 1;
    for (int step = power; step < 0; ++step) {
      result *= 10;
    }
    return result;
  }
};

/// Instruments often write a unit in capitals, so it is also tried without them.
GREYFIT_LAZY [[nodiscard]] inline std::optional<Unit> unit_in_any_case(std::string_view text,
                                                                       const Dimensions& wanted) {
  const std::optional<Unit> unit = find_unit(trim(text), wanted);
  return unit ? unit : find_unit(fold(text), wanted);
}

GREYFIT_LAZY [[nodiscard]] inline std::optional<TimeUnit> time_unit_of(std::string_view text) {
  const std::optional<Unit> unit = unit_in_any_case(text, dimension::time);
  if (!unit || unit->angle != 0 || unit->cycles != 0) {
    return std::nullopt;
  }
  const double power = std::log10(unit->factor);
  const bool decimal = power < 0.5 && std::abs(power - std::round(power)) < 1e-12;
  return decimal ? TimeUnit{static_cast<int>(std::lround(power))} : TimeUnit{0, unit->factor};
}

/// How many Hz one of the unit is.
GREYFIT_LAZY [[nodiscard]] inline std::optional<double> hertz_per(std::string_view text) {
  std::string spelled(text);
  replace_all(spelled, "S/s", "Sa/s");  // Samples, as oscilloscopes write them.
  const std::optional<Unit> unit = unit_in_any_case(spelled, dimension::frequency);
  if (!unit) {
    return std::nullopt;
  }
  return conversion(*unit, Unit{.dimensions = dimension::frequency, .cycles = 1}).factor;
}

/// Units that a heading more often means otherwise: `x(t)`, `wheel (L)`, `force_cal`, `sample`.
GREYFIT_LAZY [[nodiscard]] inline bool is_likelier_name(std::string_view text) {
  return is_one_of(fold(text),
                   "t|d|l|f|cal|dyn|mi|kp|pm|hp|cc|cl|dl|nl|gal|foot|ratio|sample|cycle|tick|week|"
                   "month|year");
}

/// Whether a text that could be a name is a unit, such as `m/s^2` or `kN m`.
GREYFIT_LAZY [[nodiscard]] inline bool is_unit(std::string_view text) {
  const std::string plain = clean(text);
  const std::vector<std::string> words = words_of(plain);
  if (!words.empty() &&
      std::ranges::all_of(words, [](const auto& word) { return is_likelier_name(word); })) {
    return false;
  }
  // German degrees: a unit, though not one that can be told from the gradian.
  return find_unit(plain) || find_unit(fold(plain)) || fold(plain) == "grad";
}

struct Heading {
  std::string name{};
  std::string unit{};
};

/// Splits `angle (rad) run 1`, where a logger has added to the heading.
GREYFIT_LAZY [[nodiscard]] inline Heading split_inner_unit(const std::string& text) {
  const std::size_t open = text.find_last_of("([");
  const std::size_t close = text.find_first_of(")]", open);
  if (open == 0 || close == std::string::npos || close + 1 == text.size() ||
      text[close + 1] != ' ') {
    return {text, ""};
  }
  const std::string unit = text.substr(open + 1, close - open - 1);
  if (!is_unit(unit) || words_of(unit).empty()) {
    return {text, ""};
  }
  return {std::string(trim(text.substr(0, open))).append(text, close + 1), std::string(trim(unit))};
}

/// Splits `force [N]`, `force (N)`, `force / N` or `force in N`. Only square brackets may hold a
/// unit that is not recognised, since `force (left)` is a name.
GREYFIT_LAZY [[nodiscard]] inline Heading split_heading(std::string_view cell) {
  const std::string text = clean(cell);
  const std::string_view view = text;
  const auto cut = [&](std::size_t name_end, std::string_view unit) {
    return Heading{std::string(trim(view.substr(0, name_end))), std::string(trim(unit))};
  };
  if (view.ends_with(']') || view.ends_with(')')) {
    const char open = view.back() == ']' ? '[' : '(';
    int depth = 0;
    for (std::size_t at = view.size(); at-- > 0;) {
      depth += static_cast<int>(view[at] == view.back()) - static_cast<int>(view[at] == open);
      if (depth == 0) {
        const std::string_view unit = view.substr(at + 1, view.size() - at - 2);
        const bool subscript =
            !unit.empty() && std::ranges::all_of(unit, is_digit) && at > 0 && view[at - 1] != ' ';
        if (!subscript && (open == '[' || is_unit(unit))) {
          return cut(at, unit);
        }
        break;
      }
    }
  }
  for (const std::string_view joint : {" in ", ",", "/"}) {
    const std::size_t at = view.find(joint);
    if (at != std::string_view::npos && at > 0 && !is_unit(view.substr(0, at)) &&
        std::ranges::count(view.substr(at), ')') <= std::ranges::count(view.substr(at), '(') &&
        is_unit(view.substr(at + joint.size()))) {
      return cut(at, view.substr(at + joint.size()));
    }
  }
  return split_inner_unit(text);
}

}  // namespace greyfit::detail::reading
