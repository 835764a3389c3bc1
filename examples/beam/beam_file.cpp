#include "beam_file.hpp"

#include <algorithm>
#include <initializer_list>
#include <set>
#include <span>
#include <string_view>
#include <utility>

namespace beam_file {
namespace {

using namespace greyfit;
using support::concat;
using support::Json;
using support::require;
using Words = std::initializer_list<std::string_view>;

std::string listed(Words words) {
  std::string list;
  for (const std::string_view word : words) {
    list.append(list.empty() ? "" : ", ").append(word);
  }
  return list;
}

// The parameters at one set of values.
struct Values {
  const std::vector<Parameter>& parameters;
  std::span<const double> numbers;
  std::set<std::string> used{};
};

// An object of the file, which knows its place for messages.
class Node {
 public:
  Node(const Json& json, std::string place, Values& values, Words keys)
      : json_(json), place_(std::move(place)), values_(values) {
    require(json.is_object(), place_, " must be an object with keys from ", listed(keys));
    for (const auto& member : json.items()) {
      require(std::ranges::count(keys, member.key()) > 0, place_, " has no '", member.key(),
              "'; choose from ", listed(keys));
    }
  }

  [[nodiscard]] bool has(const char* key) const { return json_.contains(key); }

  [[nodiscard]] const Json& at(const char* key) const {
    require(has(key), place_, " needs '", key, "'");
    return json_.at(key);
  }

  // Refuses the keys of two ways to say one thing.
  void keep_apart(Words these, Words those) const {
    const auto given = [&](std::string_view key) { return json_.contains(key); };
    require(std::ranges::none_of(these, given) || std::ranges::none_of(those, given), place_,
            " takes ", listed(these), " or else ", listed(those), ", but not both");
  }

  [[nodiscard]] double number(const char* key) const { return value_of(at(key), key); }
  [[nodiscard]] double number(const char* key, double otherwise) const {
    return has(key) ? number(key) : otherwise;
  }

  [[nodiscard]] std::vector<double> numbers(const char* key) const {
    std::vector<double> all;
    for (const Json& item : array(key)) {
      all.push_back(value_of(item, key));
    }
    return all;
  }

  [[nodiscard]] Index count(const char* key, Index otherwise) const {
    constexpr int most = 100000;
    require(!has(key) || (at(key).is_number_unsigned() && at(key) <= most), "'", key, "' of ",
            place_, " must be a whole number from 0 to ", most);
    return has(key) ? at(key).get<Index>() : otherwise;
  }

  [[nodiscard]] bool flag(const char* key) const {
    require(!has(key) || at(key).is_boolean(), "'", key, "' of ", place_, " must be true or false");
    return has(key) && at(key).get<bool>();
  }

  [[nodiscard]] std::string text(const char* key) const {
    require(!has(key) || at(key).is_string(), "'", key, "' of ", place_, " must be text");
    return has(key) ? at(key).get<std::string>() : "";
  }

  // The position of "kind" among `words`; the first if it is not given.
  [[nodiscard]] int kind(Words words) const {
    const auto* found = has("kind") ? std::ranges::find(words, text("kind")) : words.begin();
    require(found != words.end(), "the kind of ", place_, " must be one of ", listed(words));
    return static_cast<int>(found - words.begin());
  }

  // In m, from "position" or from "share" of the length.
  [[nodiscard]] double position(double length) const {
    keep_apart({"position"}, {"share"});
    return has("share") ? number("share") * length : number("position");
  }

  [[nodiscard]] Node object(const char* key, Words keys) const {
    return {at(key), concat("the ", key, " of ", place_), values_, keys};
  }

  // The objects of a list, which may be left out. `noun` names one of them.
  [[nodiscard]] std::vector<Node> objects(const char* key, const char* noun, Words keys) const {
    std::vector<Node> all;
    for (std::size_t i = 0; has(key) && i < array(key).size(); ++i) {
      all.emplace_back(at(key)[i], concat(noun, ' ', i + 1), values_, keys);
    }
    return all;
  }

 private:
  [[nodiscard]] const Json& array(const char* key) const {
    require(at(key).is_array(), "'", key, "' of ", place_, " must be a list");
    return at(key);
  }

  [[nodiscard]] double value_of(const Json& json, const char* key) const {
    if (json.is_number()) {
      return json.get<double>();
    }
    require(json.is_string(), "'", key, "' of ", place_, " must be a number or a parameter's name");
    const auto& name = json.get_ref<const std::string&>();
    const auto found = std::ranges::find(values_.parameters, name, &Parameter::name);
    require(found != values_.parameters.end(), "'", key, "' of ", place_, " is '", name,
            "', which is not among the parameters");
    values_.used.insert(name);
    return values_.numbers[found - values_.parameters.begin()];
  }

  const Json& json_;
  std::string place_;
  Values& values_;
};

CrossSection section_of(const Node& segment) {
  const Node node =
      segment.object("section", {"width", "height", "radius", "inner_radius", "area",
                                 "second_moment", "fibre_distance", "shear_coefficient"});
  node.keep_apart({"width", "height"}, {"radius", "inner_radius"});
  node.keep_apart({"width", "height", "radius", "inner_radius"}, {"area", "second_moment"});
  CrossSection section;
  if (node.has("radius") || node.has("inner_radius")) {
    section = CrossSection::tube(node.number("radius"), node.number("inner_radius", 0));
  } else if (node.has("area") || node.has("second_moment")) {
    section = {node.number("area"), node.number("second_moment")};
  } else {
    section = CrossSection::rectangle(node.number("width"), node.number("height"));
  }
  section.fibre_distance = node.number("fibre_distance", section.fibre_distance);
  section.shear_coefficient = node.number("shear_coefficient", section.shear_coefficient);
  return section;
}

BeamSegment segment_of(const Node& node) {
  const Node material = node.object("material", {"youngs_modulus", "density", "poissons_ratio"});
  return {.length = node.number("length"),
          .section = section_of(node),
          .material = {material.number("youngs_modulus"), material.number("density"),
                       material.number("poissons_ratio", Material{}.poissons_ratio)},
          .elements = node.count("elements", BeamSegment{}.elements),
          .load_share = node.number("load_share", 1)};
}

// A kind makes a direction rigid, unless a spring is given for it.
BeamSupport support_of(const Node& node, double length) {
  const int kind = node.kind({"spring", "pinned", "clamped", "sliding"});
  return {.position = node.position(length),
          .lateral = node.number("lateral", kind == 1 || kind == 2 ? infinity : 0),
          .rotational = node.number("rotational", kind >= 2 ? infinity : 0),
          .lateral_per_load = node.number("lateral_per_load", 0),
          .rotational_per_load = node.number("rotational_per_load", 0)};
}

BeamDamping damping_of(const Node& node) {
  node.keep_apart({"ratios", "modes"}, {"first", "second", "mass", "stiffness"});
  node.keep_apart({"first", "second"}, {"mass", "stiffness"});
  if (node.has("ratios") || node.has("modes")) {
    return ModalDamping{node.numbers("ratios"), node.count("modes", ModalDamping{}.modes)};
  }
  if (node.has("first") || node.has("second")) {
    return RayleighRatios{node.number("first"), node.number("second")};
  }
  return RayleighDamping{node.number("mass", 0), node.number("stiffness", 0)};
}

Beam beam_of(const Json& json, Values& values) {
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
    beam.masses.push_back(
        {node.position(length), node.number("mass"), node.number("rotary_inertia", 0)});
  }
  for (const Node& node :
       root.objects("actuators", "actuator", {"position", "share", "kind", "gain", "input"})) {
    const Index next = beam.actuators.empty() ? 0 : beam.actuators.back().input + 1;
    beam.actuators.push_back({node.position(length),
                              static_cast<BeamActuator::Kind>(node.kind({"force", "moment"})),
                              node.number("gain", 1), node.count("input", next)});
  }
  for (const Node& node :
       root.objects("sensors", "sensor", {"position", "share", "kind", "gain", "gauge_length"})) {
    const int kind = node.kind({"displacement", "velocity", "acceleration", "strain"});
    static_cast<void>(node.at("kind"));  // A default would be wrong too often.
    beam.sensors.push_back({node.position(length), static_cast<BeamSensor::Kind>(kind),
                            node.number("gain", 1), node.number("gauge_length", 0)});
  }
  if (root.has("damping")) {
    beam.damping = damping_of(
        root.object("damping", {"ratios", "modes", "first", "second", "mass", "stiffness"}));
  }
  return beam;
}

std::vector<Parameter> parameters_of(const Json& json) {
  std::vector<Parameter> parameters;
  if (!json.contains("parameters")) {
    return parameters;
  }
  require(json["parameters"].is_object(),
          "'parameters' must be an object with a key for each name");
  const std::vector<Parameter> none;
  Values values{none, {}};
  for (const auto& member : json["parameters"].items()) {
    const Json full = member.value().is_number() ? Json{{"value", member.value()}} : member.value();
    const Node node(full, "parameter '" + member.key() + "'", values,
                    {"value", "lower", "upper", "fixed", "unit"});
    parameters.push_back({member.key(), node.text("unit"), node.number("value"),
                          node.number("lower", -infinity), node.number("upper", infinity),
                          node.flag("fixed")});
  }
  return parameters;
}

void apply_fix(std::vector<Parameter>& parameters, const std::string& fix) {
  const std::size_t equals = fix.find('=');
  require(equals != std::string::npos, "--fix takes NAME=VALUE, not '", fix, "'");
  const auto found = std::ranges::find(parameters, fix.substr(0, equals), &Parameter::name);
  require(found != parameters.end(), "--fix: there is no parameter '", fix.substr(0, equals), "'");
  *found = {.name = found->name, .unit = found->unit, .fixed = true};
  support::parse_word(fix.substr(equals + 1), found->value);
}

}  // namespace

BeamModel to_model(const Json& json, const std::string& path,
                   const std::vector<std::string>& fixes) {
  try {
    std::vector<Parameter> parameters = parameters_of(json);
    for (const std::string& fix : fixes) {
      apply_fix(parameters, fix);
    }
    std::vector<double> start(parameters.size());
    std::ranges::transform(parameters, start.begin(), &Parameter::value);
    Values first{parameters, start};
    static_cast<void>(beam_of(json, first));
    for (const Parameter& parameter : parameters) {
      require(first.used.contains(parameter.name), "nothing uses the parameter '", parameter.name,
              "'");
    }
    return {parameters, [json, parameters](std::span<const double> numbers) {
              Values values{parameters, numbers};
              return beam_of(json, values);
            }};
  } catch (const Error& error) {
    throw FileError(concat(path, ": ", error.what()));
  }
}

}  // namespace beam_file
