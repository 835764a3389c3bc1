#include "files.hpp"

#include <algorithm>

#include "greyfit/core/units.hpp"
#include "greyfit/io/save_csv.hpp"
#include "greyfit/io/to_experiment.hpp"
#include "greyfit/report/format.hpp"

namespace stewart {
namespace {

using greyfit::Index;
using support::Json;

// `count` numbers, which must be there.
std::vector<double> numbers_in(const Json& list, std::size_t count, const std::string& what) {
  const auto is_number = [](const Json& item) { return item.is_number(); };
  if (!list.is_array() || list.size() != count ||
      !std::all_of(list.begin(), list.end(), is_number)) {
    throw greyfit::FileError(what + " must be a list of " + std::to_string(count) + " numbers");
  }
  return list.get<std::vector<double>>();
}

greyfit::StewartRig::Joints joints_in(const Json& list, const std::string& what) {
  if (!list.is_array() || list.size() != 6) {
    throw greyfit::FileError(what + " must be a list of 6 joints, each [x, y, z] in m");
  }
  greyfit::StewartRig::Joints joints;
  for (Index leg = 0; leg < 6; ++leg) {
    const std::string one = what + ", joint " + std::to_string(leg + 1) + ",";
    std::ranges::copy(numbers_in(list[leg], 3, one), joints.row(leg).begin());
  }
  return joints;
}

// The columns `name_1` to `name_6`, also spelled `name1` or `name 1`; none if the first is absent.
std::vector<std::string> numbered_columns(const greyfit::Record& record, const std::string& name) {
  std::vector<std::string> names;
  for (const char* separator : {"_", "", " "}) {
    if (names.empty() && greyfit::find_column(record, name + separator + "1") != nullptr) {
      for (int leg = 1; leg <= 6; ++leg) {
        names.push_back(name + separator + std::to_string(leg));
      }
    }
  }
  return names;
}

// A column with no unit is in `wanted` already.
double factor_to(const char* wanted, const greyfit::Record& record,
                 const greyfit::Channel& channel) {
  return channel.unit.empty() ? 1
                              : greyfit::conversion(channel.unit, wanted,
                                                    record.name + ": column '" + channel.name + "'")
                                    .factor;
}

// Currents may also be in counts or percent: the gain is then per such unit.
double to_newtons(const greyfit::Record& record, const greyfit::Channel& channel, bool is_current,
                  const LogFormat& format, Index leg) {
  const auto to_amperes = greyfit::find_conversion(channel.unit, "A");
  if (!is_current && !to_amperes) {
    return factor_to("N", record, channel);
  }
  if (format.gain.empty()) {
    throw support::UsageError(record.name +
                              " holds currents, which fix the parameters only up to a factor; "
                              "give the force for each ampere with --gain");
  }
  return format.gain_of(leg) * (to_amperes ? to_amperes->factor : 1);
}

}  // namespace

greyfit::StewartRig read_rig(const std::string& path, LogFormat& format,
                             support::Program& program) {
  Json json = program.read_json(path);
  if (!json.is_object()) {
    throw greyfit::FileError(path +
                             " must hold an object with base_joints, platform_joints and home");
  }
  const auto take = [&](const char* key) {
    Json value = std::move(json[key]);
    json.erase(key);
    return value;
  };
  greyfit::StewartRig rig{joints_in(take("base_joints"), path + ": base_joints"),
                          joints_in(take("platform_joints"), path + ": platform_joints")};
  std::ranges::copy(numbers_in(take("home"), 6, path + ": home"), rig.home.begin());
  if (const Json gravity = take("gravity"); !gravity.is_null()) {
    std::ranges::copy(numbers_in(gravity, 3, path + ": gravity"), rig.gravity.begin());
  }
  for (const auto& [key, target] :
       {std::pair("gain", &format.gain), std::pair("length_offset", &format.length_offset)}) {
    if (const Json value = take(key); !value.is_null() && target->empty()) {
      *target = value.is_number() ? std::vector{value.get<double>()}
                                  : numbers_in(value, 6, path + ": " + key);
    }
  }
  for (const auto& entry : json.items()) {
    program.warn({{"unknown_key", path + ": '" + entry.key() + "' is not used"}});
  }
  greyfit::check_rig(rig);
  return rig;
}

greyfit::Experiment read_log(const std::string& path, const LogFormat& format,
                             support::Program& program) {
  const greyfit::Record record = program.read_record(path, format.forces);
  program.warn(record.warnings);
  const auto lengths = format.lengths.empty() ? numbered_columns(record, "length") : format.lengths;
  auto forces = format.forces.empty() ? numbered_columns(record, "force") : format.forces;
  bool currents = !format.forces.empty() && !format.gain.empty();
  if (const auto named = numbered_columns(record, "current");
      format.forces.empty() && !named.empty() && (forces.empty() || !format.gain.empty())) {
    forces = named;
    currents = true;
  }
  if (lengths.size() != 6 || forces.size() != 6) {
    throw support::UsageError(path +
                              " needs the columns length_1 to length_6, and force_1 to force_6 or "
                              "current_1 to current_6; or name six with --lengths and --forces");
  }
  greyfit::Experiment log =
      greyfit::to_experiment(record, {.outputs = {forces.begin(), forces.end()},
                                      .inputs = {lengths.begin(), lengths.end()},
                                      .needs_time = true});
  for (Index leg = 0; leg < 6; ++leg) {
    log.inputs.col(leg) *= factor_to("m", record, greyfit::column(record, lengths[leg]));
    log.inputs.col(leg).array() += format.offset_of(leg);
    log.outputs.col(leg) *=
        to_newtons(record, greyfit::column(record, forces[leg]), currents, format, leg);
  }
  if (const std::string& unit = greyfit::column(record, forces[0]).unit;
      !format.gain.empty() && !currents && !greyfit::find_conversion(unit, "A")) {
    program.warn({{"gain_ignored", path + " holds forces, so the gain was not applied"}});
  }
  std::vector<greyfit::Warning> warnings;
  log = greyfit::evenly_sampled(std::move(log), warnings);
  program.warn(warnings);
  return log;
}

void write_rig(const std::string& path, const greyfit::StewartRig& rig) {
  Json json;
  for (Index leg = 0; leg < 6; ++leg) {
    for (Index axis = 0; axis < 3; ++axis) {
      json["base_joints"][leg][axis] = rig.base_joints(leg, axis);
      json["platform_joints"][leg][axis] = rig.platform_joints(leg, axis);
    }
  }
  json["home"] = std::vector<double>(rig.home.begin(), rig.home.end());
  json["gravity"] = std::vector<double>(rig.gravity.begin(), rig.gravity.end());
  greyfit::write_file(path, json.dump(1) + "\n");
}

void add_leg_headings(std::vector<std::string>& headings, const std::string& name,
                      const std::string& unit) {
  for (int leg = 1; leg <= 6; ++leg) {
    headings.push_back(greyfit::with_unit(name + "_" + std::to_string(leg), unit));
  }
}

void write_log(const std::string& path, const greyfit::Experiment& log) {
  std::vector<std::string> headings{"time [s]"};
  add_leg_headings(headings, "length", "m");
  add_leg_headings(headings, "force", "N");
  Eigen::MatrixXd columns(log.samples(), 13);
  columns.col(0) = log.axis;
  columns.middleCols(1, 6) = log.inputs;
  columns.middleCols(7, 6) = log.outputs;
  save_rounded(path, headings, columns);
}

void save_rounded(const std::string& path, const std::vector<std::string>& headings,
                  Eigen::MatrixXd columns) {
  for (double& value : std::span(columns.data(), columns.size())) {
    value = std::round(value * 1e10) / 1e10 + 0.0;  // Adding 0 takes the sign off a zero.
  }
  greyfit::save_csv(path, headings, columns);
}

}  // namespace stewart
