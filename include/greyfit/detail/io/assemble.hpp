/// @file
/// Gathers the columns of a table into records, one for each distinct axis.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/table.hpp"

namespace greyfit::detail::reading {

GREYFIT_LAZY [[nodiscard]] inline bool is_all_missing(const Channel& channel) {
  return channel.values.array().isNaN().all();
}

GREYFIT_LAZY [[nodiscard]] inline bool have_same_axis(const Record& one, const Record& other) {
  if (!one.axis || !other.axis || one.rows() != other.rows()) {
    return false;
  }
  return one.origin == other.origin && one.axis->unit == other.axis->unit &&
         one.axis->values == other.axis->values;
}

/// Drops the last rows where they are wholly empty, as those of a shorter trace are.
GREYFIT_LAZY inline void drop_empty_tail(Record& record) {
  Index rows = record.rows();
  const auto is_empty = [&](const Channel& channel) {
    return std::isnan(channel.values[rows - 1]);
  };
  while (rows > 0 && is_empty(*record.axis) && std::ranges::all_of(record.channels, is_empty)) {
    --rows;
  }
  record.axis->values.conservativeResize(rows);
  for (Channel& channel : record.channels) {
    channel.values.conservativeResize(rows);
  }
}

/// Adds a record to the list, or only its channels if one there has the same axis.
GREYFIT_LAZY inline void merge_into(std::vector<Record>& records, Record record) {
  const auto same = std::ranges::find_if(
      records, [&](const Record& other) { return have_same_axis(record, other); });
  if (same == records.end()) {
    records.push_back(std::move(record));
    return;
  }
  for (Channel& channel : record.channels) {
    same->channels.push_back(std::move(channel));
  }
}

/// Each time column is the axis of the columns after it, and the first also of those before it.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Record> assemble(
    Table table, const std::vector<ColumnPlan>& columns) {
  std::vector<Channel> channels = std::exchange(table.record.channels, {});
  std::vector<Record> parts{table.record};
  for (std::size_t at = 0; at < columns.size(); ++at) {
    Channel& channel = channels[at];
    if (columns[at].role == Role::time) {
      if (parts.back().axis) {
        parts.push_back(table.record);
      }
      channel.unit = "s";
      parts.back().axis = std::move(channel);
      parts.back().time_unit = columns[at].time_unit.symbol();
      parts.back().origin = table.origins[at];
    } else if (columns[at].role != Role::ignored &&
               !(channel.name.empty() && is_all_missing(channel))) {
      parts.back().channels.push_back(std::move(channel));
    }
  }
  std::vector<Record> records;
  for (Record& part : parts) {
    if (parts.size() > 1) {
      drop_empty_tail(part);
    }
    merge_into(records, std::move(part));
  }
  return records;
}

}  // namespace greyfit::detail::reading
