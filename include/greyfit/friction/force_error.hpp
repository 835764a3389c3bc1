/// @file
/// How well predicted forces match a log, below the frequencies where noise prevails.
#pragma once

#include <algorithm>
#include <cmath>

#include "greyfit/core/estimate.hpp"
#include "greyfit/detail/friction/row_filter.hpp"
#include "greyfit/friction/drive_motion.hpp"

namespace greyfit {

/// How forces are scored. Keep it the same for all the models that you compare.
struct ForceScoring {
  double cutoff_hz = 20;  ///< Of a zero-phase low-pass of order 4; at most 40% of the rate.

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
};

namespace detail {

[[nodiscard]] inline Score score_samples(const ForceError& forces, const Eigen::VectorXd& counted) {
  double errors = 0;
  double signal = 0;
  Index samples = 0;
  for (Index axis = 0; axis < forces.measured.cols(); ++axis) {
    double mean = 0;
    double count = 0;
    for (Index i = 0; i < counted.size(); ++i) {
      if (const double measured = forces.measured(i, axis);
          counted[i] > 0 && !std::isnan(measured)) {
        const double change = measured - mean;
        mean += change / ++count;
        signal += change * (measured - mean);
        errors += std::pow(measured - forces.predicted(i, axis), 2);
        ++samples;
      }
    }
  }
  return {.rmse = std::sqrt(errors / static_cast<double>(samples)),
          .fit_percent = 100 * (1 - std::sqrt(errors / signal)),
          .samples = samples};
}

}  // namespace detail

/// Compares a log's forces with those that predict() gives for it. Samples that are missing
/// or have a weight of 0 are not scored.
/// @throws InvalidArgument if the shapes differ, or as drive_motion() does.
[[nodiscard]] inline ForceError force_error(const Experiment& log, const Eigen::MatrixXd& predicted,
                                            const ForceScoring& scoring = {}) {
  detail::require(predicted.rows() == log.outputs.rows() && predicted.cols() == log.outputs.cols(),
                  "the predicted forces must have the shape of the log's outputs");
  const DriveMotion motion = drive_motion(log);
  const Butterworth filter{.cutoff_hz = std::min(scoring.cutoff_hz, 0.4 / motion.interval)};
  Eigen::MatrixXd error = log.outputs;
  for (Index i = 0; i < error.size(); ++i) {
    error(i) = log.weights.size() > 0 && log.weights(i) == 0 ? missing : error(i) - predicted(i);
  }
  Eigen::MatrixXd present = Eigen::MatrixXd::Ones(error.rows(), error.cols());
  detail::bridge_gaps(error, present, 0);
  ForceError result{.measured = zero_phase(filter, error, motion.interval),
                    .predicted = zero_phase(filter, predicted, motion.interval)};
  for (Index i = 0; i < error.size(); ++i) {
    result.measured(i) += present(i) > 0 ? result.predicted(i) : missing;
  }

  Eigen::VectorXd under_way = Eigen::VectorXd::Ones(log.samples());
  for (const auto& [first, last] : detail::find_stops(motion)) {
    if ((first == 0) != (last == log.samples() - 1)) {
      std::fill(under_way.data() + first, under_way.data() + last + 1, 0.0);
    }
  }
  result.all = detail::score_samples(result, under_way);
  result.moving = detail::score_samples(
      result, detail::clear_of_stops(motion, scoring.stop_margin, under_way, 0.4));
  return result;
}

}  // namespace greyfit
