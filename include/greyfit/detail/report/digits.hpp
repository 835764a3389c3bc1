/// @file
/// Rounding for tables and plots. Include it through report/format.hpp, which has the bodies.
#pragma once

#include <charconv>
#include <string>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

[[nodiscard]] std::string printed(double value, std::chars_format format, int precision);

/// With a fixed number of decimals, and no sign on a zero.
[[nodiscard]] std::string with_decimals(double value, int decimals);

/// The power of ten of a finite value's first digit, once it is rounded to `digits`.
[[nodiscard]] int decimal_exponent(double value, int digits);

/// value / 10^exponent, in two steps so that the power neither overflows nor underflows.
[[nodiscard]] double shift_decimal(double value, int exponent);

/// Rounds values at the second digit of an sd. Outside 1e-4 to 1e6, or where that digit lies
/// in the thousands or above, they get a power of ten.
class SdRounding {
 public:
  SdRounding(double value, double sd);

  [[nodiscard]] std::string value(double number) const;

  [[nodiscard]] std::string sd(double number) const;

  /// Whether the sd is so far below the value that it tells only of rounding.
  [[nodiscard]] bool exact() const { return exact_; }

 private:
  int last_ = 0;
  int exponent_ = 0;
  bool usable_ = false;
  bool exact_ = false;
};

}  // namespace greyfit::detail
