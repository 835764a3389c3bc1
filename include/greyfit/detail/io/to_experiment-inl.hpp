/// @file
/// The bodies of io/to_experiment.hpp.
#pragma once

#include <algorithm>
#include <vector>

#include "greyfit/detail/io/axis.hpp"
#include "greyfit/detail/io/channel_checks.hpp"
#include "greyfit/io/to_experiment.hpp"

namespace greyfit {
namespace detail::reading {

/// Refuses a time stamp that lies far from the others: a fit would simulate all the time between.
GREYFIT_LAZY inline void require_no_stray_time(const Record& record) {
  constexpr Index fewest_rows = 20;  // Fewer do not show what a usual step is.
  constexpr Index most_strays = 3;   // More are a run of their own.
  constexpr double far_steps = 1000;
  constexpr double most_uneven =
      10;  // Mean step over median; beyond it, as in a logarithmic series.
  const Eigen::VectorXd& time = record.axis->values;
  const Index rows = time.size();
  const double usual = Trend(*record.axis).step;
  for (Index row = 1; row < rows && rows >= fewest_rows && usual > 0; ++row) {
    const double gap = time[row] - time[row - 1];
    if (gap <= far_steps * usual) {
      continue;
    }
    const auto dwarfs = [&](Index first, Index last) {
      const double span = time[last] - time[first];
      return span > 0 &&
             span < std::min(gap, most_uneven * usual * static_cast<double>(last - first));
    };
    const bool spike = row + 1 < rows && time[row + 1] > time[row - 1] && time[row + 1] < time[row];
    const bool early = row <= most_strays && dwarfs(row, rows - 1);
    if (spike || early || (rows - row <= most_strays && dwarfs(0, row - 1))) {
      const Index stray = early && !spike ? row - 1 : row;
      fail(place_of(record, stray), ": the time stamp in ",
           stray == rows - 1 ? "the last row" : concat("row ", stray + 1),
           " of the data is a stray: it lies ", gap,
           " s from its neighbour, where the usual step is ", rounded(usual, 4),
           " s; correct or remove the row");
    }
  }
}

inline void require_advancing_time(const Record& record) {
  const Eigen::VectorXd& time = record.axis->values;
  for (Index row = 1; row < time.size(); ++row) {
    if (time[row] <= time[row - 1]) {
      const bool still = time[row] == time[row - 1];
      fail(place_of(record, row), ": time ", still ? "stands still" : "runs backwards", ", from ",
           time[row - 1], " s to ", time[row], " s",
           record.origin != 0 ? concat(" after ", record.origin, " s") : "",
           still
               ? "; remove the repeated row, or if the stamps are rounded give ReadOptions::rate_hz"
               : "; sort the rows, or save each run in a file of its own");
    }
  }
}

GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd gather(
    const Record& record, const std::vector<const Channel*>& channels) {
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

GREYFIT_LAZY const Channel& checked_axis(const Record& record, bool allow_stray_times) {
  namespace reading = detail::reading;
  if (!record.axis) {
    for (const Warning& warning : record.warnings) {
      detail::require(warning.code != "unclear_time", warning.message);
    }
    detail::fail(
        record.name,
        " has no time column; name one with ReadOptions::time, or give the sample rate with "
        "ReadOptions::rate_hz. Its columns are ",
        reading::list_columns(reading::all_columns(record)));
  }
  reading::require_no_gaps(record, *record.axis,
                           record.runs_along_time() ? "the time" : "the axis");
  reading::require_plausible(record, *record.axis);
  if (record.runs_along_time()) {
    if (!allow_stray_times) {
      reading::require_no_stray_time(record);
    }
    reading::require_advancing_time(record);
  }
  return *record.axis;
}

GREYFIT_LAZY Experiment to_experiment(const Record& record, const ExperimentColumns& columns) {
  namespace reading = detail::reading;
  const Channel& axis = checked_axis(record, columns.allow_stray_times);
  detail::require(!columns.needs_time || record.runs_along_time(), record.name, " runs along '",
                  reading::heading_of(axis), "', not along time, so it is no time record");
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
                    outputs.empty()
                        ? " has no column of numbers left to be the output"
                        : ": say which column is the output (ExperimentColumns::outputs)",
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
