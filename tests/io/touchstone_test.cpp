#include <complex>
#include <string>

#include "support/data.hpp"
#include "support/records.hpp"

namespace touchstone_test {

using namespace greyfit;
using namespace testing;

TEST_CASE("a Touchstone file is read by its option line") {
  const std::string text = GENERATE(as<std::string>{}, "! VNA\n# GHz S RI R 50\n2.5 0 0.1 ! a\n",
                                    "# mhz db s\n2500 -20 90\n", "# R 75 S\n2.5 0.1 90\n",
                                    "# kHz Z MA R 50\n2.5e6 0.002 90\n");
  CAPTURE(text);
  const FrequencyResponse response = to_frequency_response(read_one(text));
  CHECK(response.frequency_hz[0] == 2.5e9);
  CHECK(std::abs(response.values[0] - std::complex(0.0, 0.1)) < 1e-15);
}

TEST_CASE("two ports are stored by columns and more by rows") {
  const Record two = read_one("# Hz S RI\n5 11 0 21 0 12 0 22 0\n4 2.5 0.5 45 10\n");
  CHECK((numbers(two, "S21") == Numbers{21} && warning_codes(two) == "footer"));
  const Scratch scratch;
  const Record three = read_record(
      scratch.write("a.S3P", "# RI\n5 11 0 12 0 13 0\n21 0 22 0 23 0\n31 0 32 0 33 0\n"));
  CHECK((numbers(three, "S21") == Numbers{21} && axis_of(three) == Numbers{5e9}));
}

TEST_CASE("what is not read of Touchstone is refused by name") {
  for (const char* text : {"[Version] 2.0\n# GHz S MA R 50\n1 2 3\n", "# GHz H MA\n1 2 3\n",
                           "# GHz S MA\n1 2 3\n2 3\n", "# GHz S MA\n1 2 x\n", "# GHz S MA\n"}) {
    CHECK_THAT(refusal(text), Says("Touchstone"));
  }
  CHECK(read_one("# Hz dB\n1.5 2\n2.5 3\n").rows() == 2);
}

}  // namespace touchstone_test
