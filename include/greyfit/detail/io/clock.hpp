/// @file
/// Time stamps, split exactly into whole seconds and a fraction.
///
/// A double holds 1.7e9 s only to 2e-7 s. So the whole seconds of the first stamp are taken off
/// each stamp as integers, and only the small remainder becomes a double.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "greyfit/detail/io/headings.hpp"
#include "greyfit/detail/io/numbers.hpp"
#include "greyfit/detail/io/text.hpp"

namespace greyfit::detail::reading {

inline constexpr std::int64_t seconds_per_day = 86'400;

struct Stamp {
  std::int64_t seconds = 0;
  double fraction = 0;
};

/// number * 10^power as a stamp; nothing if it is negative or beyond 1e15 s.
[[nodiscard]] inline std::optional<Stamp> to_stamp(const Decimal& number, int power) {
  const std::ptrdiff_t whole = std::ssize(number.whole);
  const std::ptrdiff_t point = whole + number.exponent + power;
  if (number.negative || point < 0 || point > 15) {
    return std::nullopt;
  }
  const std::ptrdiff_t count = whole + std::ssize(number.fraction);
  const auto digit = [&](std::ptrdiff_t at) {
    const std::string_view run = at < whole ? number.whole : number.fraction;
    return at < count ? run[static_cast<std::size_t>(at < whole ? at : at - whole)] - '0' : 0;
  };
  Stamp stamp;
  for (std::ptrdiff_t at = 0; at < point; ++at) {
    stamp.seconds = 10 * stamp.seconds + digit(at);
  }
  std::int64_t rest = 0;
  double scale = 1;
  for (std::ptrdiff_t at = point; at < count && at < point + 18; ++at) {
    rest = 10 * rest + digit(at);
    scale *= 10;
  }
  stamp.fraction = static_cast<double>(rest) / scale;
  return stamp;
}

/// A time of day with or without a date.
struct ClockTime {
  Stamp time{};                       ///< From midnight, less the zone's offset.
  std::optional<std::int64_t> day{};  ///< From 1970, if the date has one reading.
  std::int64_t day_first = 0;         ///< The readings of a date such as 01/02/2024, or 0.
  std::int64_t month_first = 0;
};

/// Parses `2024-03-01T12:00:00.25+01:00`, `01.03.2024 12:00:00,25`, `3/1/2024 1:00:00 PM`,
/// `01-Mar-2024 12:00:00`, `12:00:00.25` and `59:59.25`.
class ClockParser {
 public:
  GREYFIT_LAZY [[nodiscard]] static std::optional<ClockTime> parse(std::string_view text) {
    if (text.empty() || !is_digit(text.front()) || !contains(text, ":")) {
      return std::nullopt;
    }
    ClockParser parser(text);
    const bool dated = *std::ranges::find_if_not(text, is_digit) != ':';
    if ((!dated || parser.take_date()) && parser.take_time(dated) && parser.take_zone()) {
      return parser.result_;
    }
    return std::nullopt;
  }

 private:
  explicit ClockParser(std::string_view text) : rest_(text) {}

  bool take(std::string_view letters) {
    const bool found = !rest_.empty() && std::ranges::count(letters, rest_.front()) > 0;
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  /// -1 if there is no digit.
  int take_integer(int most_digits) {
    int value = -1;
    for (; most_digits > 0 && !rest_.empty() && is_digit(rest_.front()); --most_digits) {
      value = 10 * std::max(value, 0) + (rest_.front() - '0');
      rest_.remove_prefix(1);
    }
    return value;
  }

  static std::optional<std::int64_t> day_number(int year, int month, int day) {
    namespace chrono = std::chrono;
    if (month < 1 || month > 12 || day < 1 || day > 31) {
      return std::nullopt;
    }
    const auto date = chrono::year(year) / month / day;
    return date.ok() ? std::optional(chrono::sys_days(date).time_since_epoch().count())
                     : std::nullopt;
  }

  /// From 1; 0 if there is none.
  GREYFIT_LAZY int take_month_name() {
    constexpr std::string_view months = "jan feb mar apr may jun jul aug sep oct nov dec ";
    const bool possible = rest_.size() > 3 && !is_digit(rest_.front());
    const std::size_t at = possible ? months.find(fold(rest_.substr(0, 3)) + " ") : months.size();
    if (at >= months.size() || at % 4 != 0) {
      return 0;
    }
    rest_.remove_prefix(3);
    return static_cast<int>(at / 4) + 1;
  }

  GREYFIT_LAZY bool take_date() {
    const int first = take_integer(4);
    const bool dotted = rest_.starts_with('.');
    const bool separated = take("-/. ");
    const int named = take_month_name();
    const int second = named > 0 ? named : take_integer(2);
    const int third = separated && take(named > 0 ? "-/. " : "-/.") ? take_integer(4) : -1;
    const int year = third < 100 ? third + 2000 : third;
    if (third < 0 || !take("Tt _-")) {
      return false;
    }
    rest_ = trim(rest_);
    if (first > 31 || dotted || named > 0) {
      result_.day = first > 31 ? day_number(first, second, third) : day_number(year, second, first);
      return result_.day.has_value();
    }
    result_.day_first = day_number(year, second, first).value_or(0);
    result_.month_first = day_number(year, first, second).value_or(0);
    return result_.day_first != 0 || result_.month_first != 0;
  }

  bool take_time(bool dated) {
    int hour = take_integer(4);
    int minute = take(":") ? take_integer(2) : -1;
    const bool has_seconds = take(":");
    int second = has_seconds ? take_integer(2) : 0;
    const bool milliseconds = rest_.starts_with(':') && rest_.size() == 4;
    const char mark = rest_.starts_with(',') || milliseconds ? rest_.front() : '.';
    Decimal fraction;
    const bool has_fraction = rest_.starts_with(mark) && take_decimal(rest_, mark, fraction);
    result_.time.fraction = has_fraction ? to_double(fraction) : 0;
    if (hour < 0 || minute < 0 || minute > 59 || second < 0 || second > 60 ||
        result_.time.fraction > 1 || (!has_seconds && dated == has_fraction)) {
      return false;  // A bare 12:30 could be hours or minutes.
    }
    if (!has_seconds && !dated) {
      second = minute;
      minute = hour;
      hour = 0;
    }
    rest_ = trim(rest_);
    if (rest_.size() == 2 && is_one_of(rest_, "AM|PM|am|pm")) {
      hour = hour % 12 + (take("Pp") ? 12 : 0);
      rest_ = {};
    }
    result_.time.seconds = 3600 * hour + 60 * minute + second;
    return true;
  }

  bool take_zone() {
    const int sign = rest_.starts_with('-') ? -1 : 1;
    if (!take("+-")) {
      return rest_.empty() || is_one_of(rest_, "Z|z|UTC|GMT");
    }
    const int hours = take_integer(2);
    take(":");
    result_.time.seconds -= sign * (3600 * hours + 60 * std::max(take_integer(2), 0));
    return hours >= 0 && rest_.empty();
  }

  std::string_view rest_;
  ClockTime result_;
};

/// Turns the stamps of one column, in order, into seconds from an origin that the first one sets.
class Timeline {
 public:
  explicit Timeline(const TimeUnit& unit = {}) : unit_(unit) {}

  /// Whole seconds; 0 unless the first stamp is beyond 1e6 s.
  [[nodiscard]] double origin() const { return static_cast<double>(origin_); }

  [[nodiscard]] double seconds(const Decimal& number) {
    if ((!started_ || origin_ != 0) && unit_.factor == 1) {
      if (const auto stamp = to_stamp(number, unit_.power)) {
        const double exact = from_origin(*stamp);
        if (origin_ != 0) {
          return exact;
        }
      }
    }
    started_ = true;
    const double value = to_double(number);
    return (unit_.power == 0 && unit_.factor == 1 ? value : unit_.to_seconds(value)) - origin();
  }

  /// Nothing if a date such as 01/02/2024 changes by other than one day, which has two readings.
  [[nodiscard]] std::optional<double> seconds(const ClockTime& clock) {
    if (started_ && !clock.day) {
      const bool same_date =
          clock.day_first == last_.day_first && clock.month_first == last_.month_first;
      if (!same_date && clock.day_first != last_.day_first + 1 &&
          clock.month_first != last_.month_first + 1) {
        return std::nullopt;
      }
      const bool undated = clock.day_first == 0 && clock.month_first == 0;
      const bool past_midnight = last_.time.seconds - clock.time.seconds > seconds_per_day - 3600;
      days_ += static_cast<int>(!same_date || (undated && past_midnight));
    }
    last_ = clock;
    return from_origin(
        {clock.time.seconds + seconds_per_day * clock.day.value_or(days_), clock.time.fraction});
  }

 private:
  double from_origin(const Stamp& stamp) {
    if (!started_ && stamp.seconds >= 1'000'000) {
      origin_ = stamp.seconds;
    }
    started_ = true;
    return static_cast<double>(stamp.seconds - origin_) + stamp.fraction;
  }

  TimeUnit unit_;
  bool started_ = false;
  std::int64_t origin_ = 0;
  std::int64_t days_ = 0;
  ClockTime last_;
};

}  // namespace greyfit::detail::reading
