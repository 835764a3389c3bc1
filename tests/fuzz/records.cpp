#include "records.hpp"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

#include "greyfit/io/read.hpp"

namespace fuzz {
namespace {

void check(const greyfit::Record& record) {
  bool sound = record.rows() > 0;
  for (const greyfit::Channel& channel : record.channels) {
    const auto labels = static_cast<double>(channel.labels.size());
    sound = sound && channel.values.size() == record.rows() &&
            (channel.imaginary.size() == 0 || channel.imaginary.size() == record.rows()) &&
            (labels == 0 || !(channel.values.array() >= labels).any());
  }
  if (!sound) {
    std::abort();
  }
}

// The last byte chooses the options, so that a plain file is a seed as it stands.
greyfit::ReadOptions options_from(std::uint8_t choice) {
  const std::vector<greyfit::ReadOptions> choices{
      {.time = 1},           {.time = 2, .time_unit = "ms"},
      {.rate_hz = 100},      {.delimiter = ' '},
      {.decimal_mark = ','}, {.header_line = 2},
      {.data_line = 3},      {.record = 2}};
  greyfit::ReadOptions options = choice < 128 ? greyfit::ReadOptions{} : choices[choice % 8];
  options.limits = {.columns = 200, .values = 1'000'000};
  return options;
}

}  // namespace

void read(const std::string& prefix, const std::uint8_t* data, std::size_t size) {
  const std::uint8_t choice = size > 0 ? data[size - 1] : 0;
  std::istringstream stream(prefix + std::string(data, data + size - (choice < 128 ? 0 : 1)));
  try {
    const auto records = greyfit::read_records(stream, "input", options_from(choice));
    for (const greyfit::Record& record : records) {
      check(record);
    }
    const greyfit::Record& first = records.at(0);
    if (first.axis && first.axis->unit == "s") {
      static_cast<void>(greyfit::to_experiment(first));
    } else {
      static_cast<void>(greyfit::to_frequency_response(first));
    }
  } catch (const greyfit::Error& error) {
    if (*error.what() == '\0') {
      std::abort();
    }
  }
}

}  // namespace fuzz
