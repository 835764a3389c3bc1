#include <string>

#include "support/records.hpp"

namespace time_axis_test {

using namespace greyfit;
using namespace testing;

std::string table(const std::string& heading, const std::vector<std::string>& stamps) {
  std::string text = heading + ";x\n";
  for (const std::string& stamp : stamps) {
    text += stamp + ";1\n";
  }
  return text;
}

TEST_CASE("the origin is taken off before a stamp becomes a double") {
  const std::string text = GENERATE(
      table("time", {"1700000000", "1700000000.000000001", "1700000000.010003089"}),
      table("time", {"1.7e9", "1.700000000000000001e9", "1.700000000010003089E+09"}),
      table("time [ms]", {"1700000000000", "1700000000000,000001", "1700000000010,003089"}),
      table("time_ns", {"1700000000000000000", "1700000000000000001", "1700000000010003089"}),
      table("%time", {"1700000000000000000", "1700000000000000001", "1700000000010003089"}),
      table("stamp", {"1700000000000000000", "1700000000000000001", "1700000000010003089"}),
      table("when", {"2023-11-14T22:13:20Z", "2023-11-14T23:13:20.000000001+01:00",
                     "2023-11-14 17:13:20,010003089-0500"}),
      table("Zeit", {"14.11.2023 22:13:20", "14.11.2023 22:13:20,000000001",
                     "14-Nov-2023 10:13:20.010003089 PM"}));
  CAPTURE(text);
  const Record record = read_one(text);
  CHECK(record.origin == 1.7e9);
  CHECK(axis_of(record) == Numbers{0, 1e-9, 0.010003089});
}

TEST_CASE("clock times run on over midnight") {
  CHECK(axis_of(read_one(table("time", {"23:59:59.5", "00:00:00.25"}))) ==
        Numbers{86399.5, 86400.25});
  CHECK(axis_of(read_one(table("time", {"01/02/2024 23:59:59", "02/02/2024 00:00:01"}))) ==
        Numbers{86399, 86401});
  CHECK(axis_of(read_one(table("time", {"2024-02-28T23:59:59", "2024-03-01T00:00:00"}))) ==
        Numbers{0, 86401});
  CHECK(axis_of(read_one(table("time", {"00:59.5", "00:01:00:250"}))) == Numbers{59.5, 60.25});
  CHECK(axis_of(read_one("2024-03-01 10:00:00 1\n2024-03-01 10:00:00.5 2\n")) == Numbers{0, 0.5});
  CHECK(axis_of(read_one("Date,Time,x\n2024-03-01,00:00:01,1\n2024-03-01,00:00:02,1\n")) ==
        Numbers{1, 2});
  CHECK_THAT(refusal(table("time", {"01/02/2024 10:00:00", "03/02/2024 10:00:00"})),
             Says("line 3") && Says("day or the month first"));
}

TEST_CASE("a unit of time is taken from the heading") {
  const std::string heading = GENERATE("t [ms]", "Time (ms)", "time_ms", "timeMs", "millis",
                                       "t / ms", "Zeit in ms", "Elapsed [MS]", "時間 [ms]");
  CAPTURE(heading);
  CHECK(axis_of(read_one(table(heading, {"0", "250", "500"}))) == Numbers{0, 0.25, 0.5});
}

TEST_CASE("a sample index is never taken for seconds") {
  const std::string heading = GENERATE("sample", "Index", "", "X", "time", "t", "time [samples]");
  CAPTURE(heading);
  const std::string text = table(heading, {"1", "2", "3", "4"});
  CHECK(!read_one(text).axis);
  CHECK_THAT(refusal(text), Says("ReadOptions::rate_hz"));
  CHECK_THAT(refusal(text, {.time = 1}), Says("ReadOptions::time_unit"));
  CHECK(numbers(to_experiment(read_one(text, {.rate_hz = 4})).axis) == Numbers{0, 0.25, 0.5, 0.75});
  CHECK(axis_of(read_one(text, {.time = 1, .time_unit = "s"})) == Numbers{1, 2, 3, 4});
}

TEST_CASE("a dropped sample leaves a hole in a counted axis") {
  CHECK(axis_of(read_one(table("sample", {"0", "1", "2", "4"}), {.rate_hz = 2})) ==
        Numbers{0, 0.5, 1, 2});
}

TEST_CASE("other quantities are not taken for time") {
  for (const char* heading : {"T [°C]", "position", "x [mm]", "v_ms", "load"}) {
    CAPTURE(heading);
    CHECK(!read_one(table(heading, {"0.5", "1", "1.5"})).axis);
  }
  CHECK(!read_one("0.5,1\n0.25,2\n0.75,3\n").axis);
  CHECK_THAT(refusal(table("time", {"45352.50001", "45352.50002"})), Says("days"));
  CHECK_THAT(refusal(table("time", {"1200000000000", "1200010000000"})),
             Says("ReadOptions::time_unit"));
  CHECK_THAT(refusal(table("time", {"0.5 s", "1 min"})), Says("line 2") && Says("'0.5 s'"));
}

TEST_CASE("a rate comes from the options or the preamble") {
  CHECK(axis_of(read_one("\"V1\",\"V2\",\n1.5,2,\n3,4,\n\n", {.rate_hz = 4})) == Numbers{0, 0.25});
  for (const std::string setting :
       {"# Sample rate: 0.004 kHz", "dt [ms],250", "Sampling Rate,4,Hz"}) {
    CAPTURE(setting);
    const Record record = read_one(setting + "\na,b\n1.5,2\n3,4\n");
    CHECK(axis_of(record) == Numbers{0, 0.25});
    CHECK(warning_codes(record) == "assumed_time");
  }
  const Record replaced = read_one(table("time", {"1.0", "1.3", "1.5"}), {.rate_hz = 2});
  CHECK(axis_of(replaced) == Numbers{1, 1.5, 2});
  CHECK(warning_codes(replaced) == "rate_differs");
  CHECK_THAT(refusal("1\n", {.rate_hz = -1}), Says("must be positive"));
}

TEST_CASE("faults in time or an input name the line of the file") {
  const std::string start = "Title\n\ntime,u,y\ns,N,m\n0,1,1\n\n0.5,1,\n";
  const ExperimentColumns columns{.inputs = {"u"}};
  CHECK(refusal(start, {}, columns) == "accepted");
  CHECK_THAT(refusal(start + "0.25,1,1\n", {}, columns), Says("line 8: time runs backwards"));
  CHECK_THAT(refusal(start + "0.5,1,1\n", {}, columns), Says("line 8: time stands still"));
  CHECK_THAT(refusal(start + ",1,1\n", {}, columns), Says("line 8: the time 'time' is missing"));
  CHECK_THAT(refusal(start + "1,,1\n", {}, columns), Says("line 8: the input 'u' is missing"));
}

}  // namespace time_axis_test
