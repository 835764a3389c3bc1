/// @file
/// Splits a line of delimited text into cells, and says what each cell holds.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/detail/io/clock.hpp"
#include "greyfit/detail/io/headings.hpp"
#include "greyfit/detail/io/numbers.hpp"
#include "greyfit/detail/io/source.hpp"
#include "greyfit/detail/io/text.hpp"

namespace greyfit::detail::reading {

struct Dialect {
  char delimiter = ',';  ///< A space stands for any run of blanks.
  char mark = '.';
  bool mark_is_certain = false;
  bool units_in_cells = false;  ///< A cell such as `4 Hz` counts as a number.
};

struct Line {
  std::string text{};
  Index number = 0;
};

using Cells = std::vector<std::string>;

/// Takes a quoted text off the front of a line; `""` inside it is one quote.
[[nodiscard]] inline std::string take_quoted(std::string_view& line) {
  std::string cell;
  do {
    line.remove_prefix(1);
    const std::size_t close = std::min(line.find('"'), line.size());
    cell.append(line.substr(0, close));
    line.remove_prefix(std::min(close + 1, line.size()));
    cell.append(line.starts_with('"') ? "\"" : "");
  } while (line.starts_with('"'));
  return cell;
}

/// The cells without their quotes and padding. Stops after `most` of them.
GREYFIT_LAZY [[nodiscard]] inline Cells split_cells(std::string_view line, char delimiter,
                                                    std::int64_t most) {
  const bool by_blanks = delimiter == ' ';
  const std::string_view ends = by_blanks ? " \t" : std::string_view(&delimiter, 1);
  line = by_blanks ? trim(line) : line;
  Cells cells;
  while (true) {
    while (!line.empty() && is_blank(line.front()) && (by_blanks || line.front() != delimiter)) {
      line.remove_prefix(1);
    }
    std::string cell = line.starts_with('"') ? take_quoted(line) : "";
    std::size_t end = line.find_first_of(ends);
    // Between blanks, a date and the time after it are still one stamp.
    if (by_blanks && end != std::string_view::npos && end >= 8 && end <= 10) {
      const std::size_t next = line.find_first_of(ends, end + 1);
      end = ClockParser::parse(line.substr(0, next)) ? next : end;
    }
    cells.emplace_back(trim(cell.append(line.substr(0, end))));
    if (end == std::string_view::npos || std::ssize(cells) > most) {
      return cells;
    }
    line.remove_prefix(end + 1);
  }
}

/// The number of cells up to the last that is not empty.
[[nodiscard]] inline std::size_t used_width(const Cells& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) {
    --width;
  }
  return width;
}

[[nodiscard]] inline std::string_view cell_at(const Cells& cells, std::size_t at) {
  return at < cells.size() ? std::string_view(cells[at]) : std::string_view();
}

/// Whether the line ends inside a quoted cell. The quote in `a 5" pipe` opens none.
[[nodiscard]] inline bool ends_in_quotes(std::string_view line) {
  bool inside = false;
  bool may_open = true;
  for (const char letter : line) {
    if (letter == '"' && (inside || may_open)) {
      inside = !inside;
      may_open = true;
    } else if (letter != ' ') {
      may_open = letter == ',' || letter == ';' || letter == '\t' || letter == '|';
    }
  }
  return inside;
}

GREYFIT_LAZY [[nodiscard]] inline bool is_comment(std::string_view line) {
  line = trim(line);
  if (line.starts_with('#')) {
    return !is_gap(line.substr(0, line.find_first_of(",;\t| ")));
  }
  return line.starts_with('%') || line.starts_with("//") || line.starts_with('!') ||
         line.starts_with("```");
}

/// The line just taken from the source, with those after it that a quoted cell runs over.
GREYFIT_LAZY [[nodiscard]] inline Line complete_line(std::string_view first, Source& source) {
  constexpr int most_lines = 100;
  Line line{std::string(first), source.line_number()};
  while (!is_comment(line.text) && ends_in_quotes(line.text)) {
    const auto more = source.next_line();
    if (!more || source.line_number() > line.number + most_lines ||
        std::ssize(line.text) > source.limits().line_bytes) {
      source.fail_at(line.number, "a quote opens a cell and is never closed");
    }
    line.text.append(" ").append(*more);
  }
  return line;
}

enum class Content : char { empty, gap, number, clock, text };

[[nodiscard]] inline bool is_value(Content content) {
  return content == Content::number || content == Content::clock;
}

/// The unit that follows the number in a cell such as `4 Hz` or `0,5mm`; empty for any other cell.
GREYFIT_LAZY [[nodiscard]] inline std::string unit_in_cell(std::string_view cell, char mark) {
  Decimal number;
  if (!take_decimal(cell, mark, number) || cell.empty()) {
    return "";
  }
  std::string unit = clean(cell);
  const bool is_number_part = unit.find_first_of("0123456789.:+-/'") == 0;
  const bool has_more_cells = cell.find_first_of(",;|\t") != std::string_view::npos ||
                              std::ranges::adjacent_find(unit, [](char one, char next) {
                                return one == ' ' && (is_digit(next) || next == '-');
                              }) != unit.end();
  return !is_number_part && !has_more_cells && is_unit(unit) ? unit : "";
}

GREYFIT_LAZY [[nodiscard]] inline Content content_of(std::string_view cell,
                                                     const Dialect& dialect) {
  const auto is_number = [&](std::string_view text) {
    Decimal number;
    return take_decimal(text, dialect.mark, number) && text.empty();
  };
  if (cell.empty() || is_number(cell)) {
    return cell.empty() ? Content::empty : Content::number;
  }
  // The rest is slow, and is not worth trying on a whole line that failed to split.
  constexpr std::size_t longest = 48;
  if (cell.size() > longest) {
    return Content::text;
  }
  if (ClockParser::parse(cell)) {
    return Content::clock;
  }
  if (is_number(without_typography(cell, dialect.mark, dialect.mark_is_certain)) ||
      (dialect.units_in_cells && !unit_in_cell(cell, dialect.mark).empty())) {
    return Content::number;
  }
  return is_gap(cell) ? Content::gap : Content::text;
}

/// A line near the start of a file, taken apart so that the file's layout can be judged.
struct Row {
  Line line{};
  Cells cells{};
  std::vector<Content> contents{};
  bool comment = false;

  GREYFIT_LAZY Row(const Line& from, const Dialect& dialect, const ReadLimits& limits)
      : line(from),
        cells(split_cells(from.text, dialect.delimiter, limits.columns)),
        comment(is_comment(from.text)) {
    for (const std::string& cell : cells) {
      contents.push_back(comment ? Content::text : content_of(cell, dialect));
    }
  }

  [[nodiscard]] Content at(std::size_t column) const {
    return column < contents.size() ? contents[column] : Content::empty;
  }
  [[nodiscard]] Index values() const { return std::ranges::count_if(contents, is_value); }
  [[nodiscard]] Index texts() const { return std::ranges::count(contents, Content::text); }
};

}  // namespace greyfit::detail::reading
