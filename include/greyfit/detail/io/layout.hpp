/// @file
/// Finds where a table starts among titles and settings, and what its columns hold.
///
/// The commonest pattern of numbers among the first lines is the table's. The data start where
/// that pattern does, and what stands above is the preamble.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/detail/io/cells.hpp"
#include "greyfit/detail/io/table.hpp"

namespace greyfit::detail::reading {

/// The columns in which a full row has values.
struct Pattern {
  std::vector<std::size_t> columns{};
  std::vector<Content> contents{};  ///< Of one such row.
  Index texts = 0;                  ///< Its cells of text.
  std::size_t width = 0;            ///< Of such a row, text cells included.
  std::size_t cells = 0;            ///< The same with trailing empty cells.
  std::size_t widest = 0;  ///< The cells of the widest row with a value in the last column.

  [[nodiscard]] Index count(const Row& row, Content content) const {
    return std::ranges::count_if(columns, [&](std::size_t at) { return row.at(at) == content; });
  }
  [[nodiscard]] Index values(const Row& row) const {
    return count(row, Content::number) + count(row, Content::clock);
  }
  [[nodiscard]] bool is_full(const Row& row) const {
    return std::ranges::all_of(columns, [&](std::size_t at) { return row.at(at) == contents[at]; });
  }
  /// Full, and with no key beside the values as a setting has.
  [[nodiscard]] bool is_typical(const Row& row) const {
    return is_full(row) && row.texts() <= texts;
  }
  /// Channels may be named 1 and 2, but hardly 1.52.
  [[nodiscard]] bool has_fraction(const Row& row) const {
    return std::ranges::any_of(columns, [&](std::size_t at) {
      return row.at(at) == Content::number && !std::ranges::all_of(row.cells[at], is_digit);
    });
  }
  [[nodiscard]] std::size_t next_full(std::span<const Row> rows, std::size_t at) const {
    while (at < rows.size() && !is_full(rows[at])) {
      ++at;
    }
    return at;
  }
  [[nodiscard]] bool has(std::size_t column) const {
    return std::ranges::binary_search(columns, column);
  }
};

/// A row counts by its values, and more if it has no text: settings such as `gain,10` may
/// outnumber the rows of a short table.
[[nodiscard]] inline Pattern commonest_pattern(std::span<const Row> rows) {
  std::map<std::vector<std::size_t>, Index> weights;
  Pattern best;
  Index heaviest = 0;
  for (const Row& row : rows) {
    std::vector<std::size_t> columns;
    for (std::size_t at = 0; at < row.contents.size(); ++at) {
      if (is_value(row.at(at))) {
        columns.push_back(at);
      }
    }
    const Index weight = weights[columns] += std::ssize(columns) * (row.texts() == 0 ? 4 : 1);
    if (weight > 0 && weight >= heaviest) {
      heaviest = weight;
      best = {columns, row.contents, row.texts(), used_width(row.cells), row.cells.size()};
    }
  }
  for (const Row& row : rows) {
    if (!best.columns.empty() && is_value(row.at(best.columns.back()))) {
      best.widest = std::max(best.widest, row.cells.size());
    }
  }
  return best;
}

/// Whether a row could name the pattern's columns.
[[nodiscard]] inline bool is_all_names(const Row& row, const Pattern& pattern) {
  return !row.comment && pattern.count(row, Content::text) == std::ssize(pattern.columns) &&
         std::set<std::string>(row.cells.begin(), row.cells.end()).size() >= pattern.columns.size();
}

/// Whether the row above the first full one is data too, with a gap or a slip of the keyboard.
/// Taking it for a header would lose a sample without a word.
GREYFIT_LAZY [[nodiscard]] inline bool continues_upwards(std::span<const Row> rows, std::size_t at,
                                                         const Pattern& pattern) {
  const Row& row = rows[at];
  const auto is_other_kind = [&](std::size_t column) {
    return is_value(row.at(column)) && row.at(column) != pattern.contents[column];
  };
  if (row.comment || (row.cells.size() == 1 && pattern.cells > 1) ||
      std::ranges::any_of(pattern.columns, is_other_kind)) {
    return false;
  }
  const bool named_above = std::ranges::any_of(
      rows.first(at), [&](const Row& above) { return is_all_names(above, pattern); });
  if (pattern.count(row, Content::text) == 0) {
    const bool numbered = !named_above && row.line.text.starts_with(",0,1");  // pandas' default.
    const bool apart = rows[at + 1].line.number > row.line.number + 1;
    const bool decoration = row.values() == 0 && (apart || contains(row.line.text, "-"));
    return !numbered && !decoration && (row.values() > 0 || pattern.count(row, Content::gap) > 0) &&
           (named_above || row.texts() == 0);
  }
  const auto looks_measured = [&](std::size_t column) {
    const std::string_view cell = cell_at(row.cells, column);
    return row.at(column) != Content::text ||
           (std::ranges::any_of(cell, is_digit) && !is_unit(cell));
  };
  const bool starts_with_value = is_value(row.at(pattern.columns.front()));
  return at > 0 && named_above && row.cells.size() == pattern.cells &&
         (starts_with_value || (pattern.values(row) > 0 && is_all_names(rows[at - 1], pattern) &&
                                std::ranges::all_of(pattern.columns, looks_measured) &&
                                !has_word(row.cells[0], "ch|channel")));
}

/// Where the data start if the first rows that look like data are settings: those are few, and are
/// followed by the names, by more settings, or by text and a blank line.
GREYFIT_LAZY [[nodiscard]] inline std::size_t skip_settings(std::span<const Row> rows,
                                                            std::size_t first,
                                                            const Pattern& pattern) {
  constexpr std::size_t most_settings = 3;
  const auto is_named = [&] {
    return first > 0 && pattern.width > 1 && pattern.is_typical(rows[first]) &&
           is_all_names(rows[first - 1], pattern) &&
           used_width(rows[first - 1].cells) >= pattern.width;
  };
  bool named = is_named();
  std::size_t settings = 0;
  for (std::size_t at = first; at + 1 < rows.size() && settings <= most_settings; ++at) {
    const Row& row = rows[at];
    settings += static_cast<std::size_t>(pattern.is_typical(row));
    const bool keyed = settings == 0 && !pattern.is_full(row) && pattern.values(row) > 0;
    const bool ends_block = first > 0 && !row.comment && row.values() == 0 &&
                            row.cells.size() >= pattern.width && !words_of(row.line.text).empty() &&
                            rows[at + 1].line.number > row.line.number + 1;
    if (ends_block || (!named && (keyed || is_all_names(row, pattern)))) {
      const std::size_t next = pattern.next_full(rows, at);
      if (next + settings < rows.size()) {
        first = next;
        at = next - 1;
        settings = 0;
        named = is_named();
      }
    }
  }
  return first;
}

/// The position of the first row of data. `warnings` learns of numbers that are left above it.
GREYFIT_LAZY [[nodiscard]] inline std::size_t find_first_row(std::span<const Row> rows,
                                                             const Pattern& pattern,
                                                             const Source& source,
                                                             std::vector<Warning>& warnings) {
  const std::size_t earliest = pattern.next_full(rows, 0);
  std::size_t first = skip_settings(rows, earliest, pattern);
  const auto skipped = rows.subspan(earliest, first - earliest);
  const auto typical =
      std::ranges::find_if(skipped, [&](const Row& row) { return pattern.is_typical(row); });
  if (typical != skipped.end()) {
    warnings.push_back(source.warning_at("preamble", typical->line.number,
                                         "these numbers are taken for settings, since text follows "
                                         "them; if they are data, set ReadOptions::data_line"));
  }
  while (first > 0 && continues_upwards(rows, first - 1, pattern)) {
    --first;
  }
  if (first > 1 && is_all_names(rows[first - 2], pattern) &&
      pattern.has_fraction(rows[first - 1])) {
    warnings.push_back(source.warning_at("preamble", rows[first - 1].line.number,
                                         excerpt(rows[first - 1].line.text),
                                         " is not taken as data"));
  }
  return first;
}

GREYFIT_LAZY [[nodiscard]] inline bool names_labels(std::string_view name) {
  return has_word(name, "specimen|id|label|name|comment|comments|note|notes|remark|marker") ||
         is_one_of(fold(name), "run|test|case|event|status|state");
}

/// Gives each column its role by what most of its cells hold.
GREYFIT_LAZY inline void assign_roles(std::vector<ColumnPlan>& columns, std::span<const Row> data,
                                      const Pattern& pattern) {
  std::vector<std::map<Content, Index>> counts(columns.size());
  for (const Row& row : data) {
    for (std::size_t at = 0; !row.comment && at < std::min(row.cells.size(), columns.size());
         ++at) {
      ++counts[at][row.at(at)];
    }
  }
  for (std::size_t at = 0; at < columns.size(); ++at) {
    ColumnPlan& column = columns[at];
    const Index numbers = counts[at][Content::number];
    const Index clocks = counts[at][Content::clock];
    const Index texts = counts[at][Content::text];
    const bool labels = names_labels(column.name);
    column.expected = pattern.has(at);
    if (texts > numbers + clocks || (labels && texts > 0 && !column.expected)) {
      column.role = Role::text;
    } else if (clocks > numbers) {
      column.role = Role::time;
    } else if (labels || numbers == 0) {
      column.role = Role::either;
    }
    column.expected = column.expected || column.role == Role::number;
  }
}

/// Gives a column the unit that its cells carry. It is text if they differ in that or contradict
/// the heading, and if it holds names such as `1A`.
GREYFIT_LAZY inline void take_units_from_cells(std::vector<ColumnPlan>& columns,
                                               std::span<const Row> data, char mark) {
  for (std::size_t at = 0; at < columns.size(); ++at) {
    std::set<std::string> units;
    for (const Row& row : data) {
      units.insert(row.comment ? "" : unit_in_cell(cell_at(row.cells, at), mark));
    }
    units.erase("");
    ColumnPlan& column = columns[at];
    if (units.empty() || column.role == Role::text) {
      continue;
    }
    if (units.size() > 1 || names_labels(column.name) ||
        (!column.unit.empty() && column.unit != *units.begin())) {
      column.role = Role::text;
    } else {
      column.unit = column.cell_unit = *units.begin();
    }
  }
}

/// Oscilloscopes put `key,value` settings in columns to the left of each trace, where they run out
/// long before the data do. Those that name the trace and its units are used.
GREYFIT_LAZY inline void read_side_settings(std::vector<ColumnPlan>& columns,
                                            std::span<const Row> data, const Pattern& pattern) {
  std::size_t key = 0;
  for (const std::size_t next : pattern.columns) {
    while (key < next && data.front().at(key) == Content::empty) {
      ++key;
    }
    if (key + 1 < next && next + 1 < columns.size() &&
        (columns[key + 1].name.empty() || starts_with_number(columns[key + 1].name)) &&
        data.front().at(key) == Content::text && data.back().at(key) == Content::empty) {
      for (std::size_t at = key; at < next; ++at) {
        columns[at] = {.role = Role::ignored};
      }
      for (const Row& row : data) {
        const std::string setting = fold(cell_at(row.cells, key));
        const std::string value = clean(cell_at(row.cells, key + 1));
        if (setting == "source") {
          columns[next + 1].name = value;
        } else if (setting == "vertical units") {
          columns[next + 1].unit = value;
        } else if (setting == "horizontal units") {
          columns[next].unit = value;
        }
      }
    }
    key = next + 1;
  }
}

}  // namespace greyfit::detail::reading
