// The same record in other units gives the same physical answer. The tests of model files and of
// axis do this for those.
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <sstream>

#include "support/program.hpp"

namespace other_units_test {

using nlohmann::json;
using Complex = std::complex<double>;
using Row = std::vector<double>;
using Words = std::vector<std::string>;

constexpr double turn = 2 * std::numbers::pi;

struct Unit {
  std::string text;
  double size;  // In SI.
};

using Units = std::vector<Unit>;

// Each row is given in SI.
std::string table(const Words& names, const Units& units, int rows,
                  const std::function<Row(int)>& row) {
  std::ostringstream text;
  text.precision(12);
  for (std::size_t k = 0; k < names.size(); ++k) {
    text << (k > 0 ? "," : "") << names[k] << " [" << units[k].text << "]";
  }
  for (int i = 0; i < rows; ++i) {
    for (std::size_t k = 0; const double value : row(i)) {
      text << (k > 0 ? ',' : '\n') << value / units[k].size;
      ++k;
    }
  }
  return text.str() + '\n';
}

double hash(int i) { return std::sin(1.7 * i * i); }

// `size` is that of the unit in which `found` is given.
void check_same(const json& found, const json& in_si, double size = 1) {
  CAPTURE(found.dump(), in_si.dump());
  const double sd = in_si.at("sd");
  CHECK(std::abs(size * found.at("value").get<double>() - in_si.at("value").get<double>()) <
        0.1 * sd);
  CHECK_THAT(size * found.at("sd").get<double>(), WithinRel(sd, 0.05));
}

TEST_CASE("oscillator gives the same answer for a decay in any units") {
  const testing::Scratch scratch;
  const auto fitted = [&](const Units& units) {
    return testing::json_of(
        "oscillator", {scratch.write("decay.csv", table({"time", "x"}, units, 400, [](int i) {
                                       const double t = 0.01 * i;
                                       return Row{
                                           t, 0.02 * std::exp(-0.6 * t) * std::cos(turn * 3 * t) +
                                                  1e-4 * hash(i)};
                                     }))});
  };
  const json in_si = fitted({{"s", 1}, {"m", 1}});
  CHECK_THAT(in_si.at("natural_frequency_hz").at("value").get<double>(), WithinRel(3.0015, 1e-3));
  for (const Units& units :
       {Units{{"ms", 1e-3}, {"um", 1e-6}}, Units{{"min", 60}, {"in", 0.0254}}}) {
    const json other = fitted(units);
    CHECK(other.at("verdict") == in_si.at("verdict"));
    check_same(other.at("natural_frequency_hz"), in_si.at("natural_frequency_hz"));
    check_same(other.at("damping_ratio"), in_si.at("damping_ratio"));
    check_same(other.at("parameters").at("initial_displacement[1]"),
               in_si.at("parameters").at("initial_displacement[1]"), units[1].size);
  }
}

// The first two modes at the tip of a steel cantilever, 500 x 30 x 6 mm, as an accelerance.
std::string tip_response(const testing::Scratch& scratch, const Unit& axis, const Unit& unit) {
  constexpr double mass = 7850 * 0.5 * 0.03 * 0.006;
  const double scale = std::sqrt(210e9 * 0.006 * 0.006 / 12 / 7850) / (0.5 * 0.5);
  return scratch.write(
      "tip.csv", table({"frequency", "real", "imaginary"}, {axis, unit, unit}, 400, [&](int i) {
        const double hz = 5 + 0.4 * i;
        const double w = turn * hz;
        Complex sum = 0.01 * Complex(hash(i), hash(i + 1000));
        for (const double root : {1.875104, 4.694091, 7.854757, 10.995541, 14.137168}) {
          const double natural = root * root * scale;
          sum -= 4 / mass * w * w / Complex(natural * natural - w * w, 0.04 * natural * w);
        }
        return Row{hz, sum.real(), sum.imag()};
      }));
}

const std::vector<std::pair<Unit, Unit>> response_units{
    {{"Hz", 1}, {"(m/s^2)/N", 1}},
    {{"rad/s", 1 / turn}, {"g/lbf", 9.80665 / 4.4482216152605}},
    {{"kHz", 1e3}, {"(mm/s^2)/kN", 1e-6}}};

TEST_CASE("modal gives the same modes for a response in any units") {
  const testing::Scratch scratch;
  json in_si;
  for (const auto& [axis, unit] : response_units) {
    const json modes = testing::json_of("modal", {tip_response(scratch, axis, unit)}).at("modes");
    in_si = in_si.is_null() ? modes : in_si;
    REQUIRE(modes.size() == 2);
    for (std::size_t k = 0; k < modes.size(); ++k) {
      check_same(modes[k].at("frequency_hz"), in_si[k].at("frequency_hz"));
      check_same(modes[k].at("damping_ratio"), in_si[k].at("damping_ratio"));
    }
  }
  CHECK_THAT(in_si[0].at("frequency_hz").at("value").get<double>(), WithinRel(20.05, 1e-3));
}

TEST_CASE("beam gives the same material for a response and parameters in any units") {
  const testing::Scratch scratch;
  json beam = json::parse(R"({
    "segments": [{"length": 0.5, "section": {"width": 0.03, "height": 0.006},
                  "material": {"youngs_modulus": "modulus", "density": "density"}}],
    "supports": [{"position": 0, "kind": "clamped"}],
    "actuators": [{"share": 1}], "sensors": [{"share": 1, "kind": "acceleration"}]})");
  const Units moduli{{"Pa", 1}, {"GPa", 1e9}, {"psi", 6894.757293168}};
  const Units densities{{"kg/m^3", 1}, {"g/cm^3", 1e3}, {"t/mm^3", 1e12}};
  json in_si;
  for (std::size_t k = 0; const auto& [axis, unit] : response_units) {
    beam["parameters"] = {
        {"modulus", {{"value", 190e9 / moduli[k].size}, {"unit", moduli[k].text}}},
        {"density", {{"value", 7500 / densities[k].size}, {"unit", densities[k].text}}}};
    const json found = testing::json_of("beam", {scratch.write("beam.json", beam.dump()),
                                                 tip_response(scratch, axis, unit)})
                           .at("parameters");
    in_si = k == 0 ? found : in_si;
    check_same(found.at("modulus"), in_si.at("modulus"), moduli[k].size);
    check_same(found.at("density"), in_si.at("density"), densities[k].size);
    ++k;
  }
  CHECK_THAT(in_si.at("density").at("value").get<double>(), WithinRel(7850, 0.01));
}

TEST_CASE("simulate gives the same motion and poles for a model and inputs in any units") {
  const testing::Scratch scratch;
  // The time and the force in the file; the stiffness, the speed and the output in the model.
  for (const Units& units :
       {Units{{"s", 1}, {"N", 1}, {"N/m", 1}, {"m/s", 1}, {"m", 1}},
        Units{{"ms", 1e-3}, {"kgf", 9.80665}, {"kN/m", 1e3}, {"km/h", 1 / 3.6}, {"in", 0.0254}},
        Units{{"min", 60}, {"mN", 1e-3}, {"N/cm", 100}, {"mm/min", 1e-3 / 60}, {"um", 1e-6}}}) {
    CAPTURE(units[0].text);
    const std::string model = scratch.write(
        "m.txt", "parameter m = 1000 [g]\nparameter c = 240 [kg/min]\nparameter k = " +
                     std::to_string(40 / units[2].size) + " [" + units[2].text +
                     "]\ninput force [N]\nstate q = 0 [mm]\nstate v = 0 [" + units[3].text +
                     "]\nq' = v\nv' = (force - c*v - k*q)/m\noutput y = q [" + units[4].text +
                     "]\n");
    const std::string inputs = scratch.write(
        "u.csv", table({"time", "force"}, units, 11, [](int i) { return Row{0.1 * i, 40}; }));
    const double end =
        testing::json_of("simulate", {model, inputs}).at("outputs").at("y").at("value").at(10);
    CHECK_THAT(end * units[4].size,
               WithinRel(1 - std::exp(-2) * (std::cos(6) + std::sin(6) / 3), 1e-6));
    const json pole = testing::json_of("simulate", {model, "--linear"}).at("poles").at(0);
    CHECK_THAT(pole.at("re").at("value").get<double>(), WithinRel(-2, 1e-6));
    CHECK_THAT(pole.at("im").at("value").get<double>(), WithinRel(6, 1e-6));
  }
}

TEST_CASE("stewart gives the same mass for logs in any units", "[slow]") {
  REQUIRE_DATA("stewart_logs/rig.json");
  std::istringstream lines(
      testing::read_text(testing::data_path("stewart_logs/stiff_s1_symmetric.csv")));
  std::vector<Row> rows;
  std::string line;
  for (std::getline(lines, line); std::getline(lines, line);) {
    std::istringstream cells(line);
    rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, ',');) {
      rows.back().push_back(std::stod(cell));
    }
  }
  const testing::Scratch scratch;
  const auto mass = [&](const Unit& time, const Unit& length, const Unit& force) {
    Words names{"time"};
    Units units{time};
    for (int k = 0; k < 12; ++k) {
      names.push_back((k < 6 ? "length_" : "force_") + std::to_string(k % 6 + 1));
      units.push_back(k < 6 ? length : force);
    }
    const std::string log = scratch.write(
        "log.csv",
        table(names, units, static_cast<int>(rows.size()), [&](int i) { return rows[i]; }));
    const json found = testing::json_of(
        "stewart", {"--rig", testing::data_path("stewart_logs/rig.json"), log, "--methods", "tm"});
    return found.at("methods").at("tm").at("parameters").at("mass");
  };
  const json in_si = mass({"s", 1}, {"m", 1}, {"N", 1});
  check_same(mass({"ms", 1e-3}, {"mm", 1e-3}, {"kN", 1e3}), in_si);
  check_same(mass({"s", 1}, {"in", 0.0254}, {"lbf", 4.4482216152605}), in_si);
}

}  // namespace other_units_test
