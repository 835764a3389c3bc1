/// @file
/// One object of a beam file: its keys, and its numbers in SI.
#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/parameter.hpp"
#include "greyfit/core/units.hpp"
#include "greyfit/detail/io/json.hpp"

namespace greyfit::detail::beam_file {

using Words = std::initializer_list<std::string_view>;

[[nodiscard]] inline std::string listed(Words words) {
  std::string list;
  for (const std::string_view word : words) {
    list.append(list.empty() ? "" : ", ").append(word);
  }
  return list;
}

/// What takes each use of a parameter to SI. Units are read once, and not at each step of a fit.
using Factors = std::map<const JsonValue*, double>;

/// The parameters at one set of values.
struct Values {
  const std::vector<Parameter>& parameters;
  std::span<const double> numbers;
  const Factors& factors;
  Factors* found = nullptr;  ///< The same map, while it is first filled.
};

/// It knows its place for messages.
class Node {
 public:
  using Kind = JsonValue::Kind;

  Node(const JsonValue& json, std::string place, const Values& values, Words keys)
      : json_(json), place_(std::move(place)), values_(values) {
    require(json.kind == Kind::object, place_, " must be an object with keys from ", listed(keys));
    for (const JsonValue& member : json.items) {
      require(std::ranges::count(keys, member.key) > 0, place_, " has no '", member.key,
              "'; choose from ", listed(keys));
    }
  }

  [[nodiscard]] bool has(std::string_view key) const { return json_.find(key) != nullptr; }

  [[nodiscard]] const JsonValue& at(const char* key) const {
    require(has(key), place_, " needs '", key, "'");
    return *json_.find(key);
  }

  /// Refuses the keys of two ways to say one thing.
  void keep_apart(Words these, Words those) const {
    const auto given = [&](std::string_view key) { return has(key); };
    require(std::ranges::none_of(these, given) || std::ranges::none_of(those, given), place_,
            " takes ", listed(these), " or else ", listed(those), ", but not both");
  }

  /// In `unit`. A gain has none, and is taken as it stands.
  [[nodiscard]] double number(const char* key, std::string_view unit) const {
    return value_of(at(key), key, unit);
  }
  [[nodiscard]] double number(const char* key, std::string_view unit, double otherwise) const {
    return has(key) ? number(key, unit) : otherwise;
  }

  [[nodiscard]] std::vector<double> ratios(const char* key) const {
    std::vector<double> all;
    all.reserve(at(key).items.size());
    for (const JsonValue& item : typed(key, Kind::array, "a list").items) {
      all.push_back(value_of(item, key, "1"));
    }
    return all;
  }

  [[nodiscard]] Index count(const char* key, Index otherwise, Index most = 100'000) const {
    if (!has(key)) {
      return otherwise;
    }
    const double value = at(key).number;
    require(at(key).kind == Kind::number && value >= 0 && value <= static_cast<double>(most) &&
                value == std::round(value),
            "'", key, "' of ", place_, " must be a whole number from 0 to ", most);
    return static_cast<Index>(value);
  }

  [[nodiscard]] int node() const { return static_cast<int>(count("node", 0, 999'999'999)); }

  [[nodiscard]] bool flag(const char* key) const {
    return has(key) && typed(key, Kind::boolean, "true or false").number != 0;
  }

  [[nodiscard]] std::string text(const char* key) const {
    return has(key) ? typed(key, Kind::string, "text").text : "";
  }

  /// The position of "kind" among `words`; the first if it is not given.
  [[nodiscard]] int kind(Words words) const {
    const auto* found = has("kind") ? std::ranges::find(words, text("kind")) : words.begin();
    require(found != words.end(), "the kind of ", place_, " must be one of ", listed(words));
    return static_cast<int>(found - words.begin());
  }

  /// In m, from "position" or from "share" of the length.
  [[nodiscard]] double position(double length) const {
    keep_apart({"position"}, {"share"});
    return has("share") ? number("share", "1") * length : number("position", "m");
  }

  [[nodiscard]] Node object(const char* key, Words keys) const {
    return {at(key), concat("the ", key, " of ", place_), values_, keys};
  }

  /// The objects of a list, which may be left out. `noun` names one of them.
  [[nodiscard]] std::vector<Node> objects(const char* key, const char* noun, Words keys) const {
    std::vector<Node> all;
    for (std::size_t i = 0; has(key) && i < typed(key, Kind::array, "a list").items.size(); ++i) {
      all.emplace_back(at(key).items[i], concat(noun, ' ', i + 1), values_, keys);
    }
    return all;
  }

 private:
  [[nodiscard]] const JsonValue& typed(const char* key, Kind kind, const char* what) const {
    require(at(key).kind == kind, "'", key, "' of ", place_, " must be ", what);
    return at(key);
  }

  [[nodiscard]] double value_of(const JsonValue& json, const char* key,
                                std::string_view unit) const {
    if (json.kind == Kind::number) {
      return json.number;
    }
    require(json.kind == Kind::string, "'", key, "' of ", place_,
            " must be a number or a parameter's name");
    const auto parameter = std::ranges::find(values_.parameters, json.text, &Parameter::name);
    require(parameter != values_.parameters.end(), "'", key, "' of ", place_, " is '", json.text,
            "', which is not among the parameters");
    if (values_.found != nullptr) {
      (*values_.found)[&json] =
          parameter->unit.empty() || unit.empty()
              ? 1
              : conversion(parameter->unit, unit,
                           concat("'", json.text, "' as the ", key, " of ", place_))
                    .factor;
    }
    return values_.factors.at(&json) * values_.numbers[parameter - values_.parameters.begin()];
  }

  const JsonValue& json_;
  std::string place_;
  const Values& values_;
};

}  // namespace greyfit::detail::beam_file
