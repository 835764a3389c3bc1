#include "logs.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

#include "greyfit/core/units.hpp"
#include "greyfit/friction/drive_motion.hpp"
#include "greyfit/friction/static_friction.hpp"
#include "greyfit/io/to_experiment.hpp"
#include "greyfit/numeric/random.hpp"

namespace axis {
namespace {

// How a column's values come to the unit of the results.
struct Scaling {
  double factor = 1;
  std::string unit{};
  bool is_speed = false;
};

// By the first reading of the text that is a distance, an angle, or the rate of one.
std::optional<Scaling> as_motion(const std::string& text) {
  namespace dimension = greyfit::dimension;
  for (const greyfit::Unit& unit : greyfit::unit_readings(text)) {
    if (unit.is(dimension::length) || unit.is(dimension::velocity)) {
      return Scaling{unit.factor, "m", unit.is(dimension::velocity)};
    }
    if (unit.is(dimension::none) && unit.angle == 1) {
      return Scaling{unit.factor, "rad"};
    }
    if (unit.is(dimension::frequency)) {
      return Scaling{greyfit::conversion(text, "rad/s").factor, "rad", true};
    }
  }
  return {};
}

// By the first reading that is a force, a torque, a current or a voltage.
std::optional<Scaling> as_effort(const std::string& text) {
  namespace dimension = greyfit::dimension;
  for (const greyfit::Unit& unit : greyfit::unit_readings(text)) {
    for (const auto& [wanted, symbol] : {std::pair(dimension::force, "N"),
                                         {dimension::torque, "N m"},
                                         {dimension::current, "A"},
                                         {dimension::voltage, "V"}}) {
      if (unit.is(wanted)) {
        return Scaling{unit.factor, symbol};
      }
    }
  }
  return {};
}

// By the flag, or else the file's unit, or else one that ends the column's name, as in `angle_deg`.
// What has no size in SI, such as counts or percent, is kept.
Scaling scaling_of(const greyfit::Channel& channel, const std::string& flagged,
                   std::optional<Scaling> (*read)(const std::string&), const std::string& what) {
  const std::string text = flagged.empty() ? channel.unit : flagged;
  if (text.empty()) {
    for (std::size_t mark = channel.name.find('_'); mark != std::string::npos;
         mark = channel.name.find('_', mark + 1)) {
      const std::string ending = channel.name.substr(mark + 1);
      if (const auto scaling = read(ending); scaling && ending != "in") {
        return *scaling;
      }
    }
    return {};
  }
  if (const auto scaling = read(text)) {
    return *scaling;
  }
  const auto readings = greyfit::unit_readings(text, greyfit::UnknownWords::label);
  if (readings.empty() || readings.front().dimensions == greyfit::dimension::none) {
    return {1, text};
  }
  const greyfit::Unit& unit = readings.front();
  support::require(read == as_motion && unit.dimensions == greyfit::dimension::frequency &&
                       unit.labels.size() == 1,
                   "column '", channel.name, "' is in ", text, ", which is no unit of ", what);
  return {unit.factor, unit.labels.begin()->first, true};
}

bool is_named(const greyfit::Channel& channel, const std::string& word) {
  std::string name = channel.name;
  std::ranges::transform(name, name.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return name.find(word) != std::string::npos;
}

}  // namespace

Log read_log(const std::string& path, const LogFormat& format, support::Program& program) {
  const std::string& motion = format.speed.empty() ? format.position : format.speed;
  const greyfit::Record record = program.read_record(path, {motion, format.force});
  program.warn(record.warnings);
  Log log{greyfit::to_experiment(
      record, {.outputs = {format.force}, .inputs = {motion}, .needs_time = true})};
  const greyfit::Channel& moved = greyfit::column(record, motion);
  const greyfit::Channel& pushed = greyfit::column(record, format.force);
  Scaling position = scaling_of(moved, format.position_unit, as_motion, "a position or a speed");
  Scaling force =
      scaling_of(pushed, format.force_unit, as_effort, "a force, a torque, a current or a voltage");
  support::require(format.speed.empty() || position.is_speed || !as_motion(position.unit) ||
                       !format.position_unit.empty(),
                   "column '", moved.name,
                   "' is in a unit that is no speed; give it with --position");
  std::vector<greyfit::Warning> warnings;
  const bool is_force = force.unit == "N" || force.unit == "N m";
  const bool assumed = position.unit.empty();
  if (assumed) {
    const bool turns =
        is_force ? force.unit == "N m" : is_named(pushed, "torque") || is_named(moved, "angle");
    position.unit = turns ? "rad" : "m";
    warnings.push_back(
        {"units_assumed",
         support::concat(path, " gives no unit for the position, so it is taken to be in ",
                         position.unit, "; say otherwise with --position-unit")});
  }
  const bool rotary = position.unit == "rad";
  if (force.unit.empty() || (format.gain && !is_force)) {
    force.unit = rotary ? "N m" : "N";
  } else if (!is_force) {
    warnings.push_back(
        {"not_a_force", support::concat(path, " has the force in ", force.unit,
                                        ", and so do the results; --gain converts it")});
  }
  log.units = {position.unit, force.unit, assumed};
  log.samples.inputs *= position.factor;
  log.samples.outputs *= force.factor * format.gain.value_or(1);
  log.speeds = position.is_speed || !format.speed.empty();
  log.samples = greyfit::evenly_sampled(std::move(log.samples), warnings);
  program.warn(warnings);
  return log;
}

const std::map<std::string, double>& simulated_truth() {
  static const std::map<std::string, double> truth{
      {"mass", 12}, {"offset", 3}, {"coulomb", 9}, {"viscous", 40}, {"delay", 0.004}};
  return truth;
}

Log simulate_log(int run, std::uint64_t seed) {
  constexpr greyfit::Index count = 8001;
  const auto& truth = simulated_truth();
  const greyfit::CoulombViscous<> friction{truth.at("coulomb"), truth.at("viscous"), 3e-4};
  // The position, velocity and acceleration of three tones.
  const auto motion = [run](double time) {
    Eigen::Vector3d sum = Eigen::Vector3d::Zero();
    for (const auto& [size, usual] : {std::pair(0.05, 2.0), {0.02, 5.3}, {0.003, 13.0}}) {
      const double rate = usual * (1 + 0.1 * run);
      const double sine = size * std::sin(rate * time);
      sum += Eigen::Vector3d(sine, size * rate * std::cos(rate * time), -rate * rate * sine);
    }
    return sum;
  };
  greyfit::Experiment log{.axis = Eigen::VectorXd::LinSpaced(count, 0, 8),
                          .inputs = Eigen::MatrixXd(count, 1),
                          .outputs = Eigen::MatrixXd(count, 1),
                          .name = support::concat("simulated run ", run + 1)};
  greyfit::Random random(seed, run);
  for (greyfit::Index i = 0; i < count; ++i) {
    const Eigen::Vector3d then = motion(log.axis[i] - truth.at("delay"));
    log.inputs(i) = 1e-6 * std::round(1e6 * motion(log.axis[i])[0]);
    log.outputs(i) =
        truth.at("mass") * then[2] + truth.at("offset") + friction.force(then[1]) + random.normal();
  }
  return {std::move(log)};
}

}  // namespace axis
