/// @file
/// Recognises units, to tell them from names and to bring an axis to s or Hz.
#pragma once

#include <algorithm>
#include <numbers>
#include <optional>
#include <string>
#include <string_view>

#include "greyfit/core/frequency_response.hpp"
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

  [[nodiscard]] double to_seconds(double value) const { return value * factor / divisor(); }
  [[nodiscard]] double from_seconds(double seconds) const { return seconds * divisor() / factor; }

  /// 10^-power, which a double holds exactly as it does not 10^power.
  [[nodiscard]] double divisor() const {
    double result = 1;
    for (int step = power; step < 0; ++step) {
      result *= 10;
    }
    return result;
  }
};

[[nodiscard]] inline std::optional<TimeUnit> time_unit_of(std::string_view text) {
  std::string unit = fold(without_brackets(text));
  replace_all(unit, "\xCE\xBC", "u");  // μ
  struct Entry {
    std::string_view names;
    TimeUnit unit;
  };
  for (const Entry& entry : {
           Entry{"s|sec|sec.|secs|second|seconds|sek|sekunden|secondes|segundos|\xD1\x81|"
                 "\xE7\xA7\x92",
                 {0, 1}},  // с 秒
           Entry{"ms|msec|msecs|millis|millisec|millisecond|milliseconds|\xD0\xBC\xD1\x81",
                 {-3, 1}},  // мс
           Entry{"us|usec|usecs|micros|microsec|microsecond|microseconds", {-6, 1}},
           Entry{"ns|nsec|nsecs|nanos|nanosec|nanosecond|nanoseconds", {-9, 1}},
           Entry{"ps|picosecond|picoseconds", {-12, 1}},
           Entry{"min|mins|minute|minutes", {0, 60}},
           Entry{"h|hr|hrs|hour|hours", {0, 3600}},
           Entry{"day|days", {0, 86400}},
       }) {
    if (is_one_of(unit, entry.names)) {
      return entry.unit;
    }
  }
  return std::nullopt;
}

/// How many Hz one of the unit is.
[[nodiscard]] inline std::optional<double> hertz_per(std::string_view text) {
  text = without_brackets(text);
  const std::string unit = fold(text);
  if (is_one_of(unit, "hz|hertz|cps|1/s|s/s|sa/s|sps|samples/s")) {
    return 1;
  }
  if (is_one_of(unit, "khz|ks/s|ksa/s|ksps")) {
    return 1e3;
  }
  if (is_one_of(unit, "mhz|ms/s|msa/s")) {
    return text.front() == 'M' ? 1e6 : 1e-3;
  }
  if (is_one_of(unit, "ghz|gs/s|gsa/s")) {
    return 1e9;
  }
  if (is_one_of(unit, "rpm|cpm|1/min")) {
    return 1.0 / 60;
  }
  if (is_one_of(unit, "rad/s|rad/sec")) {
    return 0.5 / std::numbers::pi;
  }
  return std::nullopt;
}

/// Whether the text is made of the symbols of common units, such as `m/s^2` or `kN m`.
[[nodiscard]] inline bool is_unit(std::string_view text) {
  std::string plain = clean(text);
  for (const std::string_view sign :
       {"\xC2\xB2", "\xC2\xB3", "\xC2\xB7", "\xE2\x81\xBB", "\xC2\xB9"}) {  // ² ³ · ⁻ ¹
    replace_all(plain, sign, " ");
  }
  if (is_one_of(plain, "-|%|1|\xE2\x80\xB0")) {  // ‰
    return true;
  }
  const auto words = words_of(plain);
  return !words.empty() && std::ranges::all_of(words, [](const std::string& word) {
    return time_unit_of(word) ||
           is_one_of(word,
                     "m|cm|mm|um|\xCE\xBCm|nm|km|in|inch|ft|mil|meter|meters|metre|"
                     "metres|g|mg|kg|gn|"  // μm
                     "lb|lbf|kgf|n|kn|mn|nmm|knm|newton|newtons|pa|kpa|mpa|gpa|hpa|"
                     "bar|mbar|psi|v|"
                     "mv|uv|\xCE\xBCv|kv|volt|volts|a|ma|amp|amps|ampere|w|kw|j|"
                     "ohm|hz|khz|mhz|rpm|rad|"  // μv
                     "mrad|radian|radians|deg|degree|degrees|grad|\xC2\xB0|\xC2\xB0"
                     "c|\xC2\xB0"
                     "f|degc|c|k|db|dbv|dbm|\xCE\xBCt|"  // ° °c °f μt
                     "ut|strain|microstrain|\xCE\xBC\xCE\xB5|ue|count|counts|lsb|"
                     "samples|eu");  // με
  });
}

struct Heading {
  std::string name{};
  std::string unit{};
};

/// Splits `angle (rad) run 1`, where a logger has added to the heading.
[[nodiscard]] inline Heading split_inner_unit(const std::string& text) {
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
[[nodiscard]] inline Heading split_heading(std::string_view cell) {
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

/// The kind that a unit such as `(m/s)/N`, `g/lbf` or `(1/N)*(m/s²)` implies.
[[nodiscard]] inline ResponseKind kind_of_unit(std::string_view text) {
  std::string unit = fold(text);
  std::erase_if(unit, [](char letter) { return contains(" ()[]^*.", {&letter, 1}); });
  replace_all(unit, "\xC2\xB2", "2");  // ²
  replace_all(unit, "\xC2\xB7", "");   // ·
  replace_all(unit, "sec", "s");
  for (const std::string force : {"kn", "mn", "cn", "n", "lbf", "lb", "kgf", "pdl"}) {
    std::string motion;
    if (unit.ends_with("/" + force)) {
      motion = unit.substr(0, unit.size() - force.size() - 1);
    } else if (unit.starts_with("1/" + force)) {
      motion = unit.substr(force.size() + 2);
    } else if (const auto at = unit.find("/" + force + "s"); at != std::string::npos) {
      motion = unit.substr(0, at + 1) + unit.substr(at + force.size() + 1);
    }
    const std::string length = motion.substr(0, motion.find('/'));
    const std::string rest = motion.substr(length.size());
    if (is_one_of(motion, "g|gn|ms-2")) {
      return ResponseKind::accelerance;
    }
    if (is_one_of(length, "m|cm|mm|um|\xCE\xBCm|nm|in|ft|mil") &&
        is_one_of(rest, "|/s|/s2|/s/s")) {  // μm
      return rest.empty() ? ResponseKind::receptance
                          : (rest == "/s" ? ResponseKind::mobility : ResponseKind::accelerance);
    }
  }
  return unit == "1/kg" ? ResponseKind::accelerance : ResponseKind::other;
}

[[nodiscard]] inline ResponseKind kind_of_name(std::string_view name) {
  if (has_word(name, "receptance|compliance")) {
    return ResponseKind::receptance;
  }
  if (has_word(name, "mobility")) {
    return ResponseKind::mobility;
  }
  return has_word(name, "accelerance|inertance") ? ResponseKind::accelerance : ResponseKind::other;
}

}  // namespace greyfit::detail::reading
