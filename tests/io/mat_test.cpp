#ifdef GREYFIT_HAS_MATIO

#include "greyfit/io/mat.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>

#include "support/data.hpp"
#include "support/records.hpp"

namespace mat_test {

using namespace greyfit;
using namespace testing;

matvar_t* matrix(const char* name, std::size_t rows, Numbers values) {
  std::array<std::size_t, 2> size{rows, values.size() / rows};
  return Mat_VarCreate(name, MAT_C_DOUBLE, MAT_T_DOUBLE, 2, size.data(), values.data(), 0);
}

matvar_t* cell(const char* name, std::vector<matvar_t*> members) {
  std::array<std::size_t, 2> size{1, members.size()};
  return Mat_VarCreate(name, MAT_C_CELL, MAT_T_CELL, 2, size.data(),
                       static_cast<void*>(members.data()), 0);
}

std::filesystem::path save(const Scratch& scratch, const std::vector<matvar_t*>& variables,
                           matio_compression compression = MAT_COMPRESSION_NONE,
                           mat_ft version = MAT_FT_MAT5) {
  mat_t* file = Mat_CreateVer(scratch.path("test.mat").c_str(), nullptr, version);
  REQUIRE(file != nullptr);
  for (matvar_t* variable : variables) {
    CHECK(Mat_VarWrite(file, variable, compression) == 0);
    Mat_VarFree(variable);
  }
  Mat_Close(file);
  return scratch.path("test.mat");
}

const ReadOptions with_matio{.mat_reader = read_mat};

TEST_CASE("vectors of one length make a record in each version of the MAT format") {
  const mat_ft version = GENERATE(MAT_FT_MAT4, MAT_FT_MAT5, MAT_FT_MAT73);
  const Scratch scratch;
  const auto path = save(
      scratch,
      {matrix("y", 2, {1, 4, 2, 5, 3, 6}), matrix("t", 1, {0, 0.5, 1}), matrix("mass", 1, {7})},
      MAT_COMPRESSION_NONE, version);
  const Record record = read_record(path, with_matio);
  CHECK(axis_of(record) == Numbers{0, 0.5, 1});
  CHECK(numbers(record, "y(2,:)") == Numbers{4, 5, 6});
  CHECK(record.constants.at("mass") == 7);
  CHECK_THROWS_WITH(read_record(path), Says("libmatio-dev"));
}

TEST_CASE("cells pair up by index and name") {
  const Scratch scratch;
  const auto pair = [](const char* name, double first) {
    return cell(name, {matrix(nullptr, 2, {first, first + 0.5}),
                       matrix(nullptr, 2, {first + 1, first + 1.5})});
  };
  const auto path =
      save(scratch,
           {pair("time_fit", 0), pair("time_check", 10), pair("y_fit", 20), pair("y_check", 30)},
           MAT_COMPRESSION_ZLIB);
  const auto records = read_records(path, with_matio);
  REQUIRE(records.size() == 4);
  CHECK(axis_of(records[2]) == Numbers{1, 1.5});
  CHECK(numbers(records[2], "y_fit{2}") == Numbers{21, 21.5});
}

TEST_CASE("a struct gives integers and complex values and its own rate") {
  std::array<std::size_t, 2> size{2, 1};
  std::array<std::int16_t, 2> counts{-3, 4};
  Numbers real{1, 2};
  Numbers imaginary{3, 4};
  mat_complex_split_t parts{real.data(), imaginary.data()};
  std::array<const char*, 3> fields{"counts", "z", "Fs"};
  std::array<std::size_t, 2> one{1, 1};
  matvar_t* test = Mat_VarCreateStruct("test", 2, one.data(), fields.data(), 3);
  Mat_VarSetStructFieldByIndex(
      test, 0, 0,
      Mat_VarCreate(nullptr, MAT_C_INT16, MAT_T_INT16, 2, size.data(), counts.data(), 0));
  Mat_VarSetStructFieldByIndex(
      test, 1, 0,
      Mat_VarCreate(nullptr, MAT_C_DOUBLE, MAT_T_DOUBLE, 2, size.data(), &parts, MAT_F_COMPLEX));
  Mat_VarSetStructFieldByIndex(test, 2, 0, matrix(nullptr, 1, {4}));
  const Scratch scratch;
  const Record record = read_record(save(scratch, {test}), with_matio);
  CHECK(axis_of(record) == Numbers{0, 0.25});
  CHECK(numbers(record, "test.counts") == Numbers{-3, 4});
  CHECK(numbers(column(record, "test.z").imaginary) == imaginary);
}

TEST_CASE("a MAT file that is cut short or too large is refused") {
  const Scratch scratch;
  const auto path = save(scratch, {matrix("y", 4, {1, 2, 3, 4})});
  CHECK_THROWS_WITH(read_record(path, {.limits = {.values = 3}, .mat_reader = read_mat}),
                    Says("limit of 3"));
  for (auto size = std::filesystem::file_size(path); size-- > 0;) {
    std::filesystem::resize_file(path, size);
    CHECK_THROWS_AS(read_record(path, with_matio), FileError);
  }
}

TEST_CASE("damage inside a compressed MAT variable is noticed") {
  const Scratch scratch;
  Numbers values(500);
  std::ranges::generate(values, [angle = 0.0]() mutable { return std::sin(++angle); });
  const auto path = save(scratch, {matrix("y", 500, values)}, MAT_COMPRESSION_ZLIB);
  CHECK(numbers(read_record(path, with_matio), "y") == values);
  std::fstream(path, std::ios::in | std::ios::out | std::ios::binary).seekp(2000) << "abcd";
  CHECK_THROWS_WITH(read_record(path, with_matio), Says("damaged"));
}

std::vector<Record> read_case(const std::string& name, ReadOptions options = {}) {
  options.mat_reader = read_mat;
  return read_records(source_path("tests/io/cases/" + name), options);
}

matvar_t* singles(const char* name, std::vector<float> values) {
  std::array<std::size_t, 2> size{values.size(), 1};
  return Mat_VarCreate(name, MAT_C_SINGLE, MAT_T_SINGLE, 2, size.data(), values.data(), 0);
}

TEST_CASE("the signals of Simulink's structure with time are on its time") {
  const auto records = read_case("scope_struct.mat");
  REQUIRE(records.size() == 1);
  CHECK(records[0].axis->name == "ScopeData.time");
  CHECK(column(records[0], "pos").name == "ScopeData.signals(1).values");
  CHECK(column(records[0], "vel").values[0] == 2);
}

TEST_CASE("each run of a MAT file has its own rate") {
  const auto records = read_case("rate_per_run.mat");
  REQUIRE(records.size() == 2);
  CHECK((axis_of(records[0])[1] == 0.01 && axis_of(records[1])[1] == 0.005));
  const Scratch scratch;
  const auto path =
      save(scratch, {cell("y", {matrix(nullptr, 2, {3, 1}), matrix(nullptr, 2, {4, 1})}),
                     cell("fs", {matrix(nullptr, 1, {2}), matrix(nullptr, 1, {4})})});
  CHECK(axis_of(read_record(path, {.mat_reader = read_mat, .columns = {"y{2}"}})) ==
        Numbers{0, 0.25});
}

TEST_CASE("64-bit stamps keep their nanoseconds") {
  const Record record =
      read_case("nanoseconds.mat", {.time = GENERATE(Column(), Column("t"))}).at(0);
  CHECK(record.origin == 1.7e9);
  for (Index row = 0; row < record.rows(); ++row) {
    CHECK(record.axis->values[row] == static_cast<double>(row) / 1e6);
  }
}

TEST_CASE("a variable named s is not time beside a stated rate") {
  const Record record = read_case("path_named_s.mat").at(0);
  CHECK(axis_of(record)[100] == 1);
  CHECK(numbers(record, "s")[1] == 0.01005);
}

TEST_CASE("whatever a MAT file holds beside arrays is named") {
  CHECK_THAT(read_case("v7_timetable.mat").at(0).warnings.at(0).message, Says("'TT'"));
  const Record record = read_case("v73_handle_between.mat").at(0);
  CHECK_THAT(record.warnings.at(0).message, Says("'model'"));
  CHECK((find_column(record, "vel_2") != nullptr ||
         record.warnings.at(1).message.find("'vel_2'") != std::string::npos));
}

// A struct array; each element lists its fields' values.
matvar_t* structs(const char* name, std::vector<const char*> fields,
                  const std::vector<std::vector<matvar_t*>>& elements) {
  std::array<std::size_t, 2> size{1, elements.size()};
  matvar_t* array = Mat_VarCreateStruct(name, 2, size.data(), fields.data(),
                                        static_cast<unsigned>(fields.size()));
  for (std::size_t at = 0; at < elements.size(); ++at) {
    for (std::size_t field = 0; field < fields.size(); ++field) {
      Mat_VarSetStructFieldByIndex(array, field, at, elements[at][field]);
    }
  }
  return array;
}

TEST_CASE("a dSPACE signal is on the times of its raster whatever period is stated") {
  const auto row = [](const Numbers& values) { return matrix(nullptr, 1, values); };
  matvar_t* times = structs(nullptr, {"Data"}, {{row({0, 0.5, 1})}, {row({0, 0.25, 0.5})}});
  matvar_t* signals = structs(nullptr, {"Data", "XIndex"},
                              {{row({3, 1, 2}), row({2})}, {row({6, 4, 5}), row({1})}});
  const Scratch scratch;
  const auto path = save(
      scratch, {structs("run", {"X", "Y", "SamplingPeriod"}, {{times, signals, row({0.125})}})});
  const Record record = read_record(path, {.mat_reader = read_mat, .columns = {"run.Y(1).Data"}});
  CHECK(axis_of(record) == Numbers{0, 0.25, 0.5});
  CHECK(warning_codes(record) == "rate_differs");
}

TEST_CASE("a complex scalar keeps both its parts") {
  std::array<std::size_t, 2> one{1, 1};
  double real = 3;
  double imaginary = -4;
  mat_complex_split_t parts{&real, &imaginary};
  const Scratch scratch;
  const auto path =
      save(scratch, {matrix("y", 2, {3, 1}), Mat_VarCreate("z", MAT_C_DOUBLE, MAT_T_DOUBLE, 2,
                                                           one.data(), &parts, MAT_F_COMPLEX)});
  CHECK(read_record(path, with_matio).constants ==
        std::map<std::string, double>{{"real(z)", 3}, {"imag(z)", -4}});
}

TEST_CASE("32-bit time stamps are made even unless a sample is missing") {
  const bool summed = GENERATE(true, false);
  const double stated = GENERATE(5120.0, 0.0, 5000.0);
  std::vector<float> time(16384);
  for (std::size_t row = 1; row < time.size(); ++row) {
    time[row] =
        summed ? time[row - 1] + 1.0F / 5120 : static_cast<float>(static_cast<double>(row) / 5120);
  }
  const auto read = [&] {
    const Scratch scratch;
    return read_record(
        save(scratch, {singles("Time_domain", time), singles("y", std::vector<float>(time.size())),
                       matrix("Time_Sample_Rate", 1, {stated})}),
        with_matio);
  };
  const Record record = read();
  const Eigen::VectorXd exact = Eigen::VectorXd::LinSpaced(16384, 0, 16383.0 / 5120);
  CHECK((record.axis->values - exact).cwiseAbs().maxCoeff() < (stated == 5120 ? 1e-14 : 2e-7));
  CHECK(warning_codes(record) == "rounded_time");
  time.erase(time.begin() + 9000);
  CHECK(axis_of(read()) == Numbers(time.begin(), time.end()));
}

}  // namespace mat_test

#endif
