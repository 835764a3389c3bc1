#include <string>

#include "support/program.hpp"

namespace inspect_test {

using nlohmann::json;
using testing::run_program;

TEST_CASE("inspect describes axis and channels as JSON") {
  const testing::Scratch scratch;
  const auto file = scratch.write(
      "log.csv", "time;force [N];note\n1700000000,25;1,5;a\n1700000000,5;;b\n1700000001;2;a\n");
  const auto result = run_program("inspect", {file, "--json"});
  REQUIRE(result.status == 0);
  CHECK(result.json()["format"] == 1);
  const json record = result.json()["records"].at(0);
  CHECK(record["rows"] == 3);
  CHECK(record["axis"]["unit"] == "s");
  CHECK(record["axis"]["first"] == 1700000000.25);
  CHECK(record["axis"]["last"] == 1700000001);
  CHECK(record["channels"][0] == json::parse(R"({"name": "force", "unit": "N", "first": 1.5,
      "last": 2, "sum": 3.5, "missing": 1, "column": 2})"));
  CHECK(record["channels"][1]["first"] == "a");
  CHECK_THAT(run_program("inspect", {file}).out, Says("3 rows") && Says("force"));
}

TEST_CASE("inspect gives a complex number as a pair") {
  REQUIRE_DATA("formats/uff/non_ascii_header.uff");
  const auto result =
      run_program("inspect", {testing::data_path("formats/uff/non_ascii_header.uff"), "--json"});
  const json channel = result.json()["records"][0]["channels"][0];
  CHECK(channel["last"] == json{3.75037, 2.93363});
  CHECK(channel["unit"] == "(1/N)*(m/s²)");
}

TEST_CASE("inspect takes the flag that its message names") {
  const testing::Scratch scratch;
  const auto file = scratch.write("pairs.txt", "12,5\n13,7\n");
  const auto refused = run_program("inspect", {file, "--json"});
  CHECK(refused.status == 2);
  CHECK(refused.out.empty());
  CHECK_THAT(refused.err, Says("pairs.txt, line 1") && Says("--decimal"));

  const json record =
      run_program("inspect", {file, "--json", "--decimal", ","}).json()["records"][0];
  CHECK(record["axis"].is_null());
  CHECK(record["channels"][0]["last"] == 13.7);
}

TEST_CASE("inspect warns of time that runs backwards") {
  const testing::Scratch scratch;
  const auto result =
      run_program("inspect", {scratch.write("a.csv", "time,x\n0,1\n0.2,1\n0.1,1\n")});
  CHECK(result.status == 0);
  CHECK_THAT(result.err, Says("line 4: time runs backwards"));
}

}  // namespace inspect_test
