/// @file
/// Checks that a MATLAB file is whole, and lists its variables. matio does neither: it reads on
/// past damage, gives an object no name, and reports a variable that it cannot read as the end.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/detail/io/binary_file.hpp"

namespace greyfit::detail::reading {

/// The first bytes that the next `count` inflate to, if they are a zlib stream with the right
/// checksum.
[[nodiscard]] inline std::optional<std::string> inflated_start(std::istream& file,
                                                               std::int64_t count) {
  constexpr uInt block = 1U << 16U;
  std::vector<char> in(block);
  std::string out(block, '\0');
  std::string start;
  z_stream stream{};
  int status = inflateInit(&stream);
  while (status == Z_OK) {
    if (stream.avail_in == 0) {
      file.read(in.data(), std::min<std::int64_t>(count, block));
      count -= file.gcount();
      stream.next_in = reinterpret_cast<Bytef*>(in.data());
      stream.avail_in = static_cast<uInt>(file.gcount());
    }
    stream.next_out = reinterpret_cast<Bytef*>(out.data());
    stream.avail_out = block;
    status = inflate(&stream, Z_NO_FLUSH);
    start.append(out, 0, start.size() < block ? block - stream.avail_out : 0);
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END ? std::optional(start) : std::nullopt;
}

/// A version 5 array starts with its tag, flags, dimensions (but for an object) and name. Each part
/// has a type and a length, in 8 bytes before it, or in 4 if it fits the next 4.
[[nodiscard]] inline std::string mat_array_name(std::string_view array, bool big_endian) {
  constexpr std::uint64_t text = 1;  // miINT8
  constexpr std::size_t after_flags = 24;
  for (std::size_t at = after_flags, part = 0; part < 2 && at + 8 <= array.size(); ++part) {
    const std::uint64_t tag = decode_unsigned(array.substr(at, 4), big_endian);
    const bool small = tag >> 16U != 0;
    const std::size_t length =
        small ? tag >> 16U : decode_unsigned(array.substr(at + 4, 4), big_endian);
    if ((tag & 0xFFFFU) == text) {
      return clean(array.substr(at + (small ? 4 : 8), length));
    }
    at += small ? 8 : 8 + (length + 7) / 8 * 8;
  }
  return "";
}

/// Each variable starts with its type and length, and a compressed one ends with a checksum.
[[nodiscard]] inline std::vector<std::string> mat5_variables(BinaryFile& file, bool big_endian) {
  constexpr std::uint64_t compressed = 15;
  constexpr std::int64_t header = 128;
  constexpr std::size_t enough_for_name = 512;
  std::vector<std::string> names;
  std::int64_t next = header;
  while (next + 8 <= file.size) {
    const auto length = static_cast<std::int64_t>(file.number(next + 4, 4, big_endian));
    const std::optional<std::string> start =
        file.number(next, 4, big_endian) == compressed
            ? inflated_start(file.stream.seekg(next + 8), length)
            : file.bytes(next, enough_for_name);
    if (!start) {
      break;
    }
    names.push_back(mat_array_name(*start, big_endian));
    next += 8 + length;
  }
  require<FileError>(next == file.size, file.name, " is damaged or was cut short");
  return names;
}

/// Version 7.3 is HDF5 after 512 bytes. As MATLAB writes it, the superblock points to a heap, in
/// which the variables' names start at multiples of 8 bytes. No name is found in another layout.
[[nodiscard]] inline std::vector<std::string> mat73_variables(BinaryFile& file) {
  constexpr std::int64_t base = 512;
  constexpr std::int64_t heap_pointer = 88;  // In a superblock of version 0 with 8-byte addresses.
  constexpr std::uint64_t largest_heap = 1U << 24U;
  const auto address_at = [&](std::int64_t at) {
    const auto size = static_cast<std::uint64_t>(file.size);
    return base + static_cast<std::int64_t>(std::min(file.number(at, 8, false), size));
  };
  const std::int64_t heap = address_at(base + heap_pointer);
  if (file.number(base + 8, 1, false) != 0 || file.bytes(heap, 4) != "HEAP") {
    return {};
  }
  std::string names =
      file.bytes(address_at(heap + 24), std::min(file.number(heap + 8, 8, false), largest_heap));
  // A free block starts with the place of the next, which is 1 after the last, and its own size.
  for (std::uint64_t free = file.number(heap + 16, 8, false);
       free > 1 && free < names.size() && free + 16 <= names.size();) {
    const std::uint64_t next = decode_unsigned(names.substr(free, 8), false);
    const std::uint64_t size = decode_unsigned(names.substr(free + 8, 8), false);
    std::fill_n(&names[free], std::clamp<std::uint64_t>(size, 16, names.size() - free), '\0');
    free = next;
  }
  std::vector<std::string> found;
  for (std::size_t at = 0; at < names.size(); at += 8) {
    const std::string_view name = &names[at];
    if (!name.empty() && !name.starts_with('#')) {
      found.push_back(clean(name));
    }
    at += name.size() / 8 * 8;
  }
  std::ranges::sort(found);
  return found;
}

/// The names of a file's variables, in matio's order; none for version 4.
/// @throws FileError if a version 5 file is damaged.
[[nodiscard]] inline std::vector<std::string> mat_variables(const std::filesystem::path& path) {
  BinaryFile file(path);
  const std::string version = file.bytes(0, 8);
  if (version == "MATLAB 5") {
    return mat5_variables(file, file.bytes(126, 1) == "M");
  }
  return version == "MATLAB 7" ? mat73_variables(file) : std::vector<std::string>();
}

}  // namespace greyfit::detail::reading
