#include <string>

#include "support/records.hpp"

namespace lvm_test {

using namespace greyfit;
using namespace testing;

std::string lvm(const std::string& segments) {
  return "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nDate\t2020/01/02\n"
         "Time\t09:00:00,5\n***End_of_Header***\t\n\t\n" +
         segments;
}

std::string segment(const std::string& start, const std::string& steps, const std::string& rows) {
  return "Channels\t2\nSamples\t999999999\t999999999\nY_Unit_Label\tg\tNewtons\n"
         "X_Dimension\tTime\tTime\nX0\t" +
         start + "\t" + start + "\nDelta_X\t" + steps +
         "\n***End_of_Header***\nX_Value\ta\tF\tComment\n" + rows;
}

TEST_CASE("an empty time column is filled from X0 and Delta_X") {
  const Record record =
      read_one(lvm(segment("1,0E+0", "2,5E-1\t2,5E-1", "\t1,5\t3\thit\n\t2\t4,5\n")));
  CHECK(axis_of(record) == Numbers{1, 1.25});
  CHECK(numbers(record, "a [g]") == Numbers{1.5, 2});
  CHECK(numbers(record, 3) == Numbers{3, 4.5});
  CHECK(record.channels.size() == 2);
  CHECK(warning_codes(record) == "cut_short");  // The header declares far more samples.
}

TEST_CASE("a rounded Delta_X is reported and a rate replaces it") {
  const std::string text = lvm(segment("0", "0.000977\t0.000977", "\t1.5\t3\n\t2\t4\n"));
  CHECK(warning_codes(read_one(text)) == "rounded_interval cut_short");
  const Record exact = read_one(text, {.rate_hz = 1024});
  CHECK(axis_of(exact) == Numbers{0, 1.0 / 1024});
  CHECK(warning_codes(exact) == "cut_short");
}

TEST_CASE("segments join only where time carries on") {
  const std::string first = segment("0", "0.5\t0.5", "\t1\t5\n\t2\t6\n\n");
  const Record joined = read_one(lvm(first + segment("1", "0.5\t0.5", "\t3\t7\n\t4\t8\n")));
  CHECK(axis_of(joined) == Numbers{0, 0.5, 1, 1.5});
  CHECK(numbers(joined, "F") == Numbers{5, 6, 7, 8});
  CHECK(joined.line_of(2) == 27);
  CHECK(read_all(lvm(first + first)).size() == 2);
}

TEST_CASE("channels at different rates become separate records") {
  const auto records = read_all(lvm(segment("0", "0.25\t0.5", "\t1\t5\n\t2\t6\n\t3\t\n")));
  REQUIRE(records.size() == 2);
  CHECK(axis_of(records[0]) == Numbers{0, 0.25, 0.5});
  CHECK(axis_of(records[1]) == Numbers{0, 0.5});
}

TEST_CASE("a time column for each channel and empty channels are read") {
  const Record record = read_one(
      lvm("Channels\t3\nY_Unit_Label\tV\t\tg\t\tN\nDelta_X\t1\t\t1\t\t1\n***End_of_Header***\n"
          "X_Value\tu\tX_Value\ta\tX_Value\tF\tComment\n0\t1\t0\t3\t0\t\n0.5\t2\t0.5\t4\t0.5\t\n"));
  CHECK(axis_of(record) == Numbers{0, 0.5});
  CHECK(numbers(record, "a [g]") == Numbers{3, 4});
  CHECK(numbers(record, "F") == Numbers{gap, gap});
}

TEST_CASE("commas as separators with special blocks and a frequency axis are read") {
  const Record record = read_one(
      "LabVIEW Measurement,\nWriter_Version,2\nSeparator,Comma\n***End_of_Header***,\n"
      "Channels,1,\nX_Dimension,Frequency,\n***Start_Special***\n1,2\n***End_Special***\n"
      "***End_of_Header***,,\nX_Value,left\\2C top,Comment\n10,1.5\n20,2.5\n");
  CHECK(record.axis->unit == "Hz");
  CHECK(numbers(record, "left, top") == Numbers{1.5, 2.5});
}

TEST_CASE("a damaged LVM file is refused with its line") {
  CHECK_THAT(refusal(lvm(segment("0", "1\t1", ""))), Says("without a row of data"));
  CHECK_THAT(refusal(lvm(segment("0", "1\t1", "\t1\t2\n\t1\tx\n"))), Says("line 17: 'x'"));
  CHECK_THAT(refusal(lvm(segment("0", "0\t0", "\t1\t2\n"))), Says("ReadOptions::rate_hz"));
}

TEST_CASE("an LVM file that is cut in its data says so") {
  const std::string header =
      "LabVIEW Measurement\t\nWriter_Version\t2\n***End_of_Header***\n\nChannels\t1\nSamples\t3\n"
      "Delta_X\t0.5\n***End_of_Header***\nX_Value\ty\n";
  const std::string rows = "0.0\t1.25\n0.5\t2.25\n1.0\t3.25\n";
  CHECK(read_one(header + rows).warnings.empty());
  for (std::size_t size = rows.find('\n'); size < rows.size(); ++size) {
    CAPTURE(size);
    CHECK_THAT(warning_codes(read_one(header + rows.substr(0, size))), Says("cut_short"));
  }
  CHECK(warning_codes(read_one(header + rows + "\nChannels\t1\n")) == "cut_short");
}

}  // namespace lvm_test
