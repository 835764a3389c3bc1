/// @file
/// Reads LabVIEW measurement files (.lvm).
///
/// A file header gives the separator and decimal mark. Then come segments, each with a header of
/// `tag, value for each channel` lines, a row of names that starts with `X_Value`, and data. The
/// `Samples` tag is per write and often stale, so the rows are counted instead.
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

#include "greyfit/detail/io/assemble.hpp"
#include "greyfit/detail/io/axis.hpp"
#include "greyfit/detail/io/lvm_time.hpp"
#include "greyfit/detail/io/table.hpp"

namespace greyfit::detail::reading {

/// LabVIEW writes a separator inside a text as a backslash and two hexadecimal digits.
[[nodiscard]] inline std::string unescape_lvm(std::string_view cell) {
  std::string text(cell);
  for (const auto& [code, letter] :
       {std::pair{"\\2C", ","}, std::pair{"\\09", " "}, std::pair{"\\0A", " "},
        std::pair{"\\0D", " "}, std::pair{"\\5C", "\\"}}) {
    replace_all(text, code, letter);
  }
  return clean(text);
}

class LvmReader {
 public:
  LvmReader(Source& source, const ReadOptions& options) : source_(source), options_(options) {}

  [[nodiscard]] std::vector<Record> read() && {
    bool special = false;
    while (const auto text = source_.next_line()) {
      if (builder_ && !special && builder_->add_quickly(*text, source_.line_number())) {
        continue;
      }
      if (contains(*text, "***Start_Special***") || contains(*text, "***End_Special***")) {
        special = contains(*text, "Start");
      } else if (!special) {
        read_line({std::string(*text), source_.line_number()});
      }
    }
    end_segment();
    if (series_.empty()) {
      source_.fail_at(source_.line_number(),
                      "the LabVIEW file ends without a row of data; was it cut short?");
    }
    std::vector<Record> records;
    records.reserve(series_.size());
    for (LvmSeries& series : series_) {
      records.push_back(std::move(series).finish());
    }
    return records;
  }

 private:
  struct Tag {
    Cells cells{};
    Index line = 0;
  };

  void read_line(const Line& line) {
    if (delimiter_ == 0 && fold(line.text).find("writer_version") <= 1) {
      const std::size_t at = line.text.find_first_of("\t,;");
      delimiter_ = at == std::string::npos ? '\t' : line.text[at];
    }
    const Cells cells = split_cells(line.text, delimiter(), source_.limits().columns);
    if (std::ssize(cells) > source_.limits().columns) {
      source_.fail_at(line.number, "the row has more than the limit of ", source_.limits().columns,
                      " columns");
    }
    const std::string tag = fold(cells[0]);
    const bool is_tag = content_of(tag, {delimiter(), '.'}) == Content::text &&
                        content_of(tag, {delimiter(), ','}) == Content::text;
    if (used_width(cells) == 0) {
      return;
    }
    if (tag == "x_value") {
      end_segment();
      names_ = cells;
      in_header_ = false;
    } else if (tag == "***end_of_header***") {
      end_segment();
      file_stamp_ = tags_.contains("writer_version") ? stamp_over(1) : file_stamp_;
      in_header_ = false;
    } else if (is_tag && (in_header_ || names_.empty() || starts_header(tag))) {
      end_segment();
      if (!std::exchange(in_header_, true)) {
        std::erase_if(tags_, [](const auto& entry) { return entry.first != "decimal_separator"; });
      }
      tags_[tag] = {cells, line.number};
    } else if (!in_header_) {
      if (!builder_) {
        begin_segment(cells, line);
      }
      builder_->add(line);
    }
  }

  static bool starts_header(std::string_view tag) {
    return tag.starts_with("test_") || tag.starts_with("uut_") ||
           is_one_of(tag, "channels|notes|samples|date|time|labview measurement");
  }

  [[nodiscard]] char delimiter() const {
    if (options_.delimiter != 0) {
      return options_.delimiter;
    }
    return delimiter_ != 0 ? delimiter_ : '\t';
  }

  [[nodiscard]] std::string_view tag(const std::string& name, std::size_t column) const {
    const auto found = tags_.find(name);
    return found == tags_.end() ? std::string_view() : cell_at(found->second.cells, column);
  }

  /// With a time column for each channel, a channel's tags stand over that column.
  [[nodiscard]] std::string channel_tag(const std::string& name, std::size_t column) const {
    const bool paired = column > 1 && fold(cell_at(names_, column - 1)) == "x_value";
    const std::string_view own = tag(name, column);
    return unescape_lvm(own.empty() && paired ? tag(name, column - 1) : own);
  }

  /// Old files do not state the mark, and re-saved ones may state the wrong one.
  [[nodiscard]] char decimal_mark(const Line& first_row) const {
    if (options_.decimal_mark != 0) {
      return options_.decimal_mark;
    }
    for (const std::string& cell : split_cells(first_row.text, delimiter(), std::ssize(names_))) {
      for (const char mark : {'.', ','}) {
        if (contains(cell, {&mark, 1}) && parse_number(cell, mark)) {
          return mark;
        }
      }
    }
    return tag("decimal_separator", 1) == "," || contains(tag("delta_x", 1), ",") ? ',' : '.';
  }

  void begin_segment(const Cells& cells, const Line& line) {
    if (names_.empty()) {
      source_.fail_at(line.number, "data come before the row of names that starts with X_Value");
    }
    plan_ = {.dialect = {delimiter(), decimal_mark(line)}};
    for (std::size_t at = 0; at < used_width(names_); ++at) {
      ColumnPlan column{.name = unescape_lvm(names_[at]), .unit = channel_tag("y_unit_label", at)};
      column.expected = !cell_at(cells, at).empty();
      if (fold(column.name) == "x_value") {
        column.unit = axis_unit(at + 1);
        column.time_unit = time_unit_of(column.unit).value_or(TimeUnit{});
        column.role = Role::time;
      } else if (fold(column.name) == "comment" && at + 1 == used_width(names_)) {
        column.role = Role::ignored;
        column.expected = false;
      }
      plan_.columns.push_back(column);
    }
    builder_.emplace(plan_, source_);
  }

  [[nodiscard]] std::string axis_unit(std::size_t column) const {
    const std::string label = channel_tag("x_unit_label", column);
    const std::string dimension = fold(channel_tag("x_dimension", column));
    if (!options_.time_unit.empty() || !label.empty()) {
      return options_.time_unit.empty() ? label : options_.time_unit;
    }
    if (dimension == "frequency") {
      return "Hz";
    }
    return is_one_of(dimension, "|time") ? "s" : dimension;
  }

  [[nodiscard]] std::optional<Stamp> stamp_over(std::size_t column) const {
    const auto clock =
        ClockParser::parse(channel_tag("date", column) + " " + channel_tag("time", column));
    if (!clock || !clock->day) {
      return std::nullopt;
    }
    return Stamp{clock->time.seconds + seconds_per_day * *clock->day, clock->time.fraction};
  }

  /// A simulated signal counts `X0` from the file's start, and a measured one from its own. Where
  /// the two meet, only their stamps can be compared.
  [[nodiscard]] bool count_from_other_starts(const LvmTiming& own, const LvmTiming& main) const {
    const auto from_file_start = [&](const LvmTiming& timing) {
      return std::abs(seconds_between(*file_stamp_, *timing.stamp) - timing.start) <=
             0.5 * timing.step;
    };
    return file_stamp_ && own.stamp && main.stamp && own.start != 0 && main.start == 0 &&
           from_file_start(own) && !from_file_start(main);
  }

  [[nodiscard]] LvmTiming timing_of(const Channel& channel) const {
    const auto at = static_cast<std::size_t>(channel.position - 1);
    const auto number = [&](const char* name) {
      const std::string text = channel_tag(name, at);
      const double value = parse_number(text, contains(text, ",") ? ',' : '.').value_or(0);
      return std::isfinite(value) ? value : 0;
    };
    const TimeUnit unit = time_unit_of(axis_unit(at)).value_or(TimeUnit{});
    const double step = std::max(number("delta_x"), 0.0);
    return {.start = unit.to_seconds(number("x0")),
            .step = unit.to_seconds(step),
            .unit = axis_unit(at),
            .samples = static_cast<Index>(std::clamp(number("samples"), 0.0, 0x1p53)),
            .stamp = stamp_over(at),
            .rounded = is_rounded_step(channel_tag("delta_x", at), step),
            .line = step > 0 ? tags_.at("delta_x").line : 0};
  }

  void warn_if_rounded(Record& record, const LvmTiming& timing) const {
    if (timing.rounded && options_.rate_hz == 0) {
      const double step = timing.step;
      record.warnings.push_back(
          source_.warning_at("rounded_interval", timing.line, "Delta_X is rounded to ", step,
                             ", so the rate is between ", std::floor(1 / (step + lvm_rounding)),
                             " and ", std::ceil(1 / (step - lvm_rounding)),
                             " Hz; give the exact one with ReadOptions::rate_hz"));
    }
  }

  /// Devices that were started one after another leave `X0` at 0, and differ in `Time`.
  void warn_of_start(Record& record, const Channel& channel, const LvmTiming& own,
                     const LvmTiming& main) const {
    const bool warned = std::ranges::count(record.warnings, "channel_start", &Warning::code) > 0;
    if (warned || !own.stamp || !main.stamp || own.samples <= 1) {
      return;
    }
    if (const double late = seconds_between(*main.stamp, *own.stamp);
        std::abs(late) > 0.5 * main.step) {
      record.warnings.push_back(source_.warning_at(
          "channel_start", tags_.at("time").line, "'", channel.name, "' is stamped ",
          rounded(std::abs(late), 3), " s ", late > 0 ? "later" : "earlier",
          " than the channel that gives the times; the samples in a row are still taken as "
          "simultaneous"));
    }
  }

  /// Whether a channel's samples stand in the rows of their times.
  [[nodiscard]] bool shares_axis(const LvmTiming& own, const LvmTiming& main, bool has_x,
                                 bool as_long) const {
    if (has_x && (own.step == 0 || main.step == 0 || (own.samples == 1 && main.samples == 1))) {
      return true;
    }
    // Delta_X means nothing for one sample in each write, and a given rate replaces it.
    const bool same_step = own.step == main.step || (own.samples == 1 && main.samples > 1) ||
                           (options_.rate_hz > 0 && has_x && as_long);
    return same_step && (own.start == main.start || count_from_other_starts(own, main)) &&
           own.unit == main.unit;
  }

  /// One record for each distinct X0 and Delta_X, of a table with one X column or an empty one.
  [[nodiscard]] std::vector<Record> split_by_timing(Record table) const {
    std::vector<Channel> channels = std::exchange(table.channels, {});
    const Channel& longest = *std::ranges::max_element(channels, {}, count_present);
    const LvmTiming main = timing_of(longest);
    const Index most = count_present(longest);
    const bool has_x = !is_all_missing(*table.axis);
    const Channel x_column{.name = table.axis->name, .unit = "s", .position = table.axis->position};
    if (!has_x) {
      set_even_axis(table, main, table.rows());
    }
    std::vector<Record> parts{table};
    if (!has_x) {
      warn_if_rounded(parts.front(), main);
    }
    for (Channel& channel : channels) {
      const LvmTiming own = timing_of(channel);
      const Index present = count_present(channel);
      if (present == 0 || shares_axis(own, main, has_x, present == most)) {
        if (present > 0) {
          warn_of_start(parts.front(), channel, own, main);
        }
        parts.front().channels.push_back(std::move(channel));
        continue;
      }
      table.channels = {std::move(channel)};
      Record part = on_own_axis(table, x_column, own, main);
      warn_if_rounded(part, own);
      if (has_x) {
        part.warnings.push_back(source_.warning_at(
            "own_axis", own.line, "'", part.channels.front().name,
            "' is not on the X column; its times follow from its own X0 and Delta_X"));
      }
      merge_into(parts, std::move(part));
    }
    std::ranges::sort(parts, {}, [](const Record& part) { return part.channels.front().position; });
    return parts;
  }

  static void set_axis_unit(Record& part, const std::string& unit) {
    if (const auto hertz = hertz_per(unit)) {
      part.axis->values = (part.axis->values.array() + std::exchange(part.origin, 0)) * *hertz;
      part.axis->unit = "Hz";
    } else if (!time_unit_of(unit)) {
      part.axis->unit = unit;
    }
  }

  void end_segment() {
    if (!builder_) {
      return;
    }
    std::vector<Record> parts = assemble(std::move(*builder_).finish(), plan_.columns);
    builder_.reset();
    std::erase_if(parts, [](const Record& part) { return part.channels.empty(); });
    if (std::ranges::count(plan_.columns, Role::time, &ColumnPlan::role) > 1) {
      for (Record& part : parts) {
        part = without_empty_rows(std::move(part));
      }
    } else if (!parts.empty()) {
      parts = split_by_timing(std::move(parts.front()));
    }
    for (Record& part : parts) {
      if (part.rows() == 0) {
        continue;
      }
      const LvmTiming timing =
          timing_of(*std::ranges::max_element(part.channels, {}, count_present));
      if (part.axis) {
        set_axis_unit(part, timing.unit);
      }
      const auto recent = series_.end() - std::min(std::ssize(series_), std::ssize(parts));
      if (std::none_of(recent, series_.end(),
                       [&](LvmSeries& series) { return series.carry_on(part, timing); })) {
        series_.emplace_back(std::move(part), timing);
      }
    }
  }

  Source& source_;
  const ReadOptions& options_;
  char delimiter_ = 0;
  bool in_header_ = true;
  std::map<std::string, Tag> tags_;
  std::optional<Stamp> file_stamp_;
  Cells names_;
  TablePlan plan_;
  std::optional<TableBuilder> builder_;
  std::vector<LvmSeries> series_;
};

}  // namespace greyfit::detail::reading
