/// @file
/// How well predicted forces match a log, below the frequencies where noise prevails.
#pragma once

#include "greyfit/analysis/validation.hpp"
#include "greyfit/core/estimate.hpp"
#include "greyfit/friction/drive_model.hpp"

namespace greyfit {

/// How forces are scored. Keep it the same for all the models that you compare.
struct ForceScoring {
  /// Of a zero-phase low-pass of order 4; at most 40% of the rate. 0 takes the log's force cutoff.
  double cutoff_hz = 20;

  /// s; what `moving` leaves out on each side of a stop of all drives. It is halved until
  /// 40% of the motion is left.
  double stop_margin = 0.5;
};

/// Scores over all drives, in N, and the filtered forces that they compare.
struct ForceError {
  Score all{};                  ///< From the start of the motion to its end.
  Score moving{};               ///< Away from stops, where static friction can take any value.
  Eigen::MatrixXd measured{};   ///< Filtered; NaN where the log has none.
  Eigen::MatrixXd predicted{};  ///< Filtered.
  Score whole{};                ///< Over the whole log, with the rests before and after.
};

/// Compares a log's forces with those that predict() gives for it. Samples that are missing
/// or have a weight of 0 are not scored.
/// @throws InvalidArgument if the shapes differ, or as drive_motion() does.
GREYFIT_LAZY [[nodiscard]] ForceError force_error(const Experiment& log,
                                                  const Eigen::MatrixXd& predicted,
                                                  const ForceScoring& scoring = {});

/// Predicts and compares in one step, which takes less time and memory.
/// @throws InvalidArgument as predict() and the other force_error() do.
GREYFIT_LAZY [[nodiscard]] ForceError force_error(const DriveModel& model, const Estimate& estimate,
                                                  const Experiment& log,
                                                  const ForceScoring& scoring = {});

/// The general validate(), which scores the unfiltered forces, with the estimate's loads.
GREYFIT_LAZY [[nodiscard]] Score validate(const DriveModel& model, const Estimate& estimate,
                                          const Experiment& log, const Validation& options = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/friction/force_error-inl.hpp"
#endif
