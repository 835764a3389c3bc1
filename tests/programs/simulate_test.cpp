// The simulate program, and the model files that oscillator writes for it.
#include <cmath>
#include <numbers>

#include "support/program.hpp"

namespace simulate_test {

using nlohmann::json;
using Words = std::vector<std::string>;

constexpr const char* spring = R"(parameter c = 4
parameter k = 40
input u
state q = 0
state v = 0
q' = v
v' = u - c*v - k*q
output y = q
)";

double number(const json& value) { return value.get<double>(); }

TEST_CASE("simulate: values are the model's then the estimate's then those of --set") {
  const testing::Scratch scratch;
  const std::string model = scratch.write("m.txt", spring);
  const std::string saved = scratch.write("fit.json", R"({"format": 1, "status": "converged",
    "parameters": {"c": {"value": 6, "sd": 0.2}, "k": {"value": 90, "sd": 1}, "bias": {"value": 1, "sd": 1}}})");
  const json plain = testing::json_of("simulate", {model, "--linear"});
  CHECK(plain["A"] == json::parse("[[0, 1], [-40, -4]]"));
  CHECK(plain["states"] == json::parse(R"(["q", "v"])"));
  CHECK(plain["poles"][0]["re"]["sd"].is_null());
  const json used = testing::json_of(
      "simulate", {model, "--linear", "--estimate", saved, "--set", "k=25", "--at", "u=50"});
  CHECK_THAT(number(used["equilibrium"][0]), WithinRel(2, 1e-12));
  CHECK_THAT(number(used["poles"][0]["im"]["value"]), WithinRel(4, 1e-12));
  CHECK_THAT(number(used["poles"][0]["re"]["sd"]), WithinRel(0.1, 1e-6));
  CHECK_THAT(used["warnings"].dump(), Says("'bias'"));
  const json sampled = testing::json_of("simulate", {model, "--linear", "--interval", "100"});
  CHECK_THAT(number(sampled["B"][0][0]), WithinRel(0.025, 1e-9));

  const std::string table = scratch.path("out.csv");
  const json step =
      testing::json_of("simulate", {model, "--to", "1", "--rate", "10", "--at", "u=40",
                                    "--predictions", table, "--report", scratch.path("r.html")});
  CHECK_THAT(number(step["outputs"]["y"]["value"][10]),
             WithinRel(1 - std::exp(-2) * (std::cos(6) + std::sin(6) / 3), 1e-7));
  CHECK(step["outputs"]["y"]["sd"][10].is_null());
  CHECK_THAT(testing::read_text(table), Says("time [s],predicted y,sd of y\n0,0,\n"));
}

TEST_CASE("simulate: a plan of a few rows is a staircase in the model's unit") {
  const testing::Scratch scratch;
  const std::string model = scratch.write(
      "m.txt", "input flow [m/s]\nstate level = 0 [m]\nlevel' = flow\noutput level\n");
  const json planned = testing::json_of(
      "simulate",
      {model, scratch.write("plan.csv", "time [s],flow [mm/s]\n0,80\n10,20\n20,50\n30,0\n")});
  CHECK_THAT(number(planned["outputs"]["level"]["value"][3]), WithinRel(1.5, 1e-9));
}

TEST_CASE("simulate: what cannot be done is refused with its cause") {
  const testing::Scratch scratch;
  const std::string model = scratch.write("m.txt", spring);
  const std::vector<std::pair<Words, std::string>> cases{
      {{model}, "--to and --rate"},
      {{model, "--linear", "--at", "w=1"}, "choose from u, q, v"},
      {{model, "--linear", "--set", "u=1"}, "is an input"},
      {{model, "--linear", "--interval", "0"}, "interval"},
      {{model, "--sweep", "1:2"}, "--amplitude"},
      {{model, "--sweep", "1:", "--amplitude", "1"}, "finite range"},
      {{model, "--to", "1e9", "--rate", "1e9"}, "at most"},
      {{model, scratch.write("other.csv", "t,w\n0,1\n1,1\n")}, "--column"}};
  for (const auto& [words, cause] : cases) {
    const testing::ProgramResult result = testing::run_program("simulate", words);
    CHECK(result.status == 2);
    CHECK_THAT(result.err, Says(cause));
  }
}

TEST_CASE("simulate: a sweep that oscillator fits comes back as a model with the same folds") {
  const testing::Scratch scratch;
  const std::string duffing = scratch.write(
      "m.txt",
      "input u\nstate q = 0\nstate v = 0\nq' = v\nv' = u - 0.05*v - q - 0.2*q^3\noutput q\n");
  const json curve = testing::json_of(
      "simulate", {duffing, "--sweep", "0.12:0.22", "--amplitude", "0.08", "--points", "20"});
  REQUIRE(curve["folds"].size() == 2);
  std::string table = "frequency [Hz],amplitude [mm],phase [rad]\n";
  for (const json& point : curve["points"]) {
    table += point["frequency_hz"].dump() + "," + point["amplitude"].dump() + "," +
             point["phase"].dump() + "\n";
  }
  const std::string measured = scratch.write("curve.csv", table);
  const std::string written = scratch.path("found.txt");
  const std::string saved = scratch.path("fit.json");
  const json fit = testing::json_of(
      "oscillator",
      {measured, "--terms", "linear_damping,linear_stiffness,cubic_stiffness", "--write-model",
       written, "--save", saved, "--report", scratch.path("fit.html")});
  CHECK_THAT(number(fit["parameters"]["cubic_stiffness"]["value"]), WithinRel(0.2, 0.01));
  CHECK(testing::read_text(written).starts_with("# Written by greyfit\n"));
  const json again = testing::json_of(
      "simulate", {written, measured, "--estimate", saved, "--sweep", "0.12:0.22", "--amplitude",
                   "1", "--points", "20", "--report", scratch.path("r.html")});
  for (const std::size_t k : {0U, 1U}) {
    CHECK_THAT(number(again["folds"][k]["frequency_hz"]),
               WithinRel(number(curve["folds"][k]["frequency_hz"]), 1e-3));
  }
}

TEST_CASE("simulate: the model that oscillator writes repeats its fit", "[slow]") {
  const testing::Scratch scratch;
  const std::string written = scratch.path("found.txt");
  const std::string saved = scratch.path("fit.json");
  testing::json_of("oscillator",
                   {std::string(GREYFIT_SOURCE_DIR) + "/tests/oscillator/cases/dry_friction.csv",
                    "--write-model", written, "--save", saved});
  CHECK_THAT(testing::read_text(written), Says("coulomb_friction*sign(v)"));
  const json free = testing::json_of(
      "simulate", {written, "--estimate", saved, "--set", "initial_displacement=1", "--set",
                   "initial_velocity=0", "--to", "1.5708", "--rate", "1000"});
  // A cycle loses 4 friction / stiffness, and the share that the viscous damping takes.
  const json& motion = free["outputs"].front();
  CHECK_THAT(number(motion["value"].back()), WithinAbs(0.925, 0.005));
  CHECK(number(motion["sd"].back()) > 0);
}

TEST_CASE("simulate: the heater's gain and time constants and a planned run", "[slow]") {
  REQUIRE_DATA("tclab/sine.csv");
  const testing::Scratch scratch;
  const std::string model = testing::data_path("tclab/heater.txt");
  const std::string saved = scratch.path("fit.json");
  testing::json_of("fit", {model, testing::data_path("tclab/sine.csv"), "--interpolation", "hold",
                           "--fix", "Tamb=22.2", "--raw", "--save", saved});
  const json form = testing::json_of(
      "simulate", {model, "--estimate", saved, "--linear", "--report", scratch.path("r.html")});
  CHECK_THAT(number(form["gain"][0][0]["value"]), WithinAbs(0.768, 0.001));
  CHECK_THAT(number(form["poles"][0]["time_constant"]["value"]), WithinAbs(151.7, 0.1));
  CHECK_THAT(number(form["poles"][1]["time_constant"]["value"]), WithinAbs(16.2, 0.1));
  const json planned = testing::json_of(
      "simulate", {model, "--estimate", saved, "--at", "Q1=80", "--to", "600", "--rate", "1"});
  CHECK_THAT(number(planned["outputs"]["T1"]["value"].back()), WithinAbs(82.316, 0.01));
}

TEST_CASE("oscillator: measured sloshing at three levels", "[slow]") {
  REQUIRE_DATA("sloshing/curve_0.09.csv");
  const json fit = testing::json_of("oscillator", {testing::data_path("sloshing/curve_0.09.csv"),
                                                   testing::data_path("sloshing/curve_0.17.csv"),
                                                   testing::data_path("sloshing/curve_0.32.csv")});
  CHECK(fit["verdict"] != "unreliable");
  CHECK_THAT(number(fit["natural_frequency_hz"]["value"]), WithinRel(0.9996, 0.01));
  CHECK_THAT(number(fit["damping_ratio"]["value"]), WithinRel(0.0077, 0.3));
}

TEST_CASE("oscillator: the crossing times are those that the paper prints") {
  const testing::Scratch scratch;
  const json found = testing::json_of(
      "oscillator", {"--method", "zero-crossing", "--report", scratch.path("r.html")})["crossings"];
  const auto printed = [&](std::size_t number_of_run, const char* key) {
    return std::floor(1000 * number(found[number_of_run][key]));
  };
  CHECK(printed(0, "force_zero_time") == 8401);
  CHECK(printed(1, "force_zero_time") == 8408);
  CHECK(printed(0, "acceleration_zero_time") == 9182);
  CHECK(printed(1, "acceleration_zero_time") == 9186);
}

TEST_CASE("oscillator: a column's unit says what was measured and files are converted") {
  const testing::Scratch scratch;
  Words files;
  for (const auto& [unit, size] : {std::pair{"mm/s^2", 1000.0}, {"m/s^2", 1.0}}) {
    std::string table = std::string("time [s],a [") + unit + "]\n";
    for (int k = 0; k < 200; ++k) {
      const double noise = 0.002 * std::sin(1.7 * k * k);
      table += std::to_string(0.05 * k) + "," +
               std::to_string(size * (std::exp(-0.01 * k) * std::cos(0.2 * k) + noise)) + "\n";
    }
    files.push_back(scratch.write(std::to_string(files.size()) + ".csv", table));
  }
  const json fit =
      testing::json_of("oscillator", {files[0], files[1], "--from", "0", "--raw", "--terms",
                                      "linear_damping,linear_stiffness"})["parameters"];
  CHECK(fit["initial_displacement[2]"]["unit"] == "mm");
  CHECK_THAT(number(fit["initial_displacement[2]"]["value"]), WithinRel(-1000 / 16.12, 0.01));
}

}  // namespace simulate_test
