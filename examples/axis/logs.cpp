#include "logs.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numbers>
#include <set>
#include <string_view>
#include <utility>

#include "greyfit/friction/drive_motion.hpp"
#include "greyfit/friction/static_friction.hpp"
#include "greyfit/io/to_experiment.hpp"
#include "greyfit/numeric/random.hpp"

namespace axis {
namespace {

struct Conversion {
  double factor = 1;
  std::string unit{};
};

// A unit that is not listed, such as counts, is kept.
Conversion to_si(const std::string& unit) {
  constexpr double turn = 2 * std::numbers::pi;
  static const std::map<std::string, Conversion> known{
      {"cm", {1e-2, "m"}},        {"mm", {1e-3, "m"}},          {"um", {1e-6, "m"}},
      {"\xC2\xB5m", {1e-6, "m"}}, {"\xCE\xBCm", {1e-6, "m"}},   {"in", {0.0254, "m"}},
      {"mrad", {1e-3, "rad"}},    {"deg", {turn / 360, "rad"}}, {"\xC2\xB0", {turn / 360, "rad"}},
      {"rev", {turn, "rad"}},     {"kN", {1e3, "N"}},           {"mN", {1e-3, "N"}},
      {"Nm", {1, "N m"}},         {"mNm", {1e-3, "N m"}},       {"Nmm", {1e-3, "N m"}},
      {"Ncm", {1e-2, "N m"}},     {"kNm", {1e3, "N m"}},        {"mA", {1e-3, "A"}}};
  std::string joined = unit;
  std::erase_if(joined, [](char letter) {
    return std::string_view(" .*-").find(letter) != std::string_view::npos;
  });
  if (const std::size_t dot = joined.find("\xC2\xB7"); dot != std::string::npos) {
    joined.erase(dot, 2);
  }
  const auto found = known.find(joined);
  return found != known.end() ? found->second : Conversion{1, unit};
}

// The file's, or else one that ends the column's name, as in `angle_deg`.
std::string unit_of(const greyfit::Channel& channel) {
  const std::size_t mark = channel.name.rfind('_');
  if (!channel.unit.empty() || mark == std::string::npos) {
    return channel.unit;
  }
  const std::string ending = channel.name.substr(mark + 1);
  const std::set<std::string> units{"m", "rad", "N", "N m", "A"};
  return ending != "in" && units.contains(to_si(ending).unit) ? ending : "";
}

bool is_named(const greyfit::Channel& channel, const std::string& word) {
  std::string name = channel.name;
  std::ranges::transform(name, name.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return name.find(word) != std::string::npos;
}

}  // namespace

Log read_log(const std::string& path, const LogFormat& format, support::Program& program) {
  const greyfit::Record record = program.read_record(path, {format.position, format.force});
  program.warn(record.warnings);
  Log log{greyfit::to_experiment(
      record, {.outputs = {format.force}, .inputs = {format.position}, .needs_time = true})};
  const greyfit::Channel& moved = greyfit::column(record, format.position);
  const greyfit::Channel& pushed = greyfit::column(record, format.force);
  Conversion position = to_si(format.position_unit.empty() ? unit_of(moved) : format.position_unit);
  Conversion force = to_si(format.force_unit.empty() ? unit_of(pushed) : format.force_unit);
  std::vector<greyfit::Warning> warnings;
  const bool is_force = force.unit == "N" || force.unit == "N m";
  if (position.unit.empty()) {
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
  log.units = {position.unit, force.unit};
  log.samples.inputs *= position.factor;
  log.samples.outputs *= force.factor * format.gain.value_or(1);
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
