/// @file
/// A table of text, for a terminal or a Report.
///
///     Table table{.header = {"method", "rmse [N]"}};
///     table.rows.push_back({"joint", format_number(fit.rmse)});
///     std::cout << table;
#pragma once

#include <cstddef>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/types.hpp"

namespace greyfit {

/// Columns of numbers are aligned on the right, and others on the left.
struct Table {
  std::vector<std::string> header{};             ///< May be empty.
  std::vector<std::vector<std::string>> rows{};  ///< A short row ends in empty cells.
};

namespace detail {

/// The number of characters in UTF-8 text.
[[nodiscard]] std::size_t text_width(std::string_view text);

/// For each column, whether most of its filled cells start as numbers do; `1/s` is a unit.
[[nodiscard]] std::vector<bool> numeric_columns(const Table& table);

}  // namespace detail

/// The table in aligned columns. Control characters in a cell become spaces.
GREYFIT_LAZY [[nodiscard]] std::string to_string(const Table& table);

/// Prints to_string(table).
GREYFIT_LAZY std::ostream& operator<<(std::ostream& stream, const Table& table);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/table-inl.hpp"
#endif
