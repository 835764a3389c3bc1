/// @file
/// Decides which column is time, and in what unit, from names, units and the first values.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/column_names.hpp"
#include "greyfit/detail/io/headings.hpp"
#include "greyfit/detail/io/name_units.hpp"
#include "greyfit/io/columns.hpp"
#include "greyfit/io/read_options.hpp"

namespace greyfit::detail::reading {

inline constexpr std::string_view time_words =
    "time|times|timestamp|timestamps|datetime|zeit|zeitstempel|temps|tiempo|tempo|tijd|tid|aika|"
    "czas|\xC4\x8D"
    "as|\xD0\xB2\xD1\x80\xD0\xB5\xD0\xBC\xD1\x8F|\xE6\x97\xB6\xE9\x97\xB4|\xE6\x99\x82\xE9\x96\x93|"
    "\xEC\x8B\x9C\xEA\xB0\x84";  // čas время 时间 時間 시간

inline constexpr std::string_view frequency_words =
    "frequency|frequencies|freq|frequenz|fr\xC3\xA9quence|frecuencia";  // fréquence

/// What the values of a column do, gaps aside.
struct Trend {
  double first = missing;
  double step = missing;  ///< The median.
  bool rising = false;    ///< Nearly always, so that one bad stamp is reported and not hidden.
  bool even = false;
  bool whole = true;

  GREYFIT_LAZY explicit Trend(const Channel& channel) {
    constexpr Index enough = 1000;
    std::vector<double> steps;
    double last = missing;
    for (const double value : channel.values.head(std::min(channel.values.size(), enough))) {
      if (!std::isfinite(value)) {
        continue;
      }
      whole = whole && value == std::floor(value);
      if (std::isnan(last)) {
        first = value;
      } else if (value != last) {
        steps.push_back(value - last);
      }
      last = value;
    }
    if (!steps.empty() && channel.labels.empty() && channel.imaginary.size() == 0) {
      std::ranges::sort(steps);
      step = steps[steps.size() / 2];
      const std::size_t few = (steps.size() + 6) / 10;
      rising = steps[few] > 0;
      even = rising && steps[few] > 0.75 * step && steps[steps.size() - 1 - few] < 1.25 * step;
    }
  }
};

GREYFIT_LAZY [[nodiscard]] inline bool is_counter(const Channel& channel) {
  constexpr std::string_view names =
      "sample|samples|sequence|seq|index|idx|count|counter|frame|frames|point|points|row|scan|no|"
      "nr|number|tick|ticks|step|steps";
  const Trend trend(channel);
  const bool unnamed = is_one_of(fold(channel.name), "|x|n|i|k|#|unnamed: 0");
  return trend.whole && trend.rising &&
         (has_word(channel.unit, names) ||
          (channel.unit.empty() && has_word(channel.name, names)) ||
          (channel.unit.empty() && channel.position == 1 && unnamed && trend.step == 1));
}

/// dSPACE saves the times of a capture as `X.Data`, or as `X(2).Data` for a second raster.
[[nodiscard]] inline bool is_capture_time(std::string_view name) {
  const std::string_view holder = name.substr(0, name.rfind('.'));
  const std::string_view field = holder.substr(holder.rfind('.') + 1);
  return name.ends_with(".Data") && (field == "X" || field.starts_with("X("));
}

/// The unit that a heading gives, also as a word of the name: `time_ms`, `millis`.
GREYFIT_LAZY [[nodiscard]] inline std::optional<TimeUnit> stated_time_unit(const Channel& channel) {
  if (!channel.unit.empty()) {
    return time_unit_of(channel.unit);
  }
  if (is_capture_time(channel.name)) {
    return TimeUnit{};
  }
  if (channel.name == "%time") {
    return TimeUnit{-9};  // As `rostopic echo -p` writes it.
  }
  const auto words = words_of(channel.name);
  if (words.empty() || is_likelier_name(words.back()) ||
      (words.size() == 1 && is_one_of(words[0], "h|min|ps"))) {
    return std::nullopt;
  }
  return time_unit_of(words.back());
}

/// A column that is headed `s` and no more holds seconds, or a distance along a path.
GREYFIT_LAZY [[nodiscard]] inline bool is_bare_s(const Channel& channel) {
  return channel.unit.empty() && fold(channel.name) == "s";
}

/// How surely a column is time: 0 for not at all, 1 by its values alone, 2 or 3 by a doubtful name
/// or a sound name over doubtful values, 4 by its unit, and 5 or 6 by its name.
GREYFIT_LAZY [[nodiscard]] inline int time_evidence(const Channel& channel) {
  const bool timed = stated_time_unit(channel).has_value();
  if (!channel.labels.empty() || channel.imaginary.size() > 0 ||
      (!timed && is_unit(channel.unit) && !is_one_of(channel.unit, "-|1|samples"))) {
    return 0;
  }
  const Trend trend(channel);
  const auto words = words_of(channel.name);
  const std::string first_word = words.empty() ? "" : words.front();
  if (is_one_of(fold(channel.name), time_words) || (channel.name == "t" && timed)) {
    return trend.rising ? 6 : 3;
  }
  if (!trend.rising) {
    return channel.name == "t" ? 2 : 0;
  }
  if (has_word(channel.name, time_words) || has_word(channel.name, "stamp|epoch|elapsed") ||
      channel.name.ends_with(".t") || is_capture_time(channel.name) ||
      (is_one_of(first_word, "t|ts|tout") && (words.size() == 1 || timed))) {
    return 5;
  }
  if (is_bare_s(channel)) {
    return 2;
  }
  // A unit in a name, as in `v_ms` or `x_min`, counts only where it is all of the name.
  if (timed && (!channel.unit.empty() || words.size() == 1)) {
    return 4;
  }
  const bool anonymous = is_one_of(fold(channel.name), "|x|x-axis|x_value|x axis") ||
                         channel.name.ends_with("(:,1)") || channel.name.ends_with("(1,:)");
  return static_cast<int>(anonymous && trend.even && !is_counter(channel));
}

/// Stamps between the years 2001 and 2100, at most a minute apart, show their own unit.
[[nodiscard]] inline std::optional<TimeUnit> epoch_unit(const Trend& trend) {
  for (const int power : {0, -3, -6, -9}) {
    const TimeUnit unit{power};
    const double seconds = unit.to_seconds(trend.first);
    if (seconds >= 1e9 && seconds < 4.1e9 && !(unit.to_seconds(trend.step) > 60)) {
      return unit;
    }
  }
  return std::nullopt;
}

struct TimeChoice {
  std::optional<std::size_t> column{};  ///< Among the channels.
  TimeUnit unit{};
  std::vector<Warning> warnings{};
};

/// The unit of a time column. Whole numbers without one may be ms or a count, so they get none.
GREYFIT_LAZY [[nodiscard]] inline std::optional<TimeUnit> unit_of_time(const Channel& channel,
                                                                       const ReadOptions& options) {
  if (!options.time_unit.empty()) {
    return time_unit_of(options.time_unit);
  }
  if (const auto stated = stated_time_unit(channel)) {
    return stated;
  }
  const Trend trend(channel);
  if (const auto epoch = epoch_unit(trend)) {
    return epoch;
  }
  const bool lone_zero = trend.first == 0 && std::isnan(trend.step);
  // A spreadsheet counts days from 1900, and seconds from midnight are of the same size.
  const bool may_be_days = trend.first > 36'526 && trend.first < 73'051 &&
                           (trend.step < 1e-3 || has_word(channel.name, "date|datetime"));
  if ((trend.whole && !lone_zero) || may_be_days || !is_one_of(channel.unit, "|-")) {
    return std::nullopt;
  }
  return TimeUnit{.stated = false};
}

GREYFIT_LAZY [[nodiscard]] inline std::string not_times(const Record& record,
                                                        const Channel& channel) {
  return concat(place_of(record, 0), ": column ", channel.position, " (", heading_of(channel),
                ") holds text such as ", excerpt(channel.labels.front()),
                ", which is neither a number nor a time like 2024-12-31T23:59:59.5; correct it, "
                "or give the sample rate with ReadOptions::rate_hz");
}

GREYFIT_LAZY [[nodiscard]] inline std::vector<Warning> text_where_time_is(
    const Record& record, const ReadOptions& options) {
  for (const Channel& channel : record.channels) {
    if (!channel.labels.empty() && has_word(channel.name, time_words) && options.rate_hz == 0) {
      return {{"unclear_time", not_times(record, channel)}};
    }
  }
  return {};
}

/// Whether a column advances by `step`, as far as rounded stamps can show.
GREYFIT_LAZY [[nodiscard]] inline bool advances_by(const Channel& channel, double step) {
  constexpr double rounding = 0.05;
  const Trend trend(channel);
  return trend.even && std::abs(trend.step - step) <= rounding * step;
}

/// `stated_step` is the interval in s that the file gives elsewhere, or 0.
/// @throws FileError if the options name a column that cannot be time.
GREYFIT_LAZY [[nodiscard]] inline TimeChoice choose_time(const Record& record,
                                                         const ReadOptions& options,
                                                         double stated_step) {
  const double step = options.rate_hz > 0 ? 1 / options.rate_hz : stated_step;
  const Channel* best = options.time.empty() ? nullptr : &column(record, options.time);
  int evidence = 0;
  for (std::size_t at = 0; options.time.empty() && at < record.channels.size(); ++at) {
    const Channel& channel = record.channels[at];
    int found = time_evidence(channel);
    // Only the first column is taken for time on the look of its values.
    found = found == 1 && (at > 0 || record.channels.size() == 1) ? 0 : found;
    found = is_bare_s(channel) && step > 0 && !advances_by(channel, step) ? 0 : found;
    found += found >= 4 && unit_of_time(channel, options) ? 3 : 0;
    if (found > evidence) {
      evidence = found;
      best = &channel;
    }
  }
  if (best == nullptr) {
    return {.warnings = text_where_time_is(record, options)};
  }
  const std::string subject =
      concat(record.name, ": column ", best->position,
             best->name.empty() ? "" : concat(" (", heading_of(*best), ")"));
  if (!best->labels.empty()) {
    fail<FileError>(not_times(record, *best));
  }
  const auto unit = unit_of_time(*best, options);
  const auto at = static_cast<std::size_t>(best - record.channels.data());
  if (!unit && options.rate_hz > 0) {
    // The rate will replace these stamps, so a factor of zero only keeps the column's place.
    return is_counter(*best) ? TimeChoice{} : TimeChoice{.column = at, .unit = {0, 0}};
  }
  if (!unit) {
    const std::string doubt =
        subject +
        " gives no unit of time, and may count samples, milliseconds or days; give its unit "
        "with ReadOptions::time_unit, or the sample rate with ReadOptions::rate_hz";
    require<FileError>(options.time.empty(), doubt);
    return {.warnings = {{"unclear_time", doubt}}};
  }
  TimeChoice choice{.column = at, .unit = *unit};
  if (options.time.empty() && options.time_unit.empty() && is_bare_s(*best)) {
    choice.warnings.push_back(
        {"assumed_time", subject + " is taken as time in seconds; if it is a distance, set "
                                   "ReadOptions::time or ReadOptions::rate_hz"});
  } else if (options.time_unit.empty() && options.rate_hz == 0 && !stated_time_unit(*best)) {
    if (unit->power != 0) {
      choice.warnings.push_back(
          {"assumed_time", concat(subject, " is taken as time since 1970 in units of 1e",
                                  unit->power, " s; if it is not, set ReadOptions::time_unit")});
    } else if (evidence == 1) {
      choice.warnings.push_back(
          {"assumed_time",
           subject + " rises evenly and is taken as time in s; if it is not, set "
                     "ReadOptions::time, ReadOptions::time_unit or ReadOptions::rate_hz"});
    }
  }
  return choice;
}

inline void make_axis(Record& record, std::size_t at, const char* unit) {
  record.axis = std::move(record.channels[at]);
  record.axis->unit = unit;
  record.channels.erase(record.channels.begin() + static_cast<std::ptrdiff_t>(at));
}

GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd even_axis(Index rows, double start, double step) {
  return Eigen::VectorXd::NullaryExpr(
      rows, [=](Index row) { return start + static_cast<double>(row) * step; });
}

/// Gives a record without an axis one that advances by `step` seconds for each sample. A column
/// that counts samples is followed, so that a dropped sample leaves a hole.
GREYFIT_LAZY inline void count_time(Record& record, double start, double step) {
  const auto counter = std::ranges::find_if(
      record.channels, [](const Channel& channel) { return is_counter(channel); });
  if (counter == record.channels.begin() && record.channels.size() > 1 &&
      Trend(*counter).step == 1) {
    const double first = Trend(*counter).first;
    make_axis(record, 0, "s");
    record.axis->values = start + (record.axis->values.array() - first) * step;
    return;
  }
  if (record.lines.size() > 1) {
    record.warnings.push_back(
        {"skipped_line",
         concat(place_of(record, record.lines[1].row),
                ": the line before holds no data and was not counted as a sample")});
  }
  record.axis =
      Channel{.name = "time", .unit = "s", .values = even_axis(record.rows(), start, step)};
}

/// How many Hz one unit of a frequency column is; nothing if it is no such column.
GREYFIT_LAZY [[nodiscard]] inline std::optional<double> frequency_scale(const Channel& channel) {
  const auto words = words_of(channel.name);
  const std::string ending = unit_in_name(channel.name);
  const auto stated =
      hertz_per(!channel.unit.empty() ? channel.unit
                                      : (ending.empty() && !words.empty() ? words.back() : ending));
  if (!channel.labels.empty()) {
    return std::nullopt;
  }
  if (has_word(channel.name, frequency_words)) {
    return channel.unit.empty() ? stated.value_or(1) : stated;
  }
  // An angular rate is a frequency only by name, since a gyroscope measures one too.
  const bool in_hertz = has_word(channel.unit.empty() ? channel.name : channel.unit, "hz|khz");
  const std::string_view stem =
      std::string_view(channel.name)
          .substr(0, ending.empty() ? std::string::npos : channel.name.find_first_of("_ "));
  const bool named = is_one_of(fold(stem), "f|w|\xCF\x89|omega");  // ω
  return in_hertz || named ? stated : std::nullopt;
}

/// Makes a frequency column the axis, if it rises from each row to the next.
GREYFIT_LAZY inline void find_frequency_axis(Record& record) {
  const Index steps = record.rows() - 1;
  for (std::size_t at = 0; at < record.channels.size() && steps > 0; ++at) {
    Eigen::VectorXd& values = record.channels[at].values;
    const auto scale = frequency_scale(record.channels[at]);
    if (scale && (values.tail(steps).array() > values.head(steps).array()).all()) {
      values *= *scale;
      make_axis(record, at, "Hz");
      return;
    }
  }
}

/// What 64-bit integers lost when they became doubles, by the channel's name.
using Remainders = std::map<std::string, Eigen::VectorXd>;

/// Finds the axis among channels that are already numbers.
GREYFIT_LAZY inline void find_time_axis(Record& record, const ReadOptions& options,
                                        double stated_step = 0, const Remainders& remainders = {}) {
  const TimeChoice choice = choose_time(record, options, stated_step);
  record.warnings.insert(record.warnings.end(), choice.warnings.begin(), choice.warnings.end());
  if (!choice.column) {
    return;
  }
  make_axis(record, *choice.column, "s");
  record.time_unit = choice.unit.symbol();
  Eigen::VectorXd& time = record.axis->values;
  const double first = time.size() > 0 ? choice.unit.to_seconds(time[0]) : 0;
  record.origin = first >= 1e6 && std::isfinite(first) ? std::floor(first) : 0;
  time.array() -= record.origin > 0 ? choice.unit.from_seconds(record.origin) : 0;
  if (const auto lost = remainders.find(record.axis->name);
      lost != remainders.end() && lost->second.size() == time.size()) {
    time += lost->second;
  }
  for (double& value : time) {
    value = choice.unit.to_seconds(value);
  }
}

}  // namespace greyfit::detail::reading
