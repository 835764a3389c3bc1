// NumPy wrote the files.
#include <fstream>
#include <iterator>
#include <random>
#include <string>

#include "support/data.hpp"
#include "support/records.hpp"

#ifdef GREYFIT_HAS_WORKBOOK
#include "greyfit/io/npz.hpp"
#endif

namespace numpy_test {

using namespace greyfit;
using namespace testing;

std::string matrix_bytes() {
  std::ifstream file(source_path("tests/io/cases/matrix.npy"), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST_CASE("a NumPy matrix gives a channel for each column") {
  const Record record = read_one(matrix_bytes());
  CHECK(axis_of(record) == Numbers{0, 0.5, 1});
  CHECK(numbers(record, 2) == Numbers{1.5, -2, 3});
  CHECK_THAT(refusal(matrix_bytes(), {.limits = {.values = 5}}), Says("limit of 5"));
}

TEST_CASE("a NumPy file that is cut or garbled is refused or has no more values") {
  const std::string whole = matrix_bytes();
  for (std::size_t size = 6; size < whole.size(); ++size) {
    CHECK_THROWS_AS(read_all(whole.substr(0, size)), FileError);
  }
  std::mt19937 random(1);
  const std::string letters = "0189(),'[] <>fcMU";
  int refused = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::string bytes = whole;
    const std::size_t at = 6 + random() % 64;
    bytes[at] = letters[random() % letters.size()];
    try {
      const Index rows = read_all(bytes).front().rows();
      CHECK(rows <= 6);
    } catch (const FileError&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
}

#ifdef GREYFIT_HAS_WORKBOOK

TEST_CASE("a NumPy archive gives every type and order and names the rest") {
  const Record record =
      read_record(source_path("tests/io/cases/arrays.npz"), {.npz_reader = read_npz});
  CHECK((record.origin == 1'709'251'200 && axis_of(record) == Numbers{1e-9, 2e-9, 4e-9}));
  CHECK(numbers(record, "rows(:,2)") == Numbers{1.5, -2, 3});
  CHECK(numbers(record, "columns(:,2)") == Numbers{1.5, -2, 3});
  CHECK(numbers(record, "counts") == Numbers{-3, 4, -32768});
  CHECK(numbers(column(record, "z").imaginary) == Numbers{2, 0, -1});
  CHECK((column(record, "x").unit == "mm" && numbers(record, "n") == Numbers{7, 8, 9}));
  CHECK(record.constants.at("mass") == 2.5);
  REQUIRE(record.warnings.size() == 4);
  CHECK_THAT(record.warnings[2].message, Says("'pickled'"));
}

#endif

}  // namespace numpy_test
