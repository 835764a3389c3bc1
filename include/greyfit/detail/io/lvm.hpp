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
#include "greyfit/detail/io/lvm_axes.hpp"
#include "greyfit/detail/io/table.hpp"

namespace greyfit::detail::reading {

/// LabVIEW writes a separator inside a text as a backslash and two hexadecimal digits.
GREYFIT_LAZY [[nodiscard]] inline std::string unescape_lvm(std::string_view cell) {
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

  GREYFIT_LAZY [[nodiscard]] std::vector<Record> read() && {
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
    const bool in_data = builder_.has_value();
    end_segment();
    if (series_.empty()) {
      source_.fail_at(source_.line_number(),
                      "the LabVIEW file ends without a row of data; was it cut short?");
    }
    std::vector<Record> records;
    records.reserve(series_.size());
    for (LvmSeries& series : series_) {
      records.push_back(std::move(series).finish());
      if (const std::string sign = sign_of_cut(in_data); !sign.empty()) {
        records.back().warnings.push_back(source_.warning_at(
            "cut_short", source_.line_number(), "the file ends ", sign, "; was it cut short?"));
      }
    }
    return records;
  }

 private:
  struct Tag {
    Cells cells{};
    Index line = 0;
  };

  /// LabVIEW writes whole lines, and `Samples` rows at a time.
  [[nodiscard]] std::string sign_of_cut(bool in_data) const {
    if (!in_data) {
      return "in a header, before its data";
    }
    if (last_write_ > 0 && last_rows_ % last_write_ != 0) {
      return concat("after ", last_rows_ % last_write_, " of the ", last_write_,
                    " samples that its header declares for each write");
    }
    return source_.line_is_open() ? "inside a row" : "";
  }

  GREYFIT_LAZY void read_line(const Line& line) {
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

  [[nodiscard]] Index line_of(const std::string& name) const {
    const auto found = tags_.find(name);
    return found == tags_.end() ? 0 : found->second.line;
  }

  /// With a time column for each channel, a channel's tags stand over that column.
  GREYFIT_LAZY [[nodiscard]] std::string channel_tag(const std::string& name,
                                                     std::size_t column) const {
    const bool paired = column > 1 && fold(cell_at(names_, column - 1)) == "x_value";
    const std::string_view own = tag(name, column);
    return unescape_lvm(own.empty() && paired ? tag(name, column - 1) : own);
  }

  /// Old files do not state the mark, and re-saved ones may state the wrong one.
  GREYFIT_LAZY [[nodiscard]] char decimal_mark(const Line& first_row) const {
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

  GREYFIT_LAZY void begin_segment(const Cells& cells, const Line& line) {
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

  GREYFIT_LAZY [[nodiscard]] std::string axis_unit(std::size_t column) const {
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

  GREYFIT_LAZY [[nodiscard]] std::optional<Stamp> stamp_over(std::size_t column) const {
    const auto clock =
        ClockParser::parse(channel_tag("date", column) + " " + channel_tag("time", column));
    if (!clock || !clock->day) {
      return std::nullopt;
    }
    return Stamp{clock->time.seconds + seconds_per_day * *clock->day, clock->time.fraction};
  }

  GREYFIT_LAZY [[nodiscard]] LvmTiming timing_of(const Channel& channel) const {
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
            .line = line_of("delta_x"),
            .start_line = line_of("x0"),
            .stamp_line = line_of("time")};
  }

  GREYFIT_LAZY static void set_axis_unit(Record& part, const std::string& unit) {
    if (const auto hertz = hertz_per(unit)) {
      part.axis->values = (part.axis->values.array() + std::exchange(part.origin, 0)) * *hertz;
      part.axis->unit = "Hz";
    } else if (!time_unit_of(unit)) {
      part.axis->unit = unit;
    }
  }

  GREYFIT_LAZY void end_segment() {
    if (!builder_) {
      return;
    }
    std::vector<Record> parts = assemble(std::move(*builder_).finish(), plan_.columns);
    builder_.reset();
    std::erase_if(parts, [](const Record& part) { return part.channels.empty(); });
    last_rows_ = last_write_ = 0;
    for (const Record& part : parts) {
      last_rows_ = std::max(last_rows_, part.rows());
      for (const Channel& channel : part.channels) {
        last_write_ = std::max(last_write_, timing_of(channel).samples);
      }
    }
    if (std::ranges::count(plan_.columns, Role::time, &ColumnPlan::role) > 1) {
      for (Record& part : parts) {
        part = without_empty_rows(std::move(part));
      }
    } else if (!parts.empty()) {
      const LvmAxes axes{source_, [this](const Channel& channel) { return timing_of(channel); },
                         file_stamp_, options_.rate_hz > 0};
      parts = axes.split(std::move(parts.front()));
    }
    for (Record& part : parts) {
      if (part.rows() == 0) {
        continue;
      }
      const LvmTiming timing = timing_of(*std::ranges::max_element(
          part.channels, {}, [](const Channel& channel) { return count_present(channel); }));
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
  Index last_rows_ = 0;   ///< Of the latest segment.
  Index last_write_ = 0;  ///< Its largest `Samples`.
  std::map<std::string, Tag> tags_;
  std::optional<Stamp> file_stamp_;
  Cells names_;
  TablePlan plan_;
  std::optional<TableBuilder> builder_;
  std::vector<LvmSeries> series_;
};

}  // namespace greyfit::detail::reading
