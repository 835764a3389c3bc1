#include <string>

#include "support/data.hpp"
#include "support/records.hpp"

namespace delimited_test {

using namespace greyfit;
using namespace testing;
using namespace std::string_literals;

TEST_CASE("ordinary variants of a table give the same record") {
  const std::string text = GENERATE(
      as<std::string>{}, "time,x\n0,1.5\n0.1,-2.25\n0.2,1000.5\n",
      "time,x\r\n0,1.5\r\n0.1,-2.25\r\n0.2,1000.5", "time,x\r0,1.5\r0.1,-2.25\n0.2,1000.5\r\n\x1a",
      "\xEF\xBB\xBFTIME , X \n0, +1.5\n1E-1, -225e-2\n.2, 1.0005D+03\n",
      "time;x\n0;1,5\n0,1;-2,25\n0,2;1.000,5\n", "time\tx\n0\t1,5\n0,1\t−2,25\n0,2\t1000,5\n",
      "time|x\n0|1.5\n0.1|(2.25)\n0.2|1'000.5\n",
      "  time     x\n   0   1.5\n 0.1\t-2.25\n 0.2  1000.5  \n",
      "# time [s] x [mm]\n0 1,5\n0,1 -2,25\n0,2 1000,5\n",
      "\"time\",\"x\"\n\"0\",\"1,5\"\n\"0,1\",\"-2,25\"\n\"0,2\",\"1000,5\"\n",
      "\"time\n[s]\",x\n0,1.5\n0.1,-2.25\n0.2,\"1,000.5\"\n",
      "sep=;\ntime;x;\n0;1.5;\n\n;;\n0.1;-2.25;\n0.2;1000.5;\n;;\n",
      "Decay of a 5\" pipe, run 3\n\ntime,x\ns,mm\n0,1.5\n0.1,-2.25\n0.2,1000.5\n",
      "Date,2024-03-01\nTime,10:30:00\nGain,10\nRange,5\nFilter,100\nMode,1\nPoints,3\n"
      "time,x\n0,1.5\n0.1,-2.25\n0.2,1000.5\n",
      "Clock,Sensor\ntime,x\n(s),(mm)\n\n0,1.5\n# paused\n0.1,-2.25\n0.2,1000.5\n",
      "time,x\n----,----\n0,1.5\n0.1,-2.25\n0.2,1000.5\n",
      "x,note,time\n1.5,\"a, \"\"b\"\"\",0\n-2.25,,0.1\n1000.5,c,0.2\n",
      ",time,x\n0,0,1.5\n1,0.1,-2.25\n2,0.2,1000.5\n",
      "time/ms,x in mm\n0,1.5\n100,-2.25\n200,1000.5\n",
      "```csv\ntime,x\n0,1.5\n0.1,-2.25\n0.2,1000.5\n```\n");
  CAPTURE(text);
  const Record record = read_one(text);
  CHECK(axis_of(record) == Numbers{0, 0.1, 0.2});
  CHECK(numbers(record, "x") == Numbers{1.5, -2.25, 1000.5});
  CHECK(warning_codes(record).empty());
}

std::string widened(const std::u16string& text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8U : unit & 0xFFU);
    bytes += static_cast<char>(big_endian ? unit & 0xFFU : unit >> 8U);
  }
  return bytes;
}

TEST_CASE("names come out as UTF-8 whatever went in") {
  const std::u16string wide = u"time\tDehnung 𝜀 [µm/m]\r\n0\t1\r\n0.5\t2\r\n";
  for (const std::string& bytes :
       {widened(u"\uFEFF" + wide, false), widened(u"\uFEFF" + wide, true), widened(wide, false),
        widened(wide, true)}) {
    const Record record = read_one(bytes);
    CHECK(record.channels[0].name == "Dehnung 𝜀");
    CHECK(record.channels[0].unit == "µm/m");
    CHECK(numbers(record, 2) == Numbers{1, 2});
  }
  const Record latin = read_one("time,L\xE4nge \x96 2 [\xB5m]\n0,1\n0.5,2\n");
  CHECK(numbers(latin, "LÄNGE – 2 [µm]") == Numbers{1, 2});
}

TEST_CASE("gaps stay in their rows") {
  const Record record = read_one("time,a,b\n0,,1\n0.1,NaN,2\n0.2,3,#N/A\n0.3,4,9.9E+37\n0.4,5\n");
  CHECK(numbers(record, "a") == Numbers{gap, gap, 3, 4, 5});
  CHECK(numbers(record, "b") == Numbers{1, 2, gap, gap, gap});
  CHECK(warning_codes(record) == "missing_value short_row overload");
  CHECK(numbers(read_one("x\n1.5\n\"\"\n2.5\n"), "x") == Numbers{1.5, gap, 2.5});
}

TEST_CASE("what is passed over is reported") {
  const Record footer = read_one("time,x\n0,1\n0.5,2\nmean,1.5\nEnd of export\n");
  CHECK(footer.rows() == 2);
  CHECK_THAT(footer.warnings.at(0).message, Says("line 4"));
  CHECK(read_one("specimen,x\nA,1.5\nB,2\nTotal,3.5\n").rows() == 2);
  CHECK(warning_codes(read_one("time,x\n0,1\ntime,x\n0.5,2\n")) == "repeated_header");
  CHECK(warning_codes(read_one("time,x,y\n0,1\n0.5,2\n")) == "surplus_names");
  CHECK(warning_codes(read_one("3,2\ntime,x\n0,1\n0.5,2\n1,3\n")) == "preamble");
  CHECK(warning_codes(read_one("time,x\nstart,1.5\n0.5,2.5\n1,3.5\n")) == "preamble");
  CHECK(warning_codes(read_one("time,x\n0,1 mm\n0.5,2 cm\n")) == "text_column");
  CHECK(warning_codes(read_one("x\n1.5\n\n2.5\n", {.rate_hz = 1})) == "skipped_line");
}

TEST_CASE("a damaged table is refused with its line") {
  CHECK_THAT(refusal(""), Says("file is empty"));
  CHECK_THAT(refusal("\n \n"), Says("file is empty"));
  CHECK_THAT(refusal("time,x\n"), Says("no data"));
  CHECK_THAT(refusal("time,x\n0,1\n\n0.1,oops\n0.2,3\n"), Says("line 4: 'oops' in column 2 (x)"));
  CHECK_THAT(refusal("time,x\nabout 0.0,1\n0.1,2\n0.2,3\n"), Says("line 2: 'about 0.0'"));
  CHECK_THAT(refusal("time,x\n0,1\nrestart\n0.1,2\n"), Says("line 3: 'restart'"));
  CHECK_THAT(refusal("time,x\n0,1\n0.1,2,5\n0.2,3\n"), Says("line 3: the row has 3 cells"));
  CHECK_THAT(refusal("time a b\n0 1 2\n0.1 2\n0.2 3 4\n"), Says("line 3: the row has 2 of 3"));
  CHECK_THAT(refusal("time,x\n0,\"1\n0.1,2\n"), Says("line 2: a quote"));
  CHECK_THAT(refusal("time;x\n0;1,5\n0,1;2.5\n0,2;3,5\n"),
             Says("line 3") && Says("ReadOptions::decimal_mark"));
  CHECK_THAT(refusal("PK\x03\x04 sheet"), Says("save the table as CSV"));
  CHECK_THAT(refusal("\x01\x02\x03\0\0\x04"s), Says("is binary"));
  CHECK_THAT(refusal("MATLAB 5.0 MAT-file"), Says("libmatio-dev"));
}

TEST_CASE("an ambiguous table names the option that settles it") {
  const std::string pairs = "12,5\n13,7\n";
  CHECK_THAT(refusal(pairs),
             Says("line 1") && Says("ReadOptions::decimal_mark or ReadOptions::delimiter"));
  CHECK(numbers(read_one(pairs, {.decimal_mark = ','}), 1) == Numbers{12.5, 13.7});
  CHECK(numbers(read_one(pairs, {.delimiter = ','}), 2) == Numbers{5, 7});
  CHECK(numbers(read_one("a,b\n" + pairs), "b") == Numbers{5, 7});
  CHECK(numbers(read_one("a\n" + pairs), "a") == Numbers{12.5, 13.7});
  CHECK(numbers(read_one(pairs + "14,05\n"), 1) == Numbers{12.5, 13.7, 14.05});

  const std::string thousands = "a\tb\n1\t1,234\n2\t12,500\n";
  CHECK_THAT(refusal(thousands), Says("line 2") && Says("'1,234'"));
  CHECK(numbers(read_one(thousands, {.decimal_mark = ','}), "b") == Numbers{1.234, 12.5});
  CHECK(numbers(read_one(thousands, {.decimal_mark = '.'}), "b") == Numbers{1234, 12500});
  CHECK(numbers(read_one("a;b\n0,5;1.234\n1,5;12.500\n"), "b") == Numbers{1234, 12500});

  CHECK_THAT(refusal("time,x\n0,000,1,523\n0,001,1,525\n"), Says("both separator and decimal"));

  const std::string numbered = "a,b\n100,200\n0.5,1\n1.5,2\n";
  CHECK(numbers(read_one(numbered, {.header_line = 1, .data_line = 3}), "b") == Numbers{1, 2});
  CHECK(numbers(read_one(numbered, {.header_line = 2}), "name:200") == Numbers{1, 2});
}

TEST_CASE("a text column keeps its labels even where the first look like numbers") {
  std::string text = "specimen,load [N],frequency [Hz],real,imag\n";
  for (int row = 0; row < 1500; ++row) {
    text += row < 1200 ? "7,0,10.5,1,2\n" : "7b,0,10.5,1,2\n";
  }
  const Record record = read_one(text);
  CHECK(!record.axis);
  CHECK(column(record, "specimen").labels == std::vector<std::string>{"7", "7b"});
  CHECK(column(record, "specimen").values.sum() == 300);
}

TEST_CASE("oscilloscope exports are read by general rules") {
  SECTION("an index with its start and increment") {
    const Record record =
        read_one("X,CH1,Start,Increment,\r\nSequence,Volt,-1.0e+00,2.5e-01\r\n0,3.5,\r\n1,4,\r\n");
    CHECK(axis_of(record) == Numbers{-1, -0.75});
    CHECK(record.channels.size() == 1);
    CHECK(column(record, "ch1").unit == "Volt");
  }
  SECTION("numbers as names and an empty last row") {
    const Record record =
        read_one("x-axis,1,2\nsecond,Volt,Volt\n-1E-06,+2.5,+5\n+0E+00,3,6\n+1E-06,,\n");
    CHECK(axis_of(record) == Numbers{-1e-6, 0, 1e-6});
    CHECK(numbers(record, "name:1") == Numbers{2.5, 3, gap});
    CHECK(numbers(record, 3) == Numbers{5, 6, gap});
  }
  SECTION("no name for time") {
    CHECK(axis_of(read_one(",CH2\r\nSecond,Volt\r\n-0.5,1, \r\n0,2, \r\n")) == Numbers{-0.5, 0});
    const Record bare = read_one("#timebase=8(ps)\n,#voltbase=5(uV)\n#size=3\n0.5,1\n1,2\n1.5,3\n");
    CHECK(axis_of(bare) == Numbers{0.5, 1, 1.5});
    CHECK(warning_codes(bare) == "assumed_time");
  }
  SECTION("settings beside two traces") {
    const Record record = read_one(
        "Record Length,6,Points,-0.5,1,,Record Length,6,Points,-0.5,7,\n"
        "Source,CH1,,0,2,,Source,CH2,,0,8,\n"
        "Vertical Units,V,,0.5,3,,Vertical Units,A,,0.5,9,\n"
        ",,,1,4,,,,,1,10,\n,,,1.5,5,,,,,1.5,11,\n,,,2,6,,,,,2,12,\n");
    CHECK(axis_of(record) == Numbers{-0.5, 0, 0.5, 1, 1.5, 2});
    CHECK(record.channels.size() == 2);
    CHECK(numbers(record, "CH2 [A]") == Numbers{7, 8, 9, 10, 11, 12});
  }
  SECTION("settings in the same columns as the data") {
    const Record record = read_one(
        "\"Model\",\"Scope\"\n\"BlockNumber\",1\n\"TraceName\",\"CH1\"\n\"BlockSize\",3\n"
        "\"HResolution\",2.5E-01\n\"HOffset\",-1\n\"Time\",\"10:30:00\"\n,1.5\n,2.5\n,3.5\n");
    CHECK(axis_of(record) == Numbers{-1, -0.75, -0.5});
    CHECK(numbers(record, 2) == Numbers{1.5, 2.5, 3.5});
  }
}

TEST_CASE("names and units are found at the top of a long block of channel settings") {
  const Record record = read_one(
      "HBM_CATMAN_DATAFILE_40\r\n\r\n2017-11-13\r\n11:24\r\nCHANNELS: 2\r\n\r\n"
      "Time 1 CH=1\tStrain CH=2\r\ns\t\xB5m/m\r\n2017-11-10-17:06\t2017-11-10-17:06\t\r\n\t\r\n"
      "dt =20 ms\tdt =20 ms\r\nCH 0\tCH 1 - 1\r\n0  Zero\t0.1 mV/V Zero\r\nNone\tSensor: A\r\n\r\n"
      "0.00\t-1.5\r\n0.02\t-2.5\r\n");
  CHECK(axis_of(record) == Numbers{0, 0.02});
  CHECK(numbers(record, "strain") == Numbers{-1.5, -2.5});
  CHECK(record.channels[0].unit == "µm/m");
  CHECK(warning_codes(record).empty());
}

TEST_CASE("numbers among the channel settings are not data") {
  const Record record = read_one(
      "Logger 4\n\nZeit;Weg\ns;mm\nKanal 1;Kanal "
      "2\n0;0\nNone;None\n\n0,00;1,5\n0,02;2,5\n0,04;3\n");
  CHECK(axis_of(record) == Numbers{0, 0.02, 0.04});
  CHECK(column(record, "weg").unit == "mm");
  CHECK(warning_codes(record) == "preamble");
}

TEST_CASE("loggers put names and units in many places") {
  const std::string rows = "0,7,1.5\n0.5,8,2.5\n";
  const std::string text = GENERATE_COPY(
      ";Title,logger\n;Headers,time,n,x [V]\n" + rows + ";shutdown\n",
      "\"TIMESTAMP\",\"RECORD\",\"x\"\n\"s\",\"RN\",\"V\"\n\"\",\"Smp\",\"Smp\"\n" + rows,
      "Model,Scope\nProbe Attenuation,10,10\nVertical Units,A,V\nLabel,,\nTIME,n,x\n" + rows,
      std::string("Block at 10:00\ntime,x [V]\n0,1.5\n\nBlock at 10:01\ntime,x [V]\n0.5,2.5\n"),
      std::string("Length,2,,Source,x\nScale,1,,Second,V\nUnit,V,,0,1.5\n,,,0.5,2.5\n"));
  CAPTURE(text);
  const Record record = read_one(text);
  CHECK(axis_of(record) == Numbers{0, 0.5});
  CHECK(numbers(record, "x [V]") == Numbers{1.5, 2.5});
}

TEST_CASE("traces with time columns of their own become separate records") {
  const auto records = read_all("Time 1 [s],a,Time 2 [ms],b\n0,1,0,5\n0.5,2,250,6\n1,3,,\n");
  REQUIRE(records.size() == 2);
  CHECK(axis_of(records[0]) == Numbers{0, 0.5, 1});
  CHECK(axis_of(records[1]) == Numbers{0, 0.25});
  CHECK(numbers(records[1], 4) == Numbers{5, 6});
}

TEST_CASE("files that cannot be opened or chosen from say why") {
  const Scratch scratch;
  CHECK_THROWS_WITH(read_record(scratch.path("absent.csv")), Says("absent.csv: No such file"));
  CHECK_THROWS_WITH(read_record(scratch.path("")), Says("is a folder"));
  const auto two = scratch.write("two.csv", "time,a,time,b\n0,1,0,5\n0.5,2,0.25,6\n");
  CHECK_THROWS_WITH(read_record(two), Says("ReadOptions::record") && Says("record 2 has 2 rows"));
  CHECK(numbers(read_record(two, {.record = 2}), "b") == Numbers{5, 6});
  CHECK_THROWS_WITH(read_record(two, {.record = 3}), Says("has no record 3"));
  CHECK_THROWS_WITH(read_record(two, {.limits = {.file_bytes = 10}}), Says("limit of 10 bytes"));
}

TEST_CASE("limits are enforced") {
  CHECK_THAT(refusal(std::string(5'000'000, '1')), Says("line 1: the line is longer"));
  CHECK_THAT(refusal("1,2,3,4.5\n", {.limits = {.columns = 3}}), Says("limit of 3 columns"));
  CHECK_THAT(refusal("1.5\n2\n3\n", {.limits = {.values = 2}}), Says("limit of 2 values"));
  CHECK(read_one("1.5\n2\n3\n", {.limits = {.values = 3}}).rows() == 3);
}

}  // namespace delimited_test
