#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <cstdio>
#include <string>

#include "support/data.hpp"
#include "support/records.hpp"

namespace uff_test {

using namespace greyfit;
using namespace testing;

const std::string accelerance =
    "        18    0    0    0 NONE                 NONE\n"
    "        12    1    0    0 NONE                 m/s^2\n"
    "        13    0    1    0 NONE                 N\n";

std::string dataset(const std::string& layout, const std::string& data,
                    const std::string& type = "58", const std::string& quantities = accelerance) {
  return "    -1\n    " + type + "\nNONE\nNONE\nNONE\nNONE\nNONE\n" +
         "    4         1    1         0 NONE               1  -3 NONE              22   1\n" +
         layout + "\n" + quantities + "         0    0    0    0 NONE                 NONE\n" +
         data + "    -1\n";
}

enum class Form { text, little_endian, big_endian };

std::string encode(double value, bool wide, Form form) {
  if (form == Form::text) {
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), wide ? "%20.12E" : "%13.5E", value);
    return text.data();
  }
  const auto eight = std::bit_cast<std::array<char, 8>>(value);
  const auto four = std::bit_cast<std::array<char, 4>>(static_cast<float>(value));
  std::string bytes = wide ? std::string(eight.data(), 8) : std::string(four.data(), 4);
  if ((form == Form::big_endian) != (std::endian::native == std::endian::big)) {
    std::ranges::reverse(bytes);
  }
  return bytes;
}

TEST_CASE("all eight layouts are read as text and in both byte orders") {
  const int type = GENERATE(2, 4, 5, 6);
  const bool even = GENERATE(true, false);
  const Form form = GENERATE(Form::text, Form::little_endian, Form::big_endian);
  const bool wide = type == 4 || type == 6;
  const bool wide_abscissa = GENERATE(false, true) && wide;
  CAPTURE(type, even, form, wide_abscissa);
  const Numbers axis = even ? Numbers{10, 10.5, 11} : Numbers{1, 2, 8};
  const Numbers real{-1, 0.25, 1024};
  const Numbers imaginary{3, -0.125, 0};
  std::string data;
  for (std::size_t at = 0; at < 3; ++at) {
    data += even ? "" : encode(axis[at], wide_abscissa, form);
    data += encode(real[at], wide, form);
    data += type >= 5 ? encode(imaginary[at], wide, form) : "";
    data += form == Form::text ? "\n" : "";
  }
  const std::string number =
      form == Form::text
          ? "58"
          : detail::concat("58b ", form == Form::big_endian ? 2 : 1, " 2 11 ", data.size());
  const Record record =
      read_one(dataset(detail::concat(type, " 3 ", even, " 10.0 0.5 0.0"), data, number));
  CHECK(axis_of(record) == axis);
  CHECK(numbers(record, "1-Z/22+X") == real);
  CHECK(numbers(record.channels[0].imaginary) == (type >= 5 ? imaginary : Numbers{}));
  if (type >= 5) {
    const FrequencyResponse response = to_frequency_response(record);
    CHECK(response.kind == ResponseKind::accelerance);
    CHECK(response.unit == "(m/s^2)/N");
  }
}

TEST_CASE("Fortran numbers may touch") {
  const Record record = read_one(dataset(
      "2 6 1 0 1 0", "-3.09944E-004-2.50000E-0011.000000E+002\n  1.5D+01 1.00000-100-0.5\n"));
  CHECK(numbers(record, 2) == Numbers{-3.09944e-4, -0.25, 100, 15, 1e-100, -0.5});
}

TEST_CASE("the declared count rules but never drives an allocation") {
  CHECK(warning_codes(read_one(dataset("2 2 1 0 1 0", " 1.0 2.0 0.0 0.0\n"))).empty());
  const Record surplus = read_one(dataset("2 2 1 0 1 0", " 1.0 2.0 3.0\n"));
  CHECK(numbers(surplus, 2) == Numbers{1, 2});
  CHECK(warning_codes(surplus) == "surplus_values");
  CHECK_THAT(refusal(dataset("2 400000000 1 0 1 0", " 1.0 2.0\n")), Says("2 of the 400000000"));
  CHECK_THAT(refusal(dataset("2 400000000 1 0 1 0", "abcd", "58b 1 2 11 4")), Says("cut short"));
  CHECK_THAT(refusal(dataset("2 9000000000 1 0 1 0", " 1.0\n")), Says("limit"));
  CHECK_THAT(refusal(dataset("2 -1 1 0 1 0", " 1.0\n")), Says("line 9"));
  CHECK_THAT(refusal(dataset("2 1 1 0 1 0", "abcd", "58b 1 1 11 4")), Says("IEEE"));
}

TEST_CASE("other datasets are passed over and their units are used") {
  const std::string others =
      "    -1\n   151\n58\nmodel\n    -1\n    -1\n   164\n         7Inch\n 39.37\n    -1\n";
  const std::string bare =
      "18 0 0 0 NONE                 NONE\n8 0 0 0 NONE                 NONE\n"
      "13 0 0 0 NONE                 NONE\n";
  const Record record =
      read_one(others + dataset("5 1 1 0 1 0", " 1.0 2.0\n", "58", bare) + others);
  CHECK(record.channels[0].unit == "in/lbf");
  CHECK(record.channels[0].kind == ResponseKind::receptance);
  CHECK_THAT(refusal(others), Says("without a function"));
  CHECK(numbers(read_one("    -1\n    15\n    58\n    -1\n"), 1) == Numbers{-1, 15, 58, -1});
}

TEST_CASE("a label that contradicts the unit is reported") {
  const Record record = read_one(dataset("5 1 1 0 1 0", " 1.0 2.0\n", "58",
                                         "        18    0    0    0 NONE                 NONE\n"
                                         "         0    0    0    0 Receptance           (m/s)/N\n"
                                         "         0    0    0    0 NONE                 NONE\n"));
  CHECK(record.channels[0].kind == ResponseKind::mobility);
  CHECK(warning_codes(record) == "conflicting_kind");
}

TEST_CASE("time histories on one axis make one record") {
  const std::string history =
      "        17    0    0    0                 NONE                 (ms)\n"
      "         0    0    0    0 NONE                 m/s\xB2\n"
      "         0    0    0    0 NONE                 NONE\n";
  const Scratch scratch;
  const auto path =
      scratch.write("two.unv", dataset("2 2 1 0 250 0", " 1.0 2.0\n", "58", history) +
                                   dataset("2 2 1 0 250 0", " 3.0 4.0\n", "58", history));
  CHECK(read_records(path).size() == 2);
  const Record record = read_record(path);
  CHECK(axis_of(record) == Numbers{0, 0.25});
  CHECK(numbers(record, 3) == Numbers{3, 4});
  CHECK(column(record, 3).unit == "m/s²");
}

// A function of this type and these directions, at a node and against node 9.
std::string placed(int type, int node, int direction, int reference, const std::string& dataset) {
  std::array<char, 81> line{};
  std::snprintf(line.data(), line.size(), "%5d%10d%5d%10d %-10s%10d%4d %-10s%10d%4d", type, 1, 1, 0,
                "NONE", node, direction, "NONE", 9, reference);
  return std::string(dataset).replace(dataset.find("    4         1"), 80, line.data());
}

TEST_CASE("a response is named by its nodes and turned to the positive axes") {
  const std::string function = dataset("5 1 1 10 1 0", " 1.0 2.0\n");
  const auto records = read_all(placed(4, 7, -3, 3, function) + placed(4, 2, -3, -1, function) +
                                placed(12, 2, 3, 3, function));
  REQUIRE(records.size() == 3);
  CHECK(records[0].channels[0].point == TestPoint{7, -3});
  CHECK(records[1].channels[0].reference == TestPoint{9, -1});
  CHECK(to_frequency_response(records[0]).name == "file, 7-Z/9+Z");
  CHECK(to_frequency_response(records[0]).values[0] == std::complex(-1.0, -2.0));
  CHECK(to_frequency_response(records[1]).values[0] == std::complex(1.0, 2.0));
  CHECK_THROWS_WITH(to_frequency_response(records[2]), Says("as spectrum"));
}

TEST_CASE("force over motion is known by its data types alone") {
  const FrequencyResponse response = to_frequency_response(read_one(
      placed(4, 1, 3, 3,
             dataset("5 2 1 10 1 0", " 0.0 2.0 0.0 0.0\n", "58",
                     "18 0 0 0 NONE                 NONE\n13 0 0 0 NONE                 NONE\n"
                     "11 0 0 0 NONE                 NONE\n"))));
  CHECK(response.kind == ResponseKind::mobility);
  CHECK((response.values[0] == std::complex(0.0, -0.5) && std::isnan(response.values[1].real())));
}

TEST_CASE("each hit of a roving hammer is a record of its own") {
  const auto history = [](int node, const std::string& values) {
    const std::string none = "0 0 0 0 NONE                 NONE\n";
    return placed(1, node, 3, 0, dataset("2 2 1 0 0.5 0", values, "58", none + none + none));
  };
  const auto records = read_all(history(1, "1.0 1.5\n") + history(5, "2.0 2.5\n") +
                                history(2, "3.0 3.5\n") + history(5, "4.0 4.5\n"));
  REQUIRE(records.size() == 2);
  CHECK((numbers(records[0], 3) == Numbers{2, 2.5} && numbers(records[1], 2) == Numbers{3, 3.5}));
  CHECK(column(records[1], 2).point.node == 2);
}

TEST_CASE("a Universal File that is cut anywhere is refused or whole") {
  const std::string binary =
      encode(1.5, true, Form::little_endian) + encode(2.25, true, Form::little_endian);
  for (const std::string& whole : {dataset("2 2 1 0 1 0", "  1.50000E+00  2.25000E+00\n"),
                                   dataset("4 2 1 0 1 0", binary, "58b 1 2 11 16")}) {
    for (std::size_t size = whole.find("58") + 2; size < whole.size() - 1; ++size) {
      CAPTURE(size);
      CHECK_THROWS_AS(read_all(whole.substr(0, size)), FileError);
    }
    CHECK(numbers(read_one(whole.substr(0, whole.size() - 1)), 2) == Numbers{1.5, 2.25});
  }
}

}  // namespace uff_test
