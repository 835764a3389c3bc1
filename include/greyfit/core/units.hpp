/// @file
/// Units as people write them, and conversions between them.
///
/// A unit is made of symbols or English names, with prefixes, products, quotients and powers:
/// `kN/m`, `N s/m`, `mNm`, `m/s^2`, `m/s2`, `m s-2`, `m_s2`, `1/min`, `(m/s^2)/N`, `0.1 mm`.
/// Superscripts, the middle dot, and the signs for micro, degree and ohm are read from UTF-8.
/// Some texts have several readings: `g` is a gram or gravity, `lb` a mass or a force, and `N_m` a
/// product or a quotient. The dimensions that are wanted decide.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/dimensions.hpp"

namespace greyfit {

/// Every reading of a text, the likeliest first; none if it is no unit or is empty. Brackets around
/// it are ignored, and `1` and `-` are ratios.
[[nodiscard]] std::vector<Unit> unit_readings(std::string_view text,
                                              UnknownWords unknown = UnknownWords::refuse);

/// The likeliest reading, if there is one.
[[nodiscard]] std::optional<Unit> find_unit(std::string_view text);

/// The likeliest reading that has these dimensions, if there is one.
[[nodiscard]] std::optional<Unit> find_unit(std::string_view text, const Dimensions& wanted);

/// Takes values from one unit to another.
struct Conversion {
  double factor = 1;  ///< All that a difference or an error bar needs.
  double offset = 0;  ///< Not 0 only between scales of temperature.

  /// The value in the new unit.
  [[nodiscard]] double operator()(double value) const { return value * factor + offset; }

  /// The way back.
  [[nodiscard]] Conversion inverse() const { return {1 / factor, -offset / factor}; }

  /// Whether values stay as they are.
  [[nodiscard]] bool is_identity() const { return factor == 1 && offset == 0; }
};

/// Between two readings. Against an angle, Hz and 1/min count turns, and 1/s counts radians: so
/// 1 Hz is 60 rpm, 6.28 rad/s and 1 1/s. Throws InvalidArgument unless `from.converts_to(to)`.
[[nodiscard]] Conversion conversion(const Unit& from, const Unit& to);

/// By the likeliest readings that agree, if any do. An unknown word converts only to itself.
[[nodiscard]] std::optional<Conversion> find_conversion(std::string_view from, std::string_view to);

/// As find_conversion(), but throws InvalidArgument, naming both units and `what` is converted,
/// such as "column 'x'".
[[nodiscard]] Conversion conversion(std::string_view from, std::string_view to,
                                    std::string_view what = "");

/// The SI unit of the same kind, as text that reads back: `N/m`, `rad/s^2`, or `1` for a ratio.
[[nodiscard]] std::string si_symbol(const Unit& unit);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/units/units-inl.hpp"
#endif
