// Files that real instruments wrote, against values that were read from them independently.
#include <algorithm>
#include <cmath>
#include <string>

#include "greyfit/detail/io/column_names.hpp"
#include "support/json.hpp"
#include "support/records.hpp"

#ifdef GREYFIT_HAS_MATIO
#include "greyfit/io/mat.hpp"
#endif

namespace formats_test {

using namespace greyfit;
using namespace testing;

void check_function(const Record& record, const Channel& channel, const nlohmann::json& expected) {
  const Index last = record.rows() - 1;
  REQUIRE(record.rows() == expected["n"].get<Index>());
  CHECK(record.axis->values[0] == expected["x_first"].get<double>());
  CHECK_THAT(record.axis->values[last], WithinRel(expected["x_last"].get<double>(), 1e-14));
  for (const std::size_t part : {0, 1}) {
    Eigen::VectorXd values = part == 0 ? channel.values : channel.imaginary;
    values = values.size() > 0 ? values : Eigen::VectorXd::Zero(record.rows());
    CHECK(values[0] == expected["first"][part].get<double>());
    CHECK(values[last] == expected["last"][part].get<double>());
    CHECK_THAT(values.sum(),
               WithinAbs(expected["sum"][part].get<double>(), 1e-13 * values.lpNorm<1>()));
  }
}

void check_table(const Record& record, const nlohmann::json& expected, bool has_index) {
  REQUIRE(record.rows() == expected["rows"].get<Index>());
  REQUIRE(record.axis);
  CHECK(record.line_of(0) == expected["skip"].get<Index>() + 1);
  Index empty = 0;
  std::size_t channels = 0;
  for (std::size_t at = 0; at < expected["columns"].size(); ++at) {
    // A repeated time column is not kept.
    const Channel* found = find_column(record, expected["columns"][at].get<int>() + 1);
    const bool is_axis = found == nullptr || found == &*record.axis;
    Eigen::ArrayXd values = is_axis ? record.axis->values : found->values;
    values += is_axis ? record.origin : 0;
    if (is_axis && has_index) {
      values = (values + 3e-7) / 5e-10;
    }
    channels += is_axis ? 0 : 1;
    empty += values.isNaN().count();
    values = values.isNaN().select(0, values);
    CHECK_THAT(values.sum(),
               WithinAbs(expected["column_sums"][at].get<double>(), 1e-13 * values.abs().sum()));
  }
  CHECK(channels == record.channels.size());
  CHECK(empty == expected["empty_cells"].get<Index>());
}

TEST_CASE("text and Universal Files from instruments read as expected") {
  REQUIRE_DATA("formats/expected.json");
  const nlohmann::json files = read_json(data_path("formats/expected.json"));
  for (const auto& entry : files.items()) {
    const std::string& name = entry.key();
    if (name.starts_with("mat/")) {
      continue;
    }
    CAPTURE(name);
    const nlohmann::json& expected = entry.value()["expected"];
    const std::vector<Record> records = read_records(data_path("formats/" + name));
    if (!expected.is_array()) {
      REQUIRE(records.size() == 1);
      check_table(records[0], expected, name == "scope/rigol_DS1054Z.csv");
      continue;
    }
    std::size_t functions = 0;
    for (const Record& record : records) {
      for (const Channel& channel : record.channels) {
        check_function(record, channel, expected.at(functions++));
      }
    }
    CHECK(functions == expected.size());
  }
}

#ifdef GREYFIT_HAS_MATIO

// The values of a variable's channels, one after another.
Numbers variable(const std::vector<Record>& records, const std::string& name) {
  if (const auto scalar = records[0].constants.find(name); scalar != records[0].constants.end()) {
    return {scalar->second};
  }
  Numbers values;
  for (const Record& record : records) {
    for (const Channel* found : detail::reading::all_columns(record)) {
      if (found->name == name || found->name.starts_with(name + "(")) {
        values.insert(values.end(), found->values.begin(), found->values.end());
      }
    }
  }
  return values;
}

TEST_CASE("MATLAB files from laboratories read as expected") {
  REQUIRE_DATA("formats/expected.json");
  const nlohmann::json files = read_json(data_path("formats/expected.json"));
  for (const std::string name : {"mat/pendulum_free_swing.mat", "mat/big_endian_1999.mat"}) {
    const auto records = read_records(data_path("formats/" + name), {.mat_reader = read_mat});
    for (const auto& entry : files[name]["expected"].items()) {
      CAPTURE(name, entry.key());
      const nlohmann::json& expected = entry.value();
      const Numbers values = variable(records, entry.key());
      REQUIRE(values.size() ==
              expected["shape"][0].get<std::size_t>() * expected["shape"][1].get<std::size_t>());
      CHECK(values.front() == std::stod(expected["first"].get<std::string>()));
      CHECK(values.back() == std::stod(expected["last"].get<std::string>()));
    }
  }
}

#endif

}  // namespace formats_test
