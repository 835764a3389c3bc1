// The examples with events, limits and delays.
#include <sstream>

#include "support/data.hpp"
#include "support/program.hpp"

namespace events_examples_test {

// The value and the next number in the line that starts with `label`.
std::pair<double, double> line_of(const std::string& text, const std::string& label) {
  const std::size_t at = text.find('\n' + label);
  REQUIRE(at != std::string::npos);
  std::pair<double, double> numbers;
  std::istringstream(text.substr(at + 1 + label.size())) >> numbers.first >> numbers.second;
  return numbers;
}

TEST_CASE("carriage finds the simulated machine") {
  const auto result = testing::run_program("carriage", {});
  INFO(result.out << result.err);
  CHECK(result.out.starts_with("verdict: good"));
  for (const auto& [name, truth] :
       {std::pair("stiffness", 25.0), std::pair("friction", 0.8), std::pair("stop", 0.1),
        std::pair("restitution", 0.5), std::pair("lag", 0.033)}) {
    const auto [value, sd] = line_of(result.out, name);
    CHECK(std::abs(value - truth) < 4 * sd);
    CHECK(sd < 0.01 * truth);
  }
}

TEST_CASE("tanks predicts the run that it has not seen", "[slow]") {
  REQUIRE_DATA("tanks/dataBenchmark.csv");
  const auto result =
      testing::run_program("tanks", {testing::data_path("tanks/dataBenchmark.csv")});
  INFO(result.out << result.err);
  REQUIRE(result.status == 0);
  const double rmse = line_of(result.out, "validation 1: rmse").first;
  CHECK((rmse > 0 && rmse <= 0.375));
  const std::string extended = result.out.substr(result.out.find("empirical"));
  CHECK_THAT(line_of(extended, "validation 1: rmse").first, WithinAbs(0.222, 0.005));
}

}  // namespace events_examples_test
