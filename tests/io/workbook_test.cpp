// bench.xlsx was written by XlsxWriter, and daily_1904.xlsx by openpyxl.
#include <filesystem>
#include <string>

#include "support/data.hpp"
#include "support/records.hpp"

#ifdef GREYFIT_HAS_WORKBOOK
#include "greyfit/io/workbook.hpp"
#endif

namespace workbook_test {

using namespace greyfit;
using namespace testing;

const std::filesystem::path bench = source_path("tests/io/cases/bench.xlsx");

TEST_CASE("without its reader a workbook says what to install") {
  CHECK_THROWS_WITH(read_record(bench), Says("libzip-dev"));
  CHECK_THAT(refusal("t,x\n0,1\n", {.sheet = "Log"}), Says("no workbook"));
}

#ifdef GREYFIT_HAS_WORKBOOK

Record sheet(const std::string& name) {
  return read_record(bench, {.workbook_reader = read_workbook, .sheet = name});
}

TEST_CASE("a sheet is laid out like delimited text") {
  const Record record = sheet("decay");
  CHECK(axis_of(record) == Numbers{0, 0.25, 0.5, 0.75});
  CHECK(numbers(record, "travel [mm]") == Numbers{1.5, -0.25, gap, 1e-7});
  CHECK(numbers(record, 4) == Numbers{3, -0.5, gap, 2e-7});
  CHECK((record.line_of(0) == 6 && record.time_unit == "ms"));
}

TEST_CASE("a number format makes a stamp or gives a unit") {
  const Record log = sheet("Log");
  CHECK(log.origin == 1'709'251'199);  // 2024-02-29 23:59:59
  CHECK(axis_of(log) == Numbers{0.5, 0.75, 1});
  CHECK(numbers(log, "load [kN]") == Numbers{2.5, 3.5, 4.5});
  CHECK(axis_of(sheet("Typed")) == Numbers{108'000, 109'800, 111'600});
  const Record daily = read_record(source_path("tests/io/cases/daily_1904.xlsx"),
                                   {.workbook_reader = read_workbook});
  CHECK((daily.origin == 1'709'251'200 && axis_of(daily) == Numbers{0, 86'400, 172'800}));
  CHECK_THAT(daily.warnings.at(0).message, Says("C2") && Says("without their results"));
}

TEST_CASE("decimal commas in text leave a sheet's numbers alone") {
  CHECK(numbers(sheet("Typed"), "y") == Numbers{1.5, 1.234, 2.25});
}

TEST_CASE("sheets are chosen like other records") {
  const auto records = read_records(bench, {.workbook_reader = read_workbook});
  REQUIRE(records.size() == 3);
  CHECK_THAT(records[1].warnings.at(0).message, Says("'Notes'"));
  CHECK_THAT(read_record(bench, {.columns = {"load"}, .workbook_reader = read_workbook}).name,
             Says("'Log'"));
  CHECK_THAT(read_record(bench, {.record = 3, .workbook_reader = read_workbook}).name,
             Says("'Typed'"));
  CHECK_THROWS_WITH(sheet(""), Says("holds 3 records") && Says("'Decay'"));
  CHECK_THROWS_WITH(sheet("Run"), Says("no sheet 'Run'") && Says("'Log'"));
}

TEST_CASE("a workbook that is cut short or too large is refused") {
  CHECK_THROWS_WITH(
      read_records(bench, {.limits = {.unpacked_bytes = 2000}, .workbook_reader = read_workbook}),
      Says("limit of 2000"));
  const Scratch scratch;
  std::filesystem::copy_file(bench, scratch.path("cut"));
  std::filesystem::resize_file(scratch.path("cut"), 4000);
  CHECK_THROWS_WITH(read_records(scratch.path("cut"), {.workbook_reader = read_workbook}),
                    Says("cut short"));
}

#endif

}  // namespace workbook_test
