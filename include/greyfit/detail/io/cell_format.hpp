/// @file
/// What a workbook's number format says that a number is (ECMA-376, 18.8.30 and 18.8.31).
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "greyfit/core/error.hpp"
#include "greyfit/detail/io/headings.hpp"

namespace greyfit::detail::reading {

struct CellFormat {
  bool date = false;   ///< It shows a day.
  bool clock = false;  ///< It shows hours, minutes or seconds.
  std::string unit{};  ///< As in `0.0 "mm"`.

  /// Of a format that is known by its number alone. Those from 27 on but 45 to 47 are Asian.
  [[nodiscard]] static CellFormat built_in(int number) {
    const auto among = [number](int first, int last) { return number >= first && number <= last; };
    return {.date = among(14, 17) || number == 22 || among(27, 31) || number == 36 || among(50, 58),
            .clock = among(18, 22) || among(32, 35) || among(45, 47)};
  }

  /// Letters count only outside quotes and brackets, but for the `[h]` of an elapsed time.
  [[nodiscard]] static CellFormat from_code(std::string_view code) {
    std::string letters;
    std::string literal;
    while (!code.empty() && code.front() != ';') {
      const char first = code.front();
      std::size_t length = contains("\\_*", {&first, 1}) ? 2 : 1;
      if (first == '"' || first == '[') {
        length = std::min(code.find(first == '"' ? '"' : ']', 1), code.size()) + 1;
      }
      const std::string_view inner = code.substr(1, length > 2 ? length - 2 : length - 1);
      if (first == '\\' || (first == '"' && length > 2)) {
        literal += inner;
      } else if (length == 1 || (first == '[' && is_one_of(fold(inner), "h|hh|m|mm|s|ss"))) {
        letters += fold(code.substr(0, length));
      }
      code.remove_prefix(std::min(length, code.size()));
    }
    const bool clock = letters.find_first_of("hs") != std::string::npos || contains(letters, "[m");
    return {.date = letters.find_first_of(clock ? "yd" : "ymd") != std::string::npos,
            .clock = clock,
            .unit = is_unit(literal) && !words_of(literal).empty() ? clean(literal) : ""};
  }
};

/// A count of days as `2024-03-01 12:00:00.250000`, or without a date as `36:00:00.000000`.
[[nodiscard]] inline std::string stamp_of_days(double days, bool dated, bool from_1904) {
  namespace chrono = std::chrono;
  constexpr double year_10000 = 2'958'466;
  if (!(days >= 0 && days < year_10000)) {
    return "not a time";
  }
  // Spreadsheets keep 15 digits, which leave a date 4 us off the millisecond that it stood for.
  const double whole = dated ? std::floor(days) : 0;
  const double exact = (days - whole) * 86'400e6;
  const double round = 1e3 * std::round(exact / 1e3);
  const chrono::microseconds time(
      std::llround(std::abs(round - exact) < 1e-14 * days * 86'400e6 ? round : exact));
  const chrono::hh_mm_ss clock(time);
  const auto padded = [](std::int64_t number, std::size_t digits) {
    const std::string text = std::to_string(number);
    return std::string(digits - std::min(digits, text.size()), '0') + text;
  };
  const std::string hours =
      concat(padded(clock.hours().count(), 2), ":", padded(clock.minutes().count(), 2), ":",
             padded(clock.seconds().count(), 2), ".", padded(clock.subseconds().count(), 6));
  const chrono::sys_days epoch =
      from_1904 ? chrono::year(1904) / 1 / 1 : chrono::year(1899) / 12 / 30;
  const chrono::year_month_day date(epoch + chrono::days(static_cast<int>(whole)));
  return dated ? concat(static_cast<int>(date.year()), "-",
                        padded(static_cast<unsigned>(date.month()), 2), "-",
                        padded(static_cast<unsigned>(date.day()), 2), " ", hours)
               : hours;
}

}  // namespace greyfit::detail::reading
