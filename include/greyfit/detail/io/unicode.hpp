/// @file
/// The one place where bytes become characters, and back. Boost.Nowide does it.
#pragma once

#include <boost/nowide/utf/convert.hpp>
#include <boost/nowide/utf/utf.hpp>
#include <concepts>
#include <iterator>
#include <span>
#include <string>
#include <string_view>

namespace greyfit::detail {

inline constexpr char32_t replacement_character = 0xFFFD;

inline void append_code_point(std::string& text, char32_t code) {
  boost::nowide::utf::utf_traits<char>::encode(code, std::back_inserter(text));
}

/// Takes one character off the front of UTF-8 text that is not empty, or one byte that starts none.
[[nodiscard]] inline char32_t take_code_point(std::string_view& text) {
  const char* next = text.data();
  const auto code = boost::nowide::utf::utf_traits<char>::decode(next, text.data() + text.size());
  const bool valid = boost::nowide::utf::is_valid_codepoint(code);
  text.remove_prefix(valid ? next - text.data() : 1);
  return valid ? code : replacement_character;
}

/// From UTF-16 or UTF-32, by the size of a unit. What is not valid becomes U+FFFD.
template <std::integral CodeUnit>
[[nodiscard]] std::string utf8_of(std::span<const CodeUnit> units) {
  return boost::nowide::utf::convert_string<char>(units.data(), units.data() + units.size());
}

namespace reading {

/// As take_code_point(), for a user's file, where a byte that is not UTF-8 is Windows-1252.
[[nodiscard]] inline char32_t take_character(std::string_view& text) {
  constexpr std::u32string_view unlike_latin =
      U"\u20AC?\u201A\u0192\u201E\u2026\u2020\u2021\u02C6\u2030\u0160\u2039\u0152?\u017D?"
      U"?\u2018\u2019\u201C\u201D\u2022\u2013\u2014\u02DC\u2122\u0161\u203A\u0153?\u017E\u0178";
  const std::string_view before = text;
  const char32_t code = take_code_point(text);
  if (code != replacement_character || before.size() > text.size() + 1) {
    return code;
  }
  const auto byte = static_cast<unsigned char>(before.front());
  return byte < 0xA0 ? unlike_latin[byte - 0x80] : byte;
}

}  // namespace reading
}  // namespace greyfit::detail
