#include <sstream>

#include "support/program.hpp"

namespace common_flags_test {

using testing::run_program;

TEST_CASE("Every program has help and refuses an unknown flag") {
  const std::string name =
      GENERATE("fit", "inspect", "oscillator", "beam_column", "stewart", "simulate");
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

// The flags that take a file, as the help lists them: `--save FILE.json`.
std::vector<std::string> file_flags(const std::string& name) {
  std::vector<std::string> flags;
  std::istringstream help(run_program(name, {"--help"}).out);
  for (std::string line; std::getline(help, line);) {
    std::string flag;
    std::string value;
    std::istringstream(line) >> flag >> value;
    if (line.starts_with("  --") && (value.starts_with("FILE.") || value.starts_with("OUT."))) {
      flags.push_back(flag);
    }
  }
  return flags;
}

TEST_CASE("No flag of any program changes a file that greyfit did not write") {
  const std::string name =
      GENERATE("fit", "oscillator", "axis", "modal", "beam", "beam_column", "stewart");
  const testing::Scratch scratch;
  const std::vector<std::pair<std::string, std::string>> files{
      {"run.csv", "time [s],x [m]\n0,1\n0.5,2\n"},
      {"beam.json", "{\n  \"format\": 1,\n  \"segments\": []\n}\n"},
      {"notes.html", "<!DOCTYPE html>\n<p>Notes</p>\n"},
      {"model.txt", "# Written by me\nparameter k = 1\n"}};
  int refused = 0;
  for (const std::string& flag : file_flags(name)) {
    for (const auto& [file, text] : files) {
      CAPTURE(name, flag, file);
      const std::string path = scratch.write(file, text);
      const auto result = run_program(name, {flag, path});
      refused += static_cast<int>(result.err.find("--overwrite") != std::string::npos);
      CHECK(testing::read_text(path) == text);
    }
  }
  CHECK(refused >= 2 * std::ssize(files));  // Each has --report and --save.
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
  // A refusal of either file would come before that of the missing record.
  CHECK_THAT(run_program("oscillator", {"absent.csv", "--save", scratch.path("fit.json"),
                                        "--report", scratch.path("fit.html")})
                 .err,
             Says("cannot open absent.csv"));
}

}  // namespace common_flags_test
