/// @file
/// From a log's positions to smooth velocities and accelerations, and to its stops.
///
/// A log is an Experiment: evenly spaced times, a position for each axis as the
/// inputs, and the force that each drive gave as the outputs.
#pragma once

#include <vector>

#include "greyfit/core/experiment.hpp"
#include "greyfit/core/warning.hpp"
#include "greyfit/signal/derivative.hpp"
#include "greyfit/signal/filter.hpp"
#include "greyfit/signal/sampling.hpp"

namespace greyfit {

/// What a log goes through: two zero-phase low-passes of order 4, for which 0 chooses from the log.
struct LogFilters {
  /// On the forces and on every column of the model alike, so it biases nothing. By default 20 Hz,
  /// or less where noise would exceed 1% of the acceleration; but at least 12 times the motion's
  /// frequency and 40 periods in the log, and at most an eighth of the sample rate.
  double force_cutoff_hz = 0;

  /// On the positions, before they are differenced. By default 3 times the other.
  double position_cutoff_hz = 0;

  /// The log's inputs are speeds. They are summed to positions that start at 0.
  bool speeds = false;
};

/// The smoothed motion of a log: a row for each sample and a column for each axis.
struct DriveMotion {
  double start = 0;                 ///< s; the time of the first sample.
  double interval = 0;              ///< s; between samples.
  LogFilters filters{};             ///< As chosen.
  Eigen::MatrixXd position{};       ///< m
  Eigen::MatrixXd velocity{};       ///< m/s; zero throughout if it is all noise.
  Eigen::MatrixXd acceleration{};   ///< m/s^2; zero throughout if the speed is constant.
  double acceleration_noise = 0;    ///< m/s^2; its sd below the force cutoff.
  std::vector<Warning> warnings{};  ///< What was mended: `wrapped` and `stale_position`.
};

/// Filters and differences the inputs of a log. A position that wraps round is first unwrapped, and
/// one that is updated more slowly than it is logged is interpolated.
/// @throws InvalidArgument if the log is short or unevenly sampled, a position is missing,
/// or a cutoff does not suit the sample rate.
GREYFIT_LAZY [[nodiscard]] DriveMotion drive_motion(const Experiment& log, LogFilters filters = {});

/// The log at even steps. If its stamps are jittered or a few rows are lost, it is interpolated
/// at its mean rate, and `resampled` is added to `warnings`.
/// @throws InvalidArgument if time does not increase, or has a gap over 10 samples and 20 ms.
GREYFIT_LAZY [[nodiscard]] Experiment evenly_sampled(Experiment log,
                                                     std::vector<Warning>& warnings);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/friction/drive_motion-inl.hpp"
#endif
