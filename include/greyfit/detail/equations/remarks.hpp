/// @file
/// What there is to tell a user about a model that has no mistake.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/warning.hpp"
#include "greyfit/detail/equations/description.hpp"

namespace greyfit::detail::equations {

struct Remark {
  Place place;
  std::string text;
  bool stops_filter = true;
};

/// In the order of the file.
[[nodiscard]] inline std::vector<Remark> rough_places(const Description& model) {
  std::vector<Remark> found;
  for (const Statement& statement : model.script.statements) {
    if (statement.kind == Kind::when) {
      found.push_back({statement.place, "a reset"});
    } else if (statement.kind == Kind::input && !statement.value.empty() && !model.delays.empty()) {
      found.push_back({statement.place, "a delay of " + statement.name, false});
    } else if (statement.kind == Kind::state && !statement.lower.empty() && !model.lower.empty()) {
      found.push_back({statement.place, "the limits of " + statement.name});
    }
    for (const Formula* formula : statement.formulas()) {
      for (const Item& item : *formula) {
        if (model.switch_at(item) != nullptr) {
          found.push_back({item.place, "a switch at '" + item.text + "'"});
        } else if (model.kinks.contains(item.node) &&
                   model.graph[item.node].operation == item.operation) {
          found.push_back({item.place, "a kink at '" + item.text + "'", false});
        }
      }
    }
  }
  return found;
}

/// Why a Kalman filter cannot follow the model; empty if it can.
[[nodiscard]] inline std::string filter_obstacle(const Description& model) {
  std::vector<Remark> places = rough_places(model);
  for (Index state = 0; state < model.layout.states; ++state) {
    if (model.starts_from_formula(state)) {
      places.push_back(
          {model.statement(Kind::state, state).place, "a fixed state that depends on parameters"});
    }
  }
  const auto obstacle = std::ranges::find(places, true, &Remark::stops_filter);
  if (obstacle == places.end()) {
    return "";
  }
  return concat(model.script.file, ":", obstacle->place.line, ":", obstacle->place.column,
                ": noise is fitted by a Kalman filter, which cannot follow ", obstacle->text,
                "; remove the noise, or round off each switch, as tanh(v / 0.01) does sign(v), and "
                "do without resets and limits");
}

[[nodiscard]] inline std::vector<Warning> warnings_of(const Description& model) {
  std::set<std::string_view> used;
  for (const Statement& statement : model.script.statements) {
    for (const Formula* formula : statement.formulas()) {
      for (const Item& item : *formula) {
        if (item.is_name() || item.calls_curve()) {
          used.insert(item.text);
        }
      }
    }
  }
  std::vector<Warning> warnings = model.units.warnings;
  for (const Kind kind : {Kind::parameter, Kind::input, Kind::curve, Kind::definition}) {
    for (const Index position : model.names.all(kind)) {
      if (const Statement& idle = model.script.statements[position]; !used.contains(idle.name)) {
        warnings.push_back(
            {"unused_name", concat(model.script.file, ":", idle.place.line, ":", idle.place.column,
                                   ": nothing uses '", idle.name, "'")});
      }
    }
  }
  if (const std::string why = filter_obstacle(model);
      !why.empty() && !model.names.all(Kind::noise).empty()) {
    warnings.push_back({"noise_unusable", why});
  }
  return warnings;
}

}  // namespace greyfit::detail::equations
