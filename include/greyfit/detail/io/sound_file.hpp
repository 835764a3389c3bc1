/// @file
/// Takes the samples out of a sound file, through libsndfile.
#pragma once

#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>

#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/axis.hpp"
#include "greyfit/detail/io/sound_chunks.hpp"
#include "greyfit/detail/io/text.hpp"
#include "greyfit/io/read_options.hpp"

namespace greyfit::detail::reading {

class SoundFile {
 public:
  explicit SoundFile(const std::filesystem::path& path)
      : name_(clean(path.string())),
        chunks_(path),
        file_(sf_open(path.string().c_str(), SFM_READ, &info_), sf_close) {
    if (file_ == nullptr) {
      fail<FileError>(name_, " is damaged, or in a format that libsndfile does not read: ",
                      sf_strerror(nullptr));
    }
    if (chunks_.samples_carry_on) {
      open_without_header(path);
    }
  }

  [[nodiscard]] Record read(const ReadLimits& limits) && {
    Record record{.name = name_};
    for (int position = 1; position <= info_.channels; ++position) {
      record.channels.push_back({.name = concat("channel ", position), .position = position});
    }
    // Storage grows with what is read, never by the declared count.
    constexpr Index block_frames = 4096;
    Eigen::MatrixXd block(info_.channels, block_frames);
    Index rows = 0;
    for (Index count = 0; (count = sf_readf_double(file_.get(), block.data(), block_frames)) > 0;
         rows += count) {
      require<FileError>((rows + count) * info_.channels <= limits.values, name_,
                         " holds more than the limit of ", limits.values, " values");
      for (Channel& channel : record.channels) {
        if (channel.values.size() < rows + count) {
          channel.values.conservativeResize(2 * rows + count);
        }
        channel.values.segment(rows, count) =
            block.row(channel.position - 1).head(count).transpose();
      }
    }
    for (Channel& channel : record.channels) {
      channel.values.conservativeResize(rows);
    }
    const double rate =
        std::abs(chunks_.rate_hz - info_.samplerate) < 1 ? chunks_.rate_hz : info_.samplerate;
    record.axis = Channel{.name = "time", .unit = "s", .values = even_axis(rows, 0, 1 / rate)};
    if (chunks_.samples_carry_on) {
      record.warnings.push_back(
          {"stale_header", concat(name_, " goes on after the ", info_.frames,
                                  " samples that its header declares, as when a recorder is cut "
                                  "off; ",
                                  rows, " were read")});
    } else if (rows < info_.frames || declares_more_data()) {
      record.warnings.push_back({"cut_short", concat(name_, " ends after ", rows,
                                                     " samples, though its header declares more")});
    }
    return record;
  }

 private:
  /// So that all that follows the header is read. Samples in compressed blocks cannot be.
  void open_without_header(const std::filesystem::path& path) {
    const int stated = info_.format & SF_FORMAT_ENDMASK;
    const int usual = chunks_.big_endian ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE;
    SF_INFO raw = info_;
    raw.format =
        SF_FORMAT_RAW | (info_.format & SF_FORMAT_SUBMASK) | (stated != 0 ? stated : usual);
    if ((raw.format & SF_FORMAT_SUBMASK) > SF_FORMAT_ALAW) {
      return;
    }
    if (SNDFILE* file = sf_open(path.string().c_str(), SFM_READ, &raw)) {
      file_.reset(file);
      sf_count_t start = chunks_.first_sample;
      sf_command(file, SFC_SET_RAW_START_OFFSET, &start, sizeof(start));
      sf_seek(file, 0, SEEK_SET);
    }
  }

  /// libsndfile shortens the count of a WAV or AIFF file to what is there, and tells only its log.
  [[nodiscard]] bool declares_more_data() const {
    std::string log(std::size_t{1} << 14, '\0');
    sf_command(file_.get(), SFC_GET_LOG_INFO, log.data(), static_cast<int>(log.size()));
    const std::size_t line =
        std::min({log.find("\ndata : "), log.find("SSND : "), log.size() - 1}) + 1;
    return contains(log.substr(line, log.find('\n', line) - line), "should be") ||
           contains(log, "does not match value from 'ds64'");
  }

  std::string name_;
  SoundChunks chunks_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, decltype(&sf_close)> file_;
};

}  // namespace greyfit::detail::reading
