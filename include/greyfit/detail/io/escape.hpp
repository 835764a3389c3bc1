/// @file
/// Keeps names from users' files as text, whichever format they are written into.
#pragma once

#include <array>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <iterator>
#include <string>
#include <string_view>

namespace greyfit::detail {

using Utf8 = boost::locale::utf::utf_traits<char>;

inline void append_code_point(std::string& text, char32_t code) {
  Utf8::encode(code, std::back_inserter(text));
}

/// Takes one character off the front of text that is not empty. A byte that starts no valid
/// UTF-8 is read as Latin-1, its likeliest meaning, so that whatever is written is valid.
[[nodiscard]] inline char32_t take_code_point(std::string_view& text) {
  const auto first = static_cast<unsigned char>(text.front());
  const char* next = text.data();
  const auto code = Utf8::decode(next, text.data() + text.size());
  const bool valid = boost::locale::utf::is_valid_codepoint(code);
  text.remove_prefix(valid ? next - text.data() : 1);
  return valid ? code : first;
}

[[nodiscard]] inline bool is_control_code(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0xFFFE || code == 0xFFFF;
}

/// One line that is safe on a terminal: control characters become spaces.
[[nodiscard]] inline std::string printable_text(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const char32_t code = take_code_point(text);
    append_code_point(result, is_control_code(code) ? U' ' : code);
  }
  return result;
}

/// For the content or a quoted attribute of an HTML or SVG element.
[[nodiscard]] inline std::string escape_markup(std::string_view text) {
  std::string result;
  for (const char letter : printable_text(text)) {
    if (std::string_view("<>&\"'").find(letter) != std::string_view::npos) {
      result += "&#" + std::to_string(static_cast<int>(letter)) + ";";
    } else {
      result += letter;
    }
  }
  return result;
}

/// A JSON string with its quotes. `<` is escaped too, so that it cannot end a script element.
[[nodiscard]] inline std::string quote_json(std::string_view text) {
  std::string result = "\"";
  while (!text.empty()) {
    const char32_t code = take_code_point(text);
    if (is_control_code(code) || code == '<') {
      result += "\\u";
      for (int shift = 12; shift >= 0; shift -= 4) {
        result += "0123456789abcdef"[(code >> shift) & 0xF];
      }
    } else {
      result += code == '"' || code == '\\' ? "\\" : "";
      append_code_point(result, code);
    }
  }
  return result + '"';
}

/// A CSV cell of text. A spreadsheet evaluates a cell that starts with = + - or @, even in
/// quotes, unless an apostrophe comes first. One that splits at semicolons starts a cell there.
[[nodiscard]] inline std::string quote_csv(std::string_view text) {
  const std::string clean = printable_text(text);
  std::string result;
  bool cell_start = true;
  for (const char letter : clean) {
    if (cell_start && std::string_view("=+-@").find(letter) != std::string_view::npos) {
      result += '\'';
    }
    result.append(letter == '"' ? 2 : 1, letter);
    cell_start = letter == ';' || (cell_start && (letter == ' ' || letter == '"'));
  }
  return clean.find_first_of(",;\"") == std::string::npos ? result : '"' + result + '"';
}

/// The fewest digits that read back as the same double, whatever the locale.
[[nodiscard]] inline std::string exact_digits(double value) {
  std::array<char, 32> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr};
}

}  // namespace greyfit::detail
