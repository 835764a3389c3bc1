/// @file
/// The times of an LVM file's samples.
///
/// Each channel has its own `X0` and `Delta_X`. A single X column belongs to the first channel with
/// the most samples, and to another only if those two tags agree. Each write adds as many rows as
/// its longest channel has samples, and leaves the cells of shorter ones empty.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/axis.hpp"
#include "greyfit/detail/io/clock.hpp"
#include "greyfit/detail/io/column_names.hpp"

namespace greyfit::detail::reading {

/// Six decimals, as LabVIEW writes `Delta_X`, are off by up to this.
inline constexpr double lvm_rounding = 5e-7;

/// What a segment's header says of one channel.
struct LvmTiming {
  double start = 0;              ///< `X0`; in s if it is a time.
  double step = 0;               ///< `Delta_X`, likewise; 0 if there is none.
  std::string unit{};            ///< Of those two in the file.
  Index samples = 0;             ///< In one write; 0 if not stated.
  std::optional<Stamp> stamp{};  ///< From `Date` and `Time`.
  bool rounded = false;          ///< `step` has probably lost digits.
  Index line = 0;                ///< Of `Delta_X`.
  Index start_line = 0;          ///< Of `X0`.
  Index stamp_line = 0;          ///< Of `Time`.
};

/// Whether `text`, a `Delta_X` of `step`, has six decimals that are not those of a round interval
/// or rate. They leave 1/1024 s as 0.000977, which is 0.04% off.
[[nodiscard]] inline bool is_rounded_step(std::string_view text, double step) {
  const auto is_whole = [](double value) { return std::abs(value - std::round(value)) < 1e-6; };
  return step > 0 && step < 0.01 && text.find_first_of("eE") == std::string_view::npos &&
         text.size() <= std::string_view("0.000977").size() && !is_whole(step * 1e4) &&
         !is_whole(1 / step);
}

[[nodiscard]] inline double seconds_between(const Stamp& earlier, const Stamp& later) {
  return static_cast<double>(later.seconds - earlier.seconds) + (later.fraction - earlier.fraction);
}

GREYFIT_LAZY [[nodiscard]] inline Index count_present(const Channel& channel) {
  return channel.values.size() - channel.values.array().isNaN().count();
}

/// X0 + row * Delta_X, or no axis if there is no Delta_X.
GREYFIT_LAZY inline void set_even_axis(Record& record, const LvmTiming& timing, Index rows) {
  if (timing.step == 0) {
    record.axis.reset();
    return;
  }
  record.origin = timing.start >= 1e6 && std::isfinite(timing.start) ? std::floor(timing.start) : 0;
  record.axis->values = even_axis(rows, timing.start - record.origin, timing.step);
}

/// The rows that hold a channel's samples, without those that fill up each write.
[[nodiscard]] inline std::vector<Index> rows_of_samples(const Channel& channel, Index samples,
                                                        Index rows_per_write) {
  const bool padded = samples > 0 && samples < rows_per_write;
  const auto is_padding = [&](Index row) { return row % rows_per_write >= samples; };
  Index end = channel.values.size();
  while (end > 0 && std::isnan(channel.values[end - 1])) {
    --end;
  }
  // Where the writes vary in length, the header does not show the padding, but the gaps do.
  bool regular = padded;
  for (Index row = 0; row < end && regular; ++row) {
    regular = !is_padding(row) || std::isnan(channel.values[row]);
  }
  std::vector<Index> rows;
  for (Index row = 0; row < end; ++row) {
    if (!padded || !(regular ? is_padding(row) : std::isnan(channel.values[row]))) {
      rows.push_back(row);
    }
  }
  return rows;
}

/// Puts a record's one channel on its own axis. The record has the table's axis, if any, which is
/// that of `main` and gives each write its start.
GREYFIT_LAZY [[nodiscard]] inline Record on_own_axis(const Record& whole, const Channel& x_column,
                                                     const LvmTiming& own, const LvmTiming& main) {
  const std::vector<Index> rows =
      rows_of_samples(whole.channels.front(), own.samples, main.samples);
  Record part = take_rows(whole, rows);
  if (!whole.axis || own.step == 0 || own.unit != main.unit) {
    part.axis =
        Channel{.name = x_column.name, .unit = x_column.unit, .position = x_column.position};
    set_even_axis(part, own, std::ssize(rows));
    return part;
  }
  for (Index at = 0, first = 0; at < std::ssize(rows); ++at) {
    first = at > 0 && rows[at] == rows[at - 1] + 1 ? first : at;
    part.axis->values[at] = whole.axis->values[rows[first]] + (own.start - main.start) +
                            static_cast<double>(at - first) * own.step;
  }
  return part;
}

/// With an X column for each channel, a shorter channel leaves both cells empty.
GREYFIT_LAZY [[nodiscard]] inline Record without_empty_rows(Record record) {
  std::vector<Index> rows;
  for (Index row = 0; row < record.rows(); ++row) {
    const auto is_empty = [row](const Channel& channel) { return std::isnan(channel.values[row]); };
    if (!is_empty(*record.axis) || !std::ranges::all_of(record.channels, is_empty)) {
      rows.push_back(row);
    }
  }
  return std::ssize(rows) == record.rows() ? std::move(record) : take_rows(record, rows);
}

/// A record that grows by the segments that carry it on.
class LvmSeries {
 public:
  LvmSeries(Record segment, const LvmTiming& timing) : record_(std::move(segment)), last_(timing) {}

  /// Appends a segment with the same channels that starts where the record stops.
  GREYFIT_LAZY [[nodiscard]] bool carry_on(const Record& segment, const LvmTiming& timing) {
    const auto same = [](const Channel& one, const Channel& other) {
      return one.name == other.name && one.unit == other.unit && one.position == other.position;
    };
    if (!record_.runs_along_time() || !segment.runs_along_time() ||
        !std::ranges::equal(record_.channels, segment.channels, same)) {
      return false;
    }
    std::optional<double> shift = shift_by_x(segment);
    shift = shift ? shift : shift_by_stamps(segment, timing);
    if (shift) {
      last_ = timing;
      last_row_ = record_.rows();
      append(segment, *shift);
    }
    return shift.has_value();
  }

  [[nodiscard]] Record finish() && { return std::move(record_); }

 private:
  /// What to add to the segment's times, if its X values carry on.
  [[nodiscard]] std::optional<double> shift_by_x(const Record& segment) const {
    const Eigen::VectorXd& time = record_.axis->values;
    const Index rows = time.size();
    const double shift = segment.origin - record_.origin;
    const double gap = segment.axis->values[0] + shift - time[rows - 1];
    const double step = rows > 1 ? time[rows - 1] - time[rows - 2] : gap;
    // A logger that writes one sample at a time keeps no even step.
    const bool carries_on = gap > 0 && (segment.rows() == 1 || std::abs(gap - step) <= 0.5 * step);
    return carries_on ? std::optional(shift) : std::nullopt;
  }

  /// The same if its X values start again, and its `Date` and `Time` carry on.
  [[nodiscard]] std::optional<double> shift_by_stamps(const Record& segment,
                                                      const LvmTiming& timing) const {
    if (!timing.stamp || !last_.stamp || timing.start != last_.start || timing.step != last_.step) {
      return std::nullopt;
    }
    const Eigen::VectorXd& time = record_.axis->values;
    const double end = time[time.size() - 1];
    const double gap = time[last_row_] + seconds_between(*last_.stamp, *timing.stamp) - end;
    const double drift =
        timing.rounded ? lvm_rounding * static_cast<double>(time.size() - last_row_) : 0;
    if (segment.rows() == 1 && gap > 0) {
      return end + gap - segment.axis->values[0];
    }
    if (timing.step > 0 && std::abs(gap - timing.step) <= 0.5 * timing.step + drift) {
      return end + timing.step - segment.axis->values[0];
    }
    return std::nullopt;
  }

  GREYFIT_LAZY void append(const Record& segment, double shift) {
    const Index rows = record_.rows();
    const auto extend = [rows](Eigen::VectorXd& values, const Eigen::VectorXd& more) {
      values.conservativeResize(rows + more.size());
      values.tail(more.size()) = more;
    };
    extend(record_.axis->values, segment.axis->values.array() + shift);
    for (std::size_t at = 0; at < record_.channels.size(); ++at) {
      extend(record_.channels[at].values, segment.channels[at].values);
    }
    for (const LineRun& run : segment.lines) {
      record_.lines.push_back({rows + run.row, run.line});
    }
    for (const Warning& warning : segment.warnings) {
      if (std::ranges::count(record_.warnings, warning.code, &Warning::code) == 0) {
        record_.warnings.push_back(warning);
      }
    }
  }

  Record record_;
  LvmTiming last_;      ///< Of the latest segment.
  Index last_row_ = 0;  ///< Where that starts.
};

}  // namespace greyfit::detail::reading
