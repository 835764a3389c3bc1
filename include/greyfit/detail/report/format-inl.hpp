/// @file
/// The bodies of report/format.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "greyfit/report/format.hpp"

namespace greyfit {

namespace detail {

GREYFIT_INLINE std::string printed(double value, std::chars_format format, int precision) {
  std::array<char, 400> buffer{};
  char* const first = buffer.data();
  return {first, std::to_chars(first, first + buffer.size(), value, format, precision).ptr};
}

GREYFIT_INLINE std::string with_decimals(double value, int decimals) {
  std::string text = printed(value, std::chars_format::fixed, std::clamp(decimals, 0, 40));
  return text[0] == '-' && text.find_first_not_of("-0.") == text.npos ? text.substr(1) : text;
}

GREYFIT_INLINE int decimal_exponent(double value, int digits) {
  const std::string text = printed(value, std::chars_format::scientific, digits - 1);
  return std::stoi(text.substr(text.find('e') + 1));
}

GREYFIT_INLINE double shift_decimal(double value, int exponent) {
  const int half = exponent / 2;
  return value * std::pow(10.0, -half) * std::pow(10.0, half - exponent);
}

}  // namespace detail

GREYFIT_INLINE std::string format_number(double value, int digits) {
  detail::require(digits >= 1 && digits <= 17, "a number has 1 to 17 digits, not ", digits);
  if (!std::isfinite(value)) {
    return std::isnan(value) ? "-" : value > 0 ? "inf" : "-inf";
  }
  const int exponent = detail::decimal_exponent(value, digits);
  if (value == 0 || (exponent >= digits && exponent < 6)) {
    return detail::with_decimals(value, 0);
  }
  const std::string text = detail::printed(value, std::chars_format::general, digits);
  const std::size_t mark = text.find('e');
  return mark == text.npos ? text : text.substr(0, mark + 1) + std::to_string(exponent);
}

namespace detail {

GREYFIT_INLINE SdRounding::SdRounding(double value, double sd) {
  if (!std::isfinite(value) || !std::isfinite(sd) || sd <= 0) {
    return;
  }
  const int leading = decimal_exponent(std::max(std::abs(value), sd), 15);
  // A fit to exact data has an sd at the level of rounding, where digits mean nothing.
  last_ = decimal_exponent(sd, 2) - 1;
  exact_ = leading - last_ > 11;
  usable_ = !exact_;
  exponent_ = leading < -4 || leading > 5 || last_ > 2 ? leading : 0;
}

GREYFIT_INLINE std::string SdRounding::value(double number) const {
  if (!usable_ || !std::isfinite(number)) {
    return format_number(number, 6);
  }
  const double rounded = last_ > exponent_ ? std::round(shift_decimal(number, last_)) *
                                                 std::pow(10.0, last_ - exponent_)
                                           : shift_decimal(number, exponent_);
  // "0.00" would hide a value of 0.002, and "0.0e6" one of a thousand.
  const bool plain_zero = number == 0 && exponent_ == 0;
  if (!plain_zero && std::abs(shift_decimal(number, last_)) <= 0.5) {
    return format_number(number, 2);
  }
  return with_decimals(rounded, exponent_ - last_) +
         (exponent_ == 0 ? "" : "e" + std::to_string(exponent_));
}

GREYFIT_INLINE std::string SdRounding::sd(double number) const {
  if (!usable_) {
    return format_number(number, 2);
  }
  if (exponent_ != 0 && exponent_ > last_ + 2) {  // 3.4e5 reads better than 0.00034e9.
    return with_decimals(shift_decimal(number, last_ + 1), 1) + "e" + std::to_string(last_ + 1);
  }
  return value(number);
}

}  // namespace detail

GREYFIT_INLINE std::string format_with_sd(double value, double sd) {
  const detail::SdRounding rounding(value, sd);
  return rounding.value(value) +
         (sd > 0 && !rounding.exact() ? " \xC2\xB1 " + rounding.sd(sd) : "");
}

}  // namespace greyfit
