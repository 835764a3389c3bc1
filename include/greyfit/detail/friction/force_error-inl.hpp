/// @file
/// The bodies of friction/force_error.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "greyfit/detail/friction/drive_log.hpp"
#include "greyfit/detail/friction/stops.hpp"
#include "greyfit/friction/force_error.hpp"

namespace greyfit {
namespace detail::driving {

GREYFIT_LAZY [[nodiscard]] inline Score score_samples(const ForceError& forces,
                                                      const Eigen::VectorXd& counted) {
  double errors = 0;
  double signal = 0;
  Index samples = 0;
  for (Index drive = 0; drive < forces.measured.cols(); ++drive) {
    const auto measured = forces.measured.col(drive).array();
    const auto scored = counted.array() > 0 && !measured.isNaN();
    const double mean = scored.select(measured, 0.0).sum() / static_cast<double>(scored.count());
    signal += scored.select(measured - mean, 0.0).square().sum();
    errors += scored.select(measured - forces.predicted.col(drive).array(), 0.0).square().sum();
    samples += scored.count();
  }
  return {.rmse = std::sqrt(errors / static_cast<double>(samples)),
          .fit_percent = 100 * (1 - std::sqrt(errors / signal)),
          .samples = samples};
}

/// Filters `forces.predicted` in place, and fills in `forces.measured`. It is the error that is
/// bridged over gaps, since that is smoother than the force.
GREYFIT_LAZY inline void filter_forces(ForceError& forces, const Experiment& log,
                                       const Butterworth& filter, double interval) {
  forces.measured.resizeLike(forces.predicted);
  for (Index drive = 0; drive < log.outputs.cols(); ++drive) {
    Eigen::VectorXd error = log.outputs.col(drive) - forces.predicted.col(drive);
    for (Index i = 0; i < log.weights.rows(); ++i) {
      error[i] = log.weights(i, drive) == 0 ? missing : error[i];
    }
    Eigen::VectorXd present = Eigen::VectorXd::Ones(error.size());
    bridge_gaps(error, present, 0);
    forces.predicted.col(drive) = zero_phase(filter, forces.predicted.col(drive), interval);
    error = zero_phase(filter, error, interval) + forces.predicted.col(drive);
    forces.measured.col(drive) = (present.array() > 0).select(error, missing);
  }
}

GREYFIT_LAZY [[nodiscard]] inline ForceError score_forces(const Experiment& log,
                                                          const DriveMotion& motion,
                                                          Eigen::MatrixXd predicted,
                                                          const ForceScoring& scoring) {
  constexpr double highest_share = 0.4;  // Of the sample rate.
  constexpr double least_moving = 0.4;   // The share of the motion that `moving` keeps.
  require(predicted.rows() == log.outputs.rows() && predicted.cols() == log.outputs.cols(),
          "the predicted forces must have the shape of the log's outputs");
  ForceError result{.predicted = std::move(predicted)};
  const double cutoff = scoring.cutoff_hz == 0 ? motion.filters.force_cutoff_hz : scoring.cutoff_hz;
  filter_forces(result, log, {.cutoff_hz = std::min(cutoff, highest_share / motion.interval)},
                motion.interval);
  Eigen::VectorXd counted = Eigen::VectorXd::Ones(log.samples());
  result.whole = score_samples(result, counted);
  for (const auto& [first, last] : find_stops(motion)) {
    if ((first == 0) != (last == log.samples() - 1)) {
      counted.segment(first, last - first + 1).setZero();
    }
  }
  result.all = score_samples(result, counted);
  result.moving =
      score_samples(result, clear_of_stops(motion, scoring.stop_margin, counted, least_moving));
  return result;
}

}  // namespace detail::driving

GREYFIT_LAZY ForceError force_error(const Experiment& log, const Eigen::MatrixXd& predicted,
                                    const ForceScoring& scoring) {
  return detail::driving::score_forces(log, drive_motion(log), predicted, scoring);
}

GREYFIT_LAZY ForceError force_error(const DriveModel& model, const Estimate& estimate,
                                    const Experiment& log, const ForceScoring& scoring) {
  detail::check_experiment(log, detail::label_of(log, 0));
  const auto processed = detail::driving::processed(model, log);
  return detail::driving::score_forces(log, processed->motion(), predict(model, estimate, log),
                                       scoring);
}

GREYFIT_LAZY Score validate(const DriveModel& model, const Estimate& estimate,
                            const Experiment& log, const Validation& options) {
  return validate<DriveModel>(with_loads(model, estimate), estimate, log, options);
}

}  // namespace greyfit
