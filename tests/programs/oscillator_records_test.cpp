// The oscillator program on records as they come.
#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <sstream>

#include "support/program.hpp"

namespace oscillator_records_test {

using Words = std::vector<std::string>;
using nlohmann::json;

const Words linear{"--terms", "linear_damping,linear_stiffness"};

// A file is found wherever under tests/ it is kept.
std::string path_of(const std::string& name) {
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(testing::source_path("tests"))) {
    if (entry.path().filename() == name) {
      return entry.path();
    }
  }
  return name;
}

json fit(const std::string& file, Words flags = {}) {
  flags.insert(flags.end(), {file, "--json"});
  const testing::ProgramResult result = testing::run_program("oscillator", flags);
  INFO(file << ": " << result.err);
  REQUIRE(result.status < 2);
  return result.json();
}

bool is_near(const json& found, double truth) {
  return std::abs(found["value"].get<double>() - truth) <= 4 * found["sd"].get<double>();
}

bool says(const json& estimate, const std::string& words) {
  return estimate["warnings"].dump().find(words) != std::string::npos;
}

TEST_CASE("oscillator: a decay is found after whatever started it") {
  const std::map<std::string, double> releases{{"held_then_released.csv", 0.4},
                                               {"rest_then_pull.csv", 3},
                                               {"quiet_then_tap.csv", 2},
                                               {"driven_then_off.csv", 8},
                                               {"clipped.csv", 0}};
  for (const auto& [file, release] : releases) {
    const json found = fit(path_of(file));
    INFO(file);
    CHECK(found["verdict"] == "good");
    CHECK(is_near(found["natural_frequency_hz"], 1));
    CHECK(is_near(found["damping_ratio"], 0.02));
    CHECK(found["spans"][0]["from"] >= release);
    CHECK(found["spans"][0]["from"] <= release + 0.5);
    CHECK(found["backbone"].size() >= 20);
    CHECK(says(found, "clips") == (file == "clipped.csv"));
  }
  CHECK(fit(path_of("three_taps.csv"))["spans"].size() == 3);
  CHECK(fit(path_of("held_then_released.csv"), {"--from", "0"})["spans"][0]["from"] == 0);
}

TEST_CASE("oscillator: the terms of awkward records are right", "[slow]") {
  const std::string c = "linear_damping";
  const std::string k = "linear_stiffness";
  const std::vector<std::tuple<std::string, Words, std::map<std::string, double>>> cases{
      {"hand_hold.csv", linear, {{c, 18.884}, {k, 13211}}},
      {"buried.csv", linear, {{c, 2.320}, {k, 282.04}}},
      {"clipping.csv",
       {},
       {{c, 11.441}, {k, 237210}, {"cubic_stiffness", 1.0249e11}, {"quadratic_damping", 0}}},
      {"short_light_decay.csv",
       {},
       {{c, 0.0603}, {"cubic_stiffness", 0}, {"quadratic_damping", 0}}},
      {"dry_friction.csv", {}, {{c, 0.05}, {k, 16}, {"coulomb_friction", 0.15}}},
      {"many_cycles.csv", {}, {{c, 0.32}}},
      {"linear_step.csv",
       {"--input", "u"},
       {{c, 48.206}, {"quadratic_damping", 85.55}, {k, 1.9267e6}, {"input_gain", 18.855}}},
      {"delayed.csv",
       {"--input", "u", "--measured", "velocity"},
       {{c, 18.534},
        {k, 1.3017e6},
        {"cubic_stiffness", 1.0654e8},
        {"input_gain", 124600},
        {"delay", 0.00030179}}},
      {"double_well.csv",
       {"--measured", "acceleration"},
       {{c, 0.4106}, {k, -3.0127}, {"cubic_stiffness", 1162.3}}},
      {"stick_slip.csv",
       {"--harmonic", "--measured", "acceleration", "--terms",
        "linear_damping,coulomb_friction,linear_stiffness"},
       {{c, 0.15195}, {"coulomb_friction", 0.26056}, {k, 7.6712}, {"amplitude[1]", 0.41254}}},
      {"disturbed.csv",
       {"--input", "u", "--measured", "acceleration", "--process-noise"},
       {{c, 0.8784}, {"quadratic_damping", 0.0396}, {k, 2937.5}, {"input_gain", 4861.3}}},
      {"two_rates.lvm",
       {"--output", "slow"},
       {{k, 16 * std::numbers::pi * std::numbers::pi + 0.04}}}};
  for (const auto& [file, flags, truths] : cases) {
    const json found = fit(path_of(file), flags);
    INFO(file << ": " << found.dump());
    CHECK(found["verdict"] != "unreliable");
    for (const auto& [name, truth] : truths) {
      INFO(name);
      CHECK(is_near(found["parameters"][name], truth));
    }
  }
}

TEST_CASE("oscillator: other modes and sound files and resonance curves") {
  const std::map<std::string, std::array<double, 2>> truths{{"two_modes.csv", {75, 0.002}},
                                                            {"three_taps.csv", {20, 0.05}},
                                                            {"resonance_curve.csv", {27500, 0.16}}};
  for (const auto& [file, truth] : truths) {
    const json found = fit(path_of(file));
    INFO(file);
    CHECK(is_near(found["natural_frequency_hz"], truth[0]));
    CHECK(is_near(found["damping_ratio"], truth[1]));
    CHECK(says(found, "another mode rings at 12 Hz") == (file == "two_modes.csv"));
  }
#ifdef GREYFIT_HAS_SNDFILE
  const json fork = fit(path_of("fork.wav"));
  CHECK_THAT(fork["natural_frequency_hz"]["value"].get<double>(), WithinRel(440, 1e-5));
  CHECK_THAT(fork["damping_ratio"]["value"].get<double>(), WithinRel(0.0005, 1e-3));
#endif
}

TEST_CASE("oscillator: what cannot be trusted says so", "[slow]") {
  const json noise = fit(path_of("white_noise.csv"));
  CHECK(noise["verdict"] == "unreliable");
  CHECK_THAT(noise["reason"].get<std::string>(), Says("no oscillation"));
  CHECK(noise["natural_frequency_hz"].is_null());
  CHECK(fit(path_of("disturbed.csv"), {"--input", "u", "--measured", "acceleration"})["verdict"] ==
        "unreliable");
  const testing::ProgramResult stray =
      testing::run_program("oscillator", {path_of("stray_time.csv")});
  CHECK(stray.status == 2);
  CHECK_THAT(stray.err, Says("line 202"));
}

TEST_CASE("oscillator: a chaotic record is fitted in segments with no starting values") {
  const json found = fit(path_of("chaos.csv"), {"--harmonic", "--measured", "velocity"});
  CHECK(found["verdict"] == "good");
  CHECK(found["horizon"] > 0);
  CHECK(found["natural_frequency_hz"].is_null());
  CHECK(found["parameters"]["quadratic_damping"]["value"] == 0);
  for (const auto& [name, truth] : std::map<std::string, double>{{"linear_damping", 9.3733},
                                                                 {"linear_stiffness", -976.22},
                                                                 {"cubic_stiffness", 6.2294e8},
                                                                 {"frequency", 37.493},
                                                                 {"amplitude[1]", 0.60405}}) {
    const json& parameter = found["parameters"][name];
    CAPTURE(name, parameter);
    CHECK(std::abs(parameter["value"].get<double>() - truth) < 4 * parameter["sd"].get<double>());
    CHECK(parameter["sd"] < 0.02 * std::abs(truth));
  }
}

TEST_CASE("oscillator: the one column that oscillates is the output") {
  const testing::Scratch scratch;
  std::ostringstream text;
  text << "time [s],sample,temperature,angle [rad]\n";
  for (int row = 0; row < 600; ++row) {
    const double t = row / 50.0;
    text << t << ',' << row << ',' << 20 + 0.01 * t * t << ','
         << std::exp(-0.2 * t) * std::cos(6 * t) << '\n';
  }
  const json found =
      fit(scratch.write("log.csv", text.str()), {"--report", scratch.path("log.html")});
  CHECK_THAT(found["parameters"]["linear_damping"]["value"].get<double>(), WithinRel(0.4, 1e-4));
  CHECK_THAT(testing::read_text(scratch.path("log.html")), Says("measured cycles"));
}

// The backbone's value at an amplitude, or the typical one if there is no backbone.
double at_amplitude(const json& found, const std::string& key, double amplitude) {
  const json& rows = found["backbone"];
  if (rows.is_null()) {
    return found[key == "frequency_hz" ? "natural_frequency_hz" : key]["value"];
  }
  std::size_t above = 1;
  while (above + 1 < rows.size() && rows[above]["amplitude"] < amplitude) {
    ++above;
  }
  const double low = rows[above - 1]["amplitude"];
  const double high = rows[above]["amplitude"];
  return std::lerp(rows[above - 1][key].get<double>(), rows[above][key].get<double>(),
                   std::clamp((amplitude - low) / (high - low), 0.0, 1.0));
}

TEST_CASE("oscillator: measured ring-downs need only their column named", "[slow]") {
  REQUIRE_DATA("ring_downs/expected.json");
  const json expected =
      json::parse(testing::read_text(testing::data_path("ring_downs/expected.json")));
  for (const auto& entry : expected.items()) {
#ifndef GREYFIT_HAS_MATIO
    if (entry.key().ends_with(".mat")) {
      continue;
    }
#endif
    const json& reference = entry.value();
    const json found = fit(testing::data_path("ring_downs/" + entry.key()), reference["flags"]);
    const double amplitude = reference.value("amplitude", 0.0);
    INFO(entry.key());
    CHECK(found["verdict"] != "unreliable");
    CHECK_THAT(
        at_amplitude(found, "frequency_hz", amplitude) / reference["frequency_hz"].get<double>(),
        WithinAbs(1, reference["frequency_within"].get<double>()));
    CHECK_THAT(
        at_amplitude(found, "damping_ratio", amplitude) / reference["damping_ratio"].get<double>(),
        WithinAbs(1, reference["damping_within"].get<double>()));
  }
}

}  // namespace oscillator_records_test
