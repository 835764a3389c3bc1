/// @file
/// Keeps names from users' files as text, whichever format they are written into.
#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>

#include "greyfit/detail/io/unicode.hpp"

namespace greyfit::detail {

[[nodiscard]] inline bool is_control_code(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0xFFFE || code == 0xFFFF;
}

/// One line that is safe on a terminal: control characters become spaces.
[[nodiscard]] inline std::string printable_text(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const char32_t code = reading::take_character(text);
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
    const char32_t code = reading::take_character(text);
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
