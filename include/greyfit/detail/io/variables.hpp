/// @file
/// Groups loose arrays, as a MATLAB file holds them, into records.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/axis.hpp"
#include "greyfit/detail/io/preamble.hpp"

namespace greyfit::detail::reading {

struct Variables {
  std::string file{};
  std::map<std::string, double> constants{};
  std::vector<Warning> warnings{};
  /// Channels of one length at one index of their cell arrays, in the file's order.
  std::vector<std::vector<Channel>> groups{};
  std::map<std::pair<std::string, Index>, std::size_t> group_of{};

  /// Adds an array that is stored column by column. Samples run along its longer side.
  void add(Channel array, Index rows, const std::string& element) {
    const Index count = array.values.size();
    if (count == 1) {
      constants[array.name] = array.values[0];
      return;
    }
    const Index columns = count / rows;
    const Index length = std::max(rows, columns);
    const auto [entry, is_new] = group_of.try_emplace({element, length}, groups.size());
    std::vector<Channel>& group = is_new ? groups.emplace_back() : groups[entry->second];
    if (length == count) {
      group.push_back(std::move(array));
      return;
    }
    const bool down = rows >= columns;
    for (Index at = 0; at < count / length; ++at) {
      const auto slice = [&](const Eigen::VectorXd& all) -> Eigen::VectorXd {
        if (all.size() == 0) {
          return {};
        }
        return all(Eigen::seqN(down ? at * rows : at, length, down ? 1 : rows));
      };
      group.push_back({.name = concat(array.name, down ? "(:," : "(", at + 1, down ? ")" : ",:)"),
                       .values = slice(array.values),
                       .imaginary = slice(array.imaginary)});
    }
  }
};

/// A variable's own name, without the structs above it and its indices.
[[nodiscard]] inline std::string_view leaf_of(std::string_view name) {
  name.remove_prefix(name.rfind('.') + 1);
  return name.substr(0, name.find_first_of("({"));
}

/// The letters that two names share at their starts and ends: `Y_fit` belongs with `Time_fit`.
[[nodiscard]] inline std::ptrdiff_t kinship(std::string_view one, std::string_view other) {
  const std::string_view tail = leaf_of(one);
  const std::string_view other_tail = leaf_of(other);
  const std::string_view path = one.substr(0, one.rfind('.') + 1);
  return (std::ranges::mismatch(path, other).in1 - path.begin()) +
         (std::mismatch(tail.rbegin(), tail.rend(), other_tail.rbegin(), other_tail.rend()).first -
          tail.rbegin());
}

/// Shares a group's channels among its time vectors, if it has several.
[[nodiscard]] inline std::vector<std::vector<Channel>> split_by_time(std::vector<Channel> group) {
  std::vector<std::string> times;
  for (const Channel& channel : group) {
    const auto words = words_of(leaf_of(channel.name));
    if (!words.empty() && (words[0] == "t" || is_one_of(words[0], time_words)) &&
        Trend(channel).rising && !channel.name.ends_with(')')) {
      times.push_back(channel.name);
    }
  }
  std::vector<std::vector<Channel>> parts(std::max<std::size_t>(times.size(), 1));
  std::size_t latest = 0;
  for (Channel& channel : group) {
    std::size_t best = latest;
    for (std::size_t at = 0; at < times.size(); ++at) {
      if (times[at] == channel.name) {
        best = latest = at;
        break;
      }
      best = kinship(channel.name, times[at]) > kinship(channel.name, times[best]) ? at : best;
    }
    parts[best].push_back(std::move(channel));
  }
  return parts;
}

/// Takes the interval from a scalar such as `dt` or `fs`, if all such scalars agree.
inline void count_time_by_constants(Record& record) {
  std::map<double, std::string> steps;
  for (const auto& [name, value] : record.constants) {
    const std::string leaf = fold(leaf_of(name));
    StatedSampling sampling;
    sampling.note(leaf == "ts" ? "dt" : leaf, value, is_one_of(leaf, "dt|ts") ? "s" : "", 0);
    if (sampling.step > 0) {
      steps.emplace(sampling.step, name);
    }
  }
  if (!steps.empty() && steps.rbegin()->first <= (1 + 1e-9) * steps.begin()->first) {
    const auto& [step, name] = *steps.begin();
    count_time(record, 0, step);
    record.warnings.push_back(
        {"assumed_time", concat(record.name, ": the samples are taken to be ", step,
                                " s apart, as '", name, "' says; --rate overrides it")});
  }
}

[[nodiscard]] inline std::vector<Record> group_variables(Variables variables,
                                                         const ReadOptions& options) {
  require<FileError>(!variables.groups.empty(), variables.file,
                     " holds no numeric vector or matrix; save tables, timeseries and other "
                     "objects as plain arrays");
  std::vector<Record> records;
  for (std::vector<Channel>& group : variables.groups) {
    for (std::vector<Channel>& channels : split_by_time(std::move(group))) {
      Record record{.name = variables.file,
                    .channels = std::move(channels),
                    .warnings = variables.warnings,
                    .constants = variables.constants};
      for (int position = 0; Channel & channel : record.channels) {
        channel.position = ++position;
      }
      // A named time column is applied later, to the records that are kept.
      if (options.time.empty()) {
        find_time_axis(record, options);
        if (!record.axis && options.rate_hz == 0) {
          find_frequency_axis(record);
        }
        if (!record.axis && options.rate_hz == 0) {
          count_time_by_constants(record);
        }
      }
      records.push_back(std::move(record));
    }
  }
  return records;
}

}  // namespace greyfit::detail::reading
