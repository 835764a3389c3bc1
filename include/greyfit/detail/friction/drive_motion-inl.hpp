/// @file
/// The bodies of friction/drive_motion.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/column_sizes.hpp"
#include "greyfit/detail/friction/encoder_faults.hpp"
#include "greyfit/friction/drive_motion.hpp"
#include "greyfit/signal/resample.hpp"

namespace greyfit {
namespace detail::driving {

/// The filters need this many samples to settle and leave something.
inline constexpr Index fewest_samples = 64;

/// Of the sample rate; closer to the Nyquist frequency a low-pass removes nothing.
inline constexpr double highest_cutoff = 0.4;

/// The sd of white noise on smooth columns, seen in every `stride`-th row. Fourth differences
/// multiply its variance by 70.
GREYFIT_LAZY [[nodiscard]] inline double white_noise_in(const Eigen::MatrixXd& columns,
                                                        Index stride) {
  Eigen::VectorXd sizes(columns.cols());
  for (Index k = 0; k < columns.cols(); ++k) {
    sizes[k] = rms_of(differences_of(columns.col(k), 4, stride));
  }
  return rms_of(sizes) / std::sqrt(70.0);
}

/// The sd of derivative number `order` of unit white noise, below a cutoff.
[[nodiscard]] inline double noise_gain(int order, double cutoff_hz, double interval) {
  return std::pow(2 * std::numbers::pi * cutoff_hz, order) *
         std::sqrt(2 * cutoff_hz * interval / (2 * order + 1));
}

/// The noise of what was logged, as that of the positions.
struct MotionNoise {
  double sd = 0;  ///< As if it were white at the log's own rate.
  double interval = 0;
  bool of_speeds = false;

  /// Its sd in derivative number `order` of the positions, below a cutoff.
  [[nodiscard]] double in(int order, double cutoff_hz) const {
    return sd * noise_gain(of_speeds ? order - 1 : order, cutoff_hz, interval);
  }
};

/// How far the columns are from straight lines, as an rms.
GREYFIT_LAZY [[nodiscard]] inline double wander_of(Eigen::MatrixXd columns) {
  const Eigen::VectorXd ramp = Eigen::VectorXd::LinSpaced(columns.rows(), -1, 1).normalized();
  for (Index k = 0; k < columns.cols(); ++k) {
    columns.col(k) -= ramp.dot(columns.col(k)) * ramp;
  }
  return spread_of(columns);
}

/// Noise in the accelerations makes masses too small by its share of their variance. The positions
/// are new every `hold` samples.
GREYFIT_LAZY [[nodiscard]] inline double choose_force_cutoff(const Eigen::MatrixXd& positions,
                                                             const MotionNoise& noise,
                                                             double hold) {
  constexpr double usual_hz = 20;            // Below the first resonance of most drives.
  constexpr double fewest_per_period = 8;    // Samples; differences are then right to 5%.
  constexpr double readings_per_period = 4;  // A cubic through them is then right to 5% too.
  constexpr double harmonics = 12;           // Of the motion; a reversal's step needs them.
  constexpr double fewest_periods = 40;      // In the log; they give some 60 rows.
  constexpr double most_of_it = 0.9;         // Of the motion, which the cutoff must pass.
  const double interval = noise.interval;
  const double highest = 1 / (std::max(fewest_per_period, readings_per_period * hold) * interval);
  const double lowest = fewest_periods / (static_cast<double>(positions.rows()) * interval);
  const double wander = wander_of(positions);
  double usual = std::min(usual_hz, highest);
  Eigen::MatrixXd smooth = zero_phase({.cutoff_hz = usual}, positions, interval);
  while (usual < highest &&
         wander_of(smooth) < most_of_it * (wander - (noise.of_speeds ? 0 : noise.sd))) {
    usual = std::min(2 * usual, highest);
    smooth = zero_phase({.cutoff_hz = usual}, positions, interval);
  }
  const double speed = spread_of(first_derivative(smooth, interval));
  const double frequency = speed / wander;  // rad/s
  if (!(frequency > 0)) {
    return usual;
  }
  const double growth =
      noise.of_speeds ? 1.5 : 2.5;  // The noise grows as this power of the cutoff.
  const double share = noise.in(2, usual) / (speed * frequency);
  const double quiet = usual * std::min(1.0, std::pow(tolerable_noise / share, 1 / growth));
  return std::min(highest,
                  std::max({quiet, lowest, harmonics * frequency / (2 * std::numbers::pi)}));
}

/// A fit would take the noise in velocities and accelerations for motion, and find a mass or a
/// friction in it.
GREYFIT_LAZY inline void silence_noise(DriveMotion& motion, const MotionNoise& noise) {
  constexpr double above_noise = 3;
  constexpr double steady = 0.005;  // A speed that varies by less is a controller's ripple.
  const double floor = above_noise * noise.in(1, motion.filters.position_cutoff_hz);
  const double speed = rms_of(motion.velocity);
  // Differencing can bury a motion that the positions themselves show.
  const double blur = noise.of_speeds ? infinity : above_noise * noise.sd;
  const double change = spread_of(motion.velocity);
  if (change <= steady * speed || (change <= floor && wander_of(motion.position) <= blur)) {
    motion.acceleration.setZero();
  }
  if (speed <= floor && spread_of(motion.position) <= blur) {
    motion.velocity.setZero();
  }
}

}  // namespace detail::driving

GREYFIT_LAZY DriveMotion drive_motion(const Experiment& log, LogFilters filters) {
  namespace driving = detail::driving;
  const std::string label = driving::name_of(log);
  detail::check_experiment(log, label);
  detail::require(log.inputs.cols() > 0 && log.samples() >= driving::fewest_samples, label,
                  " needs positions as its inputs, and at least ", driving::fewest_samples,
                  " samples; it has ", log.inputs.cols(), " inputs and ", log.samples(),
                  " samples");
  const double interval = sample_interval(log.axis);
  const double highest = driving::highest_cutoff / interval;
  driving::MendedPositions mended = driving::mend_positions(log, label);
  const Index stride = std::min<Index>(std::lround(mended.hold), log.samples() / 8);
  const driving::MotionNoise noise{
      driving::white_noise_in(mended.values, stride) * std::sqrt(mended.hold), interval,
      filters.speeds};
  if (filters.speeds) {  // By the trapezoidal rule.
    mended.values = driving::running_sums(mended.values, interval) - interval / 2 * mended.values;
  }
  if (filters.force_cutoff_hz == 0) {
    filters.force_cutoff_hz = driving::choose_force_cutoff(mended.values, noise, mended.hold);
  }
  detail::require(
      filters.force_cutoff_hz > 0 && filters.force_cutoff_hz * interval <= driving::highest_cutoff,
      label, ": the force cutoff must be positive and at most 40% of the sample rate, ", highest,
      " Hz, but is ", filters.force_cutoff_hz, " Hz");
  if (filters.position_cutoff_hz == 0) {
    constexpr double headroom = 3;  // It then takes next to nothing of what the other passes.
    filters.position_cutoff_hz = std::min(headroom * filters.force_cutoff_hz, highest);
  }
  DriveMotion motion{.start = log.axis[0], .interval = interval, .filters = filters};
  motion.position = zero_phase({.cutoff_hz = filters.position_cutoff_hz}, mended.values, interval);
  motion.velocity = first_derivative(motion.position, interval);
  motion.acceleration = second_derivative(motion.position, interval);
  constexpr double rounded_edge = 0.8;  // The filter passes so much of what a sharp one would.
  motion.acceleration_noise = rounded_edge * noise.in(2, filters.force_cutoff_hz);
  motion.warnings = mended.findings.warnings();
  driving::silence_noise(motion, noise);
  return motion;
}

GREYFIT_LAZY Experiment evenly_sampled(Experiment log, std::vector<Warning>& warnings) {
  // A cubic bridges a gap that is short either in samples, or against the usual force cutoff.
  constexpr double longest_gap_in_steps = 10;
  constexpr double longest_gap = 0.02;
  const std::string label = detail::driving::name_of(log);
  const Index steps = log.samples() - 1;
  detail::require(steps >= 2, label, " has only ", log.samples(), " samples");
  detail::require_increasing(log.axis, label);
  try {
    static_cast<void>(sample_interval(log.axis));
    return log;
  } catch (const InvalidArgument&) {
    const double mean = (log.axis[steps] - log.axis[0]) / static_cast<double>(steps);
    for (Index row = 0; row < steps; ++row) {
      detail::require(
          log.axis[row + 1] - log.axis[row] <= std::max(longest_gap_in_steps * mean, longest_gap),
          label, " has a gap from ", log.axis[row], " s to ", log.axis[row + 1],
          " s; save each part in a file of its own");
    }
    warnings.push_back(
        {"resampled", detail::concat(label, " is not evenly sampled; it was interpolated at ",
                                     detail::rounded(1 / mean, 6), " Hz")});
    // Interpolation would smear a wrap, and hide a stale reading.
    detail::check_experiment(log, label);
    detail::driving::MendedPositions mended = detail::driving::mend_positions(log, label);
    log.inputs = std::move(mended.values);
    std::ranges::move(mended.findings.warnings(), std::back_inserter(warnings));
    return resample(log, mean);
  }
}

}  // namespace greyfit
