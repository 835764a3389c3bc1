#include <cmath>
#include <sstream>

#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"
#include "support/program.hpp"

namespace fit_rivals_test {

// A model of a linear decay, and 200 noisy samples of a closed form from a first time on.
struct Files {
  testing::Scratch scratch;
  std::string model;
  std::string data;

  Files(const std::string& lines, double first, const auto& truth) {
    greyfit::Random random(1);
    std::ostringstream text("time [s],x\n", std::ios::ate);
    for (int row = 0; row < 200; ++row) {
      const double time = first + row / 50.0;
      text << time << ',' << truth(time) + 0.005 * random.normal() << '\n';
    }
    model = scratch.write("model.txt", lines + "\nx' = -k*x\noutput x\n");
    data = scratch.write("data.csv", text.str());
  }

  nlohmann::json fit(std::vector<std::string> flags = {}) const {
    flags.insert(flags.end(), {model, data, "--json"});
    return testing::run_program("fit", flags).json();
  }
};

double value(const nlohmann::json& fit, const std::string& name) {
  return fit.at("parameters").at(name).at("value");
}

TEST_CASE("fit repairs a record unless it is to take it raw") {
  const Files files("parameter k\nstate x", 0,
                    [](double t) { return 3 * std::exp(-2 * t) + 0.1 * std::sin(40 * t); });
  const auto repaired = files.fit();
  CHECK(repaired.at("verdict") == "good");
  CHECK(repaired.at("repairs").at(0).at("kind") == "hum");
  CHECK_THAT(value(repaired, "k"), WithinRel(2, 0.01));
  CHECK_THAT(value(repaired, "x.hum_hz"), WithinRel(40 / 6.283185, 0.001));

  const auto raw = files.fit({"--raw"});
  CHECK(raw.at("verdict") != "good");
  CHECK(!raw.contains("repairs"));
  CHECK(raw.at("parameters").size() == 2);
}

TEST_CASE("fit suggests a missing term and adds it when asked") {
  // The solution of x' = -x - x^3 / 2 from 3.
  const Files files("parameter k [1/s]\nstate x", 0, [](double t) {
    return 1 / std::sqrt((1.0 / 9 + 0.5) * std::exp(2 * t) - 0.5);
  });
  const auto typed = files.fit();
  CHECK(typed.at("verdict") != "good");
  CHECK(typed.at("suggestions").at(0).at("state") == "x");
  CHECK(typed.at("suggestions").at(0).at("term") == "x^3");

  const auto completed = files.fit({"--complete"});
  CHECK(completed.at("verdict") == "good");
  CHECK_THAT(value(completed, "k"), WithinRel(1, 0.02));
  CHECK_THAT(value(completed, "x_term"), WithinRel(-0.5, 0.02));
}

TEST_CASE("fit starts fixed states at the time that it is told") {
  const Files files("parameter k\nstate x = 3 fixed", 1.5,
                    [](double t) { return 3 * std::exp(-0.7 * (t - 1)); });
  const auto fit = files.fit({"--start-time", "1"});
  CHECK(fit.at("verdict") == "good");
  CHECK(fit.at("warnings").empty());
  CHECK_THAT(value(fit, "k"), WithinRel(0.7, 0.01));
}

}  // namespace fit_rivals_test
