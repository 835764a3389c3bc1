/// @file
/// The options that settle what a file leaves open. Most files need none.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "greyfit/core/record.hpp"
#include "greyfit/io/columns.hpp"

namespace greyfit {

/// A file beyond one of these is refused as soon as that shows.
struct ReadLimits {
  std::int64_t file_bytes = std::int64_t{16} << 30;  ///< Of the whole file: 16 GiB.
  std::int64_t line_bytes = std::int64_t{4} << 20;   ///< Of one line of text: 4 MiB.
  std::int64_t columns = 20'000;                     ///< In one table.
  std::int64_t values = 1'000'000'000;               ///< Rows times columns; 8 bytes each.
  /// Of what a workbook or a NumPy archive unpacks to: 512 MiB, or some 10 million cells.
  std::int64_t unpacked_bytes = std::int64_t{512} << 20;
};

/// How to read a file. Each comment starts with the flag that the programs give the option.
struct ReadOptions {
  /// `--time`: the column that holds time. By default it is found by its name, unit or values.
  Column time{};
  /// `--rate`: samples per second, for a file that has no times or has rounded ones; 0 for none.
  double rate_hz = 0;
  /// `--time-unit`: `s`, `ms`, `us`, `ns`, `min` or `h`. It overrides what the file says.
  std::string time_unit{};
  /// `--delimiter`: what separates cells. A space stands for any run of blanks; 0 detects it.
  char delimiter = 0;
  /// `--decimal`: `.` or `,`; 0 detects it.
  char decimal_mark = 0;
  /// `--header-line`: the line that holds the names, from 1; 0 detects it.
  int header_line = 0;
  /// `--data-line`: the first line of numbers, from 1; 0 detects it.
  int data_line = 0;
  /// `--record`: which of a file's records to keep, from 1; 0 keeps all.
  int record = 0;
  /// Sizes beyond which a file is refused.
  ReadLimits limits{};
  /// Set this to read_mat, from greyfit/io/mat.hpp, to open MATLAB files too.
  std::vector<Record> (*mat_reader)(const std::filesystem::path&, const ReadOptions&) = nullptr;
  /// Set this to read_wav, from greyfit/io/wav.hpp, to open sound files too.
  std::vector<Record> (*wav_reader)(const std::filesystem::path&, const ReadOptions&) = nullptr;
  /// The columns that will be used. Of several records, only those that hold them are kept.
  std::vector<Column> columns{};
  /// Set this to read_workbook, from greyfit/io/workbook.hpp, to open Excel workbooks too.
  std::vector<Record> (*workbook_reader)(const std::filesystem::path&,
                                         const ReadOptions&) = nullptr;
  /// Set this to read_npz, from greyfit/io/npz.hpp, to open NumPy archives too.
  std::vector<Record> (*npz_reader)(const std::filesystem::path&, const ReadOptions&) = nullptr;
  /// `--sheet`: the name of the one sheet of a workbook to read; empty for all.
  std::string sheet{};
};

}  // namespace greyfit
