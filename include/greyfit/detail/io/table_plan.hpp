/// @file
/// What is known of a table before its rows are read, and what reading them gives.
#pragma once

#include <string>
#include <vector>

#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/cells.hpp"
#include "greyfit/detail/io/headings.hpp"

namespace greyfit::detail::reading {

enum class Role : char {
  number,   ///< Text in it is an error.
  either,   ///< Numbers, until a text shows that they are labels.
  text,     ///< Labels.
  time,     ///< Numbers or clock times, to be brought to seconds.
  ignored,  ///< Not part of the table.
};

struct ColumnPlan {
  std::string name{};
  std::string unit{};
  Role role = Role::number;
  TimeUnit time_unit{};
  bool expected = false;    ///< A full row has a value here.
  std::string cell_unit{};  ///< May follow each number, as in `4 Hz`.
};

struct TablePlan {
  Dialect dialect{};
  std::vector<ColumnPlan> columns{};
  std::vector<std::string> header_lines{};  ///< Passed over if they come again.
};

/// A channel for each column of the plan, ignored ones included, and each one's origin in s.
struct Table {
  Record record{};
  std::vector<double> origins{};
};

}  // namespace greyfit::detail::reading
