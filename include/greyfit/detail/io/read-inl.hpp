/// @file
/// The bodies of io/read.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <istream>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "greyfit/detail/io/delimited.hpp"
#include "greyfit/detail/io/lvm.hpp"
#include "greyfit/detail/io/numpy.hpp"
#include "greyfit/detail/io/record_choice.hpp"
#include "greyfit/detail/io/stated_step.hpp"
#include "greyfit/detail/io/touchstone.hpp"
#include "greyfit/detail/io/uff.hpp"
#include "greyfit/io/read.hpp"

namespace greyfit {
namespace detail::reading {

GREYFIT_LAZY inline void check_options(const ReadOptions& options) {
  require(std::isfinite(options.rate_hz) && options.rate_hz >= 0,
          "the sample rate (ReadOptions::rate_hz) must be positive, not ", options.rate_hz);
  require(options.rate_hz == 0 || options.time.empty(),
          "give either the time column (ReadOptions::time) or the sample rate "
          "(ReadOptions::rate_hz), not both");
  require(options.time_unit.empty() || time_unit_of(options.time_unit),
          "the unit of time (ReadOptions::time_unit) must be s, ms, us, ns, min or h, not ",
          options.time_unit);
  require(options.decimal_mark == 0 || options.decimal_mark == '.' || options.decimal_mark == ',',
          "the decimal mark (ReadOptions::decimal_mark) must be . or ,");
  require(
      !is_digit(options.delimiter) && !contains(".+-eE\"\r\n", {&options.delimiter, 1}),
      "the delimiter (ReadOptions::delimiter) cannot be a quote, a line end or part of a number");
  require(options.header_line >= 0 && options.data_line >= 0 && options.record >= 0,
          "lines and records are counted from 1");
  require(
      options.data_line == 0 || options.header_line < options.data_line,
      "the names (ReadOptions::header_line) must come before the data (ReadOptions::data_line)");
}

inline constexpr std::string_view needs_matio =
    " is a MATLAB file, which needs matio: install it (libmatio-dev on Debian and Ubuntu, libmatio "
    "and zlib in brew and conda) and build again. In your own program, include greyfit/io/mat.hpp, "
    "set ReadOptions::mat_reader to read_mat, and read from a path";

inline constexpr std::string_view needs_sndfile =
    " is a sound file, which needs libsndfile: install it (libsndfile1-dev on Debian and Ubuntu, "
    "libsndfile in brew and conda) and build again. In your own program, include "
    "greyfit/io/wav.hpp, set ReadOptions::wav_reader to read_wav, and read from a path";

inline constexpr std::string_view needs_libzip =
    " is a workbook or another zip archive, which needs libzip and pugixml: install them "
    "(libzip-dev and libpugixml-dev on Debian and Ubuntu) and build again, or save the table as "
    "CSV. "
    "In your own program, include greyfit/io/workbook.hpp or npz.hpp, set "
    "ReadOptions::workbook_reader or npz_reader, and read from a path";

[[nodiscard]] inline bool starts_like_zip(std::string_view start) {
  return start.starts_with("PK\x03\x04");
}

/// By the name of the first member, whose length is at byte 26, and which starts at byte 30.
[[nodiscard]] inline bool starts_like_npz(std::string_view start) {
  return start.size() > 30 &&
         start.substr(30, decode_unsigned(start.substr(26, 2), false)).ends_with(".npy");
}

/// WAV in its three containers, AIFF or FLAC.
[[nodiscard]] inline bool starts_like_sound(std::string_view start) {
  const std::string_view container = start.substr(0, 4);
  const std::string_view form = start.size() >= 12 ? start.substr(8, 4) : "";
  return (is_one_of(container, "RIFF|RIFX|RF64") && form == "WAVE") ||
         (container == "FORM" && form.starts_with("AIF")) || container == "fLaC";
}

[[nodiscard]] inline bool starts_like_mat(std::string_view start) {
  return start.starts_with("MATLAB ") && contains(start.substr(0, 32), "MAT-file");
}

/// Says what a file is that no reader takes, and what to do about it.
inline void require_text(std::string_view start, const std::string& name) {
  for (const auto& [signature, advice] : {
           std::pair{"\xD0\xCF\x11\xE0",
                     "an old or encrypted Excel workbook; save it as .xlsx without a password"},
           std::pair{"\x1F\x8B", "compressed with gzip; unpack it first"},
           std::pair{"TDSm", "a TDMS file; export it as LVM or CSV"},
           std::pair{"\x89HDF", "an HDF5 file; export the channels as CSV"},
           std::pair{"#ROSBAG", "a ROS bag; export the topic as CSV"},
           std::pair{"version https://git-lfs", "a Git LFS pointer; fetch it with git lfs pull"},
           std::pair{"<", "HTML or XML; export the data as CSV"},
           std::pair{"{", "JSON; export the data as CSV"},
       }) {
    require<FileError>(!start.starts_with(signature), name, " is ", advice);
  }
  const auto is_control = [](char letter) { return static_cast<unsigned char>(letter) < '\t'; };
  const std::string_view text = trim(start);
  require<FileError>(
      std::ranges::count_if(text, is_control) <= std::ssize(text) / 100, name,
      " is binary, and not UFF 58b, NumPy, MATLAB or WAV; export it as CSV, LVM or UFF");
}

GREYFIT_LAZY [[nodiscard]] inline std::vector<Record> read_any(Source& source,
                                                               const ReadOptions& options) {
  constexpr std::size_t longest_comments = 1U << 16U;
  const std::string_view ahead = source.peek(longest_comments);
  const std::string_view start = ahead.substr(0, 4096);
  require<FileError>(!start.empty(), source.name(), " is empty; did the export fail?");
  if (contains(fold(start.substr(0, 64)), "labview measurement") &&
      contains(fold(start), "writer_version")) {
    return LvmReader(source, options).read();
  }
  if (starts_like_numpy(start)) {
    Variables variables{.file = source.name()};
    NumpyArray(source).add_to(variables, "data");
    return group_variables(std::move(variables), options);
  }
  if (starts_like_uff(start)) {
    return UffReader(source).read();
  }
  if (starts_like_touchstone(ahead, source.name())) {
    return TouchstoneReader(source).read();
  }
  require<FileError>(!starts_like_mat(start), source.name(), needs_matio);
  require<FileError>(!starts_like_sound(start), source.name(), needs_sndfile);
  require<FileError>(!starts_like_zip(start), source.name(), needs_libzip);
  require_text(start, source.name());
  return read_delimited(source, options);
}

/// Applies the options that override a format's own axis.
GREYFIT_LAZY inline void override_axis(Record& record, const ReadOptions& options) {
  if (!options.time.empty() && !(record.axis && &column(record, options.time) == &*record.axis)) {
    record.axis.reset();
    find_time_axis(record, options);
  }
  if (options.rate_hz == 0) {
    even_out_single_precision(record);
    return;
  }
  if (!record.axis) {
    count_time(record, 0, 1 / options.rate_hz);
    return;
  }
  require(record.axis->unit == "s", record.name, " runs along ", heading_of(*record.axis),
          ", so a sample rate (ReadOptions::rate_hz) does not apply");
  Eigen::VectorXd& time = record.axis->values;
  const Index rows = time.size();
  const double span = static_cast<double>(rows - 1) / options.rate_hz;
  const double stated = rows > 1 ? time[rows - 1] - time[0] : 0;
  if (stated > 0 && std::abs(stated - span) > 0.01 * span) {
    record.warnings.push_back(
        {"rate_differs",
         concat(record.name, ": its own times span ", stated, " s, but at ", options.rate_hz,
                " Hz, which is used, its rows span ", span, " s")});
  }
  record.time_unit = "s";
  time = even_axis(rows, rows > 0 && std::isfinite(time[0]) ? time[0] : 0, 1 / options.rate_hz);
}

/// Keeps the chosen records, and gives each its axis and a name for every column.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Record> finish(std::vector<Record> records,
                                                             const std::string& name,
                                                             const ReadOptions& options) {
  require(options.sheet.empty(), name, " is no workbook, so ReadOptions::sheet does not apply");
  std::erase_if(records, [](const Record& record) { return record.rows() == 0; });
  require<FileError>(!records.empty(), name, " has no rows of data");
  for (std::size_t at = 0; at < records.size() && records.size() > 1; ++at) {
    const std::vector<Channel>& channels = records[at].channels;
    const bool placed = channels.size() == 1 && channels[0].point.node > 0 &&
                        channels[0].imaginary.size() > 0 && channels[0].function.empty();
    records[at].name = concat(name, ", ", placed ? channels[0].alias : concat("record ", at + 1));
  }
  keep_chosen(records, name, options);
  for (Record& record : records) {
    override_axis(record, options);
    take_units_from_names(record);
    if (record.axis && record.axis->name.empty()) {
      record.axis->name = record.axis->unit == "Hz" ? "frequency" : "time";
    }
    for (Channel& channel : record.channels) {
      channel.name = channel.name.empty() ? concat("column ", channel.position) : channel.name;
    }
  }
  return records;
}

}  // namespace detail::reading

GREYFIT_LAZY std::vector<Record> read_records(std::istream& stream, const std::string& name,
                                              const ReadOptions& options) {
  detail::reading::check_options(options);
  detail::reading::Source source(stream, name, options.limits);
  return detail::reading::finish(detail::reading::read_any(source, options), name, options);
}

GREYFIT_LAZY std::vector<Record> read_records(const std::filesystem::path& path,
                                              const ReadOptions& options) {
  namespace reading = detail::reading;
  reading::check_options(options);
  const std::string name = reading::clean(path.string());
  std::error_code error;
  detail::require<FileError>(!std::filesystem::is_directory(path, error), name,
                             " is a folder; name a file in it");
  std::ifstream file(path, std::ios::binary);
  detail::require<FileError>(file.is_open(), "cannot open ", name, ": ",
                             error ? error.message() : "permission denied");
  const auto bytes = std::filesystem::file_size(path, error);
  detail::require<FileError>(error || std::cmp_less_equal(bytes, options.limits.file_bytes), name,
                             " is larger than the limit of ", options.limits.file_bytes, " bytes");
  reading::Source source(file, name, options.limits);
  if (reading::starts_like_zip(source.peek(4))) {
    const bool arrays = reading::starts_like_npz(source.peek(4096));
    const auto reader = arrays ? options.npz_reader : options.workbook_reader;
    detail::require<FileError>(reader != nullptr, name, reading::needs_libzip);
    std::vector<Record> records = reader(path, options);
    if (arrays) {
      return reading::finish(std::move(records), name, options);
    }
    reading::keep_chosen(records, name, options);  // Each sheet is finished already.
    return records;
  }
  if (options.wav_reader != nullptr && reading::starts_like_sound(source.peek(12))) {
    return reading::finish(options.wav_reader(path, options), name, options);
  }
  // Version 4 MAT-files have no signature.
  const bool is_mat =
      reading::starts_like_mat(source.peek(32)) ||
      (reading::fold(path.extension().string()) == ".mat" &&
       (source.peek(20).find('\0') != std::string_view::npos || source.peek(6) == "MATLAB"));
  detail::require<FileError>(!is_mat || options.mat_reader != nullptr, name, reading::needs_matio);
  return reading::finish(
      is_mat ? options.mat_reader(path, options) : reading::read_any(source, options), name,
      options);
}

GREYFIT_LAZY Record read_record(const std::filesystem::path& path, const ReadOptions& options) {
  return detail::reading::only_record(read_records(path, options),
                                      detail::reading::clean(path.string()));
}

}  // namespace greyfit
