/// @file
/// Reads MATLAB files. This header is opt-in: it needs matio and zlib, `-lmatio -lz`.
///
///     const auto records = read_records("decay.mat", {.mat_reader = read_mat});
///
/// Numeric vectors, and the columns of matrices, become channels, also from inside cells and
/// structs. They are named as MATLAB would index them: `y`, `data(:,2)`, `run{1}`, `test.force`.
/// Those of one length form a record. Scalars become constants, and the nearest such as `dt` or
/// `fs` gives a record without times its axis. A complex scalar `z` becomes `real(z)` and
/// `imag(z)`.
#pragma once

#include <matio.h>

#include <filesystem>
#include <vector>

#include "greyfit/detail/io/mat_file.hpp"
#include "greyfit/io/read.hpp"

namespace greyfit {

/// The records of a MATLAB file. Give it to ReadOptions::mat_reader rather than calling it, so that
/// the file's format is recognised and all the options apply.
/// @throws FileError if the file is damaged, beyond the limits, or has no numeric vector.
[[nodiscard]] inline std::vector<Record> read_mat(const std::filesystem::path& path,
                                                  const ReadOptions& options) {
  namespace reading = detail::reading;
  return reading::group_variables(reading::MatWalker(path, options.limits).read(), options);
}

}  // namespace greyfit
