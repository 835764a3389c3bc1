/// @file
/// From a log's positions to smooth velocities and accelerations, and to its stops.
///
/// A log is an Experiment: evenly spaced times, a position for each axis as the
/// inputs, and the force that each drive gave as the outputs.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/core/experiment.hpp"
#include "greyfit/signal/derivative.hpp"
#include "greyfit/signal/filter.hpp"
#include "greyfit/signal/sampling.hpp"

namespace greyfit {

/// The two zero-phase low-passes of order 4 that a log goes through. 0 chooses from the log.
struct LogFilters {
  /// On the forces and on every column of the model alike, so it biases nothing. By default
  /// 20 Hz, or 12 times the motion's frequency if that is more, at most an eighth of the
  /// sample rate, and less where noise would exceed 1% of the acceleration.
  double force_cutoff_hz = 0;

  /// On the positions, before they are differenced. By default 3 times the other.
  double position_cutoff_hz = 0;
};

/// The smoothed motion of a log: a row for each sample and a column for each axis.
struct DriveMotion {
  double start = 0;                ///< s; the time of the first sample.
  double interval = 0;             ///< s; between samples.
  LogFilters filters{};            ///< As chosen.
  Eigen::MatrixXd position{};      ///< m
  Eigen::MatrixXd velocity{};      ///< m/s; zero throughout if it is all noise.
  Eigen::MatrixXd acceleration{};  ///< m/s^2; zero throughout if the speed is constant.
};

namespace detail {

[[nodiscard]] inline double rms_of(const Eigen::MatrixXd& columns) {
  return columns.norm() / std::sqrt(static_cast<double>(columns.size()));
}

/// The rms distance of the columns from their means.
[[nodiscard]] inline double spread_of(const Eigen::MatrixXd& columns) {
  double squares = 0;
  for (Index k = 0; k < columns.cols(); ++k) {
    const double mean = columns.col(k).mean();
    for (Index i = 0; i < columns.rows(); ++i) {
      squares += (columns(i, k) - mean) * (columns(i, k) - mean);
    }
  }
  return std::sqrt(squares / static_cast<double>(columns.size()));
}

/// The sd of white noise on smooth columns; fourth differences multiply its variance by 70.
[[nodiscard]] inline double white_noise_in(const Eigen::MatrixXd& columns) {
  const Eigen::MatrixXd fourth = second_derivative(second_derivative(columns, 1), 1);
  return rms_of(fourth.middleRows(2, fourth.rows() - 4)) / std::sqrt(70.0);
}

/// The sd of derivative number `order` of unit white noise, below a cutoff.
[[nodiscard]] inline double noise_gain(int order, double cutoff_hz, double interval) {
  return std::pow(2 * std::numbers::pi * cutoff_hz, order) *
         std::sqrt(2 * cutoff_hz * interval / (2 * order + 1));
}

/// Noise in the accelerations makes masses too small by its share of their variance.
[[nodiscard]] inline double choose_force_cutoff(const Eigen::MatrixXd& positions, double noise,
                                                double interval) {
  const double highest = 0.125 / interval;
  const double usual = std::min(20.0, highest);
  const double speed =
      spread_of(first_derivative(zero_phase({.cutoff_hz = usual}, positions, interval), interval));
  const double frequency = speed / spread_of(positions);  // rad/s
  if (!(frequency > 0)) {
    return usual;
  }
  const double share = noise * noise_gain(2, usual, interval) / (speed * frequency);
  const double quiet = usual * std::min(1.0, std::pow(0.01 / share, 0.4));
  return std::min(highest, std::max({quiet, 0.1 * usual, 6 * frequency / std::numbers::pi}));
}

/// Runs of samples, first and last included.
using SampleRuns = std::vector<std::pair<Index, Index>>;

/// The largest size in each row.
[[nodiscard]] inline std::vector<double> largest_in_rows(const Eigen::MatrixXd& columns) {
  std::vector<double> largest(columns.rows());
  for (Index k = 0; k < columns.cols(); ++k) {
    for (Index i = 0; i < columns.rows(); ++i) {
      largest[i] = std::max(largest[i], std::abs(columns(i, k)));
    }
  }
  return largest;
}

/// Where all axes stand still together. A stop is found where every speed is below 3% of
/// the peak, and then narrowed for as long as the speed keeps falling. A brisk reversal,
/// through which the acceleration lasts, is not one.
[[nodiscard]] inline SampleRuns find_stops(const DriveMotion& motion) {
  const Index end = motion.velocity.rows() - 1;
  const std::vector<double> speed = largest_in_rows(motion.velocity);
  const std::vector<double> push = largest_in_rows(motion.acceleration);
  const double slow = 0.03 * std::ranges::max(speed);
  const double gentle = 0.4 * rms_of(motion.acceleration);
  SampleRuns stops;
  for (Index at = 0; at <= end; ++at) {
    if (speed[at] > slow) {
      continue;
    }
    Index first = at;
    while (at < end && speed[at + 1] <= slow) {
      ++at;
    }
    Index last = at;
    if (first > 0 && last < end && *std::min_element(&push[first], &push[last + 1]) > gentle) {
      continue;
    }
    while (first > 0 && first < last && speed[first + 1] < speed[first]) {
      ++first;
    }
    while (last < end && last > first && speed[last - 1] < speed[last]) {
      --last;
    }
    stops.emplace_back(first, last);
  }
  return stops;
}

/// 1 for each sample that is over `margin` seconds from every stop, else 0. Where stops are
/// frequent, the margin is halved until it leaves `share` of the moving samples' `worth`.
[[nodiscard]] inline Eigen::VectorXd clear_of_stops(const DriveMotion& motion, double margin,
                                                    const Eigen::VectorXd& worth, double share) {
  require(margin >= 0 && margin < infinity, "the margin around stops cannot be ", margin, " s");
  const SampleRuns stops = find_stops(motion);
  const Index count = motion.velocity.rows();
  Eigen::VectorXd clear(count);
  const auto worth_clear_by = [&](Index samples) {
    clear.setOnes();
    for (const auto& [first, last] : stops) {
      const Index from = std::max<Index>(0, first - samples);
      std::fill(clear.data() + from, clear.data() + std::min(count, last + samples + 1), 0.0);
    }
    return clear.dot(worth);
  };
  const double needed = share * worth_clear_by(0);
  Index samples = std::lround(std::min(margin / motion.interval, static_cast<double>(count)));
  while (worth_clear_by(samples) < needed) {
    samples /= 2;
  }
  return clear;
}

}  // namespace detail

/// Filters and differences the inputs of a log.
/// @throws InvalidArgument if the log is short or unevenly sampled, a position is missing,
/// or a cutoff does not suit the sample rate.
[[nodiscard]] inline DriveMotion drive_motion(const Experiment& log, LogFilters filters = {}) {
  const std::string label = log.name.empty() ? "the log" : log.name;
  detail::check_experiment(log, label);
  detail::require(log.inputs.cols() > 0 && log.samples() >= 64, label,
                  " needs positions as its inputs, and at least 64 samples; it has ",
                  log.inputs.cols(), " inputs and ", log.samples(), " samples");
  const double interval = sample_interval(log.axis);
  const double noise = detail::white_noise_in(log.inputs);
  if (filters.force_cutoff_hz == 0) {
    filters.force_cutoff_hz = detail::choose_force_cutoff(log.inputs, noise, interval);
  }
  detail::require(filters.force_cutoff_hz > 0 && filters.force_cutoff_hz * interval <= 0.4, label,
                  ": the force cutoff must be positive and at most 40% of the sample rate, ",
                  0.4 / interval, " Hz, but is ", filters.force_cutoff_hz, " Hz");
  if (filters.position_cutoff_hz == 0) {
    filters.position_cutoff_hz = std::min(3 * filters.force_cutoff_hz, 0.4 / interval);
  }
  DriveMotion motion{.start = log.axis[0], .interval = interval, .filters = filters};
  motion.position = zero_phase({.cutoff_hz = filters.position_cutoff_hz}, log.inputs, interval);
  motion.velocity = first_derivative(motion.position, interval);
  motion.acceleration = second_derivative(motion.position, interval);

  // A fit would take the noise in these for motion, and find a mass or a friction in it.
  const double floor = 3 * noise * detail::noise_gain(1, filters.position_cutoff_hz, interval);
  const double speed = detail::rms_of(motion.velocity);
  if (detail::spread_of(motion.velocity) <= std::max(floor, 0.005 * speed)) {
    motion.acceleration.setZero();
  }
  if (speed <= floor) {
    motion.velocity.setZero();
  }
  return motion;
}

}  // namespace greyfit
