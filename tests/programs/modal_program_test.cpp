// The programs modal and beam. The measured frequencies were read independently of greyfit.
#include <array>
#include <complex>
#include <iomanip>
#include <numbers>
#include <sstream>

#include "greyfit/io/read.hpp"
#include "support/program.hpp"

#ifdef GREYFIT_HAS_MATIO
#include "greyfit/io/mat.hpp"
#endif

namespace modal_program_test {

using nlohmann::json;
using testing::ProgramResult;
using testing::run_program;
using Words = std::vector<std::string>;

constexpr std::array cantilever_hz{33.98, 211.9, 594.7, 1157.9, 1901.3};

json results(const std::string& program, Words words) {
  words.emplace_back("--json");
  const ProgramResult result = run_program(program, words);
  INFO(result.err);
  REQUIRE(result.status == 0);
  return result.json();
}

std::vector<double> frequencies(const json& fit) {
  std::vector<double> all;
  for (const json& mode : fit["modes"]) {
    all.push_back(mode["frequency_hz"]["value"]);
  }
  return all;
}

long count_near(const std::vector<double>& all, double hz, double share) {
  return std::ranges::count_if(all, [&](double one) { return std::abs(one / hz - 1) < share; });
}

// A row for each hertz, with the columns that `cells` makes of a mode at 80 Hz.
std::string table_of(const std::string& heading, auto cells) {
  std::ostringstream text;
  text.precision(12);
  text << heading << '\n';
  for (int hz = 1; hz <= 200; ++hz) {
    const double x = hz / 80.0;
    cells(text << hz, 1.0 / std::complex(1 - x * x, 0.04 * x));
    text << '\n';
  }
  return text.str();
}

TEST_CASE("modal finds its simulated modes and writes a report") {
  const testing::Scratch scratch;
  const json fit = results("modal", {"--report", scratch.path("modes.html")});
  CHECK(fit["verdict"] == "good");
  CHECK((fit["frac"].size() == 8 && fit["modes"].size() == 5));
  CHECK(fit["modes"][0]["shape"].size() == 8);
  CHECK(count_near(frequencies(fit), 142.8, 1e-3) == 1);
  CHECK_THAT(testing::read_text(scratch.path("modes.html")),
             Says("Stabilisation") && Says("Mode 5") && Says("synthesised"));
  CHECK(run_program("modal", {}).out.starts_with("verdict: good"));
}

TEST_CASE("modal reads several responses from one table in the order asked for") {
  const testing::Scratch scratch;
  const std::string pairs = scratch.write(
      "pairs.csv", table_of("frequency [Hz],real a,imag a,real b,imag b", [](auto& row, auto h) {
        row << ',' << h.real() << ',' << h.imag() << ',' << -3 * h.real() << ',' << -3 * h.imag();
      }));
  const auto ratio = [](const json& fit) {
    const json& shape = fit["modes"].at(0)["shape"];
    return shape.at(1)[0].get<double>() / shape[0][0].get<double>();
  };
  CHECK_THAT(ratio(results("modal", {pairs})), WithinRel(-3, 1e-6));
  CHECK_THAT(ratio(results("modal", {pairs, "--response", "real b", "--response", "real a"})),
             WithinRel(-1.0 / 3, 1e-6));
  const std::string odd = scratch.write("odd.csv", table_of("x,a,b", [](auto& row, auto h) {
                                          row << ',' << std::abs(h) << ',' << std::arg(h);
                                        }));
  CHECK_THAT(run_program("modal", {odd}).err, Says("--frequency"));
  const json fit = results("modal", {odd, "--frequency", "x", "--magnitude", "a", "--phase", "b",
                                     "--phase-unit", "rad"});
  CHECK_THAT(fit["modes"].at(0)["damping_ratio"]["value"].get<double>(), WithinRel(0.02, 1e-3));
}

// Three sensors on a mode at 80 Hz, in these units, after two hits.
std::string hits_in(const std::string& units, const std::array<double, 3>& factors) {
  std::ostringstream text;
  text.precision(10);
  text << "time [s],force [N]," << units << '\n';
  const std::complex<double> step =
      std::exp(std::complex(-0.02, 1.0) * (2 * std::numbers::pi * 0.08));
  std::complex<double> state = 0;
  for (int n = 0; n < 2000; ++n) {
    const double force = std::exp(-std::pow(n % 1000 - 100, 2) / 4);
    state = step * state + force;
    text << n / 1000.0 << ',' << force;
    for (int k = 0; k < 3; ++k) {
      text << ','
           << (k + 1) * factors[k] * (state.imag() + 1e-3 * std::sin(0.37 * (k + 1) * n * n));
    }
    text << '\n';
  }
  return text.str();
}

TEST_CASE("modal draws and saves the shape of time records in mixed units") {
  const testing::Scratch scratch;
  const std::string hits =
      scratch.write("hits.csv", hits_in("a [m],b [mm],c [in]", {1, 1000, 1 / 0.0254}));
  const std::string nodes = scratch.write(
      "nodes.csv", "node,x [mm],y [m],direction\n7,100,0,3\n8,200,0,-3\n9,200,0.1,2\n");
  const json fit =
      results("modal", {hits, "--input", "force", "--geometry", nodes, "--save-modes",
                        scratch.path("modes.unv"), "--animate", scratch.path("modes.svg"),
                        "--report", scratch.path("modes.html")});
  REQUIRE(fit["modes"].size() == 1);
  std::istringstream saved(testing::read_text(scratch.path("modes.unv")));
  std::string line;
  for (int skipped = 0; skipped < 9; ++skipped) {
    std::getline(saved, line);
  }
  for (const double right : {80.016, 0.0, 0.02, 0.0, 7.0, 0.0, 0.0, 1 / 3.0, 8.0, 0.0, 0.0,
                             -2 / 3.0, 9.0, 0.0, 1.0, 0.0, -1.0}) {
    double value = -9;
    saved >> value;
    CHECK_THAT(value, WithinRel(right, 2e-3));
  }
  CHECK_THAT(testing::read_text(scratch.path("modes.svg")), Says("<animate"));
  CHECK_THAT(testing::read_text(scratch.path("modes.html")), Says("Spectrum of the force"));
}

TEST_CASE("modal reads back the classical response that it saves") {
  const testing::Scratch scratch;
  const std::string hits = scratch.write("hits.csv", hits_in("a [m],b [m],c [m]", {1, 1, 1}));
  const json direct =
      results("modal", {hits, "--input", "force", "--period", "1", "--estimator", "h2", "--to",
                        "200", "--save-frf", scratch.path("frf.csv")});
  const json again = results("modal", {scratch.path("frf.csv"), "--to", "200"});
  CHECK_THAT(frequencies(direct).at(0), WithinRel(80.016, 1e-4));
  CHECK_THAT(frequencies(again).at(0), WithinRel(frequencies(direct).at(0), 1e-9));
  CHECK_THAT(testing::read_text(scratch.path("frf.csv")), Says("h3 coherence"));
}

TEST_CASE("modal takes nodes and trace lines from a Universal File") {
  const testing::Scratch scratch;
  std::string text = "    -1\n  2411\n";
  for (int node = 1; node <= 8; ++node) {
    text += std::to_string(node) + " 1 1 8\n" + std::to_string(node) + ".0D-01 0.0D+00 0.0D+00\n";
  }
  text += "    -1\n    -1\n    82\n1 5 8\nEdge\n1 2 0 7 ";
  results("modal", {"--geometry", scratch.write("good.unv", text + "8\n    -1\n"), "--animate",
                    scratch.path("modes.svg")});
  CHECK_THAT(testing::read_text(scratch.path("modes.svg")),
             Says(R"(d="M30 85L55.71 85M184.3 85L210 85")"));
  CHECK_THAT(
      run_program("modal", {"--geometry", scratch.write("bad.unv", text + "11\n    -1\n")}).err,
      Says("from node 7 to 11"));
}

TEST_CASE("modal and beam refuse flags that they could not honour") {
  const auto [program, flag, value] =
      GENERATE(table<std::string, std::string, std::string>({{"modal", "--response", "a"},
                                                             {"modal", "--input", "a"},
                                                             {"modal", "--modes", "0"},
                                                             {"beam", "--fix", "a=1"},
                                                             {"beam", "--excitation", "hammer"}}));
  const ProgramResult result = run_program(program, {flag, value});
  CHECK(result.status == 2);
  CHECK_THAT(result.err, Says(flag));
}

TEST_CASE("modal finds the modes of a measured hit from its time records") {
  REQUIRE_DATA("hammer_test/free_free_beam.lvm");
  const std::vector<double> found = frequencies(
      results("modal", {testing::data_path("hammer_test/free_free_beam.lvm"), "--input", "Force",
                        "--output", "Acceleration", "--from", "300", "--to", "6500"}));
  for (const double hz : {695.7, 1898.1, 3671.1, 5974.9}) {
    CHECK(count_near(found, hz, 1e-3) == 1);
    CHECK(count_near(found, hz, 0.05) == 1);
  }
}

#ifdef GREYFIT_HAS_MATIO
Words with_cantilever(Words words) {
  for (int point = 1; point <= 11; ++point) {
    const std::string number = (point < 10 ? "0" : "") + std::to_string(point);
    words.push_back(testing::data_path("modal/cantilever_" + number + ".mat"));
  }
  return words;
}

TEST_CASE("modal gives each mode of the measured cantilever once", "[slow]") {
  REQUIRE_DATA("modal");
  const json fit = results("modal", with_cantilever({}));
  for (const double hz : cantilever_hz) {
    CHECK(count_near(frequencies(fit), hz, 1e-3) == 1);
    CHECK(count_near(frequencies(fit), hz, 0.05) == 1);
  }
  CHECK(std::ssize(fit["modes"]) == 5 + count_near(frequencies(fit), 1052, 1e-3));
  REQUIRE(fit["frac"].size() == 11);
  CHECK(std::ranges::min(fit["frac"].get<std::vector<double>>()) >= 0.95);
  CHECK(fit["verdict"] == "approximate");
}

TEST_CASE("modal takes a distorted peak for one mode and a hump for none") {
  REQUIRE_DATA("modal");
  const std::vector<double> peak =
      frequencies(results("modal", {testing::data_path("modal/distorted_peak.mat")}));
  REQUIRE(peak.size() == 1);
  CHECK_THAT(peak[0], WithinRel(192.6, 1e-3));
  const std::vector<double> wing = frequencies(
      results("modal", {testing::data_path("modal/wing.mat"), "--response", "Hf_chan_2"}));
  CHECK(count_near(wing, 96, 0.25) == 0);
  CHECK(count_near(wing, 167.8, 1e-3) == 1);
}

TEST_CASE("modal finds no mode in a measured record whose force is only drift") {
  REQUIRE_DATA("modal");
  const json fit = results("modal", {testing::data_path("modal/distorted_peak.mat"), "--record",
                                     "1", "--input", "Time_chan_1", "--output", "Time_chan_2"});
  CHECK((fit["verdict"] == "unreliable" && fit["modes"].empty()));
}

// An analyser's time records, or its response.
json fit_with_digits(const greyfit::Record& record, int digits) {
  const testing::Scratch scratch;
  const bool timed = record.runs_along_time();
  const greyfit::Channel& output = greyfit::column(record, timed ? "Time_chan_2" : "Hf_chan_2");
  const Eigen::VectorXd& first =
      timed ? greyfit::column(record, "Time_chan_1").values : output.values;
  const Eigen::VectorXd& second = timed ? output.values : output.imaginary;
  std::ostringstream text;
  text << (timed ? "time [s],force,motion\n" : "frequency [Hz],real,imag\n");
  for (Eigen::Index row = 0; row < first.size(); ++row) {
    text << std::setprecision(17) << record.axis->values[row] << std::setprecision(digits) << ','
         << first[row] << ',' << second[row] << '\n';
  }
  const std::string file = scratch.write("rounded.csv", text.str());
  return results("modal", timed ? Words{file, "--input", "force"} : Words{file});
}

TEST_CASE("rounding a measured record to five digits hardly moves modal's error bars", "[slow]") {
  REQUIRE_DATA("modal");
  const std::string name =
      GENERATE("cantilever_05.mat", "cantilever_11.mat", "wing.mat", "wing_on_shaker.mat");
  for (const greyfit::Record& record : greyfit::read_records(testing::data_path("modal/" + name),
                                                             {.mat_reader = greyfit::read_mat})) {
    if (greyfit::find_column(record, "Time_chan_2") == nullptr &&
        greyfit::find_column(record, "Hf_chan_2") == nullptr) {
      continue;
    }
    const json exact = fit_with_digits(record, 17)["modes"];
    const json rounded = fit_with_digits(record, 5)["modes"];
    REQUIRE(exact.size() >= 5);
    REQUIRE(rounded.size() == exact.size());
    for (std::size_t m = 0; m < exact.size(); ++m) {
      CAPTURE(record.name, m);
      for (const char* key : {"frequency_hz", "damping_ratio"}) {
        CHECK_THAT(double(rounded[m][key]["sd"]) / double(exact[m][key]["sd"]), WithinAbs(1, 0.2));
      }
      CHECK_THAT(double(rounded[m]["shape_sd"][0]) / double(exact[m]["shape_sd"][0]),
                 WithinAbs(1, 0.2));
    }
  }
}

TEST_CASE("modal lists each mode of the wing on a shaker once", "[slow]") {
  REQUIRE_DATA("modal");
  const std::vector<double> found =
      frequencies(results("modal", {testing::data_path("modal/wing_on_shaker.mat")}));
  for (const double hz : {13.55, 51.58, 124.8, 167.0, 227.7, 327.9, 361.3}) {
    CHECK(count_near(found, hz, 0.02) == 1);
  }
}

TEST_CASE("beam updates the measured cantilever from its assumed geometry", "[slow]") {
  REQUIRE_DATA("modal");
  const json fit =
      results("beam", with_cantilever({testing::source_path("examples/beam/cantilever.json")}));
  REQUIRE(fit["modes"].size() == 5);
  for (std::size_t m = 0; m < 5; ++m) {
    const json& mode = fit["modes"][m];
    CHECK_THAT(mode["model_hz"].get<double>(), WithinRel(cantilever_hz[m], 0.005));
    CHECK(mode["mac"] >= 0.95);
    CHECK_THAT(mode["model_damping_ratio"].get<double>(),
               WithinRel(mode["measured_damping_ratio"].get<double>(), 0.3));
  }
  CHECK(fit["verdict"] == "approximate");
}
#endif

const std::string column = R"({"parameters": {"E": 70e9},
  "segments": [{"length": 2, "section": {"area": 1e-3, "second_moment": 1e-7},
                "material": {"youngs_modulus": "E", "density": 2700}}],
  "supports": [{"position": 0, "kind": "pinned"}, {"share": 1, "kind": "pinned"}]})";

TEST_CASE("beam alone gives Euler's load and the loaded frequency of a pinned column") {
  const testing::Scratch scratch;
  const double pi = std::numbers::pi;
  const double euler = pi * pi * 80e9 * 1e-7 / 4;
  const json modes = results("beam", {scratch.write("column.json", column), "--load", "5000",
                                      "--fix", "E=80e9", "--report", scratch.path("column.html")});
  CHECK_THAT(modes["buckling_load"].get<double>(), WithinRel(euler, 1e-5));
  CHECK_THAT(modes["modes"][0]["frequency_hz"].get<double>(),
             WithinRel(pi / 8 * std::sqrt(8000 / 2.7 * (1 - 5000 / euler)), 1e-5));
  CHECK_THAT(run_program("beam", {scratch.path("column.json"), "--load", "1e6"}).err,
             Says("buckles"));
}

// Its three sections have the same area and second moment, so it is a uniform pinned column.
TEST_CASE("beam opens a description that was written for release 0.2") {
  const json modes =
      results("beam", {testing::source_path("tests/compatibility/saved/beam_0.2.json")});
  const double pi = std::numbers::pi;
  const double bending = 70e9 * 4.5e-8;
  CHECK_THAT(modes["buckling_load"].get<double>(), WithinRel(pi * pi * bending / 4, 1e-5));
  CHECK_THAT(modes["modes"][0]["frequency_hz"].get<double>(),
             WithinRel(pi / 8 * std::sqrt(bending / (2700 * 6e-4)), 1e-5));
}

TEST_CASE("beam names the fault in a description") {
  const auto [from, to, message] = GENERATE(table<std::string, std::string, std::string>(
      {{"\"length\"", "\"lenght\"", "segment 1 has no 'lenght'"},
       {": \"E\"", ": \"F\"", "'F', which is not among the parameters"},
       {": \"E\"", ": 1e9", "nothing uses the parameter 'E'"},
       {"\"share\": 1", "\"share\": 2", "off the beam"},
       {"\"share\": 1", "\"share\": 1, \"position\": 2", "not both"},
       {"pinned", "glued", "must be one of"},
       {"70e9", std::string(1000, '['), "levels"}}));
  const testing::Scratch scratch;
  const std::string text = std::string(column).replace(column.find(from), from.size(), to);
  const ProgramResult result = run_program("beam", {scratch.write("bad.json", text)});
  CHECK(result.status == 2);
  CHECK_THAT(result.err, Says("bad.json") && Says(message));
}

TEST_CASE("beam finds the hammer and the modulus of its simulated test", "[slow]") {
  const testing::Scratch scratch;
  const json fit = results("beam", {"--report", scratch.path("beam.html")});
  CHECK(fit["verdict"] == "good");
  CHECK_THAT(fit["parameters"]["modulus"]["value"].get<double>(), WithinRel(205e9, 0.005));
  CHECK_THAT(fit["parameters"]["hammer"]["value"].get<double>(), WithinRel(0.32, 0.005));
  CHECK_THAT(testing::read_text(scratch.path("beam.html")), Says("MAC") && Says("<svg"));
}

}  // namespace modal_program_test
