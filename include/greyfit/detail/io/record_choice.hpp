/// @file
/// Chooses among a file's records, by number or by the columns that they hold.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/assemble.hpp"
#include "greyfit/detail/io/column_names.hpp"
#include "greyfit/io/columns.hpp"
#include "greyfit/io/read_options.hpp"

namespace greyfit::detail::reading {

[[nodiscard]] inline std::string list_records(const std::vector<Record>& records) {
  constexpr std::size_t most = 10;
  std::string list;
  for (std::size_t at = 0; at < std::min(records.size(), most); ++at) {
    list += concat("\n  record ", at + 1, " has ", records[at].rows(), " rows of ",
                   list_columns(all_columns(records[at])));
    list +=
        records[at].name.ends_with(concat("record ", at + 1)) ? "" : " (" + records[at].name + ")";
  }
  return records.size() > most ? concat(list, "\n  and so on") : list;
}

/// Whether the records share one axis, as the force and the response in a Universal File do.
GREYFIT_LAZY [[nodiscard]] inline bool can_join(const std::vector<Record>& records) {
  return std::ranges::all_of(records, [&](const Record& record) {
    return have_same_axis(record, records.front()) && record.lines.empty();
  });
}

[[nodiscard]] inline Record join(std::vector<Record> records, const std::string& name) {
  Record joined{.name = name,
                .axis = records.front().axis,
                .origin = records.front().origin,
                .time_unit = records.front().time_unit};
  joined.axis->position = 1;
  for (Record& record : records) {
    for (Channel& channel : record.channels) {
      channel.position = static_cast<int>(joined.channels.size()) + 2;
      joined.channels.push_back(std::move(channel));
    }
    joined.warnings.insert(joined.warnings.end(), record.warnings.begin(), record.warnings.end());
    joined.constants.merge(record.constants);
  }
  return joined;
}

/// Keeps the records that hold all the columns, or else those that hold some and can be joined.
/// Records that are all joined later stay, since positions then count through them.
GREYFIT_LAZY inline void keep_holders(std::vector<Record>& records, std::vector<Column> columns,
                                      const std::string& name) {
  std::erase_if(columns, [](const Column& wanted) { return wanted.empty(); });
  if (columns.empty() || records.size() == 1 || can_join(records)) {
    return;
  }
  const auto held = [&](const Record& record) {
    return std::ranges::count_if(
        columns, [&](const Column& wanted) { return find_column(record, wanted) != nullptr; });
  };
  const auto lacks_some = [&](const Record& record) { return held(record) < std::ssize(columns); };
  if (!std::ranges::all_of(records, lacks_some)) {
    std::erase_if(records, lacks_some);
    return;
  }
  const bool by_name =
      std::ranges::none_of(columns, [](const Column& one) { return is_position(one.text()); });
  // A sample rate is applied later, and may give these the same axis.
  if (!by_name &&
      std::ranges::none_of(records, [](const Record& one) { return one.axis.has_value(); })) {
    return;
  }
  const std::string list = list_records(records);
  std::string names;
  for (const Column& wanted : columns) {
    require(std::ranges::any_of(
                records, [&](const Record& one) { return find_column(one, wanted) != nullptr; }),
            name, " has no column '", wanted.text(), "':", list);
    names += concat(names.empty() ? "'" : ", '", wanted.text(), "'");
  }
  std::erase_if(records, [&](const Record& record) { return held(record) == 0; });
  require(by_name && can_join(records), name, ": the columns ", names,
          " were not sampled at the same times, and lie in different records:", list);
}

/// Keeps the records that the options choose.
GREYFIT_LAZY inline void keep_chosen(std::vector<Record>& records, const std::string& name,
                                     const ReadOptions& options) {
  if (options.record > std::ssize(records)) {
    fail(name, " has no record ", options.record, ":", list_records(records));
  }
  if (options.record > 0) {
    records.erase(records.begin() + options.record, records.end());
    records.erase(records.begin(), records.end() - 1);
  }
  std::vector<Column> columns = options.columns;
  if (!is_position(options.time.text())) {
    columns.push_back(options.time);
  }
  keep_holders(records, std::move(columns), name);
}

GREYFIT_LAZY [[nodiscard]] inline Record only_record(std::vector<Record> records,
                                                     const std::string& name) {
  if (records.size() == 1) {
    return std::move(records.front());
  }
  if (can_join(records)) {
    return join(std::move(records), name);
  }
  const auto is_main = [](const Record& record) {
    return std::ranges::count(record.warnings, "own_axis", &Warning::code) == 0;
  };
  if (std::ranges::count_if(records, is_main) != 1) {
    fail<FileError>(name, " holds ", records.size(),
                    " records; choose one with ReadOptions::record:", list_records(records));
  }
  Record record = std::move(*std::ranges::find_if(records, is_main));
  record.warnings.push_back(
      {"other_records", concat(name,
                               ": channels that are not on its time column were left out; "
                               "name one of them, or set ReadOptions::record")});
  return record;
}

}  // namespace greyfit::detail::reading
