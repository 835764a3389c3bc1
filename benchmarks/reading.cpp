// Reading a long log, against pandas.read_csv with its default C engine.
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <fstream>
#include <string>

#include "greyfit/io/read.hpp"
#include "support/comparison.hpp"

namespace {

// Time to the millisecond, a channel with six decimals, one with an exponent, and one with all
// 17 digits, which is the slowest kind for us to round correctly.
std::filesystem::path write_log(int rows) {
  std::filesystem::path path = bench::scratch_path("log.csv");
  std::ofstream file(path, std::ios::binary);
  file << "time [s],force [N],position [m],angle [rad]\n";
  std::array<char, 128> line{};
  for (int row = 0; row < rows; ++row) {
    const double time = 1e-3 * row;
    std::snprintf(line.data(), line.size(), "%.3f,%.6f,%.7e,%.17g\n", time,
                  20 + 90 * std::sin(3 * time), 1e-3 * (0.5 + std::cos(7 * time)),
                  0.2 + std::sin(11 * time));
    file << line.data();
  }
  return path;
}

bench::Comparison against_pandas() {
  const std::filesystem::path path = write_log(1'000'000);
  const std::vector<double> peer = bench::run_python_peer("read_csv.py", {path.string()});
  const greyfit::Record record = greyfit::read_record(path);
  bench::require_equal("rows", static_cast<double>(record.rows()), peer.at(1), 0);
  for (int position = 1; position <= 4; ++position) {
    const greyfit::Channel& channel = greyfit::column(record, position);
    bench::require_equal("the sum of " + channel.name, channel.values.sum(),
                         peer.at(static_cast<std::size_t>(position) + 1), 1e-11);
  }
  return {.ours = [path] { static_cast<void>(greyfit::read_record(path)); },
          .peer_seconds = peer.at(0)};
}

const bench::Registration row{"csv_vs_pandas", "Read a CSV file of 1 million rows and 4 columns",
                              "pandas", against_pandas};

}  // namespace
