/// @file
/// The bodies of report/table.hpp.
#pragma once

#include <algorithm>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/detail/io/escape.hpp"
#include "greyfit/report/table.hpp"

namespace greyfit {

namespace detail {

GREYFIT_INLINE std::size_t text_width(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

GREYFIT_INLINE std::vector<bool> numeric_columns(const Table& table) {
  std::vector<int> votes(table.header.size());
  for (const std::vector<std::string>& row : table.rows) {
    votes.resize(std::max(votes.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string& cell = row[column];
      if (const std::size_t first = cell.find_first_not_of("+-.[( "); first != cell.npos) {
        const bool number =
            cell[first] >= '0' && cell[first] <= '9' && cell.compare(0, 2, "1/") != 0;
        votes[column] += number ? 1 : -1;
      }
    }
  }
  std::vector<bool> numeric;
  numeric.reserve(votes.size());
  for (const int vote : votes) {
    numeric.push_back(vote > 0);
  }
  return numeric;
}

}  // namespace detail

GREYFIT_LAZY std::string to_string(const Table& table) {
  const std::vector<bool> numeric = detail::numeric_columns(table);
  std::vector<std::vector<std::string>> lines = table.rows;
  if (!table.header.empty()) {
    lines.insert(lines.begin(), table.header);
  }
  std::vector<std::size_t> widths(numeric.size());
  for (std::vector<std::string>& line : lines) {
    for (std::size_t column = 0; column < line.size(); ++column) {
      line[column] = detail::printable_text(line[column]);
      widths[column] = std::max(widths[column], detail::text_width(line[column]));
    }
  }
  if (!table.header.empty()) {
    std::vector<std::string>& rule = *lines.emplace(lines.begin() + 1);
    for (const std::size_t width : widths) {
      rule.emplace_back(width, '-');
    }
  }
  std::string text;
  for (const std::vector<std::string>& line : lines) {
    for (std::size_t column = 0; column < line.size(); ++column) {
      const std::size_t gap = widths[column] - detail::text_width(line[column]);
      text.append(numeric[column] ? gap : 0, ' ').append(line[column]);
      text.append(numeric[column] ? 2 : gap + 2, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

GREYFIT_LAZY std::ostream& operator<<(std::ostream& stream, const Table& table) {
  return stream << to_string(table);
}

}  // namespace greyfit
