// Shows what the readers make of a file, so that a fit never rests on a misread column.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/io/to_experiment.hpp"
#include "greyfit/report/table.hpp"
#include "support/program.hpp"

namespace {

using greyfit::Channel;
using greyfit::Index;
using greyfit::Record;
using support::Json;

bool is_complex(const Channel& channel) { return channel.imaginary.size() > 0; }

Eigen::Array<bool, Eigen::Dynamic, 1> gaps(const Channel& channel) {
  if (is_complex(channel)) {
    return channel.values.array().isNaN() || channel.imaginary.array().isNaN();
  }
  return channel.values.array().isNaN();
}

// A number, [re, im], a label, or null for a gap.
Json cell(const Channel& channel, Index row, double origin = 0) {
  const double value = channel.values[row];
  if (std::isnan(value)) {
    return nullptr;
  }
  if (!channel.labels.empty()) {
    return channel.labels[static_cast<std::size_t>(value)];
  }
  return is_complex(channel) ? Json{value, channel.imaginary[row]} : Json(origin + value);
}

Json sum(const Channel& channel) {
  if (!channel.labels.empty()) {
    return nullptr;
  }
  const auto skipped = gaps(channel);
  const auto total = [&](const Eigen::VectorXd& part) { return skipped.select(0, part).sum(); };
  return is_complex(channel) ? Json{total(channel.values), total(channel.imaginary)}
                             : Json(total(channel.values));
}

Json describe(const Channel& channel, double origin = 0) {
  return {{"name", channel.name},
          {"unit", channel.unit},
          {"first", cell(channel, 0, origin)},
          {"last", cell(channel, channel.values.size() - 1, origin)},
          {"missing", gaps(channel).count()},
          {"column", channel.position > 0 ? Json(channel.position) : Json()}};
}

Json describe(const Record& record) {
  Json result{{"rows", record.rows()}, {"axis", nullptr}, {"channels", Json::array()}};
  if (record.axis) {
    result["axis"] = describe(*record.axis, record.origin);
    result["axis"]["origin"] = record.origin;
  }
  if (record.runs_along_time()) {
    result["axis"]["unit_in_file"] = record.time_unit;
  }
  for (const Channel& channel : record.channels) {
    Json entry = describe(channel);
    entry["sum"] = sum(channel);
    if (channel.kind != greyfit::ResponseKind::other) {
      entry["kind"] = to_string(channel.kind);
    }
    if (channel.reciprocal_kind != greyfit::ResponseKind::other) {
      entry["kind"] = support::concat("1/", to_string(channel.reciprocal_kind));
    }
    for (const auto& [key, point] :
         {std::pair{"point", channel.point}, {"reference", channel.reference}}) {
      if (point.node > 0) {
        entry[key] = {{"node", point.node}, {"direction", point.direction}};
      }
    }
    if (!channel.function.empty()) {
      entry["function"] = channel.function;
    }
    if (!channel.alias.empty()) {
      entry["alias"] = channel.alias;
    }
    result["channels"].push_back(entry);
  }
  if (!record.constants.empty()) {
    result["constants"] = record.constants;
  }
  result["warnings"] = Json::array();
  for (const greyfit::Warning& warning : record.warnings) {
    result["warnings"].push_back({{"code", warning.code}, {"message", warning.message}});
  }
  return result;
}

std::string as_text(const Json& value) {
  if (value.is_array()) {
    const bool negative = value[1].is_number() && value[1] < 0;
    return as_text(value[0]) + (negative ? "" : "+") + as_text(value[1]) + "j";
  }
  if (value.is_number_float()) {
    return support::concat(value.get<double>());
  }
  if (value.is_string()) {
    return value.get<std::string>();
  }
  return value.is_null() ? "" : value.dump();
}

void print(std::ostream& out, const Record& record, const Json& description) {
  greyfit::Table table{.header = {"column", "name", "unit", "first", "last", "missing", ""}};
  const auto add = [&](const Json& entry, const std::string& remark) {
    std::vector<std::string>& row = table.rows.emplace_back();
    for (const char* key : {"column", "name", "unit", "first", "last", "missing"}) {
      row.push_back(as_text(entry[key]));
    }
    row.push_back(remark);
  };
  if (record.axis) {
    add(describe(*record.axis),
        record.origin == 0 ? "axis" : "axis, from " + as_text(record.origin) + " s");
  }
  for (const Json& channel : description["channels"]) {
    std::string remark =
        channel["sum"].is_null() ? "text" : channel.value("kind", channel.value("function", ""));
    if (const std::string alias = channel.value("alias", "");
        as_text(channel["name"]).find(alias) == std::string::npos) {
      remark += (remark.empty() ? "" : ", ") + alias;
    }
    add(channel, remark);
  }
  out << record.name << ": " << record.rows() << (record.rows() == 1 ? " row" : " rows");
  if (!record.axis) {
    out << ", no axis (--time or --rate gives it one)";
  } else if (const Index steps = record.rows() - 1; steps > 0 && record.runs_along_time()) {
    const double span = record.axis->values[steps] - record.axis->values[0];
    if (span > 0) {
      out << " at " << static_cast<double>(steps) / span << " Hz on average";
    }
  }
  out << "\n\n" << table;
  for (const auto& [name, value] : record.constants) {
    out << name << " = " << as_text(value) << '\n';
  }
}

// What would stop a fit is better seen now.
void check_axis(Record& record, const support::Program& program) {
  try {
    if (record.axis) {
      static_cast<void>(greyfit::checked_axis(record));
    }
  } catch (const greyfit::InvalidArgument& error) {
    record.warnings.push_back({"bad_axis", program.in_flags(error.what())});
  }
}

}  // namespace

int main(int argc, char** argv) {
  support::Program program("inspect", "Shows what the readers make of a file.");
  std::string file;
  program.option(
      "FILE", file,
      "Delimited text, Excel, LabVIEW LVM, Universal File, Touchstone, MATLAB, NumPy or WAV");
  program.add_read_flags();
  return program.run(argc, argv, [&] {
    if (file.empty()) {
      throw support::UsageError("name the FILE to inspect");
    }
    Json records = Json::array();
    std::vector<greyfit::Warning> warnings;
    for (Record& record : program.read_records(file)) {
      check_axis(record, program);
      program.out() << (records.empty() ? "" : "\n");
      records.push_back(describe(record));
      print(program.out(), record, records.back());
      for (const greyfit::Warning& warning : record.warnings) {
        if (std::ranges::find(warnings, warning) == warnings.end()) {
          warnings.push_back(warning);
        }
      }
    }
    program.warn(warnings);
    program.print({{"records", records}});
  });
}
