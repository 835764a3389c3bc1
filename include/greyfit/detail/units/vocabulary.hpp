/// @file
/// The words that units are made of, and what each can mean.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <numbers>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/dimensions.hpp"

namespace greyfit::detail::units {

using Readings = std::vector<Unit>;

/// Whether a word is in a list whose entries are separated by spaces.
[[nodiscard]] constexpr bool listed(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    const std::size_t end = std::min(list.find(' '), list.size());
    if (list.substr(0, end) == word) {
      return true;
    }
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return false;
}

struct Meaning {
  std::string_view symbols;  ///< In this case of letters.
  std::string_view names;  ///< In any case, and with a prefix in words. A plural's `s` is implied.
  double factor;
  Dimensions dimensions;
  std::string_view prefixes = {};  ///< Those that a symbol takes.
  double angle = 0;
  double cycles = 0;
  double zero = 0;
};

inline constexpr std::string_view thousands = "p n u m k K M G";
inline constexpr double turn = 2 * std::numbers::pi;
inline constexpr double gravity = 9.80665;
inline constexpr double inch = 0.0254;
inline constexpr double foot = 0.3048;
inline constexpr double mile = 1609.344;
inline constexpr double pound = 0.45359237;
inline constexpr double pound_force = pound * gravity;
inline constexpr double day = 86400;
inline constexpr Dimensions volume = dimension::length.pow(3);
inline constexpr Dimensions charge = dimension::current * dimension::time;
inline constexpr Dimensions resistance = dimension::voltage / dimension::current;
inline constexpr Dimensions flux = dimension::voltage * dimension::time;

/// Where a word is listed twice, the first meaning is the likelier.
// clang-format off
inline constexpr auto meanings = std::to_array<Meaning>({
    {"m", "meter metre", 1, dimension::length, "p n u m c d k K"},
    {"M", "", 1, dimension::length},
    {"MM", "", 1e-3, dimension::length},
    {"CM", "", 1e-2, dimension::length},
    {"UM", "micron", 1e-6, dimension::length},
    {"in IN", "inch inches", inch, dimension::length, "u"},
    {"mil mils", "thou", inch / 1000, dimension::length},
    {"ft FT", "foot feet", foot, dimension::length},
    {"yd", "yard", 3 * foot, dimension::length},
    {"mi", "mile", mile, dimension::length},
    {"l L", "liter litre", 1e-3, volume, "n u m c d"},
    {"cc", "", 1e-6, volume},
    {"gal", "gallon", 231 * inch * inch * inch, volume},
    {"", "lpm", 1e-3 / 60, volume / dimension::time},
    {"", "gpm", 231 * inch * inch * inch / 60, volume / dimension::time},
    // With the Cyrillic es and the Chinese miao.
    {"s S sec secs \xD1\x81 \xE7\xA7\x92", "sec second sek sekunde sekunden seconde segundo", 1,
     dimension::time, "p n u m"},
    {"\xD0\xBC\xD1\x81", "millis", 1e-3, dimension::time},
    {"", "micros", 1e-6, dimension::time},
    {"", "nanos", 1e-9, dimension::time},
    {"", "min minute minuten", 60, dimension::time},
    {"h", "hr hour", 3600, dimension::time},
    {"d", "day", day, dimension::time},
    {"wk", "week", 7 * day, dimension::time},
    {"", "month", 365.25 * day / 12, dimension::time},
    {"", "yr year", 365.25 * day, dimension::time},
    {"Hz hz HZ", "hertz cps", 1, dimension::frequency, thousands, 0, 1},
    {"sps Sps SPS", "", 1, dimension::frequency, "k M G", 0, 1},
    {"", "cpm", 1.0 / 60, dimension::frequency, "", 0, 1},
    {"Sa", "cycle sample", 1, dimension::none, "k M G", 0, 1},
    {"rad", "rad radian", 1, dimension::none, "n u m", 1},
    {"deg", "deg degree", turn / 360, dimension::none, "m", 1},
    {"", "arcmin", turn / 360 / 60, dimension::none, "", 1},
    {"", "arcsec", turn / 360 / 3600, dimension::none, "", 1},
    {"", "turn rev revolution", turn, dimension::none, "", 1},
    {"rpm RPM", "rpm", turn / 60, dimension::frequency, "k", 1},
    {"", "rps", turn, dimension::frequency, "", 1},
    {"", "dps", turn / 360, dimension::frequency, "", 1},
    {"g", "gram gramme", 1e-3, dimension::mass, "p n u m k K"},
    {"KG kgs", "", 1, dimension::mass},
    {"t", "tonne", 1e3, dimension::mass},
    {"", "lb lbm pound", pound, dimension::mass},
    {"", "oz ounce", pound / 16, dimension::mass},
    {"", "slug", pound_force / foot, dimension::mass},
    {"g G gn", "gee", gravity, dimension::acceleration, "u m"},
    {"Gal", "", 1e-2, dimension::acceleration, "u m"},
    {"", "ips", inch, dimension::velocity},
    {"", "mph", mile / 3600, dimension::velocity},
    {"", "kph kmh", 1 / 3.6, dimension::velocity},
    {"", "knot", 1852.0 / 3600, dimension::velocity},
    {"N", "newton", 1, dimension::force, "p n u m c da k K M G"},
    {"n", "", 1, dimension::force},
    {"kn", "", 1e3, dimension::force},
    {"gf", "", gravity / 1000, dimension::force},
    {"kp", "kgf", gravity, dimension::force},
    {"", "lbf lb pound", pound_force, dimension::force},
    {"", "ozf oz ounce", pound_force / 16, dimension::force},
    {"", "kip", 1000 * pound_force, dimension::force},
    {"", "pdl poundal", pound * foot, dimension::force},
    {"", "dyn dyne", 1e-5, dimension::force},
    {"Pa pa PA", "pascal", 1, dimension::pressure, "u m h k K M G"},
    {"bar", "bar", 1e5, dimension::pressure, "m"},
    {"", "psi", pound_force / (inch * inch), dimension::pressure},
    {"", "ksi", 1000 * pound_force / (inch * inch), dimension::pressure},
    {"", "atm", 101325, dimension::pressure},
    {"", "torr", 101325.0 / 760, dimension::pressure},
    {"", "mmhg", 133.322387415, dimension::pressure},
    {"J", "joule", 1, dimension::torque, thousands},
    {"cal", "calorie", 4.184, dimension::torque, "k"},
    {"", "btu", 1055.05585262, dimension::torque},
    {"W w", "watt", 1, dimension::power, "n u m k K M G"},
    {"hp", "horsepower", 550 * foot * pound_force, dimension::power},
    {"A", "amp ampere", 1, dimension::current, "p n u m k"},
    {"ma", "", 1e-3, dimension::current},
    {"V v", "volt", 1, dimension::voltage, "n u m k K"},
    {"ohm Ohm ohms Ohms", "ohm", 1, resistance, thousands},
    {"S", "siemens", 1, resistance.pow(-1), "p n u m"},
    {"H", "henry", 1, flux / dimension::current, "n u m"},
    {"Wb", "weber", 1, flux, "u m"},
    {"T", "tesla", 1, flux / dimension::length.pow(2), "n u m"},
    {"K", "kelvin degk", 1, dimension::temperature, "m"},
    {"C oC", "degc celsius", 1, dimension::temperature, "", 0, 0, 273.15},
    {"F oF", "degf fahrenheit", 5.0 / 9, dimension::temperature, "", 0, 0, 459.67 * 5 / 9},
    {"", "degr rankine", 5.0 / 9, dimension::temperature},
    {"C", "coulomb", 1, charge, "p n u m"},
    {"F", "farad", 1, charge / dimension::voltage, "p n u m"},
    {"mol", "mol mole", 1, dimension::amount, "p n u m k"},
    {"M", "molar", 1e3, dimension::amount / volume, "p n u m"},
    {"%", "percent pct", 1e-2, dimension::none},
    {"", "permille", 1e-3, dimension::none},
    {"ue", "ppm", 1e-6, dimension::none},
    {"strain", "strain dimensionless unitless ratio", 1, dimension::none, "u m"},
});
// clang-format on

struct Prefix {
  std::string_view symbol;
  std::string_view name;
  double factor;
};

inline constexpr auto prefixes = std::to_array<Prefix>({{"p", "pico", 1e-12},
                                                        {"n", "nano", 1e-9},
                                                        {"u", "micro", 1e-6},
                                                        {"m", "milli", 1e-3},
                                                        {"c", "centi", 1e-2},
                                                        {"d", "deci", 0.1},
                                                        {"da", "deca", 10},
                                                        {"h", "hecto", 100},
                                                        {"k", "kilo", 1e3},
                                                        {"K", "kilo", 1e3},
                                                        {"M", "mega", 1e6},
                                                        {"G", "giga", 1e9}});

[[nodiscard]] inline std::string lower_case(std::string_view word) {
  std::string result(word);
  for (char& letter : result) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return result;
}

[[nodiscard]] constexpr bool is_named(std::string_view word, std::string_view names) {
  return listed(word, names) ||
         (word.ends_with('s') && listed(word.substr(0, word.size() - 1), names));
}

/// The size of the prefix with which a word has this meaning: 1 for none, and 0 if it has not.
[[nodiscard]] inline double prefix_of(std::string_view word, std::string_view lower,
                                      const Meaning& meaning) {
  if (listed(word, meaning.symbols) || is_named(lower, meaning.names)) {
    return 1;
  }
  for (const Prefix& prefix : prefixes) {
    if ((word.starts_with(prefix.symbol) && listed(prefix.symbol, meaning.prefixes) &&
         listed(word.substr(prefix.symbol.size()), meaning.symbols)) ||
        (lower.starts_with(prefix.name) &&
         is_named(lower.substr(prefix.name.size()), meaning.names))) {
      return prefix.factor;
    }
  }
  return 0;
}

/// What a word means as one unit.
[[nodiscard]] inline Readings single_word(std::string_view word) {
  const std::string lower = lower_case(word);
  if (is_named(lower, "count cnt lsb tick")) {
    return {Unit{.labels = {{"count", 1}}}};
  }
  if (listed(lower, "db dbv dbm eu px")) {
    return {Unit{.labels = {{lower == "db" ? "dB" : std::string(word), 1}}}};
  }
  Readings readings;
  for (const Meaning& meaning : meanings) {
    if (const double prefix = prefix_of(word, lower, meaning); prefix > 0) {
      readings.push_back({prefix * meaning.factor, meaning.dimensions, meaning.zero, meaning.angle,
                          meaning.cycles});
    }
  }
  return readings;
}

/// Products that are written as one word, such as `mNm`. Any other would make units of plain words.
struct Compound {
  std::string_view first;
  std::string_view second;
};

inline constexpr auto compounds =
    std::to_array<Compound>({{"N uN mN cN daN kN KN MN kgf kp gf", "m cm mm s"},
                             {"n kn N", "m mm M MM"},
                             {"kg g", "m cm mm"},
                             {"lb lbf oz ozf", "in ft"},
                             {"in ft", "lb lbs lbf oz"},
                             {"Nm mNm Nmm Pa mPa V mV A W", "s"},
                             {"W kW A mA", "h"}});

}  // namespace greyfit::detail::units
