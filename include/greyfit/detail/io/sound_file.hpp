/// @file
/// Takes the samples out of a sound file, through libsndfile.
#pragma once

#include <sndfile.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>

#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/axis.hpp"
#include "greyfit/detail/io/text.hpp"
#include "greyfit/io/read_options.hpp"

namespace greyfit::detail::reading {

class SoundFile {
 public:
  explicit SoundFile(const std::filesystem::path& path)
      : name_(clean(path.string())),
        file_(sf_open(path.string().c_str(), SFM_READ, &info_), sf_close) {
    if (file_ == nullptr) {
      fail<FileError>(name_, " is damaged, or in a format that libsndfile does not read: ",
                      sf_strerror(nullptr));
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
    record.axis =
        Channel{.name = "time", .unit = "s", .values = even_axis(rows, 0, 1.0 / info_.samplerate)};
    if (rows < info_.frames || declares_more_data()) {
      record.warnings.push_back({"cut_short", concat(name_, " ends after ", rows,
                                                     " samples, though its header declares more")});
    }
    return record;
  }

 private:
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
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, decltype(&sf_close)> file_;
};

}  // namespace greyfit::detail::reading
