/// @file
/// One line of a model file as names, numbers and symbols.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/equations/syntax.hpp"
#include "greyfit/detail/io/text.hpp"

namespace greyfit::detail::equations {

struct Token {
  enum class Type : std::uint8_t { name, number, symbol, unit, end };

  Type type;
  std::string text;  ///< A unit's has no brackets, and the end's is the comment.
  Place place;

  [[nodiscard]] bool is(std::string_view word) const {
    return (type == Type::name || type == Type::symbol) && text == word;
  }

  /// For a message.
  GREYFIT_LAZY [[nodiscard]] std::string shown() const {
    return type == Type::end ? "the end of the line"
                             : reading::excerpt(type == Type::unit ? "[" + text + "]" : text);
  }
};

class Lexer {
 public:
  GREYFIT_LAZY Lexer(std::string_view file, std::string_view line, Index number)
      : file_(file), line_(number) {
    while (!line.empty()) {
      letters_ += reading::take_character(line);
    }
  }

  /// After the last token it gives ones of type `end`.
  GREYFIT_LAZY [[nodiscard]] Token next() {
    skip(is_space);
    first_ = at_;
    const char32_t letter = ahead(0);
    if (at_ == letters_.size() || letter == '#') {
      const std::size_t start = std::min(letters_.find_first_not_of('#', at_), letters_.size());
      return {Token::Type::end, reading::clean(encoded(start, letters_.size())), place()};
    }
    if (is_letter(letter)) {
      return name();
    }
    if (is_digit(letter) || (letter == '.' && is_digit(ahead(1)))) {
      return number();
    }
    return letter == '[' ? unit() : symbol();
  }

 private:
  [[nodiscard]] static bool is_digit(char32_t code) { return code >= '0' && code <= '9'; }

  /// With the spaces of word processors, and what ends or joins files.
  [[nodiscard]] static bool is_space(char32_t code) {
    return std::u32string_view(U" \t\f\v\x1a\u00A0\u2009\u200B\u202F\u3000\uFEFF").find(code) !=
           std::u32string_view::npos;
  }

  /// Latin, Greek, Cyrillic and East Asian letters, and subscripts.
  [[nodiscard]] static bool is_letter(char32_t code) {
    constexpr std::u32string_view ranges =
        U"azAZ__"
        U"\u00B5\u00B5\u00C0\u00D6\u00D8\u00F6\u00F8\u024F\u0386\u052F\u2080\u209C\u3041\uD7A3";
    for (std::size_t k = 0; k < ranges.size(); k += 2) {
      if (code >= ranges[k] && code <= ranges[k + 1]) {
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] char32_t ahead(std::size_t count) const {
    return at_ + count < letters_.size() ? letters_[at_ + count] : U'\n';
  }

  void skip(bool (*belongs)(char32_t)) {
    while (belongs(ahead(0))) {
      ++at_;
    }
  }

  [[nodiscard]] Place place() const { return {line_, static_cast<Index>(first_) + 1}; }

  GREYFIT_LAZY [[nodiscard]] std::string encoded(std::size_t from, std::size_t to) const {
    std::string text;
    for (; from < to; ++from) {
      append_code_point(text, letters_[from]);
    }
    return text;
  }

  GREYFIT_LAZY [[nodiscard]] Token name() {
    skip([](char32_t code) { return is_letter(code) || is_digit(code); });
    if (at_ - first_ > longest_name) {
      mistake(file_, place(), "this name is longer than the limit of ", longest_name,
              " characters");
    }
    return {Token::Type::name, encoded(first_, at_), place()};
  }

  GREYFIT_LAZY [[nodiscard]] Token number() {
    skip(is_digit);
    at_ += ahead(0) == '.' ? 1 : 0;
    skip(is_digit);
    const std::size_t sign = ahead(1) == '+' || ahead(1) == '-' ? 1 : 0;
    if ((ahead(0) == 'e' || ahead(0) == 'E') && is_digit(ahead(1 + sign))) {
      at_ += 1 + sign;
      skip(is_digit);
    }
    return {Token::Type::number, encoded(first_, at_), place()};
  }

  GREYFIT_LAZY [[nodiscard]] Token unit() {
    for (int open = 0; at_ < letters_.size();) {
      const char32_t letter = letters_[at_++];
      open += int{letter == '['} - int{letter == ']'};
      if (open == 0) {
        return {Token::Type::unit, reading::clean(encoded(first_ + 1, at_ - 1)), place()};
      }
    }
    mistake(file_, place(), "this unit has no closing ']'");
  }

  /// What is pasted from a paper counts as its plain form.
  GREYFIT_LAZY [[nodiscard]] Token symbol() {
    constexpr auto spellings =
        std::to_array<std::pair<std::u32string_view, std::string_view>>({{U"**", "^"},
                                                                         {U"<=", "<="},
                                                                         {U">=", ">="},
                                                                         {U"==", "=="},
                                                                         {U"!=", "!="},
                                                                         {U"\u2212", "-"},
                                                                         {U"\u2013", "-"},
                                                                         {U"\u00D7", "*"},
                                                                         {U"\u00B7", "*"},
                                                                         {U"\u22C5", "*"},
                                                                         {U"\u2032", "'"},
                                                                         {U"\u2019", "'"},
                                                                         {U"\u2264", "<="},
                                                                         {U"\u2265", ">="},
                                                                         {U"\u2260", "!="}});
    for (const auto& [written, meant] : spellings) {
      if (std::u32string_view(letters_).substr(at_).starts_with(written)) {
        at_ += written.size();
        return {Token::Type::symbol, std::string(meant), place()};
      }
    }
    const char32_t letter = letters_[at_++];
    if (is_control_code(letter)) {
      mistake(file_, place(), "control character ", static_cast<int>(letter),
              " has no meaning here; save the model as plain text");
    }
    if (std::u32string_view(U"+-*/^()<>=,:;'").find(letter) == std::u32string_view::npos) {
      mistake(file_, place(), "'", encoded(first_, at_), "' has no meaning here",
              letter == '%' ? "; a comment begins with #" : "");
    }
    return {Token::Type::symbol, encoded(first_, at_), place()};
  }

  std::string_view file_;
  Index line_;
  std::u32string letters_;
  std::size_t first_ = 0;  ///< Of the current token.
  std::size_t at_ = 0;
};

}  // namespace greyfit::detail::equations
