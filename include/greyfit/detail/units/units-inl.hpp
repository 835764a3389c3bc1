/// @file
/// The bodies of core/units.hpp.
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/units.hpp"
#include "greyfit/detail/units/unit_parser.hpp"

namespace greyfit {
namespace detail::units {

/// Such as `kg m^2/s`, from symbols and their powers.
[[nodiscard]] inline std::string written(const std::vector<std::pair<std::string, double>>& parts) {
  std::string above;
  std::string below;
  for (const auto& [symbol, power] : parts) {
    std::string& side = power > 0 ? above : below;
    if (power != 0) {
      side += concat(side.empty() ? "" : " ", symbol,
                     std::abs(power) == 1 ? "" : concat("^", std::abs(power)));
    }
  }
  above = above.empty() ? "1" : above;
  if (below.empty()) {
    return above;
  }
  return below.find(' ') == std::string::npos ? concat(above, "/", below)
                                              : concat(above, "/(", below, ")");
}

[[nodiscard]] inline double complexity(const Dimensions& dimensions) {
  double sum = 0;
  for (const double power : dimensions.powers) {
    sum += power == 0 ? 0 : 1 + std::abs(power);
  }
  return sum;
}

}  // namespace detail::units

GREYFIT_INLINE std::vector<Unit> unit_readings(std::string_view text, UnknownWords unknown) {
  if (text.size() > detail::units::longest_unit) {
    return {};
  }
  const std::string plain = detail::units::plain_spelling(text);
  if (detail::units::listed(plain, "- (-)")) {
    return {Unit{}};
  }
  std::vector<Unit> readings = detail::units::UnitParser(plain, unknown).whole();
  for (Unit& unit : readings) {
    if (unit.is(dimension::frequency) && unit.angle == 0 &&
        std::abs(60 * unit.factor - 1) < 1e-12) {
      unit.cycles = 1;  // 1/min is how much of the world writes rpm.
    }
  }
  return readings;
}

GREYFIT_INLINE std::optional<Unit> find_unit(std::string_view text) {
  const std::vector<Unit> readings = unit_readings(text);
  return readings.empty() ? std::nullopt : std::optional(readings.front());
}

GREYFIT_INLINE std::optional<Unit> find_unit(std::string_view text, const Dimensions& wanted) {
  for (const Unit& unit : unit_readings(text)) {
    if (unit.is(wanted)) {
      return unit;
    }
  }
  return std::nullopt;
}

GREYFIT_INLINE Conversion conversion(const Unit& from, const Unit& to) {
  detail::require(from.converts_to(to), "a quantity in ", si_symbol(from),
                  " cannot be converted to ", si_symbol(to));
  const bool cycles_are_turns = from.angle + from.cycles == to.angle + to.cycles;
  const double turns = cycles_are_turns ? from.cycles - to.cycles : 0;
  const double factor = from.factor / to.factor * std::pow(detail::units::turn, turns);
  // Two spellings of one unit may differ by the rounding of their prefixes.
  constexpr double rounding = 1e-14;
  return {std::abs(factor - 1) < rounding ? 1 : factor, (from.zero - to.zero) / to.factor};
}

GREYFIT_INLINE std::optional<Conversion> find_conversion(std::string_view from,
                                                         std::string_view to) {
  if (from == to) {
    return Conversion{};
  }
  const std::vector<Unit> sources = unit_readings(from, UnknownWords::label);
  for (const Unit& target : unit_readings(to, UnknownWords::label)) {
    for (const Unit& source : sources) {
      if (source.converts_to(target)) {
        return conversion(source, target);
      }
    }
  }
  return std::nullopt;
}

GREYFIT_INLINE Conversion conversion(std::string_view from, std::string_view to,
                                     std::string_view what) {
  if (const auto found = find_conversion(from, to)) {
    return *found;
  }
  const std::string failure =
      what.empty()
          ? detail::concat("'", from, "' cannot be converted to '", to, "'")
          : detail::concat(what, " is in '", from, "', which cannot be converted to '", to, "'");
  for (const std::string_view text : {from, to}) {
    detail::require(find_unit(text).has_value(), failure, ": '", text,
                    "' is not a known unit; write it with symbols such as mm, kN or rad/s");
  }
  detail::fail(failure, ": they measure different things");
}

GREYFIT_INLINE std::string si_symbol(const Unit& unit) {
  using detail::units::complexity;
  struct Named {
    std::string_view symbol;
    Dimensions dimensions;
  };
  // One named unit is drawn out, to the power 1 or -1, if it leaves less to write.
  constexpr double cost_of_a_name = 1.5;
  Named best{"", dimension::none};
  double best_power = 0;
  double least = complexity(unit.dimensions);
  for (const Named& named : {Named{"N", dimension::force}, Named{"V", dimension::voltage},
                             Named{"W", dimension::power}}) {
    for (const double power : {1.0, -1.0}) {
      const Dimensions rest = unit.dimensions / named.dimensions.pow(power);
      if (rest.powers[0] == 0 && complexity(rest) + cost_of_a_name < least) {
        least = complexity(rest) + cost_of_a_name;
        best = named;
        best_power = power;
      }
    }
  }
  const Dimensions rest = unit.dimensions / best.dimensions.pow(best_power);
  std::vector<std::pair<std::string, double>> parts(unit.labels.begin(), unit.labels.end());
  parts.emplace_back(best.symbol, best_power);
  std::size_t at = 0;
  for (const char* symbol : {"kg", "m", "s", "A", "K", "mol"}) {
    parts.emplace_back(symbol, rest.powers[at++]);
  }
  parts.emplace_back("rad", unit.angle);
  return detail::units::written(parts);
}

}  // namespace greyfit
