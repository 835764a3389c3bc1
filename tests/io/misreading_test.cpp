// Tables whose headings, cells or stamps invite a wrong reading.
#include <string>

#include "support/data.hpp"
#include "support/records.hpp"

namespace misreading_test {

using namespace greyfit;
using namespace testing;

std::string stamped(const Numbers& times) {
  std::string text = "time [s],x\n";
  for (const double time : times) {
    text += detail::concat(time, ",1\n");
  }
  return text;
}

Numbers even_times() { return numbers(Eigen::VectorXd::LinSpaced(41, 5000, 5010)); }

TEST_CASE("a stray time stamp is named by its line") {
  CHECK_THROWS_WITH(to_experiment(read_record(source_path("tests/io/cases/stray_time.csv"))),
                    Says("line 202") && Says("the last row"));
  const auto [row, value] = GENERATE(table<std::size_t, double>({{0, 0}, {20, 9e4}, {40, 9e4}}));
  Numbers times = even_times();
  times[row] = value;
  CHECK_THAT(refusal(stamped(times)), Says(detail::concat("line ", row + 2, ":")) && Says("stray"));
}

TEST_CASE("pauses and logarithmic times are no strays") {
  Numbers paused = even_times();
  std::for_each(paused.begin() + 20, paused.end(), [](double& time) { time += 1e5; });
  CHECK(refusal(stamped(paused)) == "accepted");
  CHECK(refusal(stamped(numbers(Eigen::ArrayXd::LinSpaced(25, -30, 30).exp()))) == "accepted");
  Numbers late = even_times();
  late.push_back(9e4);
  CHECK(refusal(stamped(late), {}, {.allow_stray_times = true}) == "accepted");
}

TEST_CASE("a frequency axis is never taken for time") {
  const Record curve = read_record(source_path("tests/io/cases/resonance_curve.csv"));
  CHECK(!curve.runs_along_time());
  CHECK(frequencies_hz(curve).value()[1] == 11000);
  CHECK_THROWS_WITH(to_experiment(curve, {.needs_time = true}), Says("frequency [Hz]"));
  CHECK(numbers(frequencies_hz(read_one("f [kHz],u\n3,1\n2,5\n2.5,2\n")).value()) ==
        Numbers{3e3, 2e3, 2.5e3});
  CHECK(!frequencies_hz(read_one("time,frequency\n0,1\n0.5,2\n")));
}

TEST_CASE("a column named s is time only with a warning and never against a stated rate") {
  const auto path = source_path("tests/io/cases/path_named_s.csv");
  CHECK_THAT(read_record(path).warnings.at(0).message, Says("(s) is taken as time"));
  CHECK(numbers(read_record(path, {.rate_hz = 100}), "s") == Numbers{0, 0.1, 0.25, 0.45});
  CHECK(axis_of(read_one("# Sample rate: 4 Hz\ns,F\n0,1\n0.1,2\n0.3,3\n")) ==
        Numbers{0, 0.25, 0.5});
  CHECK(read_one("s,V\n0,1\n0.25,2\n0.5,3\n", {.rate_hz = 4}).channels.size() == 1);
}

TEST_CASE("numbers above a table are no names") {
  const Record record =
      read_one("# 20000.5\t2.5\n20 900\n20020 896\n", {.time = 1, .time_unit = "us"});
  CHECK(axis_of(record) == Numbers{20e-6, 0.02002});
  CHECK(record.channels.at(0).name == "column 2");
  const Record logged =
      read_one("trigger_deg, sample_rate, seconds\n90, 4, 5 \n-90.36\n-90.64\n-90.5\n-90.1\n");
  CHECK(logged.channels.at(0).name == "column 1");
  CHECK(axis_of(logged) == Numbers{0, 0.25, 0.5, 0.75});
}

TEST_CASE("a unit is found before the number of a run") {
  const Record record = read_one(
      "\"Time (ms) Run #1\";\"Angle (rad) Run #1\";Speed (m/s) #1\n0;1,000;1\n20;0,992;2\n");
  CHECK(axis_of(record) == Numbers{0, 0.02});
  for (const char* name : {"angle", "Angle Run #1", "Angle (rad) Run #1"}) {
    CHECK(column(record, name).unit == "rad");
  }
  CHECK(column(record, 3).unit == "m/s");
}

TEST_CASE("a unit in every cell becomes the column's") {
  const std::string text = GENERATE("time,x\n0,1.5 mm\n0.25,-2 mm\n0.5,3 mm\n",
                                    "t;x\n0 ms;1,5mm\n250 ms;-2mm\n500 ms;3mm\n",
                                    "time\tx [mm]\n0 s\t\"1.5 mm\"\n0.25 s\t-2 mm\n0.5 s\t3\n");
  CAPTURE(text);
  const Record record = read_one(text);
  CHECK(axis_of(record) == Numbers{0, 0.25, 0.5});
  CHECK(numbers(record, "x [mm]") == Numbers{1.5, -2, 3});
  CHECK(record.warnings.empty());
}

TEST_CASE("frequencies with a unit in their cells are read and labels stay labels") {
  const Record record = read_one("specimen,frequency,real,imag\n1A,4 kHz,1,2\n1A,8 kHz,3,4\n");
  CHECK(numbers(to_frequency_response(record).frequency_hz) == Numbers{4000, 8000});
  CHECK(column(record, "specimen").labels == std::vector<std::string>{"1A"});
  CHECK_THROWS_WITH(to_frequency_response(read_one("frequency,real,imag\n900 Hz,1,2\n1 kHz,3,4\n")),
                    Says("'900 Hz'") && Says("one unit"));
}

TEST_CASE("a unit that changes far down the file is refused with its line") {
  std::string text = "time,x\n";
  for (int row = 0; row < 1500; ++row) {
    text += detail::concat(row, ".5,1 m\n");
  }
  CHECK(column(read_one(text), "x").values.sum() == 1500);
  CHECK_THAT(refusal(text + "1500.5,1 mm\n"), Says("line 1502: '1 mm'"));
}

TEST_CASE("a value that no fit can square is refused with its line") {
  CHECK_THAT(refusal("time,x\n0,1\n0.5,-1e300\n"), Says("line 3: -1e+300 in column 'x'"));
  for (const char* rows : {"f [Hz],re,im\n1,1,1\n2,1,1e300\n", "f [Hz],re,im\n1,1,1\n1e300,1,1\n",
                           "f [Hz],gain [dB],phase [deg]\n1,1,1\n2,9000,1\n"}) {
    CHECK_THROWS_WITH(to_frequency_response(read_one(rows)), Says("line 3") && Says("too large"));
  }
}

TEST_CASE("digits of full width are digits") {
  CHECK(axis_of(read_one("time,x\n\xEF\xBC\x90.\xEF\xBC\x99,1\n1.5,2\n")) == Numbers{0.9, 1.5});
}

TEST_CASE("a UTF-16 pair is whole wherever a block ends") {
  const std::size_t blanks = GENERATE(range(32762, 32768));
  std::string bytes = "\xFF\xFE";
  for (const char16_t unit : std::u16string(blanks, u' ') + u"a\U0001D700\n1.5\n") {
    bytes += {static_cast<char>(unit & 0xFFU), static_cast<char>(unit >> 8U)};
  }
  CHECK(read_one(bytes).channels.at(0).name == "a\xF0\x9D\x9C\x80");
}

}  // namespace misreading_test
