/// @file
/// The extended Kalman filter for continuous dynamics and sampled outputs.
///
/// Its variables are the states, then any parameters that are tracked, then the disturbances that
/// an output reads. Only the constructor allocates.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "greyfit/detail/filter/dynamics.hpp"
#include "greyfit/detail/filter/factored_covariance.hpp"
#include "greyfit/estimate/filter_values.hpp"

namespace greyfit::detail {

/// More steps in a sample interval than this mean a system too stiff for an explicit method.
inline constexpr Index most_filter_steps = 512;

/// The values with what was left empty filled in. @throws InvalidArgument if they are malformed.
[[nodiscard]] FilterValues checked_values(const ErasedOdeModel& model, FilterValues values);

/// A parameter that is a variable of the filter.
struct Wandering {
  Index parameter = 0;  ///< Its position in the model.
  double sd = 0;        ///< At the start.
  double drift = 0;     ///< As FilterValues::process_noise.
};

/// What is known of the variables at one time.
struct Belief {
  FilterPoint point;
  FactoredCovariance covariance;
};

struct Innovation {
  double error = 0;  ///< Measured less predicted.
  double variance = 0;
};

class ExtendedFilter {
 public:
  /// @param values Checked, and with a finite `initial_sd`.
  /// @param interval s; the usual time between samples.
  /// @param smoothing Makes room for FactoredCovariance::copy().
  ExtendedFilter(const ErasedOdeModel& model, const FilterValues& values, double interval,
                 std::span<const Wandering> tracked = {}, bool smoothing = false);

  Belief belief;

  /// Moves the belief across a stretch, with so many steps in a usual interval.
  /// @throws EvaluationError if it does not stay finite.
  void advance(Stretch stretch, Index steps);

  /// Predicts the outputs at the start of a stretch, and linearises them there.
  void observe(const Stretch& stretch);

  /// After observe(): an output's mean, given the measurements since.
  [[nodiscard]] double predicted(Index output) const;

  /// After observe(): its variance without the measurement noise.
  [[nodiscard]] double predicted_variance(Index output) const {
    return belief.covariance.variance_along(&output_slopes_(0, output));
  }

  /// After observe(): takes in one measurement, whose noise is the output's over `weight`.
  /// @throws EvaluationError if the prediction is not finite.
  Innovation correct(Index output, double measured, double weight);

  /// The sum of the corrections since observe(). It keeps digits that a difference of means loses.
  [[nodiscard]] const Eigen::VectorXd& correction() const { return correction_; }

  /// After observe(): a column for each output and a row for each variable.
  [[nodiscard]] const Eigen::MatrixXd& output_slopes() const { return output_slopes_; }

  /// 1/s: the size of the system's fastest eigenvalue at the start of a stretch, roughly.
  [[nodiscard]] double fastest_rate(const Stretch& stretch);

 private:
  /// One step. If it is the `last` of a sample interval, the held disturbances are drawn afresh.
  void step(const Stretch& stretch, double offset, double length, bool last);

  void size_differences();

  std::unique_ptr<Dynamics> dynamics_;
  Index states_;
  Index first_held_;  ///< The position of the first disturbance among the variables.
  double interval_;
  Eigen::VectorXd intensities_;  ///< The squared process noise of each variable.
  Eigen::VectorXd measurement_noise_;
  Eigen::MatrixXd feedthrough_;  ///< A row for each held disturbance and a column for each output.

  Eigen::VectorXd flow_;
  Eigen::MatrixXd flow_slopes_;
  Eigen::MatrixXd transition_;
  Eigen::MatrixXd halfway_;
  Eigen::MatrixXd identity_;
  Eigen::VectorXd outputs_;
  Eigen::MatrixXd output_slopes_;
  Eigen::VectorXd gain_;
  Eigen::VectorXd correction_;
  double time_ = 0;  ///< Of the last observe(), for messages.
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/filter/extended_filter-inl.hpp"
#endif
