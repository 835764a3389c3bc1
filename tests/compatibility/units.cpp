// Units, and what a reader keeps of them, as of release 0.3.
#include <greyfit/greyfit.hpp>

#include "expect.hpp"

namespace unit_programs {

using namespace greyfit;
using namespace compatibility;

void multiply_dimensions() {
  using namespace greyfit::dimension;
  expect(Dimensions{.powers = {1, 1, -2, 0, 0, 0}} == force && mass * acceleration == force);
  expect(torque / length.pow(3) == pressure && voltage * current == power);
  expect(velocity / length == frequency && frequency * dimension::time == none);
  expect(temperature != amount);
}

void read_units() {
  const Unit stiffness = find_unit("kN").value() / find_unit("mm").value();
  expect_close(stiffness.factor, 1e6);
  expect(stiffness.dimensions == dimension::force / dimension::length && stiffness.labels.empty());
  expect((stiffness * stiffness.pow(-1)).is(dimension::none) && si_symbol(stiffness) == "N/m");
  expect_close(find_unit("g", dimension::acceleration).value().factor, 9.80665);
  expect_close(find_unit("degC").value().zero, 273.15);
  expect(find_unit("deg").value().angle == 1 && find_unit("Hz").value().cycles == 1);
  expect(unit_readings("cells", UnknownWords::refuse).empty());
  expect(!unit_readings("cells", UnknownWords::label).at(0).converts_to(Unit{}));
}

void convert() {
  const Conversion warm = conversion("degC", "K", "the column");
  expect_close(warm(20), 20 * warm.factor + warm.offset);
  expect_close(warm.inverse()(293.15), 20);
  expect(conversion(Unit{}, Unit{}).is_identity() && !find_conversion("m", "s"));
}

void read_a_heading() {
  write_file(written_folder / "stroke.csv", "time [ms],x_mm\n0,1\n2,3\n");
  const ReadOptions options{.limits = {.unpacked_bytes = 1 << 20},
                            .workbook_reader = nullptr,
                            .npz_reader = nullptr,
                            .sheet = ""};
  const Record record = read_record(written_folder / "stroke.csv", options);
  const Channel& stroke = column(record, "x");
  expect(record.time_unit == "ms" && stroke.unit == "mm");
  expect(stroke.point == TestPoint{.node = 0, .direction = 0} && stroke.reference == stroke.point);
  expect(stroke.reciprocal_kind == ResponseKind::other);
}

const bool listed = enlist("units", {multiply_dimensions, read_units, convert, read_a_heading});

}  // namespace unit_programs
