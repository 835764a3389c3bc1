// Tells the files that greyfit wrote from its users' files, by their contents alone.
//
// An output's kind is the extension in its usage, such as the `.csv` of "--predictions OUT.csv".
// A file is greyfit's own output of that kind if it is one of these:
//
//   .html   a report, by its head
//   .json   an estimate, by its first two keys, `format` and `method`
//   .csv    a table exactly as save_csv() writes it, whose headings say that it is computed: one
//           starts with `predicted `, or they are those of --design or --export
//   any     a file with the words `Written by greyfit` in its first lines, and of the same form: a
//           table for .csv, a Universal File for .unv and .uff, markup for .svg, else text
//
// So a new output needs nothing here. It either has a `predicted ` column, or carries those words
// in a comment or a title. Without them it could be a measurement, and is kept like one.
#pragma once

#include <filesystem>
#include <string>

namespace support {

// Whether the regular file at `path` is what `flag` writes. `kind` is an extension with its point.
[[nodiscard]] bool is_own_output(const std::filesystem::path& path, const std::string& flag,
                                 const std::string& kind);

}  // namespace support
