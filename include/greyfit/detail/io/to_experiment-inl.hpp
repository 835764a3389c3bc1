/// @file
/// The bodies of io/to_experiment.hpp.
#pragma once

#include <algorithm>
#include <vector>

#include "greyfit/detail/io/channel_checks.hpp"
#include "greyfit/io/to_experiment.hpp"

namespace greyfit {
namespace detail::reading {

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

GREYFIT_INLINE Experiment to_experiment(const Record& record, const ExperimentColumns& columns) {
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
