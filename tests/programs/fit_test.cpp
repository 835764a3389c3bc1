#include <cmath>
#include <sstream>

#include "greyfit/numeric/random.hpp"
#include "support/program.hpp"

namespace fit_test {

using testing::data_path;
using testing::read_text;
using Words = std::vector<std::string>;

std::string example(const std::string& name) {
  return testing::source_path("examples/fit/models/" + name + ".txt");
}

nlohmann::json fitted(Words words) {
  words.emplace_back("--json");
  const auto result = testing::run_program("fit", words);
  INFO(result.err);
  REQUIRE(result.status == 0);
  return result.json();
}

double value(const nlohmann::json& fit, const std::string& name) {
  return fit.at("parameters").at(name).at("value");
}

double validation(const nlohmann::json& fit) { return fit.at("validation").at(0).at("rmse"); }

// Files for a level that falls as height * exp(-2 t), with noise of 0.01.
struct Decays {
  testing::Scratch scratch;
  std::string model = with("state x = 1 [m]");
  std::string first = run("first.csv", 3);
  std::string second = run("second.csv", 5);

  std::string with(const std::string& lines) const {
    return scratch.write("decay.txt",
                         "parameter k = 1 [1/s]\nx' = -k*x\noutput level = x\n" + lines);
  }

  std::string run(const std::string& name, int height) const {
    greyfit::Random random(height);
    std::ostringstream text("time [s],other,level [m]\n", std::ios::ate);
    for (int row = 0; row <= 200; ++row) {
      text << row / 100.0 << ",0," << height * std::exp(-row / 50.0) + 0.01 * random.normal()
           << '\n';
    }
    return scratch.write(name, text.str());
  }
};

TEST_CASE("fit runs on a simulated pendulum when it is given nothing") {
  const auto fit = fitted({});
  CHECK(fit.at("verdict") == "good");
  CHECK(value(fit, "stiffness") == Approx(9.81).epsilon(1e-3));
}

TEST_CASE("fit lists a model that has no data and prints it as C++") {
  const std::string model = testing::source_path("tests/compatibility/saved/model_0.2.txt");
  const auto listed = testing::run_program("fit", {model});
  CHECK(listed.status == 0);
  CHECK_THAT(listed.out, Says("restitution") && Says("a delay of force") && Says("log scale"));
  CHECK(fitted({model}).at("states").size() == 3);
  CHECK(testing::run_program("fit", {example("bouc_wen"), "--emit-cpp"}).out ==
        read_text(testing::source_path("tests/equations/emitted/bouc_wen.inc")));
}

TEST_CASE("fit takes each file as a run and saves what it is asked to") {
  const Decays files;
  const auto fit = fitted({files.model, files.first, files.second, "--to", "1", "--validate", "1:2",
                           "--validate-file", files.second, "--horizon", "50", "--emit-cpp",
                           "--predictions", files.scratch.path("out.csv")});
  CHECK(value(fit, "k") == Approx(2).epsilon(0.005));
  CHECK(value(fit, "x[2]") == Approx(5).epsilon(0.005));
  CHECK(validation(fit) == Approx(0.01).epsilon(0.2));
  CHECK(fit.at("validation").size() == 2);
  CHECK_THAT(fit.at("cpp").get<std::string>(),
             Says("struct Decay") && Says(".value = 3.0") || Says(".value = 2.99"));
  const std::string saved = read_text(files.scratch.path("out.csv"));
  CHECK(saved.starts_with("time [s],measured level [m],predicted level [m],run\n"));
  CHECK(std::ranges::count(saved, '\n') == 203);
  CHECK(value(fitted({files.model, files.first, "--fix", "x=2.5"}), "x[1]") == 2.5);
  CHECK(value(fitted({files.model, files.first, "--bound", "k=:1.5"}), "k") == 1.5);
}

TEST_CASE("fit obeys a model's units in all that it gives") {
  const Decays files;
  const std::string model = files.scratch.write(
      "slow.txt", "parameter k = 100 [1/min]\nstate x = 200 [cm]\nx' = -k*x\noutput level = x");
  const auto fit =
      fitted({model, files.first, "--emit-cpp", "--predictions", files.scratch.path("out.csv")});
  CHECK(value(fit, "k") == Approx(120).epsilon(0.005));
  CHECK(value(fit, "x[1]") == Approx(300).epsilon(0.005));
  CHECK(fit.at("time_unit") == "min");
  CHECK_THAT(fit.at("cpp").get<std::string>(), Says("rate[0] = -k * x / 60.0;"));
  CHECK(read_text(files.scratch.path("out.csv")).starts_with("time [s],measured level [cm]"));
}

TEST_CASE("fit says when it validates on samples that it fitted") {
  const Decays files;
  const auto warnings = [&](const std::string& flag, const std::string& word) {
    return fitted({files.model, files.first, "--to", "1", flag, word}).at("warnings").dump();
  };
  CHECK_THAT(warnings("--validate", "0.5:2"), Says("of which 51 were fitted"));
  CHECK_THAT(warnings("--validate-file", files.first), Says("validated_on_fit"));
  CHECK_THAT(warnings("--validate", "1:2"), !Says("validated_on_fit"));
  CHECK_THAT(warnings("--validate-file", files.second), !Says("validated_on_fit"));
}

TEST_CASE("fit gives a curve as a table and a plot and as C++", "[slow]") {
  const Decays files;
  const std::string model = files.scratch.write(
      "drain.txt", "curve drain [m/s]\nstate x = 3 [m]\nx' = -drain(x)\noutput level = x");
  const auto fit =
      fitted({model, files.first, "--emit-cpp", "--report", files.scratch.path("r.html")});
  REQUIRE(fit.at("curves").at("drain").size() == 41);
  for (const auto& point : fit.at("curves").at("drain")) {
    CHECK(std::abs(point.at("value").get<double>() - 2 * point.at("at").get<double>()) <
          4 * point.at("sd").get<double>());
  }
  CHECK_THAT(fit.at("cpp").get<std::string>(), Says("-curves[0](at.parameters, x)"));
  CHECK_THAT(read_text(files.scratch.path("r.html")), Says("95% band") && Says("drain [m/s]"));
}

TEST_CASE("fit knows a fixed state only where the run begins") {
  const Decays files;
  const std::string state = GENERATE("state x = 3 fixed", "parameter h = 1\nstate x = 2*h fixed");
  const auto fit = fitted({files.with(state), files.first, "--to", "1", "--validate", "1:2"});
  CHECK(value(fit, "x[1]") == Approx(3).epsilon(0.005));
  CHECK(validation(fit) == Approx(0.01).epsilon(0.2));
}

TEST_CASE("fit samples a posterior and reports it with the model's text as text", "[slow]") {
  const Decays files;
  const std::string noise = GENERATE("", "noise x");
  const std::string model = files.with("state x = 1 [m] # <b><script>\n" + noise);
  const auto fit =
      fitted({model, files.first, "--posterior", "--report", files.scratch.path("r.html")});
  CHECK(value(fit, "k") == Approx(2).epsilon(0.01));
  CHECK_THAT(read_text(files.scratch.path("r.html")),
             Says("Draws") && Says("&#60;script") && !Says("<script") && !Says("<b>"));
}

TEST_CASE("fit refuses what it cannot honour and says why") {
  const Decays files;
  const auto refusal = [&](const std::string& lines, Words words) {
    words.insert(words.begin(), files.with(lines));
    const auto result = testing::run_program("fit", words);
    CHECK((result.status == 2 && result.out.empty()));
    return result.err;
  };
  const std::string data = files.first;
  CHECK_THAT(refusal("state x = kk", {}), Says("decay.txt:4:11: unknown name 'kk'"));
  CHECK_THAT(refusal("state x\ninput push", {data}),
             Says("decay.txt:5:7: 'push' needs a column") && Says("other") && Says("--column"));
  CHECK_THAT(refusal("state x", {data, "--column", "y=other"}), Says("choose from level"));
  CHECK_THAT(refusal("state x", {data, "--starts", "1000000"}), Says("limit of 10000"));
  CHECK_THAT(refusal("state x [V]", {data}), Says("'level' is in 'm', which cannot be converted"));
  CHECK_THAT(refusal("state x", {"--fix", "k=1"}), Says("needs a file"));
  CHECK_THAT(refusal("state x", {data, "--horizon", "5"}), Says("is for --validate"));
  CHECK_THAT(refusal("state x", {data, "--predictions", files.model}), Says("also an input"));
  CHECK_THAT(refusal("state x = k fixed", {data, "--fix", "x=1"}), Says("fix those"));
  CHECK_THAT(refusal("state x\nnoise x", {data, "--loss", "huber"}), Says("--loss"));
  CHECK_THAT(refusal("state x in 0:9\nnoise x", {data}), Says("cannot follow the limits of x"));
}

TEST_CASE("fit reaches the reference for the cascaded tanks", "[slow]") {
  REQUIRE_DATA("tanks/dataBenchmark.csv");
  const std::string file = data_path("tanks/dataBenchmark.csv");
  CHECK(validation(
            fitted({example("tanks"), file, "--rate", "0.25", "--interpolation", "hold", "--column",
                    "u=uEst", "--column", "y=yEst", "--validate-file", file, "--validate-column",
                    "u=uVal", "--validate-column", "y=yVal", "--warmup", "50"})) <= 0.375);
}

TEST_CASE("fit reaches the reference for Boehm's model", "[slow]") {
  REQUIRE_DATA("boehm/boehm.csv");
  CHECK(fitted({example("boehm"), data_path("boehm/boehm.csv")}).at("log_likelihood") >= -138.25);
  const testing::Scratch scratch;
  std::string no_values = read_text(example("boehm"));
  for (auto at = no_values.find("\nparameter"); at != std::string::npos;
       at = no_values.find("\nparameter", at + 1)) {
    const auto value = no_values.find(" = ", at);
    no_values.erase(value, no_values.find(" in ", at) - value);
  }
  CHECK(fitted({scratch.write("boehm.txt", no_values), data_path("boehm/boehm.csv")})
            .at("log_likelihood") >= -138.25);
}

TEST_CASE("fit reaches the references for both double pendulums", "[slow]") {
  REQUIRE_DATA("double_pendulum/swinging.csv");
  const auto swinging =
      fitted({example("double_pendulum"), data_path("double_pendulum/swinging.csv"), "--to",
              "69.34", "--validate", "69.34:", "--horizon", "267"});
  CHECK(value(swinging, "A") == Approx(1.796).epsilon(0.01));
  CHECK(validation(swinging) <= 0.0026);
  CHECK(validation(fitted({example("double_pendulum"), data_path("double_pendulum/chaotic_fit.csv"),
                           "--validate-file", data_path("double_pendulum/chaotic_validate.csv"),
                           "--horizon", "100"})) <= 0.0045);
}

}  // namespace fit_test
