/// @file
/// Reads Excel workbooks (.xlsx, .xlsm). This header is opt-in: it needs libzip and pugixml,
/// `-lzip -lpugixml`.
///
///     const Record record = read_record("decay.xlsx", {.workbook_reader = read_workbook});
///
/// Each sheet with numbers is a record. Its titles, headings, units and times are found as in
/// delimited text, and a line in a message is the sheet's row.
#pragma once

#include <filesystem>
#include <vector>

#include "greyfit/detail/io/workbook_file.hpp"
#include "greyfit/io/read.hpp"

namespace greyfit {

/// The records of a workbook. Give it to ReadOptions::workbook_reader rather than calling it, so
/// that the file's format is recognised and all the options apply.
/// @throws FileError if the file is damaged, beyond the limits, or has no table of numbers.
/// @throws InvalidArgument if it has no sheet of the name ReadOptions::sheet.
[[nodiscard]] inline std::vector<Record> read_workbook(const std::filesystem::path& path,
                                                       const ReadOptions& options) {
  return detail::reading::WorkbookFile(path, options).read();
}

}  // namespace greyfit
