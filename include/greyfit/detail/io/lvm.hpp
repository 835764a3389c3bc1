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

/// Appends a segment that carries on where the record stops, with the same channels.
[[nodiscard]] inline bool continue_record(Record& record, const Record& segment) {
  const Index rows = record.rows();
  const auto same = [](const Channel& one, const Channel& other) {
    return one.name == other.name && one.unit == other.unit && one.position == other.position;
  };
  if (!record.axis || !segment.axis || record.axis->unit != "s" || segment.axis->unit != "s" ||
      !std::ranges::equal(record.channels, segment.channels, same)) {
    return false;
  }
  const Eigen::VectorXd& time = record.axis->values;
  const Eigen::VectorXd next = segment.axis->values.array() + (segment.origin - record.origin);
  const double gap = next[0] - time[rows - 1];
  const double step = rows > 1 ? time[rows - 1] - time[rows - 2] : gap;
  // A logger that writes one sample at a time keeps no even step.
  if (!(gap > 0 && (next.size() == 1 || std::abs(gap - step) <= 0.5 * step))) {
    return false;
  }
  const auto append = [rows](Eigen::VectorXd& values, const Eigen::VectorXd& more) {
    values.conservativeResize(rows + more.size());
    values.tail(more.size()) = more;
  };
  append(record.axis->values, next);
  for (std::size_t at = 0; at < record.channels.size(); ++at) {
    append(record.channels[at].values, segment.channels[at].values);
  }
  for (const LineRun& run : segment.lines) {
    record.lines.push_back({rows + run.row, run.line});
  }
  for (const Warning& warning : segment.warnings) {
    if (std::ranges::find(record.warnings, warning.code, &Warning::code) == record.warnings.end()) {
      record.warnings.push_back(warning);
    }
  }
  return true;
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
    if (records_.empty()) {
      source_.fail_at(source_.line_number(),
                      "the LabVIEW file ends without a row of data; was it cut short?");
    }
    return std::move(records_);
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

  /// X0 + row * Delta_X for a channel whose X column is empty, in the file's unit.
  void compute_axis(Record& record, const Channel& channel) const {
    const auto at = static_cast<std::size_t>(channel.position - 1);
    const auto number = [&](const char* name) {
      const std::string text = channel_tag(name, at);
      return parse_number(text, contains(text, ",") ? ',' : '.');
    };
    const double step = number("delta_x").value_or(0);
    if (!(step > 0) || !std::isfinite(step)) {
      record.axis.reset();
      return;
    }
    const TimeUnit unit = time_unit_of(axis_unit(at)).value_or(TimeUnit{});
    const double start = unit.to_seconds(number("x0").value_or(0));
    record.origin = start >= 1e6 && std::isfinite(start) ? std::floor(start) : 0;
    record.axis->values =
        even_axis(channel.values.size(), start - record.origin, unit.to_seconds(step));
    // Six decimals leave 1/1024 s as 0.000977, which is 0.04% off.
    const auto is_whole = [](double value) { return std::abs(value - std::round(value)) < 1e-6; };
    if (step < 0.01 && is_whole(step * 1e6) && !is_whole(step * 1e5) && !is_whole(1 / step) &&
        options_.rate_hz == 0) {
      record.warnings.push_back(source_.warning_at(
          "rounded_interval", tags_.at("delta_x").line, "Delta_X is rounded to ", step,
          ", so the rate is between ", std::floor(1 / (step + 5e-7)), " and ",
          std::ceil(1 / (step - 5e-7)), " Hz; give the exact one with --rate"));
    }
  }

  /// One record for each distinct X0 and Delta_X. An empty channel stays with the one before.
  [[nodiscard]] std::vector<Record> split_by_interval(Record record) const {
    std::vector<Record> parts;
    std::vector<Channel> channels = std::exchange(record.channels, {});
    std::string last;
    for (Channel& channel : channels) {
      const auto at = static_cast<std::size_t>(channel.position - 1);
      const std::string base = concat(channel_tag("x0", at), " ", channel_tag("delta_x", at));
      if (parts.empty() || (base != last && !is_all_missing(channel))) {
        parts.push_back(record);
        compute_axis(parts.back(), channel);
        last = base;
      }
      parts.back().channels.push_back(std::move(channel));
    }
    std::vector<Record> merged;
    for (Record& part : parts) {
      if (parts.size() > 1 && part.axis) {
        drop_empty_tail(part, /*axis_is_computed=*/true);
      }
      merge_into(merged, std::move(part));
    }
    return merged;
  }

  void end_segment() {
    if (!builder_) {
      return;
    }
    std::vector<Record> parts = assemble(std::move(*builder_).finish(), plan_.columns);
    builder_.reset();
    if (parts.size() == 1 && is_all_missing(*parts.front().axis)) {
      parts = split_by_interval(std::move(parts.front()));
    }
    for (Record& part : parts) {
      if (part.rows() == 0) {
        continue;
      }
      if (part.axis) {
        const std::string unit = axis_unit(static_cast<std::size_t>(part.axis->position));
        if (const auto hertz = hertz_per(unit)) {
          part.axis->values = (part.axis->values.array() + std::exchange(part.origin, 0)) * *hertz;
          part.axis->unit = "Hz";
        } else if (!time_unit_of(unit)) {
          part.axis->unit = unit;
        }
      }
      const auto recent = records_.end() - std::min(std::ssize(records_), std::ssize(parts));
      if (std::none_of(recent, records_.end(),
                       [&](Record& record) { return continue_record(record, part); })) {
        records_.push_back(std::move(part));
      }
    }
  }

  Source& source_;
  const ReadOptions& options_;
  char delimiter_ = 0;
  bool in_header_ = true;
  std::map<std::string, Tag> tags_;
  Cells names_;
  TablePlan plan_;
  std::optional<TableBuilder> builder_;
  std::vector<Record> records_;
};

}  // namespace greyfit::detail::reading
