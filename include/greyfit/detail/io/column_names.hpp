/// @file
/// How the columns and rows of a Record are matched by name, and named in messages.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/headings.hpp"
#include "greyfit/detail/io/text.hpp"

namespace greyfit::detail::reading {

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

[[nodiscard]] inline bool is_position(std::string_view text) {
  return std::ranges::all_of(trim(text), is_digit);
}

/// `file, line 12`, or `file, row 10` where the file has no lines.
[[nodiscard]] inline std::string place_of(const Record& record, Index row) {
  const Index line = record.line_of(row);
  return line > 0 ? concat(record.name, ", line ", line) : concat(record.name, ", row ", row + 1);
}

/// How well a name fits a channel, from 0 for not at all. The unit of an axis is not compared,
/// since the reader may have converted it.
GREYFIT_LAZY [[nodiscard]] inline int closeness(const Channel& channel, std::string_view text,
                                                bool is_axis) {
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
  if (!folded.empty() && folded == fold(channel.alias)) {
    return 1;
  }
  if (folded.empty() || !name.starts_with(folded)) {
    return 0;
  }
  // `force` finds `force_N`, `Force (Trigger)`, catman's `Force CH=2` and Capstone's `Force Run
  // #1`.
  const std::string_view rest = std::string_view(name).substr(folded.size());
  const std::string_view ending =
      std::string_view(channel.name).substr(std::min(folded.size() + 1, channel.name.size()));
  const bool parted = rest.starts_with('_') || (rest.starts_with(' ') && !channel.unit.empty());
  return static_cast<int>((parted && is_unit(ending)) || is_bracketed(trim(rest)) ||
                          rest.starts_with(" ch=") || rest.starts_with(" run #"));
}

GREYFIT_LAZY [[nodiscard]] inline Record take_rows(const Record& record,
                                                   const std::vector<Index>& rows) {
  const auto take = [&](const Channel& from) {
    Channel to{.name = from.name,
               .unit = from.unit,
               .values = from.values(rows),
               .labels = from.labels,
               .position = from.position,
               .kind = from.kind,
               .function = from.function,
               .alias = from.alias,
               .point = from.point,
               .reference = from.reference,
               .reciprocal_kind = from.reciprocal_kind};
    if (from.imaginary.size() > 0) {
      to.imaginary = from.imaginary(rows);
    }
    return to;
  };
  Record part{.name = record.name,
              .origin = record.origin,
              .warnings = record.warnings,
              .constants = record.constants,
              .time_unit = record.time_unit};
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

}  // namespace greyfit::detail::reading
