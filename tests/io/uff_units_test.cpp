#include <string>

#include "support/data.hpp"
#include "support/records.hpp"

namespace uff_units_test {

using namespace greyfit;
using namespace testing;

std::vector<Record> read_case(const std::string& name) {
  return read_records(source_path("tests/io/cases/" + name));
}

// The unit of an unlabelled function; each quantity is its data type and three exponents.
std::string unit_of(const std::string& factors, const std::string& above,
                    const std::string& below = "0 0 0 0") {
  const std::string unlabelled = " NONE                 NONE\n";
  return read_one(
             "    -1\n   164\n         9USER\n" + factors +
             "\n    -1\n"
             "    -1\n    58\nNONE\nNONE\nNONE\nNONE\nNONE\n"
             "    4         1    0         0 NONE               1   3 NONE               1   5\n"
             "2 1 1 0 1 0\n18 0 0 0" +
             unlabelled + above + unlabelled + below + unlabelled + "0 0 0 0" + unlabelled +
             " 1.0\n    -1\n")
      .channels.at(0)
      .unit;
}

TEST_CASE("a rotation is in rad and a moment in force times length") {
  const auto records = read_case("rotations.uff");
  CHECK(records.at(0).channels[0].unit == "rad");
  CHECK(records.at(0).channels.at(1).unit == "mN mm");
  CHECK(unit_of("1.0 1.0 1.0", "11 0 0 0", "13 0 0 0") == "(m/s)/(N m)");
}

TEST_CASE("a user's system of units comes from its factors") {
  CHECK(read_case("user_units.uff").at(0).channels[0].unit == "mm/N");
  CHECK(unit_of("3.937D+01 2.2481D-01 1.8D+00", "15 0 0 0") == "lbf/in^2");
  CHECK(unit_of("1000.0 0.001 1.0", "1 -1 1 0") == "kN/mm");
  CHECK(unit_of("2.0 1.0 1.0", "8 0 0 0") == "(0.5 m)");
}

TEST_CASE("spectra and coherences are known by their function types") {
  const auto records = read_case("spectra.uff");
  REQUIRE(records.size() == 3);
  const std::vector<std::pair<std::string, std::string>> expected{
      {"power spectral density", "(m/s^2)^2/Hz"},
      {"cross spectrum", "(m/s^2) N"},
      {"coherence", ""}};
  for (std::size_t at = 0; at < records.size(); ++at) {
    const Channel& channel = records[at].channels.at(0);
    CHECK(std::pair(channel.function, channel.unit) == expected[at]);
    CHECK(channel.kind == ResponseKind::other);
  }
  CHECK(records[1].channels[0].name != records[2].channels[0].name);
  CHECK_THROWS_WITH(to_frequency_response(records[1]), Says("as cross spectrum"));
}

TEST_CASE("functions of one title are told apart by node and direction") {
  const Record record = read_record(source_path("tests/io/cases/same_title.uff"));
  CHECK(column(record, 2).name == "Frequency Response Function (1+Z/1-Z)");
  CHECK(column(record, "2+Z/1-Z").position == 3);
  CHECK(column(read_case("same_title.uff").at(1), "Frequency Response Function").alias ==
        "2+Z/1-Z");
}

TEST_CASE("named functions on one axis are picked from among others and joined") {
  const Record record = read_record(source_path("tests/io/cases/spectra.uff"),
                                    {.columns = {"1+Z/1+Z", "1+Z/2+Z (coherence)"}});
  CHECK((record.channels.size() == 2 && record.rows() == 6));
}

}  // namespace uff_units_test
