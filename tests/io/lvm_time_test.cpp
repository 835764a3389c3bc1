#include <string>

#include "support/data.hpp"
#include "support/records.hpp"

namespace lvm_time_test {

using namespace greyfit;
using namespace testing;

const std::string file_header =
    "LabVIEW "
    "Measurement\t\nWriter_Version\t2\nDate\t2024/03/"
    "01\nTime\t12:00:00\n***End_of_Header***\t\n\t\n";

std::string segment(const std::string& tags, const std::string& rows,
                    const std::string& names = "X_Value\tfast\tslow") {
  return "Channels\t2\n" + tags + "\n***End_of_Header***\n" + names + "\tComment\n" + rows;
}

// Two writes, each of four fast samples and two slow ones.
std::string two_rates(const std::string& samples = "4\t2") {
  return file_header + segment("Samples\t" + samples + "\nX0\t0\t0\nDelta_X\t0.25\t0.5",
                               "0\t1\t11\n0.25\t2\t12\n0.5\t3\t\n0.75\t4\t\n"
                               "1\t5\t13\n1.25\t6\t14\n1.5\t7\t\n1.75\t8\t\n");
}

TEST_CASE("beside one X column a slower channel has its own Delta_X in every write") {
  const auto records = read_all(two_rates(GENERATE("4\t2", "6\t3")));
  REQUIRE(records.size() == 2);
  CHECK(records[0].rows() == 8);
  CHECK(axis_of(records[1]) == Numbers{0, 0.5, 1, 1.5});
  CHECK(numbers(records[1], "slow") == Numbers{11, 12, 13, 14});
  CHECK(records[1].line_of(2) == records[0].line_of(4));
}

TEST_CASE("the X column belongs to the channel with the most samples") {
  const auto records =
      read_all(file_header + segment("Delta_X\t0.5\t0.25", "0\t1\t5\n0.25\t2\t6\n0.5\t\t7\n",
                                     "X_Value\tslow\tfast"));
  REQUIRE(records.size() == 2);
  CHECK(axis_of(records[0]) == Numbers{0, 0.5});
  CHECK(axis_of(records[1]) == Numbers{0, 0.25, 0.5});
}

TEST_CASE("a column picks its record") {
  const Scratch scratch;
  const auto path = scratch.write("two.lvm", two_rates());
  for (const Column& slow : {Column("slow"), Column(3)}) {
    CHECK(read_record(path, {.columns = {slow, Column()}}).rows() == 4);
    CHECK(read_record(path, {.time = 1, .columns = {slow}}).rows() == 4);
  }
  CHECK(read_records(path, {.columns = {"fast"}}).size() == 1);
  CHECK(warning_codes(read_record(path)) == "other_records");
  CHECK(read_record(path).rows() == 8);
  CHECK_THROWS_WITH(read_record(path, {.columns = {"fast", "slow"}}), Says("different records"));
  CHECK_THROWS_WITH(read_record(path, {.columns = {"absent"}}),
                    Says("no column 'absent'") && Says("slow"));
}

TEST_CASE("a late channel starts at its own X0") {
  const Record late =
      read_record(source_path("tests/io/cases/late_channel.lvm"), {.columns = {"b"}});
  CHECK(late.axis->values[0] == 0.5);
  CHECK_THAT(late.axis->values[3], WithinAbs(0.503, 1e-15));
}

TEST_CASE("channels that count X0 from different starts stay together") {
  const Record record =
      read_one(file_header + segment("Samples\t2\t2\nDate\t2024/03/01\t2024/03/01\n"
                                     "Time\t12:01:00.5\t12:01:00\nX0\t0\t60\nDelta_X\t0.25\t0.25",
                                     "0\t1\t5\n0.25\t2\t6\n"));
  CHECK(record.channels.size() == 2);
  CHECK_THAT(record.warnings.at(0).message, Says("'slow' is stamped 0.5 s earlier"));
}

TEST_CASE("channels within half a sample of each other stay together") {
  const Record record =
      read_one(file_header + segment("X0\t0\t0.01\nDelta_X\t0.25\t0.25", "0\t1\t5\n0.25\t2\t6\n"));
  CHECK_THAT(record.warnings.at(0).message, Says("'slow' is stamped 0.01 s later"));
}

TEST_CASE("one value in each write stays in its row") {
  const Record record =
      read_one(file_header + segment("Samples\t2\t1\nDelta_X\t0.25\t1",
                                     "0\t1\t5\n0.25\t2\t\n0.5\t3\t6\n0.75\t4\t\n"));
  CHECK(numbers(record, "slow") == Numbers{5, gap, 6, gap});
}

TEST_CASE("the padding of a slower channel with its own X column is dropped") {
  const auto records =
      read_all(file_header + segment("Samples\t2\t\t1",
                                     "0\t1\t0\t5\n0.25\t2\t\t\n0.5\t3\t0.5\t6\n0.75\t4\t\t\n",
                                     "X_Value\tfast\tX_Value\tslow"));
  REQUIRE(records.size() == 2);
  CHECK(axis_of(records[1]) == Numbers{0, 0.5});
}

TEST_CASE("segments join where their Time tags carry on") {
  const Record record = read_record(source_path("tests/io/cases/segments.lvm"));
  REQUIRE(record.rows() == 12);
  CHECK((record.axis->values - 0.001 * column(record, "a").values).cwiseAbs().maxCoeff() < 1e-15);

  const auto at = [](const std::string& date, const std::string& time) {
    return segment(
        "Date\t" + date + "\t" + date + "\nTime\t" + time + "\t" + time + "\nDelta_X\t0.5\t0.5",
        "\t1\t5\n\t2\t6\n\n");
  };
  const std::string first = file_header + at("2024/03/01", "23:59:59,5");
  CHECK(axis_of(read_one(first + at("2024/03/02", "00:00:00,5"))) == Numbers{0, 0.5, 1, 1.5});
  CHECK(read_all(first + at("2024/03/02", "00:00:03")).size() == 2);
}

TEST_CASE("Delta_X is reported as rounded unless it is round or has more digits") {
  CHECK(warning_codes(read_record(source_path("tests/io/cases/rounded_step.lvm"))) ==
        "rounded_interval");
  for (const std::string step : {"0.003000", "0.000250", "4.100000E-4"}) {
    CHECK(
        warning_codes(read_one(file_header +
                               segment(detail::concat("Delta_X\t", step, "\t", step), "\t1\t5\n")))
            .empty());
  }
}

TEST_CASE("a strain channel of a laboratory's LVM file is found by its position") {
  REQUIRE_DATA("ring_downs/driven_beam.lvm");
  const Record record = read_record(data_path("ring_downs/driven_beam.lvm"), {.columns = {3, 10}});
  const Experiment run = to_experiment(record, {.outputs = {3}, .inputs = {10}});
  CHECK((run.samples() == 29000 && run.axis[28999] == 28.999 && run.outputs(0, 0) == 0.000211));
}

}  // namespace lvm_time_test
