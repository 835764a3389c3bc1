#include <cmath>
#include <numbers>
#include <sstream>

#include "support/program.hpp"

namespace oscillator_test {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

nlohmann::json fit(const Words& words) {
  const testing::ProgramResult result = testing::run_program("oscillator", words + Words{"--json"});
  INFO(result.err);
  REQUIRE(result.status == 0);
  return result.json();
}

double value(const nlohmann::json& estimate, const std::string& name) {
  return estimate.at("parameters").at(name).at("value");
}

bool warns(const nlohmann::json& estimate, const std::string& code) {
  return estimate.at("warnings").dump().find('"' + code + '"') != std::string::npos;
}

Words silverbox(const std::string& terms) {
  return {testing::data_path("silverbox/SNLS80mV.csv"),
          "--rate",
          "610.35",
          "--input",
          "V1",
          "--output",
          "V2",
          "--terms",
          terms,
          "--from",
          "66.601",
          "--to",
          "173.198",
          "--warmup",
          "50"};
}

// q'' + 0.4 v + 36.04 q = 0
std::string decay_file(int rows, long long origin = 0) {
  std::ostringstream text;
  text.precision(14);
  text << "time [s],angle [rad]\n";
  for (int row = 0; row < rows; ++row) {
    const double t = row / 64.0;
    text << static_cast<double>(origin) + t << ',' << std::exp(-0.2 * t) * std::cos(6 * t) << '\n';
  }
  return text.str();
}

TEST_CASE("oscillator: the roll decay") {
  REQUIRE_DATA("roll_decay");
  const auto roll = fit({testing::data_path("roll_decay/model_test_21337.csv"), "--time", "time",
                         "--output", "phi", "--from", "26.18", "--terms",
                         "linear_damping,quadratic_damping,linear_stiffness,cubic_stiffness"});
  CHECK(roll["rmse"].get<double>() * 180 / std::numbers::pi <= 0.02);
  CHECK_THAT(value(roll, "quadratic_damping"), WithinRel(0.0994, 2e-3));
  CHECK_THAT(value(roll, "cubic_stiffness"), WithinRel(5.054, 1e-3));
  CHECK(warns(roll, "correlated_residuals"));
}

TEST_CASE("oscillator: the Silverbox benchmark", "[slow]") {
  REQUIRE_DATA("silverbox");
  const std::string duffing = "linear_damping,linear_stiffness,cubic_stiffness";
  for (const auto& [terms, limits] : {std::pair(duffing, std::array{0.31, 0.40, 0.32}),
                                      {duffing + ",van_der_pol_damping", {0.26, 0.38, 0.27}}}) {
    const auto result = fit(silverbox(terms) + Words{"--validate", "173.1988:208.732", "--validate",
                                                     "0.163:66.477", "--validate", "0.163:52.592"});
    for (int set = 0; set < 3; ++set) {
      CHECK(1000 * result["validation"][set]["rmse"].get<double>() <= limits[set]);
    }
  }
}

TEST_CASE("oscillator: ranking selects cubic stiffness on Silverbox", "[slow]") {
  REQUIRE_DATA("silverbox");
  const auto ranking =
      fit(silverbox("linear_damping,linear_stiffness,cubic_damping,cubic_stiffness") +
          Words{"--rank"})["ranking"];
  REQUIRE(ranking.size() == 4);
  for (int place = 0; place < 4; ++place) {
    CHECK((ranking[place]["terms"].dump().find("cubic_stiffness") != std::string::npos) ==
          (place < 2));
  }
}

TEST_CASE("oscillator: a plain file needs no flag and clock times change nothing") {
  const testing::Scratch scratch;
  const auto plain = fit({scratch.write("a.csv", decay_file(600)), "--validate", "3:"});
  CHECK_THAT(value(plain, "linear_damping"), WithinRel(0.4, 1e-5));
  CHECK_THAT(value(plain, "linear_stiffness"), WithinRel(36.04, 1e-6));
  CHECK(plain["parameters"]["cubic_stiffness"]["unit"] == "1/(rad^2 s^2)");
  CHECK(plain["validation"][0]["rmse"] < 1e-6);
  const auto heavy =
      fit({scratch.write("b.csv", decay_file(600, 1000)), "--fix", "mass=2", "--from", "1001"});
  CHECK_THAT(value(heavy, "linear_stiffness"), WithinRel(72.08, 1e-6));
  CHECK_THAT(value(heavy, "initial_displacement[1]"),
             WithinAbs(std::exp(-0.2) * std::cos(6), 1e-6));
}

TEST_CASE("oscillator: each method on the simulated study") {
  const testing::Scratch scratch;
  const auto best = fit({"--report", scratch.path("report.html")});
  CHECK_THAT(value(best, "linear_damping"),
             WithinAbs(4, 4 * best["parameters"]["linear_damping"]["sd"].get<double>()));
  CHECK_THAT(testing::read_text(scratch.path("report.html")), Says("<svg"));
  for (const char* seed : {"1", "2", "3", "4"}) {
    const auto weak = fit({"--method", "weak-form", "--seed", seed});
    CHECK_THAT(value(weak, "linear_damping"), WithinRel(4.0, 0.05));
    CHECK_THAT(value(weak, "frequency"), WithinRel(4.0, 1e-3));
  }
  CHECK_THAT(value(fit({"--method", "zero-crossing"}), "quadratic_damping"), WithinAbs(2, 1e-4));
  CHECK(warns(fit({"--method", "zero-crossing", "--noise", "0.001"}), "no_error_bars"));
}

TEST_CASE("oscillator: bad input names its cause and exits with 2") {
  const testing::Scratch scratch;
  const std::string good = scratch.write("good.csv", decay_file(200));
  std::string constant = "time,q\n";
  for (int row = 0; row < 100; ++row) {
    constant += std::to_string(row) + ".5,3\n";
  }
  const std::vector<std::pair<Words, std::string>> cases{
      {{scratch.write("empty.csv", "")}, "empty"},
      {{good, "--output", "roll"}, "no column 'roll'"},
      {{scratch.write("back.csv", decay_file(200) + "0.5,0\n")}, "backwards"},
      {{scratch.write("flat.csv", constant)}, "constant"},
      {{scratch.write("few.csv", decay_file(5))}, "too few samples"},
      {{good, "--from", "50"}, "too few samples"},
      {{good, "--terms", "drag"}, "no term 'drag'"},
      {{good, "--fix", "weight=1"}, "no parameter 'weight'"},
      {{good, "--validate", "2"}, "FROM:TO"},
      {{good, "--method", "zero-crossing"}, "two runs"}};
  for (const auto& [words, cause] : cases) {
    const testing::ProgramResult result = testing::run_program("oscillator", words);
    CHECK(result.status == 2);
    CHECK(result.out.empty());
    CHECK_THAT(result.err, Says(cause));
  }
}

TEST_CASE("pendulum: a model of one's own on measured swings") {
  REQUIRE_DATA("pendulum");
  Words words;
  for (const std::string name :
       {"fit_1", "fit_2", "fit_3", "fit_4", "--validate", "validate_1", "validate_2"}) {
    words.push_back(name[0] == '-' ? name
                                   : testing::data_path("pendulum/" + name + ".csv").string());
  }
  const testing::ProgramResult result = testing::run_program("pendulum", words);
  REQUIRE(result.status == 0);
  const auto number_after = [&](const std::string& label) {
    return std::stod(result.out.substr(result.out.find(label) + label.size()));
  };
  CHECK_THAT(number_after("frequency_squared"), WithinRel(64.05, 0.005));
  CHECK(number_after("held-out runs: rmse") <= 0.0125);
}

TEST_CASE("first_fit: the README's fit finds a decay") {
  const testing::Scratch scratch;
  const testing::ProgramResult result =
      testing::run_program("first_fit", {scratch.write("decay.csv", decay_file(600))});
  REQUIRE(result.status == 0);
  CHECK_THAT(std::stod(result.out.substr(result.out.find("stiffness") + 9)),
             WithinRel(36.04, 1e-6));
}

TEST_CASE("zero_crossings: the short example prints the paper's values") {
  const testing::ProgramResult result = testing::run_program("zero_crossings", {});
  CHECK(result.status == 0);
  std::istringstream row(result.out.substr(result.out.find("mixed crossings") + 15));
  for (const double truth : {1, 2, 4, 2}) {
    double found = 0;
    row >> found;
    CHECK_THAT(found, WithinAbs(truth, 1e-5));
  }
}

}  // namespace oscillator_test
