/// @file
/// Finds the columns of a Record by name or position, and splits a Record by one of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/text.hpp"
#include "greyfit/detail/io/units.hpp"

namespace greyfit {

/// Names a column: by its name, in any letter case and with or without its unit, or by its
/// position from 1 as the file's columns are counted. A text of digits alone is a position; a
/// column whose name is a number is `name:2`.
class Column {
 public:
  /// No column: the choice is left to whatever takes it.
  Column() = default;
  /// By name, or by position if the text is all digits.
  Column(std::string text) : text_(std::move(text)) {}
  /// The same for a literal.
  Column(const char* text) : text_(text) {}
  /// By position, from 1.
  Column(int position) : text_(std::to_string(position)) {}

  /// Whether no column is named.
  [[nodiscard]] bool empty() const { return text_.empty(); }
  /// The name or position as it was given.
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

namespace detail::reading {

/// The axis and the channels, in the file's order.
[[nodiscard]] inline std::vector<const Channel*> all_columns(const Record& record) {
  std::vector<const Channel*> columns;
  columns.reserve(record.channels.size() + 1);
  for (const Channel& channel : record.channels) {
    columns.push_back(&channel);
  }
  if (record.axis) {
    const auto after = std::ranges::find_if(columns, [&](const Channel* channel) {
      return channel->position >= record.axis->position;
    });
    columns.insert(after, &*record.axis);
  }
  return columns;
}

[[nodiscard]] inline std::string heading_of(const Channel& channel) {
  return channel.unit.empty() ? channel.name : concat(channel.name, " [", channel.unit, "]");
}

[[nodiscard]] inline std::string list_columns(const std::vector<const Channel*>& columns) {
  constexpr std::size_t most = 40;
  std::string list;
  for (std::size_t at = 0; at < std::min(columns.size(), most); ++at) {
    const int position = columns[at]->position;
    list += concat(at > 0 ? ", " : "", position > 0 ? concat(position, " ") : "", "'",
                   heading_of(*columns[at]), "'");
  }
  return columns.size() > most ? concat(list, " and ", columns.size() - most, " more") : list;
}

/// `file, line 12`, or `file, row 10` where the file has no lines.
[[nodiscard]] inline std::string place_of(const Record& record, Index row) {
  const Index line = record.line_of(row);
  return line > 0 ? concat(record.name, ", line ", line) : concat(record.name, ", row ", row + 1);
}

/// How well a name fits a channel, from 0 for not at all. The unit of an axis is not compared,
/// since the reader may have converted it.
[[nodiscard]] inline int closeness(const Channel& channel, std::string_view text, bool is_axis) {
  if (channel.name == text) {
    return 4;
  }
  const Heading wanted = split_heading(text);
  const std::string name = fold(channel.name);
  const std::string folded = fold(clean(text));
  const bool same_unit = is_axis || fold(wanted.unit) == fold(channel.unit);
  if (name == folded || (same_unit && name == fold(wanted.name)) ||
      folded == fold(concat(channel.name, " (", channel.unit, ")"))) {
    return channel.name == wanted.name ? 3 : 2;
  }
  if (folded.empty() || !name.starts_with(folded)) {
    return 0;
  }
  // `force` finds `force_N`, `Force (Trigger)` and catman's `Force CH=2`.
  const std::string_view rest = std::string_view(name).substr(folded.size());
  return static_cast<int>((rest.starts_with('_') && is_unit(rest)) || is_bracketed(trim(rest)) ||
                          rest.starts_with(" ch="));
}

[[nodiscard]] inline Record take_rows(const Record& record, const std::vector<Index>& rows) {
  const auto take = [&](const Channel& from) {
    Channel to{.name = from.name,
               .unit = from.unit,
               .values = from.values(rows),
               .labels = from.labels,
               .position = from.position,
               .kind = from.kind};
    if (from.imaginary.size() > 0) {
      to.imaginary = from.imaginary(rows);
    }
    return to;
  };
  Record part{.name = record.name,
              .origin = record.origin,
              .warnings = record.warnings,
              .constants = record.constants};
  if (record.axis) {
    part.axis = take(*record.axis);
  }
  for (const Channel& channel : record.channels) {
    part.channels.push_back(take(channel));
  }
  for (Index row = 0; row < std::ssize(rows) && !record.lines.empty(); ++row) {
    const Index line = record.line_of(rows[static_cast<std::size_t>(row)]);
    if (part.line_of(row) != line) {
      part.lines.push_back({row, line});
    }
  }
  return part;
}

}  // namespace detail::reading

/// The channel or axis that `wanted` names, or null if there is none.
/// @throws InvalidArgument if several columns fit equally well.
[[nodiscard]] inline const Channel* find_column(const Record& record, const Column& wanted) {
  namespace reading = detail::reading;
  std::string_view text = reading::trim(wanted.text());
  if (text.empty()) {
    return nullptr;
  }
  const bool by_position = std::ranges::all_of(text, reading::is_digit);
  text.remove_prefix(text.starts_with("name:") ? 5 : 0);
  std::vector<const Channel*> best;
  int closest = 1;
  for (const Channel* channel : reading::all_columns(record)) {
    const int fit =
        by_position
            ? static_cast<int>(channel->position > 0 && std::to_string(channel->position) == text)
            : reading::closeness(*channel, text, record.axis && channel == &*record.axis);
    if (fit > closest) {
      closest = fit;
      best.clear();
    }
    if (fit == closest) {
      best.push_back(channel);
    }
  }
  detail::require(best.size() <= 1, record.name, ": '", text, "' fits the columns ",
                  reading::list_columns(best), "; give the position of one");
  return best.empty() ? nullptr : best.front();
}

/// The channel or axis that `wanted` names.
/// @throws InvalidArgument, with a list of the columns, unless exactly one fits.
[[nodiscard]] inline const Channel& column(const Record& record, const Column& wanted) {
  const Channel* found = find_column(record, wanted);
  if (found == nullptr) {
    detail::fail(record.name, " has no column '", wanted.text(), "'; its columns are ",
                 detail::reading::list_columns(detail::reading::all_columns(record)));
  }
  return *found;
}

/// One record for each distinct value or label of a column, in order of first appearance. The
/// value is added to each record's name.
/// @throws InvalidArgument if the column is not there or has a gap.
[[nodiscard]] inline std::vector<Record> split_by(const Record& record, const Column& key) {
  const Channel& keys = column(record, key);
  std::map<double, std::size_t> group_of;
  std::vector<std::vector<Index>> groups;
  for (Index row = 0; row < keys.values.size(); ++row) {
    if (std::isnan(keys.values[row])) {
      detail::fail(detail::reading::place_of(record, row), ": '", keys.name,
                   "' is missing, and every row needs it");
    }
    const auto [entry, is_new] = group_of.try_emplace(keys.values[row], groups.size());
    if (is_new) {
      groups.emplace_back();
    }
    groups[entry->second].push_back(row);
  }
  std::vector<Record> parts;
  for (const std::vector<Index>& rows : groups) {
    const double value = keys.values[rows.front()];
    parts.push_back(detail::reading::take_rows(record, rows));
    parts.back().name += detail::concat(
        ", ", keys.name, " ",
        keys.labels.empty() ? detail::concat(value) : keys.labels[static_cast<std::size_t>(value)]);
  }
  return parts;
}

}  // namespace greyfit
