/// @file
/// The bodies of io/columns.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <string_view>
#include <vector>

#include "greyfit/detail/io/column_names.hpp"
#include "greyfit/io/columns.hpp"

namespace greyfit {

GREYFIT_LAZY const Channel* find_column(const Record& record, const Column& wanted) {
  namespace reading = detail::reading;
  std::string_view text = reading::trim(wanted.text());
  if (text.empty()) {
    return nullptr;
  }
  const bool by_position = reading::is_position(text);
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

GREYFIT_LAZY const Channel& column(const Record& record, const Column& wanted) {
  const Channel* found = find_column(record, wanted);
  if (found == nullptr) {
    detail::fail(record.name, " has no column '", wanted.text(), "'; its columns are ",
                 detail::reading::list_columns(detail::reading::all_columns(record)));
  }
  return *found;
}

GREYFIT_LAZY std::vector<Record> split_by(const Record& record, const Column& key) {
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
