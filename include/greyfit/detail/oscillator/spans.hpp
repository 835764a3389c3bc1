/// @file
/// The parts of records that are fitted, as experiments.
#pragma once

#include <algorithm>
#include <vector>

#include "greyfit/core/experiment.hpp"
#include "greyfit/detail/challenge/records.hpp"
#include "greyfit/signal/sensor_faults.hpp"

namespace greyfit::detail {

/// Rows of one record.
struct Rows {
  Index record = 0;
  Index first = 0;
  Index count = 0;

  [[nodiscard]] Index end() const { return first + count; }
  auto operator<=>(const Rows&) const = default;
};

GREYFIT_LAZY [[nodiscard]] inline Rows rows_within(const Experiment& record, Index position,
                                                   const Interval& span) {
  const Index first = std::ranges::lower_bound(record.axis, span.lower) - record.axis.begin();
  return {position, first,
          std::ranges::upper_bound(record.axis, span.upper) - record.axis.begin() - first};
}

/// The parts of a driven record between the gaps in its log, but for those of under `fewest` rows.
/// It is left whole if that would lose most of it: it is then sampled unevenly, not interrupted.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Rows> rows_between_gaps(const Experiment& record,
                                                                      Index position,
                                                                      Index fewest) {
  std::vector<Index> ends = challenge::gaps_in(record);
  ends.push_back(record.samples());
  std::vector<Rows> parts;
  Index kept = 0;
  for (Index first = 0; const Index end : ends) {
    const auto readings = record.outputs.col(0).segment(first, end - first);
    if ((!readings.array().isNaN()).count() >= fewest &&
        readings.minCoeff<Eigen::PropagateNumbers>() <
            readings.maxCoeff<Eigen::PropagateNumbers>()) {
      kept += parts.emplace_back(Rows{position, first, end - first}).count;
    }
    first = end;
  }
  return 2 * kept > record.samples() ? parts : std::vector<Rows>{{position, 0, record.samples()}};
}

/// Gives a row no weight. Weights take memory only once there is such a row.
GREYFIT_LAZY inline void leave_out(Experiment& run, Index row) {
  if (run.weights.size() == 0) {
    run.weights = Eigen::MatrixXd::Ones(run.samples(), 1);
  }
  run.weights(row, 0) = 0;
}

/// The rows as a run, with no weight on the faults.
GREYFIT_LAZY [[nodiscard]] inline Experiment run_of(const std::vector<Experiment>& records,
                                                    const Rows& rows, const SensorFaults& faults) {
  const Experiment& record = records[rows.record];
  Experiment run = record.segment(rows.first, rows.count);
  run.name = label_of(record, rows.record);
  if (rows.count < record.samples()) {
    run.name += concat(" from ", rounded(run.axis[0], 6), " s");
  }
  for (const std::vector<Index>* list : {&faults.clipped, &faults.dropouts, &faults.outliers}) {
    for (auto row = std::ranges::lower_bound(*list, rows.first);
         row != list->end() && *row < rows.end(); ++row) {
      leave_out(run, *row - rows.first);
    }
  }
  return run;
}

/// A run's output, with NaN where it has no weight.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd weighed_output(const Experiment& run) {
  if (run.weights.size() == 0) {
    return run.outputs.col(0);
  }
  return (run.weights.col(0).array() > 0).select(run.outputs.col(0), missing);
}

[[nodiscard]] inline double duration_of(const Experiment& run) {
  return run.axis[run.samples() - 1] - run.axis[0];
}

}  // namespace greyfit::detail
