/// @file
/// The samples of a record that show its sensor and not the system.
///
///     const SensorFaults faults = find_sensor_faults(run.outputs.col(0), predicted);
///     run.weights = faults.weights(run.samples());
#pragma once

#include <vector>

#include "greyfit/core/types.hpp"

namespace greyfit {

/// Rows, counted from 0 and in order. No row is in two lists.
struct SensorFaults {
  Interval range{};               ///< What the sensor can read; open on a side that never clips.
  std::vector<Index> clipped{};   ///< At an end of that range.
  std::vector<Index> dropouts{};  ///< A reading that was held while the signal went on.
  std::vector<Index> outliers{};  ///< Single wild readings, and short bursts of them.

  /// Weights for an experiment of so many samples: 0 for these rows, and 1 for the others.
  /// @throws InvalidArgument if a row lies beyond them.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd weights(Index samples) const;

  bool operator==(const SensorFaults& other) const {
    return clipped == other.clipped && dropouts == other.dropouts && outliers == other.outliers;
  }
};

/// The suspects, from the measurement alone. It errs towards too many, as suits a first fit: a
/// sharp corner may pass for an outlier, and a steady drive for clipping. NaN is passed over.
GREYFIT_LAZY [[nodiscard]] SensorFaults find_sensor_faults(const Eigen::VectorXd& measured);

/// The faults that a model of the signal bears out, such as one fitted without the suspects. Rows
/// that it does not predict, which are NaN there, are passed over.
/// @throws InvalidArgument if the lengths differ.
GREYFIT_LAZY [[nodiscard]] SensorFaults find_sensor_faults(const Eigen::VectorXd& measured,
                                                           const Eigen::VectorXd& predicted);

namespace detail {

/// The least step between neighbours that differ, which is the sensor's resolution.
[[nodiscard]] double resolution_of(const Eigen::VectorXd& measured);

}  // namespace detail
}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/signal/sensor_faults-inl.hpp"
#endif
