#include "support/program.hpp"

namespace common_flags_test {

using testing::run_program;

TEST_CASE("Every program has help and refuses an unknown flag") {
  const std::string name = GENERATE("fit", "inspect", "oscillator", "beam_column", "stewart");
  const auto help = run_program(name, {"--help"});
  CHECK(help.status == 0);
  CHECK_THAT(help.out, Says("--json") && Says("Exit status"));
  const auto unknown = run_program(name, {"--no-such-flag"});
  CHECK((unknown.status == 2 && unknown.out.empty()));
  CHECK_THAT(unknown.err, Says("--no-such-flag"));
}

TEST_CASE("A bad value is refused with the name of its flag") {
  const auto [flag, value] = GENERATE(table<std::string, std::string>({{"--seed", "-1"},
                                                                       {"--threads", "1.5"},
                                                                       {"--rate", "nan"},
                                                                       {"--rate", "0"},
                                                                       {"--decimal", ";"},
                                                                       {"--report", "--json"},
                                                                       {"--save", "no/a.json"}}));
  const auto result = run_program("oscillator", {flag, value});
  CHECK((result.status == 2 && result.out.empty()));
  CHECK_THAT(result.err, Says(flag + ":"));
}

TEST_CASE("A forgotten name does not turn the data into a report") {
  const testing::Scratch scratch;
  const std::string data = scratch.write("run.csv", "t,q\n0,1\n");
  const std::string rig = scratch.write("rig.json", "{}");
  CHECK(run_program("oscillator", {"--report", data}).status == 2);
  CHECK_THAT(run_program("oscillator", {rig, "--save", rig}).err, Says("also an input"));
  CHECK((testing::read_text(data) == "t,q\n0,1\n" && testing::read_text(rig) == "{}"));
}

TEST_CASE("Standard output is JSON alone even when files are written") {
  const testing::Scratch scratch;
  const auto result = run_program("oscillator", {"--json", "--save", scratch.path("fit.json"),
                                                 "--report", scratch.path("fit.html")});
  REQUIRE(result.status == 0);
  const auto saved = nlohmann::json::parse(testing::read_text(scratch.path("fit.json")));
  CHECK(saved["parameters"]["linear_damping"]["value"] ==
        result.json().at("parameters").at("linear_damping").at("value"));
  CHECK_THAT(testing::read_text(scratch.path("fit.html")), Says("<svg"));
  CHECK(result.err.find('\r') == std::string::npos);  // No progress bar off a terminal.
}

}  // namespace common_flags_test
