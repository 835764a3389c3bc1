#ifdef GREYFIT_HAS_MATIO

#include "greyfit/io/mat.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <fstream>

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

}  // namespace mat_test

#endif
