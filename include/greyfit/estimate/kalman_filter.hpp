/// @file
/// An extended Kalman filter that follows a running machine, one sample at a time.
///
///     KalmanFilter filter{model, values, {.interval = 0.001, .tracked = {{"damping", 0.1}}}};
///     filter.step(time, inputs, outputs);
///     use(filter.state(1), filter.parameter("damping"));
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "greyfit/core/uncertain.hpp"
#include "greyfit/detail/filter/extended_filter.hpp"
#include "greyfit/estimate/filter_values.hpp"

namespace greyfit {

/// A parameter to follow along with the states, as a random walk from its value. It is kept within
/// its bounds.
struct TrackedParameter {
  std::string name{};  ///< One of the system's.
  double sd = 0;       ///< How well it is known at the start.
  double drift = 0;    ///< The sd of its change in one second; 0 if it is constant.
};

/// The options of a KalmanFilter.
struct Tracking {
  double interval = 0;  ///< s; the usual time between samples, which must be given.
  std::vector<TrackedParameter> tracked{};  ///< The other parameters keep their values.
};

/// Once it is made, it allocates no memory unless it throws, or the system does so itself.
///
/// Later inputs are not known yet, so between two samples they are held if the model says so, and
/// are otherwise a straight line. Unless the model sets `steps_per_sample`, the steps follow the
/// system's fastest eigenvalue; set it for the same work at every sample.
class KalmanFilter {
 public:
  /// The most inputs that step() takes.
  static constexpr Index most_inputs = 64;

  /// Starts at the initial state, which applies at the model's `initial_time` or else at the first
  /// sample. With no record to find it from, its `initial_sd` must be given, and finite.
  /// @throws InvalidArgument if the values or the options are malformed, or the model has delays.
  template <detail::Filterable M>
  KalmanFilter(const M& model, const FilterValues& values, const Tracking& options)
      : KalmanFilter(detail::erase_type(model), values, options) {}

  /// Moves on to `time`, in s, and takes in what was measured then. An output that is NaN is
  /// missing. If this throws, the filter is as it was before.
  /// @throws InvalidArgument if time does not increase or jumps by more than the model's
  /// `max_steps` allow, or the inputs or outputs are malformed.
  /// @throws EvaluationError if the state blows up.
  GREYFIT_LAZY void step(double time, std::span<const double> inputs,
                         std::span<const double> outputs);

  /// A state, counted from 0, given all samples so far. @throws InvalidArgument if there is none.
  GREYFIT_LAZY [[nodiscard]] Uncertain state(Index position) const;

  /// A tracked parameter, likewise. @throws InvalidArgument if none has this name.
  GREYFIT_LAZY [[nodiscard]] Uncertain parameter(std::string_view name) const;

  /// For each output of the last sample, measured less predicted, in sds; NaN if it was missing.
  /// While the model holds these are white noise of variance 1, so a run of large ones is a fault.
  [[nodiscard]] const Eigen::VectorXd& innovations() const { return innovations_; }

  /// Of all samples so far.
  [[nodiscard]] double log_likelihood() const { return log_likelihood_; }

 private:
  GREYFIT_LAZY KalmanFilter(const detail::ErasedOdeModel& model, const FilterValues& values,
                            const Tracking& options);

  void check_sample(double time, std::span<const double> inputs,
                    std::span<const double> outputs) const;

  GREYFIT_LAZY void move_to(double time, std::span<const double> inputs);

  /// Returns the log likelihood of these outputs.
  GREYFIT_LAZY double measure(double time, std::span<const double> inputs,
                              std::span<const double> outputs);

  GREYFIT_LAZY [[nodiscard]] Uncertain variable(Index position) const;

  detail::ExtendedFilter<double> filter_;
  detail::Belief<double> before_;  ///< To go back to if a step fails.
  Tracking options_;
  Integration integration_;
  Index states_;
  std::vector<Interval> bounds_;  ///< Of the tracked parameters.
  std::vector<detail::Cubic> cubics_;
  std::vector<double> last_inputs_;
  Eigen::VectorXd innovations_;
  Eigen::VectorXd new_innovations_;
  double origin_;  ///< s; NaN until it is known.
  double time_;
  double log_likelihood_ = 0;
  bool started_ = false;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/filter/kalman_filter-inl.hpp"
#endif
