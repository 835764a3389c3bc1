#include <string>

#include "support/records.hpp"

namespace columns_test {

using namespace greyfit;
using namespace testing;

TEST_CASE("a column is found by name or position") {
  const Record record =
      read_one("Force [kN],time [ms],T,torque_Nm,Gap (left)\n1,0,3,5,7\n2,500,4,6,8\n");
  for (const Column& name : {Column("force"), Column("FORCE [kN]"), Column("Force (kn)"),
                             Column("force[kN]"), Column(1), Column("1")}) {
    CAPTURE(name.text());
    CHECK(numbers(record, name) == Numbers{1, 2});
  }
  CHECK(&column(record, 2) == &*record.axis);
  CHECK(&column(record, "time [ms]") == &*record.axis);
  CHECK(numbers(record, "gap") == Numbers{7, 8});
  CHECK(numbers(record, "Gap (left)") == Numbers{7, 8});
  CHECK(numbers(record, "torque") == Numbers{5, 6});
  CHECK(find_column(record, "force [N]") == nullptr);
  CHECK(find_column(record, 0) == nullptr);
  CHECK_THROWS_WITH(column(record, 6), Says("1 'Force [kN]', 2 'time [s]', 3 'T'"));
}

TEST_CASE("a name that fits twice is refused unless its case or unit decides") {
  const Record record = read_one("x,x,v,V,p [Pa],p [bar]\n1.5,2,3,4,5,6\n");
  CHECK_THROWS_WITH(column(record, "x"), Says("1 'x', 2 'x'"));
  CHECK(numbers(record, "V") == Numbers{4});
  CHECK(numbers(record, "p [bar]") == Numbers{6});
}

TEST_CASE("an experiment takes the chosen columns") {
  const std::string text = "time,u,y,note\n0,1,3,a\n0.5,2,4,b\n";
  const Experiment run = to_experiment(read_one(text), {.inputs = {"u"}});
  CHECK(numbers(run.axis) == Numbers{0, 0.5});
  CHECK(numbers(run.inputs) == Numbers{1, 2});
  CHECK(numbers(run.outputs) == Numbers{3, 4});
  CHECK(to_experiment(read_one(text), {.outputs = {"y", 2}}).outputs(1, 1) == 2);
  CHECK_THAT(refusal(text), Says("say which column"));
  CHECK_THAT(refusal(text, {}, {.outputs = {1}}), Says("is the axis"));
  CHECK_THAT(refusal(text, {}, {.outputs = {"note"}}), Says("holds text"));
  CHECK_THAT(refusal("time,y\n0,\n0.5,\n", {}, {.outputs = {"y"}}), Says("has no values"));
}

TEST_CASE("a record splits by a column and remembers its lines") {
  const Record record = read_one("specimen,x\nB,1.5\nA,2\n\nB,3\n");
  const std::vector<Record> parts = split_by(record, "specimen");
  REQUIRE(parts.size() == 2);
  CHECK(parts[0].name == "file, specimen B");
  CHECK(numbers(parts[0], "x") == Numbers{1.5, 3});
  CHECK(parts[0].line_of(1) == 5);
  CHECK(parts[1].line_of(0) == 3);
  CHECK_THROWS_WITH(split_by(read_one("id,x\n1,1.5\n,2\n"), "id"), Says("line 3"));
}

}  // namespace columns_test
