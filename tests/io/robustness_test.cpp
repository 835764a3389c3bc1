#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>

#include "support/records.hpp"

namespace robustness_test {

using namespace greyfit;
using namespace testing;

// A random table in a random dialect, and the values that the C library reads from its cells.
struct RandomTable {
  std::string text;
  std::vector<Numbers> columns;

  RandomTable(std::mt19937_64& random, std::size_t rows) : columns(2 + random() % 4) {
    const char delimiter = ",;\t| "[random() % 5];
    const bool comma = delimiter != ',' && random() % 2 == 0;
    const std::string line_end = std::array{"\n", "\r\n", "\r"}[random() % 3];
    const std::string row_end = (random() % 4 == 0 ? std::string(1, delimiter) : "") + line_end;
    const std::string quote = random() % 4 == 0 ? "\"" : "";
    text = random() % 2 == 0 ? "Run 12 of the rig" + line_end + line_end : "";
    text += "time";
    for (std::size_t at = 1; at < columns.size(); ++at) {
      text += detail::concat(delimiter, quote, "channel_", at, quote);
    }
    text += row_end;
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t at = 0; at < columns.size(); ++at) {
        std::string cell = at == 0 ? detail::concat(row, ".25") : number(random);
        const bool empty = at > 0 && row > 0 && delimiter != ' ' && random() % 20 == 0;
        columns[at].push_back(empty ? gap : std::strtod(cell.c_str(), nullptr));
        std::ranges::replace(cell, '.', comma ? ',' : '.');
        text.append(at > 0 ? 1 : 0, delimiter)
            .append(quote)
            .append(empty ? "" : cell)
            .append(quote);
      }
      text += row_end;
    }
  }

  static std::string number(std::mt19937_64& random) {
    const double value =
        std::ldexp(static_cast<double>(random()) - 9e18, static_cast<int>(random() % 120) - 130);
    std::array<char, 64> cell{};
    const int digits = static_cast<int>(random() % 22);
    std::snprintf(cell.data(), cell.size(), random() % 2 == 0 ? "%.*e" : "%.*f", digits, value);
    return cell.data();
  }
};

TEST_CASE("random tables come back to the last bit") {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    // A few are longer than the lines that decide the layout, and than one block of the file.
    const RandomTable table(random, trial % 25 == 0 ? 4000 : 2 + random() % 20);
    CAPTURE(trial, table.text.substr(0, 400));
    const Record record = read_one(table.text);
    REQUIRE(record.channels.size() + 1 == table.columns.size());
    CHECK(axis_of(record) == table.columns[0]);
    for (std::size_t at = 1; at < table.columns.size(); ++at) {
      CHECK(numbers(record, detail::concat("channel_", at)) == table.columns[at]);
    }
  }
}

TEST_CASE("a table that is cut short keeps its whole rows or is refused") {
  std::mt19937_64 random(2);
  int accepted = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const RandomTable table(random, 30);
    const std::size_t size = table.text.size() / 4 + random() % (table.text.size() / 2);
    CAPTURE(trial, table.text.substr(0, size));
    try {
      const Record record = read_all(table.text.substr(0, size)).front();
      Numbers found = numbers(record, 2);
      found.pop_back();
      CHECK(found ==
            Numbers(table.columns[1].begin(), table.columns[1].begin() + record.rows() - 1));
      ++accepted;
    } catch (const FileError& error) {
      CHECK_THAT(error.what(), Says("line"));
    }
  }
  CHECK(accepted > 150);
}

TEST_CASE("stamps and labels far down a file read as the first ones do") {
  const std::string quote = GENERATE("", "\"");
  std::string text = "time,label,x\n";
  Numbers seconds;
  Numbers labels;
  for (int row = 0; row < 3000; ++row) {
    text += detail::concat(quote, "2024-03-01T10:", row / 60, ":", row % 60, ".5", quote, ",",
                           quote, "part ", row / 700, quote, row % 9 == 0 ? " ," : ",", row, "\n");
    seconds.push_back(row + 0.5);
    labels.push_back(std::floor(row / 700.0));
  }
  const Record record = read_one(text);
  CHECK(axis_of(record) == seconds);
  CHECK(numbers(record, "label") == labels);
  CHECK_THAT(refusal(text + "2024-03-01T10:50:00.5,part 4,1x\n"), Says("line 3002: '1x'"));
}

TEST_CASE("numbers at the edges of double are rounded correctly") {
  const Record record = read_one(
      "x\n9007199254740993\n4.9e-324\n1e-999\n1.7976931348623157e308\n"
      "0.1000000000000000055511151231257827\n18446744073709551617\n1e23\n1e999\n");
  CHECK(numbers(record, 1) == Numbers{9007199254740992.0, 4.9e-324, 0, 1.7976931348623157e308, 0.1,
                                      18446744073709551616.0, 1e23, gap});
}

}  // namespace robustness_test
