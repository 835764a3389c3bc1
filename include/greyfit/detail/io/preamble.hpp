/// @file
/// Finds names, units and the sample rate in the lines above a table.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/io/axis.hpp"
#include "greyfit/detail/io/layout.hpp"

namespace greyfit::detail::reading {

/// Between blanks, `time [s]` and `left force` are several cells. Tries other ways to split.
GREYFIT_LAZY [[nodiscard]] inline Cells split_spaced_names(std::string_view text, std::size_t width,
                                                           std::int64_t most) {
  const Cells words = split_cells(text, ' ', most);
  Cells joined;
  for (const std::string& word : words) {
    const bool open =
        !joined.empty() && contains(joined.back(), "[") && !contains(joined.back(), "]");
    if (open || (!joined.empty() && (word.starts_with('[') || word.starts_with('(')))) {
      joined.back().append(" ").append(word);
    } else {
      joined.push_back(word);
    }
  }
  std::string gaps(text);
  replace_all(gaps, "  ", "\t");
  Cells wide = split_cells(gaps, '\t', most);
  std::erase(wide, "");
  for (const Cells& cells : {joined, words, wide, split_cells(text, ',', most)}) {
    if (cells.size() == width) {
      return cells;
    }
  }
  return {};
}

/// Whether a cell in the row of names is a setting, as `Increment` or `tInc = 1e-6` is.
GREYFIT_LAZY [[nodiscard]] inline bool is_sampling_setting(std::string_view name) {
  return is_one_of(fold(name), "start|increment") || contains(name, "=");
}

/// Above one column of data, `gain, rate` over `10, 1000` is a small table of settings. Its keys
/// and values if it starts at `row`, and otherwise none.
GREYFIT_LAZY [[nodiscard]] inline std::pair<Cells, Cells> settings_table(std::span<const Row> rows,
                                                                         std::size_t row) {
  constexpr std::int64_t most = 100;
  if (row + 1 >= rows.size() || rows[row].cells.size() > 1) {
    return {};
  }
  Cells keys = split_cells(rows[row].line.text, ',', most);
  Cells values = split_cells(rows[row + 1].line.text, ',', most);
  if (keys.size() < 2 || keys.size() != values.size() ||
      !std::ranges::all_of(values, starts_with_number)) {
    return {};
  }
  return {std::move(keys), std::move(values)};
}

/// The lines above a table, seen as possible rows of names or units.
class Preamble {
 public:
  GREYFIT_LAZY Preamble(std::span<const Row> rows, const Pattern& pattern, const Dialect& dialect,
                        const Source& source)
      : rows_(rows), pattern_(pattern), dialect_(dialect), source_(source) {
    for (const Row& row : rows) {
      std::string_view text = row.line.text;
      if (row.comment && !text.starts_with("%time")) {
        text.remove_prefix(std::min(text.find_first_not_of("#%/! "), text.size()));
      }
      const std::int64_t most = source.limits().columns;
      text = without_tag(text);
      cells_.push_back(dialect.delimiter == ' ' ? split_spaced_names(text, pattern.width, most)
                                                : split_cells(text, dialect.delimiter, most));
      // `#` alone is the name of a counter.
      if (row.comment && row.cells[0] == "#" && row.cells.size() == pattern.cells) {
        cells_.back() = row.cells;
      }
    }
  }

  /// The columns with their names and units; `header_line` is 0 or the line of the names.
  GREYFIT_LAZY [[nodiscard]] std::vector<ColumnPlan> columns(Index header_line,
                                                             std::vector<Warning>& warnings) const {
    const auto names = header_line > 0 ? row_on_line(header_line) : find_names();
    std::vector<ColumnPlan> columns(pattern_.width);
    if (!names) {
      if (!rows_.empty() && !rows_.back().comment && pattern_.width > 1) {
        warnings.push_back(source_.warning_at("no_names", rows_.back().line.number,
                                              excerpt(rows_.back().line.text),
                                              " does not name the ", pattern_.width,
                                              " columns; give them by position, or set "
                                              "ReadOptions::header_line"));
      }
      columns.resize(pattern_.cells);
      return columns;
    }
    columns.resize(std::max(pattern_.cells, used_width(cells_[*names])));
    const std::size_t below = *names + 1;
    const bool has_units = below < rows_.size() && is_units(below, /*lenient=*/true);
    for (std::size_t at = 0; at < columns.size(); ++at) {
      const Heading heading = split_heading(cell_at(cells_[*names], at));
      columns[at].name = heading.name;
      columns[at].unit = heading.unit;
      const std::string_view unit = has_units ? without_brackets(cell_at(cells_[below], at)) : "";
      if (heading.unit.empty() && unit != "-" && !has_word(unit, "unit|units")) {
        columns[at].unit = clean(unit);
      }
    }
    take_vertical_units(columns);
    const std::string& last = columns.back().name;
    if (columns.size() > pattern_.widest && !names_labels(last) && !is_sampling_setting(last)) {
      warnings.push_back(source_.warning_at(
          "surplus_names", rows_[*names].line.number, "there are ", columns.size(), " names for ",
          pattern_.cells, " columns; they are matched from the left"));
    }
    return columns;
  }

 private:
  /// In `;Headers,time,x` or `Data: y x` a tag stands before one name for each column.
  GREYFIT_LAZY [[nodiscard]] std::string_view without_tag(std::string_view text) const {
    const Cells cells = split_cells(text, dialect_.delimiter, source_.limits().columns);
    const bool tagged = used_width(cells) == pattern_.width + 1 && !text.starts_with('"') &&
                        (cells[0].starts_with(';') || cells[0].ends_with(':')) &&
                        !starts_with_number(cells[1]);
    return tagged ? text.substr(std::min(text.find(cells[0]) + cells[0].size() + 1, text.size()))
                  : text;
  }

  /// A line such as `Vertical Units,V,A` gives each trace's unit in its column.
  GREYFIT_LAZY void take_vertical_units(std::vector<ColumnPlan>& columns) const {
    for (const Cells& cells : cells_) {
      for (std::size_t at = 1; at < columns.size() && fold(cell_at(cells, 0)) == "vertical units";
           ++at) {
        if (columns[at].unit.empty() && is_unit(cell_at(cells, at))) {
          columns[at].unit = clean(cells[at]);
        }
      }
    }
  }

  GREYFIT_LAZY [[nodiscard]] std::optional<std::size_t> row_on_line(Index line) const {
    for (std::size_t at = 0; at < rows_.size(); ++at) {
      if (rows_[at].line.number == line && !cells_[at].empty()) {
        return at;
      }
    }
    source_.fail_at(line, "ReadOptions::header_line must give a line of ", pattern_.width,
                    " names above the data");
  }

  /// Whether the row has a name for each column of values, except perhaps the first.
  GREYFIT_LAZY [[nodiscard]] bool could_be_names(std::size_t row) const {
    const auto is_name = [&](std::size_t at) {
      const std::string_view cell = cell_at(cells_[row], at);
      const bool rule = cell.find_first_not_of("-=_*:+` ") == std::string_view::npos;
      return !rule && !(at > 0 && cell.starts_with('#')) &&
             !(rows_[row].comment && contains(cell, "="));
    };
    const auto is_word = [&](const std::string& cell) {
      return content_of(cell, dialect_) == Content::text;
    };
    if (rows_[row].comment && std::ranges::none_of(cells_[row], is_word)) {
      return false;  // Numbers in a comment are settings.
    }
    const auto named = std::ranges::count_if(pattern_.columns, is_name);
    const auto unnamed = std::ssize(pattern_.columns) - named;
    return named > 0 && cells_[row].size() >= pattern_.width &&
           (unnamed == 0 || (unnamed == 1 && cell_at(cells_[row], 0).empty()) ||
            (row + 1 == rows_.size() && named >= unnamed && !rows_[row].comment &&
             cell_at(cells_[row], 0).find('#') == std::string_view::npos));
  }

  /// Whether the row is mostly units, or half units and starts with one. Below a row that is known
  /// to hold the names, less will do.
  GREYFIT_LAZY [[nodiscard]] bool is_units(std::size_t row, bool lenient = false) const {
    Index known = 0;
    Index unknown = 0;
    std::optional<bool> starts_with_unit;
    bool telling = false;  // Letters such as a, k and m are names as often as units.
    for (std::size_t at = 0; at < std::min(cells_[row].size(), pattern_.width); ++at) {
      const std::string& cell = cells_[row][at];
      if (!cell.empty() && (pattern_.has(at) || pattern_.columns.size() == 1)) {
        const bool unit = is_bracketed(cell) || is_unit(cell) ||
                          is_one_of(fold(cell), "unit|units|sequence|hh:mm:ss");
        ++(unit ? known : unknown);
        telling =
            telling || (unit && (cell.size() > 1 || cell == "s" || cell == "V" || cell == "N"));
        starts_with_unit = starts_with_unit.value_or(unit);
      }
    }
    const bool mostly = known > 0 && known >= unknown;
    const bool starts = starts_with_unit.value_or(false);
    return lenient ? mostly || starts : telling && mostly && (starts || known > unknown);
  }

  GREYFIT_LAZY [[nodiscard]] bool names_time(std::size_t row) const {
    return pattern_.values(rows_[row]) == 0 &&
           std::ranges::any_of(cells_[row], [](const std::string& cell) {
             return is_one_of(fold(split_heading(cell).name), time_words);
           });
  }

  /// The nearest row that names time; else the row above the units; else the row above the data.
  GREYFIT_LAZY [[nodiscard]] std::optional<std::size_t> find_names() const {
    std::optional<std::size_t> nearest;
    bool adjoining = true;
    bool in_block = true;
    for (std::size_t row = rows_.size(); row-- > 0;) {
      const bool names = could_be_names(row);
      const bool units_below = row + 1 < rows_.size() && is_units(row + 1);
      if (names && in_block && names_time(row) &&
          (!nearest || units_below || *nearest == row + 1 ||
           (pattern_.width > 2 && *nearest <= row + 3)) &&
          !is_setting(row)) {
        return row;
      }
      if (names && units_below && !is_setting(row) && (in_block || !nearest)) {
        return row;
      }
      const bool measured = row > 0 && pattern_.has_fraction(rows_[row]);
      if (names && adjoining && !nearest && !measured && !is_setting(row)) {
        nearest = row;
      }
      const bool decoration = rows_[row].comment || words_of(rows_[row].line.text).empty();
      adjoining = adjoining && (decoration || measured);
      in_block = in_block && (decoration || cells_[row].size() >= pattern_.width || !nearest);
    }
    return nearest;
  }

  /// Whether the row reads as `Time:,10:30` or `Date,2024-03-01`.
  GREYFIT_LAZY [[nodiscard]] bool is_setting(std::size_t row) const {
    if (!settings_table(rows_, row).first.empty() ||
        (row > 0 && !settings_table(rows_, row - 1).first.empty())) {
      return true;
    }
    const std::string_view value = cell_at(cells_[row], 1);
    return (cell_at(cells_[row], 0).ends_with(':') && !value.ends_with(':')) ||
           (value.size() > 2 && is_digit(value.front()) &&
            content_of(value, dialect_) != Content::number &&
            value.find_first_of(":-/") != std::string_view::npos);
  }

  std::span<const Row> rows_;
  const Pattern& pattern_;
  Dialect dialect_;
  const Source& source_;
  std::vector<Cells> cells_;
};

/// The time base that a preamble states, for a table without times.
struct StatedSampling {
  double start = 0;  ///< s
  double step = 0;   ///< s; 0 if none is stated.
  Index line = 0;

  /// Notes a setting such as `Sample rate` = `2 kHz`, `dt [ms]` = `0,5` or `Start` = `-3e-7`.
  GREYFIT_LAZY void note(std::string_view key, std::string_view value, Index line_number) {
    value = trim(value);
    if (Decimal number; take_decimal(value, contains(value, ".") ? '.' : ',', number)) {
      note(key, to_double(number), trim(value), line_number);
    }
  }

  GREYFIT_LAZY void note(std::string_view key, double amount, std::string_view own_unit,
                         Index line_number) {
    const Heading heading = split_heading(key);
    std::string name;
    for (const std::string& word : words_of(heading.name)) {
      name += word;
    }
    const std::string_view unit = own_unit.empty() ? heading.unit : own_unit;
    const auto seconds = unit.empty() ? TimeUnit{} : time_unit_of(unit);
    const auto hertz = unit.empty() ? 1.0 : hertz_per(unit);
    double found = 0;
    if (hertz && amount > 0 &&
        is_one_of(name,
                  "samplerate|samplingrate|samplingfrequency|samplefrequency|scanrate|fs|"
                  "timesamplerate|abtastrate")) {
      found = 1 / (amount * *hertz);
    } else if (seconds && (!unit.empty() || amount < 1) &&
               is_one_of(name,
                         "increment|xincrement|xinc|hresolution|tinc|dt|deltat|sampleinterval|"
                         "samplinginterval|sampleperiod|samplingperiod|timestep")) {
      found = seconds->to_seconds(amount);
    } else if (seconds && (is_one_of(name, "start|xorigin|xorg|hoffset") || fold(key) == "t0") &&
               std::abs(amount) < 1e6) {
      start = seconds->to_seconds(amount);
    }
    if (found > 0 && std::isfinite(found)) {
      step = found;
      line = line_number;
    }
  }
};

/// Looks at `key: value`, at `key,value,unit`, and at a value under its key.
GREYFIT_LAZY [[nodiscard]] inline StatedSampling find_sampling(std::span<const Row> rows,
                                                               char delimiter) {
  StatedSampling sampling;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Index line = rows[row].line.number;
    const auto [keys, values] = settings_table(rows, row);
    for (std::size_t at = 0; at < keys.size(); ++at) {
      sampling.note(keys[at], values[at], rows[row + 1].line.number);
    }
    const Cells cells = delimiter == ' ' ? Cells{rows[row].line.text} : rows[row].cells;
    for (std::size_t at = 0; at < cells.size(); ++at) {
      const std::string_view cell = cells[at];
      const std::size_t joint = std::min(cell.find_first_of(":="), cell.size());
      if (joint + 1 < cell.size()) {
        sampling.note(cell.substr(0, joint), cell.substr(joint + 1), line);
        continue;
      }
      const std::string_view unit = is_unit(cell_at(cells, at + 2)) ? cell_at(cells, at + 2) : "";
      sampling.note(cell.substr(0, joint), concat(cell_at(cells, at + 1), " ", unit), line);
      if (row + 1 < rows.size() && at > 0) {
        sampling.note(cell, cell_at(rows[row + 1].cells, at), rows[row + 1].line.number);
      }
    }
  }
  return sampling;
}

}  // namespace greyfit::detail::reading
