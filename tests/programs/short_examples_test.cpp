// Short examples that the manual quotes, and that belong to no one field.
#include <sstream>

#include "support/catch.hpp"
#include "support/program.hpp"

namespace short_examples_test {

// The first number after the last `label`.
double number_after(const std::string& text, const std::string& label) {
  const std::size_t at = text.rfind(label);
  REQUIRE(at != std::string::npos);
  double number = 0;
  REQUIRE(std::istringstream(text.substr(at + label.size())) >> number);
  return number;
}

std::string run_example(const std::string& name) {
  const testing::Scratch scratch;
  const auto result = testing::run_program(name, {scratch.path("report.html")});
  INFO(result.out << result.err);
  REQUIRE(result.status == 0);
  const std::string report = testing::read_text(scratch.path("report.html"));
  for (const char* part : {"Residuals", "Draws", "Sobol indices", "envelope"}) {
    CHECK(report.find(part) != std::string::npos);
  }
  return result.out;
}

TEST_CASE("new_estimator fits a population with an estimator of its own") {
  const auto result = testing::run_program("new_estimator", {});
  INFO(result.out << result.err);
  REQUIRE(result.status == 0);
  CHECK(result.out.starts_with("verdict: good"));
  CHECK_THAT(result.out, Says("hierarchical: converged") && !Says("unreliable"));
  // Twelve forks with an sd of 2 Hz put the mean within three standard errors.
  CHECK_THAT(number_after(result.out, "\nfrequency"), WithinAbs(440, 1.8));
}

TEST_CASE("two_masses finds the simulated system", "[slow]") {
  const std::string printed = run_example("two_masses");
  CHECK_THAT(number_after(printed, "\nk1 "), WithinRel(100, 0.03));
  CHECK_THAT(number_after(printed, "\nk2 "), WithinRel(40, 0.05));
  CHECK_THAT(number_after(printed, "\nc "), WithinRel(0.8, 0.1));
  CHECK(number_after(printed, "index of k1:") > number_after(printed, "index of c:"));
  CHECK(number_after(printed, "area reduction:") > 0.9);
}

TEST_CASE("plain_double forecasts the simulated creep") {
  const std::string printed = run_example("plain_double");
  const double truth = 500.0 / 250 + 500.0 / 600;
  CHECK_THAT(number_after(printed, "\ninstant_stiffness "), WithinRel(250, 0.03));
  CHECK(number_after(printed, "300 s:") < truth);
  CHECK(number_after(printed, " to ") > truth);
  CHECK(number_after(printed, " to ") < 1.1 * truth);
}

TEST_CASE("read_file picks a column and gives the time in seconds") {
  const testing::Scratch scratch;
  const std::string file = scratch.write("run.csv", "t [ms];x [mm]\n0;1,5\n250;2,5\n500;0,5\n");
  CHECK(testing::run_program("read_file", {file, "x"}).out == "3 samples up to 0.5 s\n");
  CHECK(testing::run_program("read_file", {file, "y"}).status == 2);
}

}  // namespace short_examples_test
