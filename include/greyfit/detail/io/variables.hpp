/// @file
/// Groups loose arrays, as a MATLAB file holds them, into records.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/record.hpp"
#include "greyfit/detail/io/axis.hpp"
#include "greyfit/detail/io/stated_step.hpp"

namespace greyfit::detail::reading {

struct Variables {
  std::string file{};
  std::map<std::string, double> constants{};
  std::vector<Warning> warnings{};
  /// Channels of one length at one index of their cell arrays, in the file's order.
  std::vector<std::vector<Channel>> groups{};
  std::map<std::pair<std::string, Index>, std::size_t> group_of{};
  Remainders remainders{};

  /// Adds an array that is stored column by column. Samples run along its longer side.
  /// `remainder` is what its values lost when they became doubles, or is empty.
  GREYFIT_LAZY void add(Channel array, Eigen::VectorXd remainder, Index rows,
                        const std::string& element) {
    const Index count = array.values.size();
    if (count == 1 && array.imaginary.size() == 1 && array.imaginary[0] != 0) {
      constants[concat("real(", array.name, ")")] = array.values[0];
      constants[concat("imag(", array.name, ")")] = array.imaginary[0];
      return;
    }
    if (count == 1) {
      constants[array.name] = array.values[0];
      return;
    }
    const Index columns = count / rows;
    const Index length = std::max(rows, columns);
    const auto [entry, is_new] = group_of.try_emplace({element, length}, groups.size());
    std::vector<Channel>& group = is_new ? groups.emplace_back() : groups[entry->second];
    if (length == count) {
      if (remainder.size() > 0) {
        remainders[array.name] = std::move(remainder);
      }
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
                       .imaginary = slice(array.imaginary),
                       .alias = array.alias.empty() ? "" : concat(array.alias, " ", at + 1)});
      if (remainder.size() > 0) {
        remainders[group.back().name] = slice(remainder);
      }
    }
  }
};

/// The letters that two names share at their starts and ends: `Y_fit` belongs with `Time_fit`.
[[nodiscard]] inline std::ptrdiff_t kinship(std::string_view one, std::string_view other) {
  const std::string_view tail = leaf_of(one);
  const std::string_view other_tail = leaf_of(other);
  const std::string_view path = one.substr(0, one.rfind('.') + 1);
  return (std::ranges::mismatch(path, other).in1 - path.begin()) +
         (std::mismatch(tail.rbegin(), tail.rend(), other_tail.rbegin(), other_tail.rend()).first -
          tail.rbegin());
}

GREYFIT_LAZY [[nodiscard]] inline bool is_time_vector(const Channel& channel) {
  const auto words = words_of(leaf_of(channel.name));
  return !words.empty() &&
         (is_capture_time(channel.name) || is_one_of(words[0], "t|tout") ||
          is_one_of(words[0], time_words)) &&
         Trend(channel).rising && !channel.name.ends_with(')');
}

/// Shares a group's channels among its time vectors, if it has several.
GREYFIT_LAZY [[nodiscard]] inline std::vector<std::vector<Channel>> split_by_time(
    std::vector<Channel> group) {
  std::vector<std::string> times;
  for (const Channel& channel : group) {
    if (is_time_vector(channel)) {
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

/// Moves channels that have no times of their own to a time vector of the same length in the
/// struct or workspace around them, as in Simulink's structure with time.
GREYFIT_LAZY inline void join_enclosing_times(Variables& variables) {
  std::map<std::size_t, std::size_t> moves;
  for (const auto& [key, at] : variables.group_of) {
    std::vector<Channel>& group = variables.groups[at];
    const auto has_own_time = [](const Channel& channel) {
      return time_evidence(channel) > 0 && !is_bare_s(channel);
    };
    if (std::ranges::any_of(group, has_own_time)) {
      continue;
    }
    for (std::string element = key.first; !element.empty();) {
      element.erase(element.rfind(' '));
      const auto outer = variables.group_of.find({element, key.second});
      if (outer != variables.group_of.end() &&
          std::ranges::any_of(variables.groups[outer->second],
                              [](const auto& variable) { return is_time_vector(variable); })) {
        moves.emplace(at, outer->second);
        break;
      }
    }
  }
  for (const auto& [from, to] : moves) {
    std::ranges::move(variables.groups[from], std::back_inserter(variables.groups[to]));
    variables.groups[from].clear();
  }
}

/// Channels without a time vector are sampled together only if the same interval is stated.
[[nodiscard]] inline std::vector<std::vector<Channel>> split_by_step(std::vector<Channel> group,
                                                                     const StatedSteps& steps) {
  std::vector<std::vector<Channel>> parts;
  std::vector<double> intervals;
  for (Channel& channel : group) {
    const double own = steps.of(channel.name).seconds;
    const auto at = std::ranges::find_if(
                        intervals, [&](double other) { return StatedSteps::same(own, other); }) -
                    intervals.begin();
    if (at == std::ssize(intervals)) {
      intervals.push_back(own);
      parts.emplace_back();
    }
    parts[at].push_back(std::move(channel));
  }
  return parts;
}

/// A time column that the options name is applied later, to the records that are kept, unless its
/// stamps need the digits that only the variables have.
GREYFIT_LAZY inline void find_axis(Record& record, const Variables& variables,
                                   const StatedStep& step, const ReadOptions& options) {
  if (!options.time.empty()) {
    const Channel* time =
        variables.remainders.empty() ? nullptr : find_column(record, options.time);
    if (time != nullptr && variables.remainders.contains(time->name)) {
      find_time_axis(record, options, 0, variables.remainders);
    }
    return;
  }
  find_time_axis(record, options, step.seconds, variables.remainders);
  if (record.axis && options.rate_hz == 0 && step.seconds > 0) {
    const Trend trend(*record.axis);
    if (trend.even && !advances_by(*record.axis, step.seconds)) {
      record.warnings.push_back(
          {"rate_differs", concat(record.name, ": the times in '", record.axis->name,
                                  "' are used, which are ", rounded(trend.step, 6),
                                  " s apart, though '", step.name, "' says ", step.seconds, " s")});
    }
  }
  if (!record.axis && options.rate_hz == 0) {
    find_frequency_axis(record);
  }
  if (!record.axis && options.rate_hz == 0 && step.seconds > 0) {
    count_time(record, 0, step.seconds);
    record.warnings.push_back(
        {"assumed_time",
         concat(record.name, ": the samples are taken to be ", step.seconds, " s apart, as '",
                step.name, "' says; ReadOptions::rate_hz overrides it")});
  }
}

GREYFIT_LAZY [[nodiscard]] inline std::vector<Record> group_variables(Variables variables,
                                                                      const ReadOptions& options) {
  std::string passed_over;
  for (const Warning& warning : variables.warnings) {
    passed_over += concat("\n  ", warning.message);
  }
  require<FileError>(!variables.groups.empty(), variables.file,
                     " holds no numeric vector or matrix that can be read", passed_over);
  const StatedSteps steps(variables.constants);
  join_enclosing_times(variables);
  std::vector<Record> records;
  for (std::vector<Channel>& group : variables.groups) {
    const bool timed =
        std::ranges::any_of(group, [](const auto& variable) { return is_time_vector(variable); }) ||
        !options.time.empty();
    for (std::vector<Channel>& channels :
         timed ? split_by_time(std::move(group)) : split_by_step(std::move(group), steps)) {
      if (channels.empty()) {
        continue;
      }
      Record record{.name = variables.file,
                    .channels = std::move(channels),
                    .warnings = variables.warnings,
                    .constants = variables.constants};
      for (int position = 0; Channel & channel : record.channels) {
        channel.position = ++position;
      }
      find_axis(record, variables, steps.of(record.channels.front().name), options);
      records.push_back(std::move(record));
    }
  }
  return records;
}

}  // namespace greyfit::detail::reading
