// The geometry, fixed values and prior bounds, as a JSON file overrides them.
#include <algorithm>
#include <map>

#include "study.hpp"

namespace study {
namespace {

double number_in(const support::Json& value, const std::string& key) {
  require(value.is_number(), "'", key, "' must be a number, not ", value.dump());
  return value.get<double>();
}

greyfit::Parameter& named(Settings& settings, const std::string& name) {
  const auto found = std::ranges::find(settings.parameters, name, &greyfit::Parameter::name);
  std::string known;
  for (const greyfit::Parameter& parameter : settings.parameters) {
    known += (known.empty() ? "" : ", ") + parameter.name;
  }
  require(found != settings.parameters.end(), "there is no parameter '", name, "'; choose from ",
          known);
  return *found;
}

void override_parameter(greyfit::Parameter& parameter, const support::Json& changes) {
  require(changes.is_object(), "'", parameter.name, "' must be an object such as ",
          R"({"lower": 0, "upper": 1})");
  const std::map<std::string, double*> numbers{
      {"value", &parameter.value}, {"lower", &parameter.lower}, {"upper", &parameter.upper}};
  for (const auto& [key, value] : changes.items()) {
    if (key == "fixed") {
      require(value.is_boolean(), "'fixed' must be true or false, not ", value.dump());
      parameter.fixed = value.get<bool>();
    } else {
      require(numbers.contains(key), "a parameter has no '", key,
              "'; choose from value, lower, upper, fixed");
      *numbers.at(key) = number_in(value, key);
    }
  }
  if (!changes.contains("value") &&
      !greyfit::Interval{parameter.lower, parameter.upper}.contains(parameter.value)) {
    parameter.value = (parameter.lower + parameter.upper) / 2;
  }
}

void override_settings(Settings& settings, const support::Json& changes) {
  require(changes.is_object(), "the settings must be a JSON object");
  greyfit::BeamColumn& rig = settings.rig;
  const std::map<std::string, double*> numbers{
      {"length", &rig.length},
      {"radius", &rig.radius},
      {"youngs_modulus", &rig.material.youngs_modulus},
      {"density", &rig.material.density},
      {"extension_length", &rig.extension_length},
      {"extension_width", &rig.extension_width},
      {"extension_youngs_modulus", &rig.extension_material.youngs_modulus},
      {"extension_density", &rig.extension_material.density},
      {"lateral_stiffness", &rig.lateral_stiffness},
      {"lateral_stiffness_per_load", &rig.lateral_stiffness_per_load},
      {"piezo_stiffness", &rig.piezo_stiffness},
      {"sensor_length", &rig.sensor_length},
      {"second_damping_ratio", &rig.second_damping_ratio}};
  std::string known = "parameters, elements";
  for (const auto& entry : numbers) {
    known += ", " + entry.first;
  }
  for (const auto& [key, value] : changes.items()) {
    if (key == "parameters") {
      require(value.is_object(), "'parameters' must be an object with a key for each name");
      for (const auto& [name, own] : value.items()) {
        override_parameter(named(settings, name), own);
      }
    } else if (key == "elements") {
      require(value.is_number_integer() && value <= 100000,
              "'elements' must be a whole number up to 100000, not ", value.dump());
      rig.elements = value.get<Index>();
    } else {
      require(numbers.contains(key), "there is no setting '", key, "'; choose from ", known);
      *numbers.at(key) = number_in(value, key);
    }
  }
}

}  // namespace

Settings read_settings(const std::string& path, const std::vector<std::string>& fixes,
                       support::Program& program) {
  Settings settings;
  if (!path.empty()) {
    const support::Json changes = program.read_json(path);
    try {
      override_settings(settings, changes);
    } catch (const greyfit::InvalidArgument& error) {
      throw greyfit::FileError(concat(path, ": ", error.what()));
    }
  }
  for (const std::string& fix : fixes) {
    const std::size_t equals = fix.find('=');
    require(equals != std::string::npos, "--fix takes NAME=VALUE, not '", fix, "'");
    greyfit::Parameter& parameter = named(settings, fix.substr(0, equals));
    support::parse_word(fix.substr(equals + 1), parameter.value);
    parameter.fixed = true;
  }
  for (greyfit::Parameter& parameter : settings.parameters) {
    if (parameter.fixed) {  // The prior does not bind a value that is known.
      parameter.lower = std::min(parameter.lower, parameter.value);
      parameter.upper = std::max(parameter.upper, parameter.value);
    }
  }
  require(!std::ranges::all_of(settings.parameters, &greyfit::Parameter::fixed),
          "every parameter is fixed, so there is nothing to calibrate");
  return settings;
}

}  // namespace study
