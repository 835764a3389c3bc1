/// @file
/// From a Record to the Experiment that a Problem takes.
#pragma once

#include <cmath>
#include <string_view>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/experiment.hpp"
#include "greyfit/core/record.hpp"
#include "greyfit/io/columns.hpp"

namespace greyfit {

/// Which columns of a record a model sees.
struct ExperimentColumns {
  std::vector<Column> outputs{};  ///< May be left out if only one column of numbers remains.
  std::vector<Column> inputs{};   ///< None for a free response.
};

namespace detail::reading {

inline void require_numbers(const Record& record, const Channel& channel) {
  if (!channel.labels.empty()) {
    fail(record.name, ": column '", channel.name, "' holds text such as ",
         excerpt(channel.labels.front()), ", not numbers");
  }
  require(!channel.values.array().isNaN().all(), record.name, ": column '", channel.name,
          "' has no values");
}

inline void require_no_gaps(const Record& record, const Channel& channel, std::string_view what) {
  for (Index row = 0; row < channel.values.size(); ++row) {
    if (!std::isfinite(channel.values[row])) {
      fail(place_of(record, row), ": ", what, " '", channel.name,
           "' is missing; fill the cell or remove the row, since only outputs may have gaps");
    }
  }
}

[[nodiscard]] inline const Channel& checked_axis(const Record& record) {
  if (!record.axis) {
    for (const Warning& warning : record.warnings) {
      require(warning.code != "unclear_time", warning.message);
    }
    fail(record.name,
         " has no time column; name one with --time, or give the sample rate with "
         "--rate. Its columns are ",
         list_columns(all_columns(record)));
  }
  const Eigen::VectorXd& time = record.axis->values;
  require_no_gaps(record, *record.axis, record.axis->unit == "s" ? "the time" : "the axis");
  for (Index row = 1; row < time.size() && record.axis->unit == "s"; ++row) {
    if (time[row] <= time[row - 1]) {
      const bool still = time[row] == time[row - 1];
      fail(place_of(record, row), ": time ", still ? "stands still" : "runs backwards", ", from ",
           time[row - 1], " s to ", time[row], " s",
           record.origin != 0 ? concat(" after ", record.origin, " s") : "",
           still ? "; remove the repeated row, or if the stamps are rounded give --rate"
                 : "; sort the rows, or save each run in a file of its own");
    }
  }
  return *record.axis;
}

[[nodiscard]] inline Eigen::MatrixXd gather(const Record& record,
                                            const std::vector<const Channel*>& channels) {
  Eigen::MatrixXd matrix(channels.empty() ? 0 : record.rows(), std::ssize(channels));
  for (Index at = 0; const Channel* channel : channels) {
    require(channel != &*record.axis, record.name, ": column '", channel->name,
            "' is the axis, not a measurement; the columns are ",
            list_columns(all_columns(record)));
    require(channel->imaginary.size() == 0, record.name, ": '", channel->name,
            "' is complex, so it is a frequency response and not a time record");
    require(channel->values.size() == record.rows(), record.name, ": '", channel->name, "' has ",
            channel->values.size(), " values for ", record.rows(), " points on the axis");
    require_numbers(record, *channel);
    matrix.col(at++) = channel->values;
  }
  return matrix;
}

}  // namespace detail::reading

/// The chosen columns as an experiment, in the file's units. Its axis is the record's, so it is
/// counted from `record.origin`.
///
///     auto run = to_experiment(read_record("decay.csv"), {.outputs = {"angle"}});
///
/// @throws InvalidArgument, naming the file's line, if a time or an input is missing or time does
/// not advance; and with a list of the columns if one is not found or the output is not clear.
[[nodiscard]] inline Experiment to_experiment(const Record& record,
                                              const ExperimentColumns& columns = {}) {
  namespace reading = detail::reading;
  const Channel& axis = reading::checked_axis(record);
  const auto find_all = [&](const std::vector<Column>& wanted) {
    std::vector<const Channel*> found;
    for (const Column& one : wanted) {
      if (!one.empty()) {
        found.push_back(&column(record, one));
      }
    }
    return found;
  };
  const std::vector<const Channel*> inputs = find_all(columns.inputs);
  std::vector<const Channel*> outputs = find_all(columns.outputs);
  if (outputs.empty()) {
    for (const Channel& channel : record.channels) {
      if (channel.labels.empty() && !channel.values.array().isNaN().all() &&
          std::ranges::find(inputs, &channel) == inputs.end()) {
        outputs.push_back(&channel);
      }
    }
    detail::require(outputs.size() == 1, record.name,
                    outputs.empty() ? " has no column of numbers left to be the output"
                                    : ": say which column is the output (--output)",
                    "; the columns are ", reading::list_columns(reading::all_columns(record)));
  }
  Experiment experiment{.axis = axis.values,
                        .inputs = reading::gather(record, inputs),
                        .outputs = reading::gather(record, outputs),
                        .name = record.name};
  for (const Channel* input : inputs) {
    reading::require_no_gaps(record, *input, "the input");
  }
  return experiment;
}

}  // namespace greyfit
