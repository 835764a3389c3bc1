/// @file
/// A stream as lines or bytes, a block at a time, so that no reader holds a file's text.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "greyfit/core/error.hpp"
#include "greyfit/detail/io/binary_file.hpp"
#include "greyfit/detail/io/text.hpp"
#include "greyfit/io/read_options.hpp"

namespace greyfit::detail::reading {

/// Turns UTF-16 and UTF-32 into UTF-8, and ends a line at LF, CR or CR LF. A view that it returns
/// lasts until the next call.
class Source {
 public:
  GREYFIT_LAZY Source(std::istream& stream, std::string name, const ReadLimits& limits)
      : stream_(stream), name_(std::move(name)), limits_(limits) {
    buffer_ = read_block();
    detect_encoding();
    if (unit_bytes_ > 1) {
      decode(std::exchange(buffer_, {}));
    }
    while (unread().starts_with(byte_order_mark)) {
      next_ += byte_order_mark.size();
    }
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ReadLimits& limits() const { return limits_; }

  /// The number of the line that was last returned, from 1.
  [[nodiscard]] Index line_number() const { return line_number_; }

  /// Whether the file stopped in that line, before a line end.
  [[nodiscard]] bool line_is_open() const { return line_is_open_; }

  /// The next `count` bytes, or as many as are left, without taking them.
  GREYFIT_LAZY [[nodiscard]] std::string_view peek(std::size_t count) {
    while (unread().size() < count && refill()) {
    }
    return unread().substr(0, count);
  }

  /// Takes bytes that peek() has shown.
  void skip(std::size_t count) {
    line_number_ += std::ranges::count(unread().substr(0, count), '\n');
    next_ += count;
  }

  GREYFIT_LAZY [[nodiscard]] std::optional<std::string_view> next_line() {
    // Searching window by window keeps the work linear whichever line end the file lacks.
    constexpr std::size_t window = 256;
    std::size_t length = 0;
    while (true) {
      const std::string_view ahead = peek(length + window).substr(length);
      const std::string_view before_feed = ahead.substr(0, ahead.find('\n'));
      const std::size_t plain = std::min(before_feed.find('\r'), before_feed.size());
      length += plain;
      if (std::cmp_greater(length, limits_.line_bytes)) {
        fail_at(line_number_ + 1, "the line is longer than the limit of ", limits_.line_bytes,
                " bytes; is this a text file with one sample on each line?");
      }
      if (plain < window) {
        break;
      }
    }
    const std::string_view text = peek(length + 2);
    if (text.empty()) {
      return std::nullopt;
    }
    next_ += std::min(text.size(), length + (text.substr(length) == "\r\n" ? 2 : 1));
    ++line_number_;
    line_is_open_ = text.size() == length;
    return text.substr(0, length);
  }

  template <Printable... Parts>
  [[noreturn]] void fail_at(Index line, const Parts&... parts) const {
    fail<FileError>(name_, ", line ", line, ": ", parts...);
  }

  template <Printable... Parts>
  [[nodiscard]] Warning warning_at(const char* code, Index line, const Parts&... parts) const {
    return {code, concat(name_, ", line ", line, ": ", parts...)};
  }

  /// Counts values that are about to be stored against the limit for the whole file.
  GREYFIT_LAZY void count_values(std::int64_t count) {
    values_ += count;
    if (values_ > limits_.values) [[unlikely]] {
      fail_at(line_number_, "the file holds more than the limit of ", limits_.values, " values");
    }
  }

 private:
  static constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

  [[nodiscard]] std::string_view unread() const { return std::string_view(buffer_).substr(next_); }

  /// Every block but the last holds a whole number of code units.
  [[nodiscard]] std::string read_block() {
    if (!stream_.good() && !stream_.bad()) {
      return {};
    }
    std::string block(std::size_t{1} << 16, '\0');
    stream_.read(block.data(), std::ssize(block));
    require<FileError>(!stream_.bad(), name_, ": reading failed after ", bytes_, " bytes");
    block.resize(static_cast<std::size_t>(stream_.gcount()));
    bytes_ += stream_.gcount();
    require<FileError>(bytes_ <= limits_.file_bytes, name_, " is larger than the limit of ",
                       limits_.file_bytes, " bytes");
    return block;
  }

  GREYFIT_LAZY bool refill() {
    const std::string block = read_block();
    if (block.empty()) {
      return false;
    }
    buffer_.erase(0, std::exchange(next_, 0));
    if (unit_bytes_ > 1) {
      decode(block);
    } else {
      buffer_ += block;
    }
    return true;
  }

  /// By the byte-order mark, or else by the zero bytes of the first two ASCII characters.
  void detect_encoding() {
    using namespace std::string_view_literals;
    const std::string_view start = unread().substr(0, 4);
    std::string zeros;
    for (const char byte : start) {
      zeros += byte == 0 ? '0' : 'x';
    }
    big_endian_ = start.starts_with("\xFE\xFF") || start.starts_with('\0');
    if (start == "\xFF\xFE\0\0"sv || start == "\0\0\xFE\xFF"sv) {
      unit_bytes_ = 4;
    } else if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF") || zeros == "x0x0" ||
               zeros == "0x0x") {
      unit_bytes_ = 2;
    }
  }

  GREYFIT_LAZY void decode(std::string_view block) {
    buffer_ += unit_bytes_ == 2 ? to_utf8<char16_t>(block) : to_utf8<char32_t>(block);
  }

  /// What is not valid becomes U+FFFD. Half a surrogate pair at the end waits for the next block.
  template <std::integral CodeUnit>
  [[nodiscard]] std::string to_utf8(std::string_view block) {
    std::basic_string<CodeUnit> units(high_surrogate_ != 0 ? 1 : 0, high_surrogate_);
    for (; block.size() >= sizeof(CodeUnit); block.remove_prefix(sizeof(CodeUnit))) {
      units +=
          static_cast<CodeUnit>(decode_unsigned(block.substr(0, sizeof(CodeUnit)), big_endian_));
    }
    const bool waits = !units.empty() && units.back() >= 0xD800 && units.back() < 0xDC00;
    high_surrogate_ = waits ? static_cast<char16_t>(units.back()) : u'\0';
    return utf8_of<CodeUnit>({units.data(), units.size() - (waits ? 1 : 0)});
  }

  std::istream& stream_;
  std::string name_;
  ReadLimits limits_;
  std::string buffer_;
  std::size_t next_ = 0;
  std::size_t unit_bytes_ = 1;
  bool big_endian_ = false;
  bool line_is_open_ = false;
  char16_t high_surrogate_ = 0;
  Index line_number_ = 0;
  std::int64_t bytes_ = 0;
  std::int64_t values_ = 0;
};

}  // namespace greyfit::detail::reading
