/// @file
/// A strict reader of JSON (RFC 8259), so that loading an estimate needs no other library.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/detail/io/escape.hpp"
#include "greyfit/detail/io/numbers.hpp"

namespace greyfit::detail {

/// The `format` of a saved estimate. New keys do not change it.
inline constexpr int estimate_format = 1;

struct JsonValue {
  enum class Kind : std::uint8_t { null, boolean, number, string, array, object };

  Kind kind = Kind::null;
  double number = 0;  ///< Also a boolean, as 0 or 1.
  std::string text{};
  std::string key{};  ///< Its name in the object that holds it.
  std::vector<JsonValue> items{};

  /// A member of an object, or null if there is none.
  [[nodiscard]] const JsonValue* find(std::string_view name) const {
    const auto found = std::ranges::find(items, name, &JsonValue::key);
    return found == items.end() ? nullptr : &*found;
  }
};

class JsonParser {
 public:
  /// @throws FileError with `source`, the line and the cause.
  GREYFIT_LAZY [[nodiscard]] static JsonValue parse(std::string_view text,
                                                    std::string_view source) {
    JsonParser parser(text, source);
    parser.take("\xEF\xBB\xBF");
    JsonValue root = parser.value(0);
    parser.skip_space();
    parser.expect(parser.rest_.empty(), "the end of the file");
    return root;
  }

 private:
  using Kind = JsonValue::Kind;
  static constexpr int deepest = 64;

  JsonParser(std::string_view text, std::string_view source)
      : text_(text), rest_(text), source_(source) {}

  void expect(bool found, std::string_view what) const {
    if (!found) {
      const auto line = 1 + std::ranges::count(text_.substr(0, text_.size() - rest_.size()), '\n');
      fail<FileError>(source_, ", line ", line, ": this is not valid JSON; expected ", what,
                      rest_.empty() ? ", but the file ends" : "");
    }
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool take(std::string_view word) {
    const bool found = rest_.starts_with(word);
    rest_.remove_prefix(found ? word.size() : 0);
    return found;
  }

  bool take_token(std::string_view word) {
    skip_space();
    return take(word);
  }

  GREYFIT_LAZY JsonValue value(int depth) {
    expect(depth < deepest, "fewer than 64 levels of nesting");
    if (take_token("{")) {
      return container(Kind::object, depth);
    }
    if (take("[")) {
      return container(Kind::array, depth);
    }
    if (take("\"")) {
      return {.kind = Kind::string, .text = string()};
    }
    if (const bool yes = take("true"); yes || take("false")) {
      return {.kind = Kind::boolean, .number = yes ? 1.0 : 0.0};
    }
    return take("null") ? JsonValue{} : JsonValue{.kind = Kind::number, .number = number()};
  }

  GREYFIT_LAZY JsonValue container(Kind kind, int depth) {
    const bool object = kind == Kind::object;
    const std::string_view closing = object ? "}" : "]";
    JsonValue result{.kind = kind};
    while (!take_token(closing)) {
      expect(result.items.empty() || take(","), object ? "',' or '}'" : "',' or ']'");
      std::string key;
      if (object) {
        expect(take_token("\""), "a name in double quotes");
        key = string();
        expect(take_token(":"), "':'");
      }
      result.items.push_back(value(depth + 1));
      result.items.back().key = std::move(key);
    }
    std::vector<std::string_view> keys(object ? result.items.size() : 0);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      keys[i] = result.items[i].key;
    }
    std::ranges::sort(keys);
    expect(std::ranges::adjacent_find(keys) == keys.end(), "each name only once in an object");
    return result;
  }

  void digits(std::string_view what) {
    const std::size_t count = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
    expect(count > 0, what);
    rest_.remove_prefix(count);
  }

  double number() {
    const std::string_view start = rest_;
    take("-");
    if (!take("0")) {
      digits("a value");
    }
    if (take(".")) {
      digits("digits after the point");
    }
    if (take("e") || take("E")) {
      static_cast<void>(take("+") || take("-"));
      digits("an exponent");
    }
    const double result =
        reading::parse_number(start.substr(0, start.size() - rest_.size()), '.').value_or(missing);
    expect(std::isfinite(result), "a number that a double holds");
    return result;
  }

  /// What follows an opening quote.
  GREYFIT_LAZY std::string string() {
    std::string result;
    while (!take("\"")) {
      expect(!rest_.empty() && static_cast<unsigned char>(rest_[0]) >= 0x20, "a closing quote");
      append_code_point(result, take("\\") ? escaped() : reading::take_character(rest_));
    }
    return result;
  }

  char32_t escaped() {
    if (take("u")) {
      const char32_t first = hexadecimal();
      if (first < 0xD800 || first > 0xDFFF) {
        return first;
      }
      const char32_t second = first < 0xDC00 && take("\\u") ? hexadecimal() : 0;
      expect(second >= 0xDC00 && second <= 0xDFFF, "both halves of a surrogate pair");
      return 0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00);
    }
    const std::size_t which = std::string_view("\"\\/bfnrt").find(rest_.empty() ? '?' : rest_[0]);
    expect(which != std::string_view::npos, "a known escape after the backslash");
    rest_.remove_prefix(1);
    return static_cast<char32_t>("\"\\/\b\f\n\r\t"[which]);
  }

  char32_t hexadecimal() {
    unsigned code = 0;
    const char* first = rest_.data();
    expect(rest_.size() >= 4 && std::from_chars(first, first + 4, code, 16).ptr == first + 4,
           "four hexadecimal digits");
    rest_.remove_prefix(4);
    return code;
  }

  std::string_view text_;
  std::string_view rest_;
  std::string_view source_;
};

}  // namespace greyfit::detail
