/// @file
/// The algebra of dimensions and units. core/units.hpp reads them from text.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <map>
#include <string>

namespace greyfit {

/// The kind of a quantity. An angle has no dimensions: see Unit::angle.
struct Dimensions {
  std::array<double, 6> powers{};  ///< Of kg, m, s, A, K and mol.

  /// Whether all the powers agree.
  bool operator==(const Dimensions&) const = default;

  /// Those of a power of the quantity.
  [[nodiscard]] constexpr Dimensions pow(double exponent) const {
    Dimensions result = *this;
    for (double& power : result.powers) {
      power *= exponent;
    }
    return result;
  }

  /// Those of a product.
  [[nodiscard]] constexpr Dimensions operator*(Dimensions other) const {
    for (std::size_t at = 0; at < powers.size(); ++at) {
      other.powers[at] += powers[at];
    }
    return other;
  }

  /// Those of a quotient.
  [[nodiscard]] constexpr Dimensions operator/(const Dimensions& other) const {
    return *this * other.pow(-1);
  }
};

/// The dimensions of common quantities.
namespace dimension {
inline constexpr Dimensions none{};                            ///< A ratio or an angle.
inline constexpr Dimensions mass{{1, 0, 0, 0, 0, 0}};          ///< kg.
inline constexpr Dimensions length{{0, 1, 0, 0, 0, 0}};        ///< m.
inline constexpr Dimensions time{{0, 0, 1, 0, 0, 0}};          ///< s.
inline constexpr Dimensions current{{0, 0, 0, 1, 0, 0}};       ///< A.
inline constexpr Dimensions temperature{{0, 0, 0, 0, 1, 0}};   ///< K.
inline constexpr Dimensions amount{{0, 0, 0, 0, 0, 1}};        ///< mol.
inline constexpr Dimensions frequency = none / time;           ///< 1/s, Hz or rad/s.
inline constexpr Dimensions velocity = length / time;          ///< m/s.
inline constexpr Dimensions acceleration = velocity / time;    ///< m/s^2.
inline constexpr Dimensions force = mass * acceleration;       ///< N.
inline constexpr Dimensions torque = force * length;           ///< N m, or J.
inline constexpr Dimensions pressure = force / length.pow(2);  ///< Pa.
inline constexpr Dimensions power = torque / time;             ///< W.
inline constexpr Dimensions voltage = power / current;         ///< V.
}  // namespace dimension

/// One reading of a unit. A value in it is `value * factor + zero` in SI.
struct Unit {
  double factor = 1;        ///< Its size in SI, with angles in radians.
  Dimensions dimensions{};  ///< What it measures.
  double zero = 0;          ///< 273.15 for degC alone. In a product, degrees are differences.
  double angle = 0;         ///< The power of angles in it: 1 for deg and rpm, -1 for N m/rad.
  double cycles = 0;        ///< The power of Hz in it. A cycle is a turn when it meets an angle.
  /// The powers of what has no size in SI, such as `count` or `dB`, and converts only to itself.
  std::map<std::string, double> labels{};

  /// Whether it measures a quantity of these dimensions.
  [[nodiscard]] bool is(const Dimensions& wanted) const {
    return dimensions == wanted && labels.empty();
  }

  /// Whether values can be converted between the two.
  [[nodiscard]] bool converts_to(const Unit& other) const {
    return dimensions == other.dimensions && labels == other.labels;
  }

  /// A power of the unit.
  [[nodiscard]] Unit pow(double exponent) const {
    Unit result{std::pow(factor, exponent), dimensions.pow(exponent), 0, angle * exponent,
                cycles * exponent};
    for (const auto& [label, power] : labels) {
      if (exponent != 0) {
        result.labels[label] = power * exponent;
      }
    }
    return result;
  }

  /// The product of two units.
  [[nodiscard]] Unit operator*(const Unit& other) const {
    Unit result{factor * other.factor, dimensions * other.dimensions, 0,
                angle + other.angle,   cycles + other.cycles,         labels};
    for (const auto& [label, power] : other.labels) {
      result.labels[label] += power;
      if (result.labels[label] == 0) {
        result.labels.erase(label);
      }
    }
    return result;
  }

  /// The quotient of two units.
  [[nodiscard]] Unit operator/(const Unit& other) const { return *this * other.pow(-1); }
};

/// What becomes of a word that is no unit, such as `cells`.
enum class UnknownWords {
  refuse,  ///< The text is no unit.
  label    ///< It joins Unit::labels.
};

}  // namespace greyfit
