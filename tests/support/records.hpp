// Reads records from text in memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <sstream>
#include <string>
#include <vector>

#include "greyfit/io/read.hpp"
#include "support/catch.hpp"

namespace testing {

using Numbers = std::vector<double>;

inline std::vector<greyfit::Record> read_all(const std::string& bytes,
                                             const greyfit::ReadOptions& options = {}) {
  std::istringstream stream(bytes);
  return greyfit::read_records(stream, "file", options);
}

inline greyfit::Record read_one(const std::string& bytes,
                                const greyfit::ReadOptions& options = {}) {
  std::vector<greyfit::Record> records = read_all(bytes, options);
  REQUIRE(records.size() == 1);
  return records.front();
}

// The message with which a file is refused, when it is read or made into an experiment.
inline std::string refusal(const std::string& bytes, const greyfit::ReadOptions& options = {},
                           const greyfit::ExperimentColumns& columns = {}) {
  try {
    static_cast<void>(greyfit::to_experiment(read_all(bytes, options).front(), columns));
  } catch (const greyfit::Error& error) {
    return error.what();
  }
  return "accepted";
}

// Stands for NaN in numbers(), so that lists can be compared.
inline constexpr double gap = -999;

inline Numbers numbers(const Eigen::VectorXd& values) {
  Numbers list(values.begin(), values.end());
  std::ranges::replace_if(list, [](double value) { return std::isnan(value); }, gap);
  return list;
}

inline Numbers numbers(const greyfit::Record& record, const greyfit::Column& wanted) {
  return numbers(greyfit::column(record, wanted).values);
}

inline Numbers axis_of(const greyfit::Record& record) {
  REQUIRE(record.axis);
  return numbers(record.axis->values);
}

// The codes of a record's warnings, with a space between them.
inline std::string warning_codes(const greyfit::Record& record) {
  std::string codes;
  for (const greyfit::Warning& warning : record.warnings) {
    codes += (codes.empty() ? "" : " ") + warning.code;
  }
  return codes;
}

}  // namespace testing
