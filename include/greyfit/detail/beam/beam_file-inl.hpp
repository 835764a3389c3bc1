/// @file
/// The bodies of beam/beam_file.hpp.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "greyfit/beam/beam_file.hpp"
#include "greyfit/detail/beam/file_node.hpp"

namespace greyfit {
namespace detail::beam_file {

[[nodiscard]] inline CrossSection section_of(const Node& segment) {
  const Node node =
      segment.object("section", {"width", "height", "radius", "inner_radius", "area",
                                 "second_moment", "fibre_distance", "shear_coefficient"});
  node.keep_apart({"width", "height"}, {"radius", "inner_radius"});
  node.keep_apart({"width", "height", "radius", "inner_radius"}, {"area", "second_moment"});
  CrossSection section;
  if (node.has("radius") || node.has("inner_radius")) {
    section = CrossSection::tube(node.number("radius", "m"), node.number("inner_radius", "m", 0));
  } else if (node.has("area") || node.has("second_moment")) {
    section = {node.number("area", "m^2"), node.number("second_moment", "m^4")};
  } else {
    section = CrossSection::rectangle(node.number("width", "m"), node.number("height", "m"));
  }
  section.fibre_distance = node.number("fibre_distance", "m", section.fibre_distance);
  section.shear_coefficient = node.number("shear_coefficient", "1", section.shear_coefficient);
  return section;
}

[[nodiscard]] inline BeamSegment segment_of(const Node& node) {
  const Node material = node.object("material", {"youngs_modulus", "density", "poissons_ratio"});
  return {
      .length = node.number("length", "m"),
      .section = section_of(node),
      .material = {material.number("youngs_modulus", "Pa"), material.number("density", "kg/m^3"),
                   material.number("poissons_ratio", "1", Material{}.poissons_ratio)},
      .elements = node.count("elements", BeamSegment{}.elements),
      .load_share = node.number("load_share", "1", 1)};
}

/// A kind makes a direction rigid, unless a spring is given for it.
[[nodiscard]] inline BeamSupport support_of(const Node& node, double length) {
  const int kind = node.kind({"spring", "pinned", "clamped", "sliding"});
  return {.position = node.position(length),
          .lateral = node.number("lateral", "N/m", kind == 1 || kind == 2 ? infinity : 0),
          .rotational = node.number("rotational", "N m/rad", kind >= 2 ? infinity : 0),
          .lateral_per_load = node.number("lateral_per_load", "1/m", 0),
          .rotational_per_load = node.number("rotational_per_load", "m/rad", 0)};
}

[[nodiscard]] inline BeamDamping damping_of(const Node& node) {
  node.keep_apart({"ratios", "modes"}, {"first", "second", "mass", "stiffness"});
  node.keep_apart({"first", "second"}, {"mass", "stiffness"});
  if (node.has("ratios") || node.has("modes")) {
    return ModalDamping{node.ratios("ratios"), node.count("modes", ModalDamping{}.modes)};
  }
  if (node.has("first") || node.has("second")) {
    return RayleighRatios{node.number("first", "1"), node.number("second", "1")};
  }
  return RayleighDamping{node.number("mass", "1/s", 0), node.number("stiffness", "s", 0)};
}

[[nodiscard]] inline Beam beam_of(const JsonValue& json, const Values& values) {
  const Node root(json, "the beam", values,
                  {"parameters", "segments", "supports", "masses", "actuators", "sensors",
                   "damping", "rotary_inertia", "shear", "allow_mechanism"});
  Beam beam{.rotary_inertia = root.flag("rotary_inertia"),
            .shear = root.flag("shear"),
            .allow_mechanism = root.flag("allow_mechanism")};
  for (const Node& node : root.objects(
           "segments", "segment", {"length", "section", "material", "elements", "load_share"})) {
    beam.segments.push_back(segment_of(node));
  }
  const double length = beam.length();
  for (const Node& node : root.objects("supports", "support",
                                       {"position", "share", "kind", "lateral", "rotational",
                                        "lateral_per_load", "rotational_per_load"})) {
    beam.supports.push_back(support_of(node, length));
  }
  for (const Node& node :
       root.objects("masses", "mass", {"position", "share", "mass", "rotary_inertia"})) {
    beam.masses.push_back({node.position(length), node.number("mass", "kg"),
                           node.number("rotary_inertia", "kg m^2", 0)});
  }
  for (const Node& node : root.objects("actuators", "actuator",
                                       {"position", "share", "kind", "gain", "input", "node"})) {
    const Index next = beam.actuators.empty() ? 0 : beam.actuators.back().input + 1;
    beam.actuators.push_back({node.position(length),
                              static_cast<BeamActuator::Kind>(node.kind({"force", "moment"})),
                              node.number("gain", "", 1), node.count("input", next), node.node()});
  }
  for (const Node& node : root.objects(
           "sensors", "sensor", {"position", "share", "kind", "gain", "gauge_length", "node"})) {
    const int kind = node.kind({"displacement", "velocity", "acceleration", "strain"});
    static_cast<void>(node.at("kind"));  // A default would be wrong too often.
    beam.sensors.push_back({node.position(length), static_cast<BeamSensor::Kind>(kind),
                            node.number("gain", "", 1), node.number("gauge_length", "m", 0),
                            node.node()});
  }
  if (root.has("damping")) {
    beam.damping = damping_of(
        root.object("damping", {"ratios", "modes", "first", "second", "mass", "stiffness"}));
  }
  return beam;
}

[[nodiscard]] inline std::vector<Parameter> parameters_of(const JsonValue& json) {
  constexpr std::size_t most = 1000;
  std::vector<Parameter> parameters;
  const JsonValue* all = json.find("parameters");
  if (all == nullptr) {
    return parameters;
  }
  require(all->kind == Node::Kind::object && all->items.size() <= most,
          "'parameters' must be an object with a key for each name, and at most ", most,
          " of them");
  const std::vector<Parameter> none;
  const Factors no_factors;
  const Values values{none, {}, no_factors};
  for (const JsonValue& member : all->items) {
    if (member.kind == Node::Kind::number) {
      parameters.push_back({.name = member.key, .value = member.number});
      continue;
    }
    const Node node(member, "parameter '" + member.key + "'", values,
                    {"value", "lower", "upper", "fixed", "unit"});
    parameters.push_back({member.key, node.text("unit"), node.number("value", ""),
                          node.number("lower", "", -infinity), node.number("upper", "", infinity),
                          node.flag("fixed")});
  }
  return parameters;
}

struct Parsed {
  JsonValue json;
  std::vector<Parameter> parameters{};
  Factors factors{};
};

}  // namespace detail::beam_file

GREYFIT_LAZY BeamModel parse_beam(std::string_view text, std::string_view source,
                                  const std::map<std::string, double>& fixed) {
  namespace file = detail::beam_file;
  const auto parsed =
      std::make_shared<file::Parsed>(file::Parsed{detail::JsonParser::parse(text, source)});
  try {
    std::vector<Parameter>& parameters = parsed->parameters = file::parameters_of(parsed->json);
    for (const auto& [name, value] : fixed) {
      const auto found = std::ranges::find(parameters, name, &Parameter::name);
      detail::require(found != parameters.end(), "there is no parameter '", name, "' to fix");
      *found = {.name = name, .unit = found->unit, .value = value, .fixed = true};
    }
    const Eigen::VectorXd start = detail::values_of(parameters);
    static_cast<void>(file::beam_of(
        parsed->json, {parameters, detail::as_span(start), parsed->factors, &parsed->factors}));
    for (const Parameter& parameter : parameters) {
      const auto names_it = [&](const auto& use) { return use.first->text == parameter.name; };
      detail::require(std::ranges::any_of(parsed->factors, names_it),
                      "nothing uses the parameter '", parameter.name, "'");
    }
    return {parameters, [parsed](std::span<const double> numbers) {
              return file::beam_of(parsed->json, {parsed->parameters, numbers, parsed->factors});
            }};
  } catch (const Error& error) {
    throw FileError(detail::concat(source, ": ", error.what()));
  }
}

}  // namespace greyfit
