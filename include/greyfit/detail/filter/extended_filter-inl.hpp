/// @file
/// The bodies of detail/filter/extended_filter.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/filter/extended_filter.hpp"

namespace greyfit::detail {

GREYFIT_INLINE FilterValues checked_values(const ErasedOdeModel& model, FilterValues values) {
  if (values.initial_sd.size() == 0) {
    values.initial_sd.setConstant(model.states, infinity);
  }
  if (values.feedthrough.size() == 0) {
    values.feedthrough.setZero(model.outputs, model.states);
  }
  const auto are_sizes = [](const Eigen::VectorXd& sizes, Index count) {
    return sizes.size() == count && (sizes.array() >= 0).all();
  };
  require(values.model.size() == std::ssize(model.parameters) && values.model.allFinite(),
          "the model needs ", model.parameters.size(),
          " finite values with its initial state, and ", values.model.size(), " values were given");
  require(are_sizes(values.process_noise, model.states) && values.process_noise.allFinite(),
          "process_noise needs a finite size of 0 or more for each of the ", model.states,
          " states");
  require(are_sizes(values.measurement_noise, model.outputs) &&
              values.measurement_noise.allFinite() && values.measurement_noise.minCoeff() > 0,
          "measurement_noise needs a positive sd for each of the ", model.outputs, " outputs");
  require(are_sizes(values.initial_sd, model.states),
          "initial_sd needs an sd of 0 or more for each of the ", model.states, " states");
  require(values.feedthrough.rows() == model.outputs && values.feedthrough.cols() == model.states &&
              values.feedthrough.allFinite(),
          "feedthrough needs a finite row for each of the ", model.outputs,
          " outputs and a column for each of the ", model.states, " states");
  return values;
}

GREYFIT_INLINE ExtendedFilter::ExtendedFilter(const ErasedOdeModel& model,
                                              const FilterValues& values, double interval,
                                              std::span<const Wandering> tracked, bool smoothing)
    : states_(model.states),
      first_held_(states_ + std::ssize(tracked)),
      interval_(interval),
      measurement_noise_(values.measurement_noise) {
  const Index held = (values.feedthrough.array() != 0).colwise().any().count();
  const Index size = first_held_ + held;
  std::vector<Index> slots(size);
  Eigen::VectorXd mean = Eigen::VectorXd::Zero(size);
  Eigen::VectorXd sd(size);
  intensities_.resize(size);
  feedthrough_.resize(held, model.outputs);
  for (Index state = 0, next = first_held_; state < states_; ++state) {
    slots[state] = model.first_state() + state;
    mean[state] = values.model[slots[state]];
    sd[state] = values.initial_sd[state];
    intensities_[state] = std::pow(values.process_noise[state], 2);
    if ((values.feedthrough.col(state).array() != 0).any()) {
      slots[next] = slots[state] + states_;
      sd[next] = values.process_noise[state] / std::sqrt(interval);
      intensities_[next] = std::exchange(intensities_[state], 0);
      feedthrough_.row(next++ - first_held_) = values.feedthrough.col(state);
    }
  }
  for (Index k = states_; k < first_held_; ++k) {
    const Wandering& parameter = tracked[k - states_];
    slots[k] = parameter.parameter;
    mean[k] = values.model[parameter.parameter];
    sd[k] = parameter.sd;
    intensities_[k] = parameter.drift * parameter.drift;
  }
  dynamics_ = model.dynamics(as_span(values.model), slots);
  belief = {{mean, sd}, {sd.cwiseAbs2(), 3 * size, smoothing ? size : 0}};
  flow_.resize(3 * states_);
  flow_slopes_.resize(size, 3 * states_);
  transition_ = halfway_ = identity_ = Eigen::MatrixXd::Identity(size, size);
  outputs_.setZero(model.outputs);
  output_slopes_.setZero(size, model.outputs);
  gain_ = correction_ = Eigen::VectorXd::Zero(size);
}

GREYFIT_INLINE void ExtendedFilter::advance(Stretch stretch, Index steps) {
  const double width = stretch.to - stretch.from;
  const double intervals = width / interval_;
  // A held disturbance is drawn once in each part, and scaled to drive the states as white noise.
  const bool holds = feedthrough_.rows() > 0;
  const double parts = holds ? std::max(1.0, std::round(intervals)) : 1;
  stretch.force_gain = holds ? std::sqrt(parts / intervals) : 1;
  const auto each =
      static_cast<Index>(std::max(1.0, intervals / parts * static_cast<double>(steps) + 0.5));
  const Index count = static_cast<Index>(parts) * each;
  const double length = width / static_cast<double>(count);
  for (Index taken = 0; taken < count; ++taken) {
    step(stretch, static_cast<double>(taken) * length, length, holds && (taken + 1) % each == 0);
  }
  if (!std::isfinite(belief.point.mean.sum())) [[unlikely]] {
    fail<EvaluationError>("the filter's state blew up before t = ", stretch.to,
                          " s; the system is unstable or stiff there, or needs more steps");
  }
}

GREYFIT_INLINE void ExtendedFilter::step(const Stretch& stretch, double offset, double length,
                                         bool last) {
  size_differences();
  dynamics_->step(stretch, offset, length, belief.point, flow_, flow_slopes_);
  const Index size = intensities_.size();
  for (Index state = 0; state < states_; ++state) {
    belief.point.mean[state] = flow_[state];
    for (Index k = 0; k < size; ++k) {
      transition_(state, k) = flow_slopes_(k, state);
      halfway_(state, k) = flow_slopes_(k, states_ + state);
    }
  }
  for (Index k = first_held_; k < size; ++k) {
    transition_(k, k) = last ? 0 : 1;
    belief.point.mean[k] *= transition_(k, k);
  }
  FactoredCovariance& covariance = belief.covariance;
  covariance.transform(transition_);
  for (Index k = 0; k < size; ++k) {
    if (k < first_held_ && intensities_[k] > 0) {
      // Simpson's rule, over the noise that enters at the start, the middle and the end.
      const double sixth = intensities_[k] * length / 6;
      covariance.add_noise(&transition_(0, k), sixth);
      covariance.add_noise(&halfway_(0, k), 4 * sixth);
      covariance.add_noise(&identity_(0, k), sixth);
    } else if (k >= first_held_ && last) {
      covariance.add_noise(&identity_(0, k), intensities_[k] / interval_);
    }
  }
  covariance.factorise();
}

GREYFIT_INLINE void ExtendedFilter::size_differences() {
  if (!dynamics_->exact()) {
    for (Index k = 0; k < belief.point.sd.size(); ++k) {
      belief.point.sd[k] = std::sqrt(belief.covariance.variance(k));
    }
  }
}

GREYFIT_INLINE void ExtendedFilter::observe(const Stretch& stretch) {
  size_differences();
  dynamics_->observe(stretch, belief.point, outputs_, output_slopes_);
  for (Index k = first_held_; k < intensities_.size(); ++k) {
    for (Index output = 0; output < outputs_.size(); ++output) {
      output_slopes_(k, output) = feedthrough_(k - first_held_, output);
      outputs_[output] += output_slopes_(k, output) * belief.point.mean[k];
    }
  }
  correction_.setZero();
  time_ = stretch.from;
}

GREYFIT_INLINE double ExtendedFilter::predicted(Index output) const {
  return outputs_[output] + output_slopes_.col(output).dot(correction_);
}

GREYFIT_INLINE Innovation ExtendedFilter::correct(Index output, double measured, double weight) {
  const double error = measured - predicted(output);
  const double noise = measurement_noise_[output] / weight;
  const double variance =
      belief.covariance.measure(&output_slopes_(0, output), noise * noise, gain_);
  if (!std::isfinite(error + variance)) [[unlikely]] {
    fail<EvaluationError>("the filter's prediction of output ", output + 1, " at t = ", time_,
                          " s is not finite; the system blows up there, or is not defined");
  }
  for (Index k = 0; k < gain_.size(); ++k) {
    belief.point.mean[k] += gain_[k] * error;
    correction_[k] += gain_[k] * error;
  }
  return {error, variance};
}

GREYFIT_INLINE double ExtendedFilter::fastest_rate(const Stretch& stretch) {
  size_differences();
  dynamics_->step(stretch, 0, 0, belief.point, flow_, flow_slopes_);
  // The trace of F^2 is the sum of the squared eigenvalues, in any units of the states.
  const auto jacobian = flow_slopes_.topRightCorner(states_, states_);
  return std::sqrt(jacobian.cwiseProduct(jacobian.transpose()).cwiseAbs().sum());
}

}  // namespace greyfit::detail
