/// @file
/// The units of a Universal File's function: from its own labels, or else from its data types and
/// the system of units in dataset 164.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/units.hpp"
#include "greyfit/detail/io/headings.hpp"
#include "greyfit/detail/io/numbers.hpp"
#include "greyfit/detail/io/response_units.hpp"

namespace greyfit::detail::reading {

/// Dataset 164's units of length and force; empty if the file has none.
struct UffSystem {
  std::string length{};
  std::string force{};

  UffSystem() = default;

  /// A standard system is known by its code. The factors of any other are its units in one SI unit.
  UffSystem(double code, const std::vector<double>& factors) {
    constexpr std::array lengths{"", "m", "ft", "m", "ft", "mm", "cm", "in", "mm", "", "mm"};
    constexpr std::array forces{"", "N", "lbf", "kgf", "pdl", "mN", "cN", "lbf", "kgf", "", "N"};
    const std::size_t at = code >= 1 && code <= 10 ? static_cast<std::size_t>(code) : 0;
    length = lengths.at(at);
    force = forces.at(at);
    if (length.empty() && factors.size() >= 2 && factors[0] > 0 && factors[1] > 0) {
      length = unit_of_size(1 / factors[0], {"m", "cm", "mm", "um", "in", "ft"});
      force = unit_of_size(1 / factors[1], {"N", "kN", "cN", "mN", "lbf", "kgf", "pdl"});
    }
  }

 private:
  /// The unit of this size in SI, or else a multiple of the first, such as `(0.5 m)`.
  static std::string unit_of_size(double size, const std::vector<const char*>& known) {
    constexpr double rounding = 1e-4;  // Some writers give the factors five digits.
    for (const char* name : known) {
      const double own = conversion(name, known.front()).factor;
      if (std::abs(size - own) <= rounding * own) {
        return name;
      }
    }
    return concat("(", size, " ", known.front(), ")");
  }
};

/// A compound unit in brackets, ready to be divided, multiplied or squared.
[[nodiscard]] inline std::string grouped(const std::string& unit) {
  return unit.find_first_of("/ ") == std::string::npos || is_bracketed(unit)
             ? unit
             : concat("(", unit, ")");
}

/// One of the lines that describe the abscissa, the ordinate and its denominator.
struct UffQuantity {
  enum Type {
    general = 1,
    stress = 2,
    displacement = 8,
    reaction = 9,
    velocity = 11,
    acceleration = 12,
    force = 13,
    pressure = 15,
    time = 17,
    frequency = 18,
    rpm = 19
  };

  double type = 0;
  double length_power = 0;
  double force_power = 0;
  std::string label{};
  std::string unit{};

  /// Four integers, then two texts of 20 columns with a blank before each.
  GREYFIT_LAZY explicit UffQuantity(std::string_view line) {
    double temperature_power = 0;
    for (double* field : {&type, &length_power, &force_power, &temperature_power}) {
      line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
      Decimal number;
      if (take_decimal(line, '.', number)) {
        *field = to_double(number);
      }
    }
    if (temperature_power != 0) {
      length_power = force_power = 0;  // Its unit is then left unknown.
    }
    std::size_t split = std::min<std::size_t>(21, line.size());
    while (split > 0 && split < line.size() && line[split] != ' ') {
      --split;
    }
    label = text_of(line.substr(0, split));
    unit = text_of(without_brackets(line.substr(split)));
  }

  GREYFIT_LAZY static std::string text_of(std::string_view field) {
    return fold(field) == "none" ? "" : clean(field);
  }

  [[nodiscard]] bool is(Type wanted) const { return type == static_cast<int>(wanted); }
  [[nodiscard]] bool is_force() const { return is(force) || is(reaction); }

  /// The unit that the line gives, or else the one that its data type has in the system. About an
  /// axis of rotation, motion is an angle and a force is a moment.
  [[nodiscard]] std::string unit_in(const UffSystem& system, bool rotation) const {
    if (!unit.empty() || system.length.empty()) {
      return unit;
    }
    if (is(displacement) || is(velocity) || is(acceleration)) {
      return concat(rotation ? "rad" : system.length,
                    is(displacement) ? "" : (is(velocity) ? "/s" : "/s^2"));
    }
    if (is_force()) {
      return product(system, 1, rotation ? 1 : 0);
    }
    if (is(stress) || is(pressure)) {
      return product(system, 1, rotation ? -1 : -2);
    }
    return is(general) ? product(system, force_power, length_power) : "";
  }

 private:
  /// Such as `N mm` or `N/mm^2`.
  static std::string product(const UffSystem& system, double force_power, double length_power) {
    std::string above;
    std::string below;
    for (const auto& [name, power] :
         {std::pair(system.force, force_power), std::pair(system.length, length_power)}) {
      std::string& side = power > 0 ? above : below;
      if (power != 0) {
        side += concat(side.empty() ? "" : " ", name,
                       std::abs(power) == 1 ? "" : concat("^", std::abs(power)));
      }
    }
    return below.empty() ? above : concat(above.empty() ? "1" : above, "/", grouped(below));
  }
};

/// What a function is that was derived from signals and is no response; empty for other types.
[[nodiscard]] inline std::string derived_function(std::string_view type) {
  // clang-format off
  constexpr std::array names{
      "", "", "auto spectrum", "cross spectrum", "", "", "coherence", "autocorrelation",
      "cross correlation", "power spectral density", "energy spectral density",
      "probability density", "spectrum", "cumulative distribution", "peaks and valleys",
      "stress cycles", "strain cycles", "orbit", "mode indicator", "force pattern", "partial power",
      "partial coherence", "eigenvalue", "eigenvector", "shock response spectrum", "filter",
      "multiple coherence", "order function"};
  // clang-format on
  const double code = parse_number(type, '.').value_or(0);
  return code >= 0 && code < names.size() ? names.at(static_cast<std::size_t>(code)) : "";
}

/// The unit of a function's values, from those of its ordinate and denominator. A `labelled`
/// ordinate's unit is taken as it is written.
GREYFIT_LAZY [[nodiscard]] inline std::string function_unit(std::string_view type,
                                                            const std::string& above,
                                                            const std::string& below,
                                                            bool labelled) {
  if (above.empty() || is_one_of(type, "6|21|26")) {
    return "";
  }
  if (is_one_of(type, "3|8") && !hertz_per(below)) {
    return below.empty() ? (labelled ? above : "") : concat(grouped(above), " ", grouped(below));
  }
  if (is_one_of(type, "2|7|9|10") && !labelled) {
    return concat(grouped(above), "^2", type == "9" ? "/Hz" : (type == "10" ? " s/Hz" : ""));
  }
  const bool complete =
      is_one_of(type, "2|7|9|10")
          ? !hertz_per(below) || contains(fold(above), "hz")
          : ratio_of_unit(above).known() && (contains(above, "/") || below.empty());
  return below.empty() || complete ? above : concat(grouped(above), "/", grouped(below));
}

}  // namespace greyfit::detail::reading
