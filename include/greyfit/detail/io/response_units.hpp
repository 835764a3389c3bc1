/// @file
/// What the unit or the name of a frequency response says that it is.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/frequency_response.hpp"
#include "greyfit/core/units.hpp"
#include "greyfit/detail/io/text.hpp"

namespace greyfit::detail::reading {

/// A kind of response, or its reciprocal: force over motion.
struct Ratio {
  ResponseKind kind = ResponseKind::other;
  bool reciprocal = false;

  bool operator==(const Ratio&) const = default;
  [[nodiscard]] bool known() const { return kind != ResponseKind::other; }

  [[nodiscard]] std::string name() const {
    return std::string(reciprocal ? "the reciprocal of " : "").append(to_string(kind));
  }
};

/// Motion over force is s^2/kg, s/kg or 1/kg. With an angle, lengths may remain.
[[nodiscard]] inline Ratio ratio_of(const Unit& unit) {
  constexpr std::array kinds{ResponseKind::receptance, ResponseKind::mobility,
                             ResponseKind::accelerance};
  for (const double power : {1.0, -1.0}) {
    const Unit motion = unit.pow(power);
    Unit wanted{.dimensions = dimension::length / dimension::force};
    for (const ResponseKind kind : kinds) {
      const bool turns =
          motion.angle == 1 && (motion.is(wanted.dimensions / dimension::length) ||
                                motion.is(wanted.dimensions / dimension::length.pow(2)));
      if (turns || motion.is(wanted.dimensions)) {
        return {kind, power < 0};
      }
      wanted.dimensions = wanted.dimensions / dimension::time;
    }
  }
  return {};
}

/// The reading of a response's unit. In it `g` is gravity and `lb` a force.
GREYFIT_LAZY [[nodiscard]] inline std::optional<Unit> response_unit(std::string_view text) {
  constexpr std::string_view signs = "/*^()[] _.";
  std::string spelled;
  while (!text.empty()) {
    const std::string_view word =
        text.substr(0, std::max<std::size_t>(text.find_first_of(signs), 1));
    spelled.append(word).append(is_one_of(word, "g|mg") ? "n" : (word == "lb" ? "f" : ""));
    text.remove_prefix(word.size());
  }
  std::vector<Unit> readings = unit_readings(spelled);
  readings = readings.empty() ? unit_readings(fold(spelled)) : readings;
  const auto known =
      std::ranges::find_if(readings, [](const Unit& unit) { return ratio_of(unit).known(); });
  if (readings.empty()) {
    return std::nullopt;
  }
  return known == readings.end() ? readings.front() : *known;
}

/// What a unit such as `(m/s)/N`, `g/lbf` or `kN/mm` implies.
GREYFIT_LAZY [[nodiscard]] inline Ratio ratio_of_unit(std::string_view text) {
  const std::optional<Unit> unit = response_unit(text);
  return unit ? ratio_of(*unit) : Ratio{};
}

GREYFIT_LAZY [[nodiscard]] inline Ratio ratio_of_name(std::string_view name) {
  const auto has = [&](std::string_view words) { return has_word(name, words); };
  if (has("receptance|compliance") || (has("dynamic") && has("stiffness"))) {
    return {ResponseKind::receptance, !has("receptance|compliance")};
  }
  if (has("mobility") || (has("mechanical") && has("impedance"))) {
    return {ResponseKind::mobility, !has("mobility")};
  }
  if (has("accelerance|inertance") || (has("apparent|dynamic") && has("mass"))) {
    return {ResponseKind::accelerance, !has("accelerance|inertance")};
  }
  return {};
}

/// The SI unit of a response, with motion and force apart where it is one over the other.
[[nodiscard]] inline std::string response_symbol(const Unit& unit) {
  for (const char* symbol : {"m/N", "(m/s)/N", "(m/s^2)/N"}) {
    if (find_unit(symbol, unit.dimensions) && unit.labels.empty()) {
      return symbol;
    }
  }
  return si_symbol(unit);
}

}  // namespace greyfit::detail::reading
