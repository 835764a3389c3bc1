/// @file
/// What is chosen before a filter runs: a prior for an unknown initial state, and the steps.
#pragma once

#include <span>

#include "greyfit/detail/filter/record_filter.hpp"

namespace greyfit::detail {

/// How far a record's outputs move, and how far each state must move to do as much.
struct MotionScales {
  Eigen::VectorXd changes;
  Eigen::VectorXd reaches;  ///< The same, or what it takes to reach the record if that is more.
  Eigen::VectorXd spans;    ///< What it takes to cross the whole range of the record.
  double time = 0;          ///< s that the outputs take for it: about a quarter of a period.
};

/// @throws EvaluationError if the model fails at its initial state.
GREYFIT_LAZY [[nodiscard]] MotionScales motion_scales(const ErasedOdeModel& model,
                                                      const FilterRecord& record,
                                                      FilterValues values, Index steps);

/// The RMS of the differences of this order and lag in an output's weighted measurements.
[[nodiscard]] double difference_rms(const FilterRecord& record, Index output, int order, Index lag);

/// The lag, in measurements, over which an output makes most of the change that it makes soon.
[[nodiscard]] Index lag_of_change(const FilterRecord& record, Index output);

/// The mean and covariance of the initial state, given the beginning of the record.
struct InitialState {
  Eigen::VectorXd mean;
  Eigen::MatrixXd covariance;
};

GREYFIT_LAZY [[nodiscard]] InitialState smoothed_initial_state(const ErasedOdeModel& model,
                                                               const FilterRecord& record,
                                                               const FilterValues& values,
                                                               Index steps);

/// Gives each initial state whose sd is infinite a prior that is centred where the record puts it
/// and wider than its motion. An infinitely wide one would have the filter linearise far from the
/// truth. A state that the record puts beyond its `bounds`, if any are given, is held on them.
/// The state after each gap gets such a prior too, if the values ask for that.
GREYFIT_LAZY [[nodiscard]] FilterValues with_initial_prior(const ErasedOdeModel& model,
                                                           const FilterRecord& record,
                                                           FilterValues values, Index steps,
                                                           std::span<const Interval> bounds = {});

/// The most steps in a usual interval that the model allows.
/// @throws InvalidArgument if a gap leaves room for none.
GREYFIT_LAZY [[nodiscard]] Index affordable_steps(const ErasedOdeModel& model,
                                                  const FilterRecord& record);

/// Values with a finite `initial_sd`, and the steps to take in a usual interval.
struct Prepared {
  FilterValues values;
  Index steps = 1;
  bool accurate = true;  ///< False if even the most steps allowed were too few.
};

/// Unless the model fixes the steps, doubles them until doubling them again moves the innovations
/// by less than the distance `allowed`, or by less than the model's tolerance if that was set.
/// @throws EvaluationError if the filter blows up whatever the steps.
/// @throws InvalidArgument if a gap needs more steps than the model allows.
GREYFIT_LAZY [[nodiscard]] Prepared prepare_filter(const ErasedOdeModel& model,
                                                   const FilterRecord& record,
                                                   const FilterValues& values, double allowed,
                                                   std::span<const Interval> bounds = {});

/// In sds: an error of integration that changes no conclusion.
inline constexpr double negligible_distance = 0.1;

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/filter/preparation-inl.hpp"
#endif
