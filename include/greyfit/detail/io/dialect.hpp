/// @file
/// Finds the delimiter and the decimal mark: the pair that turns most lines into numbers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "greyfit/detail/io/cells.hpp"
#include "greyfit/io/read_options.hpp"

namespace greyfit::detail::reading {

struct DialectScore {
  Dialect dialect{};
  Index values = 0;
  Index pure_lines = 0;     ///< With values and no text.
  Index numeric_lines = 0;  ///< With any value.
  bool ends_pure = false;   ///< Whether the last line is pure.
  Index split_lines = 0;    ///< With a value and at least two cells.
};

GREYFIT_LAZY [[nodiscard]] inline DialectScore score(std::span<const Line> lines,
                                                     const Dialect& dialect,
                                                     const ReadLimits& limits) {
  DialectScore result{dialect};
  for (const Line& line : lines) {
    const Row row(line, dialect, limits);
    const Index values = row.values();
    result.values += values;
    result.ends_pure = values > 0 && row.texts() == 0;
    result.pure_lines += static_cast<int>(result.ends_pure);
    result.numeric_lines += static_cast<int>(values > 0);
    result.split_lines += static_cast<int>(values > 0 && row.cells.size() > 1);
  }
  return result;
}

/// Whether most of the last lines, which are data and not settings, have a cell such as `4 Hz`.
GREYFIT_LAZY [[nodiscard]] inline bool has_units_in_cells(std::span<const Line> lines,
                                                          char delimiter,
                                                          const ReadLimits& limits) {
  const auto last = lines.last(std::min<std::size_t>(lines.size(), 20));
  const auto has_unit = [](const std::string& cell) {
    return !unit_in_cell(cell, contains(cell, ",") ? ',' : '.').empty();
  };
  return delimiter != ' ' &&
         2 * std::ranges::count_if(last, [&](const Line& line) {
           return std::ranges::any_of(split_cells(line.text, delimiter, limits.columns), has_unit);
         }) > std::ssize(last);
}

/// Each delimiter with its better mark. Rarer characters come first, and win a near tie: a comma
/// or a space is often inside a cell, a tab seldom.
GREYFIT_LAZY [[nodiscard]] inline std::vector<DialectScore> score_dialects(
    std::span<const Line> lines, const ReadOptions& options) {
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
    const bool units = has_units_in_cells(lines, delimiter, options.limits);
    scores.push_back(score(lines, {delimiter, given ? options.decimal_mark : '.', given, units},
                           options.limits));
    if (!given && occurs(',')) {
      const DialectScore with_comma = score(lines, {delimiter, ',', false, units}, options.limits);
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
GREYFIT_LAZY [[nodiscard]] inline Dialect one_column_or_two(std::span<const Line> lines,
                                                            const Source& source) {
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
    } else if (row.values() > 1 && row.texts() == 0) {
      return two;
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
                   " is either one number with a decimal comma or two whole numbers; set "
                   "ReadOptions::decimal_mark or ReadOptions::delimiter to a comma");
  }
  return one;
}

/// Settles the mark by the cells that have one reading: `0.5` and `1.234,5`, but not `1,234`.
GREYFIT_LAZY [[nodiscard]] inline Dialect settle_mark(std::span<const Line> lines, Dialect dialect,
                                                      const Source& source) {
  Index points = 0;
  Index commas = 0;
  Line doubtful;
  for (const Line& line : lines) {
    const Row row(line, {dialect.delimiter, '.', true, dialect.units_in_cells}, source.limits());
    for (std::size_t at = 0; at < row.cells.size() && !row.comment; ++at) {
      const std::string& cell = row.cells[at];
      const bool point = row.at(at) == Content::number;
      const bool comma = cell.find_first_of(".,") == std::string::npos
                             ? point
                             : content_of(cell, {dialect.delimiter, ',', true,
                                                 dialect.units_in_cells}) == Content::number;
      points += static_cast<int>(point && !comma);
      commas += static_cast<int>(comma && !point);
      if (point && comma && contains(cell, ",") && doubtful.number == 0) {
        doubtful = {cell, line.number};
      }
    }
  }
  if (points + commas > 0) {
    return {dialect.delimiter, commas > points ? ',' : '.', points == 0 || commas == 0,
            dialect.units_in_cells};
  }
  // Semicolons are used because the comma is the decimal mark.
  if (doubtful.number != 0 && dialect.delimiter != ';') {
    source.fail_at(doubtful.number, "the comma in ", excerpt(doubtful.text),
                   " is either a decimal mark or separates thousands; set "
                   "ReadOptions::decimal_mark to a comma or a point");
  }
  return dialect;
}

GREYFIT_LAZY [[nodiscard]] inline Dialect detect_dialect(std::span<const Line> lines,
                                                         const ReadOptions& options,
                                                         const Source& source) {
  const std::vector<DialectScore> scores = score_dialects(lines, options);
  const auto most = [&](Index DialectScore::* count) {
    return std::ranges::max(scores, {}, count).*count;
  };
  // Where text columns leave few lines pure, lines with any value decide.
  const bool pure = 2 * most(&DialectScore::pure_lines) > most(&DialectScore::numeric_lines) ||
                    (most(&DialectScore::pure_lines) > 1 &&
                     std::ranges::any_of(scores, &DialectScore::ends_pure));
  const auto count = pure ? &DialectScore::pure_lines : &DialectScore::numeric_lines;
  const DialectScore& best = *std::ranges::find_if(
      scores, [&](const DialectScore& entry) { return 10 * (entry.*count) >= 7 * most(count); });
  if (options.decimal_mark != 0) {
    return best.dialect;
  }
  if (best.dialect.mark == ',' && best.split_lines == 0 && options.delimiter == 0 &&
      !best.dialect.units_in_cells) {
    return one_column_or_two(lines, source);
  }
  return settle_mark(lines, best.dialect, source);
}

}  // namespace greyfit::detail::reading
