/// @file
/// The members of a zip archive, through libzip.
#pragma once

#include <zip.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/detail/io/text.hpp"
#include "greyfit/io/read_options.hpp"

namespace greyfit::detail::reading {

class ZipArchive {
 public:
  ZipArchive(const std::filesystem::path& path, const ReadLimits& limits)
      : name_(clean(path.string())),
        archive_(zip_open(path.string().c_str(), ZIP_RDONLY, nullptr), zip_discard),
        limit_(limits.unpacked_bytes) {
    require<FileError>(archive_ != nullptr, name_, " is damaged or was cut short");
  }

  [[nodiscard]] const std::string& name() const { return name_; }

  [[nodiscard]] std::vector<std::string> members() const {
    std::vector<std::string> names;
    for (zip_int64_t at = 0; at < zip_get_num_entries(archive_.get(), 0); ++at) {
      const char* member = zip_get_name(archive_.get(), static_cast<zip_uint64_t>(at), 0);
      names.emplace_back(member == nullptr ? "" : member);
    }
    return names;
  }

  [[nodiscard]] bool has(const std::string& member) const {
    return zip_name_locate(archive_.get(), member.c_str(), ZIP_FL_NOCASE) >= 0;
  }

  /// Counts bytes that were unpacked, or were made of those, against the limit for the file.
  void count_bytes(std::uint64_t count) {
    require<FileError>(std::cmp_less_equal(count, limit_ - bytes_), name_,
                       " unpacks to more than the limit of ", limit_, " bytes; save it as CSV");
    bytes_ += static_cast<std::int64_t>(count);
  }

  [[nodiscard]] std::string read(const std::string& member) {
    zip_stat_t stated{};
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
        zip_fopen(archive_.get(), member.c_str(), ZIP_FL_NOCASE), zip_fclose);
    if (file == nullptr || zip_stat(archive_.get(), member.c_str(), ZIP_FL_NOCASE, &stated) != 0) {
      fail<FileError>(name_, ": cannot read ", excerpt(member), ": ", zip_strerror(archive_.get()));
    }
    count_bytes(stated.size);
    std::string bytes(stated.size, '\0');
    // libzip compares the checksum only when it is asked for more than there is.
    char beyond = 0;
    require<FileError>(zip_fread(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes) &&
                           zip_fread(file.get(), &beyond, 1) == 0,
                       name_, " is damaged in ", excerpt(member));
    return bytes;
  }

 private:
  std::string name_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_;
  std::int64_t limit_;
  std::int64_t bytes_ = 0;
};

}  // namespace greyfit::detail::reading
