/// @file
/// Finds the unit that ends a name, as in `x_mm`, `force kN` or `frequency_rad_s`.
///
/// Subscripts look the same: `theta_m` is a motor's angle, and `x_min` a minimum. So an ending that
/// could be either counts only where the rest of the name is a quantity of its dimensions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/record.hpp"
#include "greyfit/core/units.hpp"
#include "greyfit/detail/io/headings.hpp"

namespace greyfit::detail::reading {

/// Whether a name says that it is a quantity which this unit measures.
GREYFIT_LAZY [[nodiscard]] inline bool names_quantity_in(std::string_view name, const Unit& unit) {
  constexpr std::string_view rates = "speed|velocity|vel|v|omega|rate|gyro";
  constexpr std::string_view accelerations = "acceleration|accel|acc|a|ax|ay|az";
  for (const auto& [words, dimensions] :
       std::initializer_list<std::pair<std::string_view, Dimensions>>{
           {"x|y|z|q|position|pos|displacement|disp|deflection|length|height|level|travel|stroke|"
            "distance|extension",
            dimension::length},
           {rates, dimension::velocity},
           {rates, dimension::frequency},
           {accelerations, dimension::acceleration},
           {"f|w|omega|frequency|freq|frequenz", dimension::frequency},
           {"time|duration", dimension::time},
           {"mass", dimension::mass},
           {"f|force|load|thrust", dimension::force},
           {"torque|moment|tau", dimension::torque},
           {"p|pressure|stress", dimension::pressure},
           {"power", dimension::power},
           {"current", dimension::current},
           {"temperature|temp", dimension::temperature}}) {
    if (unit.is(dimensions) && has_word(name, words)) {
      return true;
    }
  }
  return unit.is(dimension::none) && unit.angle == 1 && has_word(name, "angle|theta|phase");
}

/// Whether an ending is a unit whatever stands before it.
GREYFIT_LAZY [[nodiscard]] inline bool is_surely_unit(std::string_view ending) {
  const std::string_view first = ending.substr(0, ending.find_first_of("_ "));
  const std::vector<std::string> words = words_of(first);
  if (words.empty() || is_one_of(first, "N|V") || (first == "m" && ending.starts_with("m_s"))) {
    return is_one_of(first, "N|V|m|%");
  }
  return words.size() > 1 ||
         (words[0].size() > 1 &&
          !is_one_of(words[0], "in|min|ms|amp|bar|rev|turn|day|count|counts|samples|strain|ma|pa"));
}

/// The unit at the end of a name; empty if there is none.
GREYFIT_LAZY [[nodiscard]] inline std::string unit_in_name(std::string_view name) {
  std::string sure;
  for (auto at = name.find_first_of("_ ", 1); at != std::string_view::npos;
       at = name.find_first_of("_ ", at + 1)) {
    const std::string_view ending = without_brackets(name.substr(at + 1));
    // `temp_F` is in Fahrenheit, but `x_d` and `force_dyn` are in neither days nor dynes.
    if (ending.empty() || is_digit(ending.front()) || ending == "M" || ending == "n" ||
        (is_likelier_name(ending) && ending != "F")) {
      continue;
    }
    const std::vector<Unit> readings = unit_readings(ending);
    const auto fitting = std::ranges::find_if(
        readings, [&](const Unit& unit) { return names_quantity_in(name.substr(0, at), unit); });
    if (fitting != readings.end()) {
      const bool plain = fitting == readings.begin() && !contains(ending, "_");
      const bool in_si = fitting->factor == 1 && fitting->zero == 0 && fitting->cycles == 0;
      return !plain && in_si ? si_symbol(*fitting) : std::string(ending);
    }
    if (sure.empty() && !readings.empty() && is_surely_unit(ending)) {
      sure = ending;
    }
  }
  return sure;
}

/// Gives each channel without a unit the one in its name. The name stays as it is.
GREYFIT_LAZY inline void take_units_from_names(Record& record) {
  bool customary = record.axis && !unit_in_name(record.axis->name).empty();
  bool has_output = false;
  std::vector<Channel*> inches;
  for (Channel& channel : record.channels) {
    if (!channel.unit.empty() || !channel.labels.empty()) {
      continue;
    }
    has_output = has_output || has_word(channel.name, "out");
    if (const std::string unit = unit_in_name(channel.name); unit == "in") {
      inches.push_back(&channel);
    } else {
      channel.unit = unit;
      customary = customary || !unit.empty();
    }
  }
  // `x_in` may be an input, unless the other names end in units too.
  for (Channel* channel : has_output ? std::vector<Channel*>() : inches) {
    channel->unit = customary ? "in" : "";
    record.warnings.push_back(
        {"assumed_unit",
         concat(record.name, ": '", channel->name, "' is ", customary ? "" : "not ",
                "taken to be in inches; to say otherwise, add its unit in square brackets")});
  }
}

}  // namespace greyfit::detail::reading
