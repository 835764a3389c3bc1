/// @file
/// Bytes and numbers from any place in a file.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "greyfit/detail/io/text.hpp"

namespace greyfit::detail::reading {

[[nodiscard]] inline std::uint64_t decode_unsigned(std::string_view bytes, bool big_endian) {
  std::uint64_t value = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    value =
        (value << 8U) | static_cast<unsigned char>(bytes[big_endian ? at : bytes.size() - 1 - at]);
  }
  return value;
}

/// An IEEE 754 number of 4 or 8 bytes.
[[nodiscard]] inline double decode_ieee(std::string_view bytes, bool big_endian) {
  const std::uint64_t bits = decode_unsigned(bytes, big_endian);
  return bytes.size() == 8 ? std::bit_cast<double>(bits)
                           : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

struct BinaryFile {
  std::string name;
  std::ifstream stream;
  std::int64_t size;

  explicit BinaryFile(const std::filesystem::path& path)
      : name(clean(path.string())),
        stream(path, std::ios::binary),
        size(stream.seekg(0, std::ios::end).tellg()) {}

  /// As many of the bytes as there are.
  [[nodiscard]] std::string bytes(std::int64_t at, std::uint64_t count) {
    const auto left = static_cast<std::uint64_t>(std::max<std::int64_t>(size - at, 0));
    std::string result(std::min(count, left), '\0');
    stream.clear();
    stream.seekg(at).read(result.data(), std::ssize(result));
    return result;
  }

  [[nodiscard]] std::uint64_t number(std::int64_t at, std::size_t count, bool big_endian) {
    return decode_unsigned(bytes(at, count), big_endian);
  }
};

}  // namespace greyfit::detail::reading
