#include "greyfit/beam/beam_column.hpp"

#include <cmath>
#include <cstdio>
#include <map>
#include <sstream>

#include "greyfit/estimate/problem.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/signal/fft.hpp"
#include "support/program.hpp"

namespace beam_column_test {

using testing::ProgramResult;
using Words = std::vector<std::string>;

ProgramResult run(const Words& words) { return testing::run_program("beam_column", words); }

nlohmann::json results(Words words) {
  words.emplace_back("--json");
  const ProgramResult result = run(words);
  INFO(result.err);
  REQUIRE(result.status == 0);
  return result.json();
}

struct Line {
  int specimen;
  double load;
  double hz;
  double real;
  double imag;
};

// The program's own simulation of three systems, which is made once.
const std::vector<Line>& batch() {
  static const std::vector<Line> lines = [] {
    const testing::Scratch scratch;
    results({"--systems", "3", "--methods", "forward", "--export", scratch.path("all.csv")});
    std::ifstream file(scratch.path("all.csv"));
    std::vector<Line> all;
    for (std::string text; std::getline(file, text);) {
      Line line{};
      if (std::sscanf(text.c_str(), "%d,%lf,%lf,%lf,%lf", &line.specimen, &line.load, &line.hz,
                      &line.real, &line.imag) == 5) {
        all.push_back(line);
      }
    }
    return all;
  }();
  REQUIRE(lines.size() == 6 * 2400);
  return lines;
}

// `keep` may also change the line.
template <typename Keep>
std::string table(const Keep& keep) {
  std::ostringstream text;
  text << "specimen,load [N],frequency [Hz],real,imag\n";
  for (Line line : batch()) {
    if (keep(line)) {
      text << "beam " << line.specimen << ',' << line.load << ',' << line.hz << ',' << line.real
           << ',' << line.imag << '\n';
    }
  }
  return text.str();
}

TEST_CASE("Over five seeds the hierarchical band is narrow and covers fresh beams", "[slow]") {
  double coverage = 0;
  double reduction = 0;
  for (const char* seed : {"1", "2", "3", "4", "5"}) {
    const auto method = results({"--methods", "hierarchical", "--seed", seed})["methods"].front();
    coverage += double(method["coverage"]) / 5;
    reduction += double(method["area_reduction"]) / 5;
  }
  CHECK(coverage > 0.90);
  CHECK(coverage < 0.98);
  CHECK(reduction > 0.70);
}

TEST_CASE("The beam study finds the population and says that pooling does not cover", "[slow]") {
  const testing::Scratch scratch;
  const nlohmann::json json = results({"--report", scratch.path("study.html")});
  CHECK(json["format"] == 1);
  const nlohmann::json& methods = json["methods"];
  const std::map<std::string, std::pair<double, double>> truth{
      {"k_re", {250, 15}},        {"k_rg", {-0.03, 0.004}}, {"beta", {2.5, 0.08}},
      {"zeta_1", {0.0102, 2e-3}}, {"m_s", {1.5e-3, 2e-4}},  {"k_s", {12, 1.5}}};
  for (const auto& [name, moments] : truth) {
    CAPTURE(name);
    const nlohmann::json& found = methods["hierarchical"]["parameters"][name];
    CHECK_THAT(double(found["value"]), WithinAbs(moments.first, moments.second));
    CHECK(std::abs(std::log(double(found["sd"]) / moments.second)) < std::log(2));
  }
  CHECK(methods["pooled"]["area_reduction"] > 0.98);
  CHECK(methods["pooled"]["coverage"] < 0.1);
  CHECK(methods["pooled"]["verdict"] == "unreliable");
  CHECK_THAT(methods["pooled"]["warnings"].dump(), Says("fails to cover"));
  CHECK(methods["forward"]["coverage"] > 0.85);
  CHECK(methods["forward_paper"]["area_reduction"] < methods["forward"]["area_reduction"]);
  CHECK(json["sobol_total"]["zeta_1"]["peak"] > 0.5);
  CHECK_THAT(testing::read_text(scratch.path("study.html")), Says("FAILS TO COVER"));
}

TEST_CASE("Beam specimens may differ in their loads and frequency grids", "[slow]") {
  const testing::Scratch scratch;
  const auto file = scratch.write("ragged.csv", table([](const Line& line) {
                                    return (line.specimen % 2 == 0 || line.load != 500) &&
                                           std::lround(line.hz) % (1 + line.specimen % 3) == 0 &&
                                           line.hz < 400 - 10 * line.specimen;
                                  }));
  const nlohmann::json json =
      results({file, "--methods", "pooled,hierarchical", "--draws", "4000"});
  CHECK(json["specimens"] == 6);
  const nlohmann::json& hierarchical = json["methods"]["hierarchical"];
  CHECK(hierarchical["specimens"][5]["name"] == "beam 6");
  CHECK_THAT(double(hierarchical["parameters"]["beta"]["value"]), WithinAbs(2.5, 0.15));
  CHECK(hierarchical["coverage"] > 0.8);
  CHECK(json["methods"]["pooled"]["coverage"] < 0.2);
}

// One function of a Universal File for each load of the first specimen.
std::string universal_file() {
  std::string text;
  for (std::size_t row = 0; row < 2400; ++row) {
    if (row % 400 == 0) {
      text +=
          "    -1\n    58\nFRF\nNONE\nNONE\nNONE\nNONE\n"
          "    4         0    0         0 NONE               1   2 NONE               2   2\n"
          "         6       400         1  1.00000E+00  1.00000E+00  0.00000E+00\n"
          "        18    0    0    0 NONE                 Hz\n"
          "         3    0    0    0 NONE                 NONE\n"
          "         1    0    0    0 NONE                 V\n"
          "         0    0    0    0 NONE                 NONE\n";
    }
    std::array<char, 64> cells{};
    std::snprintf(cells.data(), cells.size(), "%20.12E%20.12E", batch()[row].real,
                  batch()[row].imag);
    text += cells.data();
    text += row % 2 == 1 ? "\n" : "";
    text += row % 400 == 399 ? "    -1\n" : "";
  }
  return text;
}

TEST_CASE("One beam gives the same fit from a table and from a Universal File", "[slow]") {
  const testing::Scratch scratch;
  const auto csv =
      scratch.write("one.csv", table([](const Line& line) { return line.specimen == 1; }));
  const auto uff = scratch.write("one.uff", universal_file());
  const nlohmann::json from_table = results({csv, "--draws", "4000"})["methods"];
  const nlohmann::json from_uff =
      results({uff, "--methods", "forward", "--loads", "337,500,1000,1500,2000,2500"})["methods"];
  for (const auto& [name, found] : from_table["forward"]["parameters"].items()) {
    CHECK_THAT(double(from_uff["forward"]["parameters"][name]["value"]),
               WithinAbs(double(found["value"]), 0.01 * double(found["sd"])));
  }
  CHECK(from_table["forward"]["coverage"].is_null());
  CHECK_FALSE(from_table.contains("hierarchical"));
  CHECK_THAT(run({uff}).err, Says("--loads"));
}

TEST_CASE("The paper's Algorithm 1 is offered and agrees with the adaptive chains", "[slow]") {
  const testing::Scratch scratch;
  const auto csv =
      scratch.write("one.csv", table([](const Line& line) { return line.specimen == 1; }));
  const nlohmann::json methods =
      results({csv, "--methods", "pooled,pooled_paper", "--draws", "100000"})["methods"];
  for (const char* name : {"beta", "zeta_1"}) {
    const nlohmann::json& adaptive = methods["pooled"]["parameters"][name];
    CHECK_THAT(double(methods["pooled_paper"]["parameters"][name]["value"]),
               WithinAbs(double(adaptive["value"]), double(adaptive["sd"])));
  }
}

TEST_CASE("Time records of voltage and strain give the beam's parameters", "[slow]") {
  using namespace greyfit;
  constexpr Index samples = 32768;
  constexpr double rate_hz = 1024;
  const Eigen::VectorXd truth{{240, -0.025, 2.6, 0.012, 1.4e-3, 12}};
  const BeamModel model = BeamColumn{}.model();
  Random random(1);
  std::ostringstream text;
  text.precision(12);
  text << "time [s],load [N],voltage [mV],strain\n";
  for (const double load : {337.0, 2500.0}) {
    const Eigen::VectorXd voltage = random.normals(samples);
    Eigen::VectorXcd lines = real_fft(voltage);
    const ComplexExperiment grid{.axis = Eigen::VectorXd::LinSpaced(lines.size(), 0, rate_hz / 2),
                                 .inputs = Eigen::MatrixXd::Constant(lines.size(), 1, load)};
    lines.array() *= predict(model, truth, grid).array();
    const Eigen::VectorXd strain = inverse_real_fft(lines, samples);
    for (Index row = 0; row < samples; ++row) {
      text << static_cast<double>(row) / rate_hz << ',' << load << ',' << 1e3 * voltage[row] << ','
           << strain[row] + 1e-8 * random.normal() << '\n';
    }
  }
  const testing::Scratch scratch;
  const nlohmann::json found =
      results({scratch.write("noise.csv", text.str()), "--to", "400", "--fix", "k_s=12",
               "--methods", "forward"})["methods"]["forward"]["parameters"];
  CHECK_THAT(double(found["k_re"]["value"]), WithinRel(240, 0.02));
  CHECK_THAT(double(found["k_rg"]["value"]), WithinRel(-0.025, 0.05));
  CHECK_THAT(double(found["beta"]["value"]), WithinRel(2.6, 0.02));
  CHECK_THAT(double(found["zeta_1"]["value"]), WithinRel(0.012, 0.1));
}

TEST_CASE("Settings change the beam and a wrong beam is a poor fit", "[slow]") {
  const testing::Scratch scratch;
  const auto csv =
      scratch.write("two.csv", table([](const Line& line) { return line.specimen < 3; }));
  const auto settings = scratch.write(
      "rig.json", R"({"length": 0.37, "parameters": {"beta": {"lower": 2.9, "upper": 4}}})");
  const nlohmann::json forward =
      run({csv, "--settings", settings, "--fix", "k_s=30", "--methods", "forward", "--json"})
          .json()["methods"]["forward"];
  CHECK(forward["parameters"]["k_s"]["value"] == 30);
  CHECK(forward["parameters"]["beta"]["value"] >= 2.9);
  CHECK_THAT(forward["warnings"].dump(), Says("poor_fit"));
}

TEST_CASE("The beam study refuses bad input with status 2 and the cause", "[slow]") {
  const testing::Scratch scratch;
  const auto refuses = [](const Words& words, const std::string& cause) {
    const ProgramResult result = run(words);
    CHECK(result.status == 2);
    CHECK(result.out.empty());
    CHECK_THAT(result.err, Says(cause));
  };
  refuses({scratch.write("low.csv", table([](const Line& line) { return line.hz < 60; })),
           "--methods", "pooled"},
          "no peak");
  refuses({scratch.write("heavy.csv", table([](Line& line) { return (line.load *= 2) > 0; }))},
          "critical load");
  refuses({"--settings", scratch.write("a.json", R"({"length": -1})")}, "must be positive");
  refuses({"--settings", scratch.write("b.json", R"({"lenght": 1})")}, "no setting 'lenght'");
  refuses({"--settings", scratch.write("c.json", R"({"piezo_stiffness": 0, "lateral_stiffness": 0,
                                                    "lateral_stiffness_per_load": 0})")},
          "mechanism");
  refuses({"--fix", "mass=1"}, "choose from k_re");
  refuses({"--methods", "backward"}, "backward");
  refuses({scratch.path("absent.csv")}, "absent.csv");
}

TEST_CASE("A table with a flipped sign is unreliable and a sound one is not", "[slow]") {
  const auto forward = [](const std::string& name) {
    const std::string path = testing::source_path("tests/beam/cases/" + name);
    return run({path, "--methods", "forward", "--json"}).json()["methods"]["forward"];
  };
  const nlohmann::json flipped = forward("frf_flip.csv");
  CHECK(flipped["verdict"] == "unreliable");
  CHECK_THAT(flipped["reason"].get<std::string>(), Says("sign of the response is flipped"));
  CHECK_THAT(forward("frf.csv")["reason"].get<std::string>(), !Says("flipped"));
}

TEST_CASE("Deep settings are refused and no output replaces an input") {
  const testing::Scratch scratch;
  const ProgramResult deep =
      run({"--settings", scratch.write("deep.json", std::string(100000, '['))});
  CHECK(deep.status == 2);
  CHECK_THAT(deep.err, Says("deep.json") && Says("levels"));
  const std::string settings = scratch.write("settings.csv", "{}");
  CHECK(run({"--settings", settings, "--export", settings}).status == 2);
  CHECK(testing::read_text(settings) == "{}");
}

TEST_CASE("Loads and feature sds may repeat", "[slow]") {
  const std::string table = testing::source_path("tests/beam/cases/frf.csv");
  CHECK_THAT(run({table, "--loads", "337,337"}).err, Says("has a load column"));
  const ProgramResult pooled =
      run({table, "--methods", "pooled", "--draws", "4000", "--feature-sd", "1e-8,1e-8,0.5"});
  CHECK(pooled.status != 2);
  CHECK_THAT(pooled.out, Says("verdict: "));
}

// The reference frequencies were read from the record independently of greyfit.
TEST_CASE("The hammer test's model has the record's four modes", "[slow]") {
  REQUIRE_DATA("hammer_test/free_free_beam.lvm");
  const ProgramResult result =
      testing::run_program("hammer_test", {testing::data_path("hammer_test/free_free_beam.lvm")});
  REQUIRE(result.status == 0);
  const auto after = [&](const std::string& label) {
    return std::istringstream(result.out.substr(result.out.find(label) + label.size()));
  };
  double value = 0;
  after("FRAC") >> value;
  CHECK(value > 0.98);
  std::istringstream modes = after("modes of the model [Hz]");
  for (const double measured : {695.7, 1898.1, 3671.1, 5974.9}) {
    modes >> value;
    CHECK_THAT(value, WithinRel(measured, 0.002));
  }
}

}  // namespace beam_column_test
