/// @file
/// Small operations on the text of a file. None of them depends on the locale.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/detail/io/escape.hpp"
#include "greyfit/detail/io/unicode.hpp"

namespace greyfit::detail::reading {

[[nodiscard]] constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Loggers pad files with NUL, and DOS programs end them with Ctrl-Z.
[[nodiscard]] constexpr bool is_blank(char letter) {
  return letter == ' ' || letter == '\t' || letter == '\0' || letter == '\f' || letter == '\x1a';
}

[[nodiscard]] constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && is_blank(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

[[nodiscard]] constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Whether `word` is in a list whose entries are separated by `|`.
[[nodiscard]] constexpr bool is_one_of(std::string_view word, std::string_view list) {
  for (auto at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == '|') && (end == list.size() || list[end] == '|')) {
      return !contains(word, "|");
    }
  }
  return false;
}

inline void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, done)) {
    result.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  if (done > 0) {
    text = result.append(text, done);
  }
}

/// Valid UTF-8 that is safe to print: control characters and odd spaces become plain spaces.
[[nodiscard]] inline std::string clean(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const char32_t code = take_character(text);
    const bool space = is_control_code(code) || code == 0xA0 || code == 0x202F;
    if (code != 0xFEFF && code != 0x200B) {
      append_code_point(result, space ? U' ' : code);
    }
  }
  return std::string(trim(result));
}

/// Lower case for the Latin-1, Greek and Cyrillic alphabets. The micro sign becomes the letter mu.
[[nodiscard]] inline std::string fold(std::string_view text) {
  std::string result;
  for (text = trim(text); !text.empty();) {
    const char32_t code = take_character(text);
    const bool capital = (code >= 'A' && code <= 'Z') ||
                         (code >= 0xC0 && code <= 0xDE && code != 0xD7) ||
                         (code >= 0x391 && code <= 0x3A9) || (code >= 0x410 && code <= 0x42F);
    append_code_point(result, code == 0xB5 ? U'\u03BC' : (capital ? code + 0x20 : code));
  }
  return result;
}

/// The lower-case words of a name: `elapsedTime_ms2` has `elapsed`, `time` and `ms`.
[[nodiscard]] inline std::vector<std::string> words_of(std::string_view name) {
  const auto lower = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const auto upper = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  std::vector<std::string> words;
  std::size_t first = 0;
  for (std::size_t at = 0; at <= name.size(); ++at) {
    const char letter = at < name.size() ? name[at] : ' ';
    const bool inside = lower(letter) || upper(letter) || static_cast<unsigned char>(letter) > 127;
    if (!inside || (upper(letter) && at > first + 1 && lower(name[at - 1]))) {
      if (at > first) {
        words.push_back(fold(name.substr(first, at - first)));
      }
      first = inside ? at : at + 1;
    }
  }
  return words;
}

/// Whether one of a name's words is in a list as for is_one_of().
[[nodiscard]] inline bool has_word(std::string_view name, std::string_view list) {
  return std::ranges::any_of(words_of(name),
                             [&](const std::string& word) { return is_one_of(word, list); });
}

/// The start of a file's text, in quotes, for a message.
[[nodiscard]] inline std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  return "'" + clean(text.substr(0, longest)).append(text.size() > longest ? "...'" : "'");
}

}  // namespace greyfit::detail::reading
