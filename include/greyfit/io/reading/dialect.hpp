/// @file
/// Finds the delimiter and the decimal mark: the pair that turns most lines into numbers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "greyfit/io/read_options.hpp"
#include "greyfit/io/reading/cells.hpp"

namespace greyfit::detail::reading {

struct DialectScore {
  Dialect dialect{};
  Index values = 0;
  Index pure_lines = 0;     ///< With values and no text.
  Index numeric_lines = 0;  ///< With any value.
  Index split_lines = 0;    ///< With a value and at least two cells.
};

[[nodiscard]] inline DialectScore score(std::span<const Line> lines, const Dialect& dialect,
                                        const ReadLimits& limits) {
  DialectScore result{dialect};
  for (const Line& line : lines) {
    const Row row(line, dialect, limits);
    const Index values = row.values();
    result.values += values;
    result.pure_lines += static_cast<int>(values > 0 && row.texts() == 0);
    result.numeric_lines += static_cast<int>(values > 0);
    result.split_lines += static_cast<int>(values > 0 && row.cells.size() > 1);
  }
  return result;
}

/// Each delimiter with its better mark. Rarer characters come first, and win a near tie: a comma
/// or a space is often inside a cell, a tab seldom.
[[nodiscard]] inline std::vector<DialectScore> score_dialects(std::span<const Line> lines,
                                                              const ReadOptions& options) {
  const auto occurs = [&](char letter) {
    return std::ranges::any_of(lines,
                               [&](const Line& line) { return contains(line.text, {&letter, 1}); });
  };
  const bool given = options.decimal_mark != 0;
  std::vector<DialectScore> scores;
  for (const char delimiter : options.delimiter != 0 ? std::string_view(&options.delimiter, 1)
                                                     : std::string_view("\t;|, ")) {
    // The tab is always tried, for a file of one column.
    if (!scores.empty() && !occurs(delimiter) && !(delimiter == ' ' && occurs('\t'))) {
      continue;
    }
    scores.push_back(
        score(lines, {delimiter, given ? options.decimal_mark : '.', given}, options.limits));
    if (!given && occurs(',')) {
      const DialectScore with_comma = score(lines, {delimiter, ','}, options.limits);
      scores.back() = with_comma.values > scores.back().values ? with_comma : scores.back();
    }
  }
  return scores;
}

/// Whether a cell such as `005` can only be the digits after a decimal comma.
[[nodiscard]] inline bool has_leading_zero(std::string_view cell) {
  return cell.size() > 1 && cell[0] == '0' && is_digit(cell[1]);
}

/// Lines such as `12,5` are one column or two. The names above them tell, or a leading zero.
[[nodiscard]] inline Dialect one_column_or_two(std::span<const Line> lines, const Source& source) {
  const Dialect one{'\t', ','};
  const Dialect two{',', '.'};
  const Line* first = nullptr;
  const Line* names = nullptr;
  bool only_one_fits = false;
  for (const Line& line : lines) {
    const Row row(line, two, source.limits());
    if (parse_number(trim(line.text), ',') || Row(line, one, source.limits()).values() > 0) {
      first = first == nullptr ? &line : first;
      only_one_fits |= row.cells.size() == 1 || has_leading_zero(row.cells[1]);
    } else if (first == nullptr && !row.comment) {
      names = &line;
    }
  }
  if (names != nullptr && used_width(split_cells(names->text, ',', 2)) > 1) {
    return two;
  }
  if (first != nullptr && !only_one_fits &&
      (names == nullptr || contains(trim(names->text), " ")) &&
      (names == nullptr || split_heading(names->text).unit.empty())) {
    source.fail_at(first->number, excerpt(first->text),
                   " is either one number with a decimal comma or two whole numbers; say which "
                   "with --decimal , or --delimiter ,");
  }
  return one;
}

/// Refuses a file in which every comma might as well separate thousands.
inline void require_clear_commas(std::span<const Line> lines, const Dialect& dialect,
                                 const Source& source) {
  Line doubtful;
  for (const Line& line : lines) {
    const Row row(line, dialect, source.limits());
    for (std::size_t at = 0; at < row.cells.size(); ++at) {
      if (row.at(at) != Content::number || !contains(row.cells[at], ",")) {
        continue;
      }
      if (thousands_groups(row.cells[at], ',') != 1) {
        return;
      }
      doubtful = doubtful.number == 0 ? Line{row.cells[at], line.number} : doubtful;
    }
  }
  if (doubtful.number != 0) {
    source.fail_at(doubtful.number, "the comma in ", excerpt(doubtful.text),
                   " is either a decimal mark or separates thousands; give the decimal mark "
                   "with --decimal , or --decimal .");
  }
}

[[nodiscard]] inline Dialect detect_dialect(std::span<const Line> lines, const ReadOptions& options,
                                            const Source& source) {
  const std::vector<DialectScore> scores = score_dialects(lines, options);
  const auto most = [&](Index DialectScore::* count) {
    return std::ranges::max(scores, {}, count).*count;
  };
  // Where text columns leave few lines pure, lines with any value decide.
  const auto count = 2 * most(&DialectScore::pure_lines) > most(&DialectScore::numeric_lines)
                         ? &DialectScore::pure_lines
                         : &DialectScore::numeric_lines;
  const DialectScore& best = *std::ranges::find_if(
      scores, [&](const DialectScore& entry) { return 10 * (entry.*count) >= 7 * most(count); });
  if (best.dialect.mark != ',' || options.decimal_mark != 0) {
    return best.dialect;
  }
  if (best.split_lines == 0 && options.delimiter == 0) {
    return one_column_or_two(lines, source);
  }
  // Semicolons are used because the comma is the decimal mark.
  if (best.dialect.delimiter != ';') {
    require_clear_commas(lines, best.dialect, source);
  }
  return best.dialect;
}

}  // namespace greyfit::detail::reading
