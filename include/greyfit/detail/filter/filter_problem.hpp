/// @file
/// A problem as a filter sees it: its unknowns, and the innovations at any values of them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "greyfit/detail/filter/preparation.hpp"
#include "greyfit/estimate/disturbance.hpp"
#include "greyfit/estimate/objective.hpp"

namespace greyfit::detail {

/// The unknowns of an experiment are the system's parameters, then the variance of each
/// disturbance, then that of each output's noise. The initial states are not among them, since the
/// filter integrates them out. A variance, unlike an sd, still has a slope where it is 0; each is
/// counted in a unit that is its starting value. Copies share the data.
class FilterProblem {
 public:
  /// `experiments` are those that `objective` holds.
  /// @throws InvalidArgument for what a filter cannot honour.
  GREYFIT_LAZY FilterProblem(ErasedOdeModel model, Objective objective,
                             const std::vector<Experiment>& experiments,
                             std::vector<Disturbance> disturbances);

  [[nodiscard]] const ErasedOdeModel& model() const { return model_; }
  [[nodiscard]] const Objective& given() const { return given_; }
  [[nodiscard]] const std::vector<Disturbance>& disturbances() const { return disturbances_; }
  [[nodiscard]] const FilterRecord& record(Index run) const { return (*records_)[run]; }
  [[nodiscard]] const Prepared& prepared(Index run) const { return prepared_[run]; }

  /// The variances, with their starts and bounds.
  [[nodiscard]] const std::vector<Parameter>& noise() const { return noise_; }

  /// The sd that a value of 1 stands for, for each of noise().
  [[nodiscard]] const Eigen::VectorXd& noise_units() const { return units_; }

  /// A problem's parameter for an initial state.
  [[nodiscard]] const Parameter& initial_state(Index run, Index state) const;

  /// Chooses an experiment's initial prior and its steps anew, for these unknowns.
  /// @throws EvaluationError if the filter blows up, and there is no earlier choice to keep.
  GREYFIT_LAZY void prepare(Index run, std::span<const double> unknowns, double allowed_distance);

  /// The gaps after which the state is found anew: at first all, and none after bridge_gaps().
  [[nodiscard]] Index restarts() const;

  /// Interpolates the inputs across the gaps from now on.
  void bridge_gaps();

  GREYFIT_LAZY [[nodiscard]] FilterValues values(Index run, std::span<const double> unknowns) const;

  /// @throws EvaluationError if the filter blows up.
  GREYFIT_LAZY [[nodiscard]] Innovations innovations(Index run,
                                                     std::span<const double> unknowns) const {
    return innovations_of(model_, record(run), values(run, unknowns), prepared_[run].steps);
  }

 private:
  void check_disturbances() const;

  /// The problem's starting values for an experiment, with no noise yet.
  GREYFIT_LAZY [[nodiscard]] FilterValues starting_values(Index run) const;

  [[nodiscard]] std::vector<Interval> initial_bounds(Index run) const;

  GREYFIT_LAZY void start_measurement_noise();

  GREYFIT_LAZY void start_process_noise();

  ErasedOdeModel model_;
  Objective given_;
  std::vector<Disturbance> disturbances_;
  std::shared_ptr<std::vector<FilterRecord>> records_;
  std::vector<Prepared> prepared_;
  std::vector<Parameter> noise_;
  Eigen::VectorXd units_;
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/filter/filter_problem-inl.hpp"
#endif
