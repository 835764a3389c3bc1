/// @file
/// Reads WAV, AIFF and FLAC files. This header is opt-in: it needs libsndfile, `-lsndfile`.
///
///     const Record record = read_record("fork.wav", {.wav_reader = read_wav});
///
/// The channels are `channel 1`, `channel 2`, ... at positions 1, 2, ..., and their values are
/// fractions of full scale. Time starts at 0.
#pragma once

#include <sndfile.h>

#include <filesystem>
#include <vector>

#include "greyfit/detail/io/sound_file.hpp"
#include "greyfit/io/read.hpp"

namespace greyfit {

/// The record in a sound file. Give it to ReadOptions::wav_reader rather than calling it, so that
/// the file's format is recognised and all the options apply.
/// @throws FileError if the file is damaged or beyond the limits.
[[nodiscard]] inline std::vector<Record> read_wav(const std::filesystem::path& path,
                                                  const ReadOptions& options) {
  std::vector<Record> records;
  records.push_back(detail::reading::SoundFile(path).read(options.limits));
  return records;
}

}  // namespace greyfit
