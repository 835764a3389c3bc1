/// @file
/// Reads NumPy's archives (.npz). This header is opt-in: it needs libzip, `-lzip`. A single array
/// (.npy) needs nothing.
///
///     const Record record = read_record("decay.npz", {.npz_reader = read_npz});
///
/// The arrays are grouped into records as a MATLAB file's variables are: see greyfit/io/mat.hpp.
#pragma once

#include <filesystem>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/io/numpy.hpp"
#include "greyfit/detail/io/zip_archive.hpp"
#include "greyfit/io/read.hpp"

namespace greyfit {

/// The records of an archive. Give it to ReadOptions::npz_reader rather than calling it, so that
/// the file's format is recognised and all the options apply.
/// @throws FileError if the file is damaged, beyond the limits, or has no numeric vector.
[[nodiscard]] inline std::vector<Record> read_npz(const std::filesystem::path& path,
                                                  const ReadOptions& options) {
  namespace reading = detail::reading;
  reading::ZipArchive archive(path, options.limits);
  reading::Variables variables{.file = archive.name()};
  for (const std::string& member : archive.members()) {
    std::istringstream bytes(archive.read(member));
    reading::Source source(bytes, archive.name(), options.limits);
    reading::NumpyArray(source).add_to(variables,
                                       reading::clean(member.substr(0, member.rfind(".npy"))));
  }
  return reading::group_variables(std::move(variables), options);
}

}  // namespace greyfit
