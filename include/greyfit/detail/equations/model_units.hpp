/// @file
/// What is known of the unit of a term, and of a whole model once its units are reconciled.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>
#include <string>
#include <vector>

#include "greyfit/core/dimensions.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/core/warning.hpp"

namespace greyfit::detail::equations {

/// The numbers that multiply a term. They may be a conversion that was written by hand.
struct Factors {
  double all = 1;  ///< The size of their product; NaN in a sum whose terms differ in it.
  double odd = 1;  ///< The same without those that formulas are full of, such as 2 and pi.
  bool any = false;

  [[nodiscard]] static Factors of(double number) {
    const double size = std::abs(number);
    if (size == 0 || size == 1) {
      return {};
    }
    const double whole = size < 1 ? 1 / size : size;
    const bool plain = size == std::numbers::pi || whole == 2 || whole == 3 || whole == 4 ||
                       whole == 6 || whole == 8 || whole == 12;
    return {size, plain ? 1 : size, true};
  }

  [[nodiscard]] Factors times(const Factors& other, double power) const {
    return {all * std::pow(other.all, power), odd * std::pow(other.odd, power), any || other.any};
  }

  /// Of a sum of two terms in the same unit.
  [[nodiscard]] Factors beside(const Factors& other) const {
    if (!any || !other.any) {
      return {};
    }
    if (all == other.all) {
      return *this;
    }
    return odd == 1 || other.odd == 1 ? Factors{.any = true} : Factors{missing, missing, true};
  }

  enum class Role : std::uint8_t { physical, conversion, unclear };

  /// What they are in a term that needs the factor `wanted` to suit its place.
  [[nodiscard]] Role role(double wanted) const {
    constexpr double rounding = 0.005;    // As in 57.3, 9.8 and 0.105.
    constexpr double largest_plain = 50;  // No run of plain numbers makes a larger conversion.
    if (any && (std::abs(all / wanted - 1) < rounding || std::abs(odd / wanted - 1) < rounding)) {
      return Role::conversion;
    }
    const double distance = std::abs(std::log(wanted));
    const bool apart = distance > std::log(largest_plain) || std::abs(std::log(all)) < distance / 2;
    return odd == 1 && apart ? Role::physical : Role::unclear;
  }
};

struct Quantity {
  /// A name that declares no unit stands in it as a label that begins with `?`.
  Unit unit{};
  Factors factors{};
  std::optional<double> value{};  ///< If it is constant.
  bool bare = false;              ///< A number, which takes the unit of whatever it meets.
  bool opaque = false;            ///< Nothing can be said of its unit.
  bool inferred = false;          ///< It has a name that declares no unit.
  bool named = false;             ///< A name, or a sum of names.
  bool state = false;             ///< A state's name alone.
  bool absolute = false;          ///< A temperature that is no difference.
};

struct ModelUnits {
  std::string time = "s";
  double seconds = 1;                 ///< In one unit of time.
  std::vector<std::string> labels{};  ///< The unit of each statement, declared or implied.
  /// For each statement whose unit is known: what its column must be converted to.
  std::vector<std::optional<Quantity>> quantities{};
  std::vector<std::string> arguments{};  ///< The unit of each curve's.
  /// For each state: from the last term of its equation, as written, to its rate per second.
  std::vector<double> rate_factors{};
  std::vector<Warning> warnings{};
};

}  // namespace greyfit::detail::equations
