/// @file
/// What libsndfile does not tell of a WAV or AIFF file: a rate that is no whole number, and samples
/// beyond the declared ones. Both formats are chunks, each after four letters and its length.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <string>

#include "greyfit/detail/io/binary_file.hpp"

namespace greyfit::detail::reading {

struct SoundChunks {
  bool big_endian = false;
  double rate_hz = 0;             ///< Of an AIFF file; 0 for any other.
  std::int64_t first_sample = 0;  ///< Its place in the file.
  bool samples_carry_on = false;  ///< What follows the declared samples is no chunk.

  explicit SoundChunks(const std::filesystem::path& path) {
    BinaryFile file(path);
    const std::string container = file.bytes(0, 4);
    big_endian = container != "RIFF";
    for (std::int64_t at = 12; is_one_of(container, "RIFF|RIFX|FORM") && is_chunk(file, at);) {
      const std::string name = file.bytes(at, 4);
      const std::int64_t end = at + 8 + length_at(file, at);
      const std::int64_t next = end + end % 2;
      if (name == "COMM") {
        // 80 bits: an exponent with a bias of 16383, and 64 digits with the point after the first.
        rate_hz = std::ldexp(static_cast<double>(file.number(at + 18, 8, true)),
                             static_cast<int>(file.number(at + 16, 2, true)) - 16383 - 63);
      } else if (name == "data" || name == "SSND") {
        first_sample = name == "data" ? at + 8 : at + 16 + length_at(file, at + 4);
        // Some writers leave out the byte of padding, and some append a tag of another format.
        samples_carry_on = next + 8 <= file.size && !is_chunk(file, next) && !is_chunk(file, end) &&
                           !is_one_of(file.bytes(next, 3), "ID3|TAG");
      }
      at = next;
    }
  }

 private:
  [[nodiscard]] std::int64_t length_at(BinaryFile& file, std::int64_t at) const {
    return static_cast<std::int64_t>(file.number(at + 4, 4, big_endian));
  }

  [[nodiscard]] bool is_chunk(BinaryFile& file, std::int64_t at) const {
    const auto is_printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
    return at + 8 + length_at(file, at) <= file.size &&
           std::ranges::all_of(file.bytes(at, 4), is_printable);
  }
};

}  // namespace greyfit::detail::reading
