/// @file
/// Keeps an oscillator's bad readings out of its fit.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/bad_readings.hpp"
#include "greyfit/detail/oscillator/working_fit.hpp"

namespace greyfit::detail {

/// How many outliers lie near a row, its own among them.
[[nodiscard]] inline Index burst_at(const std::vector<Index>& outliers, Index row) {
  constexpr Index near = 4;  // Samples.
  return std::ranges::upper_bound(outliers, row + near) -
         std::ranges::lower_bound(outliers, row - near);
}

/// The suspects without the outliers that come in a cluster, which may be a brief motion.
[[nodiscard]] inline SensorFaults without_clusters(SensorFaults suspects) {
  std::erase_if(suspects.outliers,
                [all = suspects.outliers](Index row) { return burst_at(all, row) > 1; });
  return suspects;
}

/// Leaves out the faults that the fit bears out, and takes back the other suspects. Returns whether
/// that changed anything.
GREYFIT_LAZY inline bool review_faults(WorkingFit& fit) {
  const std::vector<Experiment>& records = fit.task().records();
  std::vector<SensorFaults> faults;
  for (Index record = 0; record < std::ssize(records); ++record) {
    Eigen::VectorXd predicted = Eigen::VectorXd::Constant(records[record].samples(), missing);
    for (Index run = 0; run < std::ssize(fit.rows()); ++run) {
      if (const Rows& rows = fit.rows()[run]; rows.record == record) {
        predicted.segment(rows.first, rows.count) = fit.predicted(run);
      }
    }
    faults.push_back(challenge::sure_faults(weighed_output(records[record]), predicted));
  }
  if (faults == fit.faults()) {
    return false;
  }
  WorkingFit trial = fit;
  trial.set_rows(fit.rows(), std::move(faults));
  constexpr double least_kept = 0.2;  // With fewer, it is the fit that is at fault.
  if (trial.problem().observations().sum() < least_kept * fit.problem().observations().sum() ||
      !trial.refit()) {
    return false;
  }
  fit = std::move(trial);
  return true;
}

}  // namespace greyfit::detail
