// A measured decay gives one fit, however it was saved.
#include <algorithm>
#include <cmath>
#include <sstream>
#include <string>
#include <vector>

#include "support/program.hpp"

namespace resaved_decay_test {

struct Sample {
  long long nanoseconds;
  std::string angle;
};

// Time and roll angle from 26.18 s on, where the model has been let go.
std::vector<Sample> free_decay() {
  std::istringstream file(
      testing::read_text(testing::data_path("roll_decay/model_test_21337.csv")));
  std::vector<Sample> samples;
  std::string line;
  std::getline(file, line);
  while (std::getline(file, line)) {
    std::istringstream cells(line);
    std::string angle;
    for (int column = 0; column < 5; ++column) {
      std::getline(cells, angle, ',');
    }
    if (const double time = std::stod(line); time >= 26.18) {
      samples.push_back({std::llround(1e9 * time), angle});
    }
  }
  return samples;
}

// Adds `origin` seconds in integers, so that no digit is lost in the making of the file.
std::string rows(const std::vector<Sample>& samples, long long origin = 0,
                 const char* point = ".") {
  constexpr long long giga = 1'000'000'000;
  std::string text;
  for (const Sample& sample : samples) {
    text += std::to_string(origin + sample.nanoseconds / giga) + point +
            std::to_string(giga + sample.nanoseconds % giga).substr(1) + "," + sample.angle + "\n";
  }
  return text;
}

std::string with_decimal_commas(std::string text) {
  std::ranges::replace(text, ',', ';');
  std::ranges::replace(text, '.', ',');
  return text;
}

std::string as_utf16(const std::string& text) {
  std::string bytes = "\xFF\xFE";
  for (const char letter : text) {
    bytes += {letter, '\0'};
  }
  return bytes;
}

TEST_CASE("the roll decay gives the same fit however it is saved", "[slow]") {
  REQUIRE_DATA("roll_decay/model_test_21337.csv");
  const testing::Scratch scratch;
  const auto fit = [&](const std::string& bytes) {
    const auto result = testing::run_program(
        "oscillator",
        {scratch.write("decay.csv", bytes), "--output", "phi", "--from", "0", "--terms",
         "linear_damping,quadratic_damping,linear_stiffness,cubic_stiffness", "--json"});
    REQUIRE(result.status == 0);
    return result.json();
  };
  const std::vector<Sample> samples = free_decay();
  const std::string header = "time,phi\n";
  const nlohmann::json clean = fit(header + rows(samples));
  CHECK_THAT(clean["parameters"]["linear_stiffness"]["value"].get<double>(),
             WithinRel(6.0564, 1e-4));

  for (const std::string& bytes :
       {with_decimal_commas(header + rows(samples)),
        "Roll decay, run 21337\n\n" + header + "s,rad\n" + rows(samples),
        as_utf16(header + rows(samples)), header + rows(samples, 1'700'000'000),
        header + rows(samples, 1'700'000'000, "")}) {
    CAPTURE(bytes.substr(0, 80));
    const nlohmann::json other = fit(bytes);
    CHECK_THAT(other["rmse"].get<double>(), WithinRel(clean["rmse"].get<double>(), 1e-6));
    for (const auto& entry : clean["parameters"].items()) {
      CAPTURE(entry.key());
      const double value = entry.value()["value"];
      CHECK_THAT(other["parameters"][entry.key()]["value"].get<double>(), WithinRel(value, 1e-6));
    }
  }
}

}  // namespace resaved_decay_test
