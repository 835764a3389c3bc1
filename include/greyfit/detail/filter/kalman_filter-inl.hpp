/// @file
/// The bodies of estimate/kalman_filter.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <string_view>
#include <vector>

#include "greyfit/estimate/kalman_filter.hpp"

namespace greyfit {
namespace detail {

GREYFIT_LAZY [[nodiscard]] inline ExtendedFilter<double> tracking_filter(
    const ErasedOdeModel& model, const FilterValues& given, const Tracking& options) {
  const FilterValues values = checked_values(model, given);
  require(values.initial_sd.allFinite(),
          "a running filter needs a finite initial_sd for each state; give the size of its motion");
  require(!model.delays,
          "a running filter keeps no past inputs; take the delays out of the model, and give each "
          "step the inputs that act then");
  require(options.interval > 0 && options.interval < infinity,
          "a running filter needs the usual interval between samples, not ", options.interval);
  require(model.integration.steps_per_sample >= 0 && model.integration.max_steps >= 0,
          "steps_per_sample and max_steps cannot be negative");
  std::vector<Wandering> tracked;
  for (const TrackedParameter& parameter : options.tracked) {
    const Index position = require_one(model.parameters, parameter.name);
    require(position < model.first_state(), "'", parameter.name,
            "' is an initial state, and the states are tracked anyway");
    require(std::ranges::count(tracked, position, &Wandering::parameter) == 0, "'", parameter.name,
            "' is tracked twice");
    require(parameter.sd >= 0 && parameter.drift >= 0 && parameter.sd + parameter.drift > 0 &&
                parameter.sd + parameter.drift < infinity,
            "to track '", parameter.name, "', give it a positive, finite sd or drift");
    tracked.push_back({position, parameter.sd, parameter.drift});
  }
  return {model, std::span(&values, 1), options.interval, tracked};
}

}  // namespace detail

GREYFIT_LAZY KalmanFilter::KalmanFilter(const detail::ErasedOdeModel& model,
                                        const FilterValues& values, const Tracking& options)
    : filter_(detail::tracking_filter(model, values, options)),
      before_(filter_.belief),
      options_(options),
      integration_(model.integration),
      states_(model.states),
      cubics_(most_inputs),
      innovations_(Eigen::VectorXd::Constant(model.outputs, missing)),
      new_innovations_(innovations_),
      origin_(model.integration.initial_time),
      time_(origin_) {
  last_inputs_.reserve(most_inputs);
  for (const TrackedParameter& tracked : options.tracked) {
    const Parameter& found = model.parameters[detail::require_one(model.parameters, tracked.name)];
    bounds_.push_back({found.lower, found.upper});
  }
}

GREYFIT_LAZY void KalmanFilter::step(double time, std::span<const double> inputs,
                                     std::span<const double> outputs) {
  check_sample(time, inputs, outputs);
  if (!started_) {
    last_inputs_.assign(inputs.begin(), inputs.end());
    time_ = origin_ = std::isnan(integration_.initial_time) ? time : integration_.initial_time;
  }
  before_ = filter_.belief;
  try {
    if (time > time_) {
      move_to(time, inputs);
    }
    log_likelihood_ += measure(time, inputs, outputs);
  } catch (...) {
    filter_.belief = before_;
    throw;
  }
  innovations_.swap(new_innovations_);
  std::ranges::copy(inputs, last_inputs_.begin());
  time_ = time;
  started_ = true;
}

GREYFIT_INLINE void KalmanFilter::check_sample(double time, std::span<const double> inputs,
                                               std::span<const double> outputs) const {
  detail::require(
      std::isfinite(time) && (started_ ? time > time_ : !(time < integration_.initial_time)),
      "the filter is at t = ", time_, " s, and cannot step to ", time, " s");
  detail::require(std::ssize(outputs) == innovations_.size() &&
                      std::ranges::none_of(outputs, [](double one) { return std::isinf(one); }),
                  "a step needs a finite value or NaN for each of the ", innovations_.size(),
                  " outputs");
  detail::require(
      std::ssize(inputs) <= most_inputs && (!started_ || inputs.size() == last_inputs_.size()) &&
          detail::all_finite(inputs.data(), std::ssize(inputs)),
      "each step needs as many inputs as the first, all finite, and at most ", Index{most_inputs});
}

GREYFIT_LAZY void KalmanFilter::move_to(double time, std::span<const double> inputs) {
  constexpr double step_angle = 0.1;         // rad; a step then errs by under 1e-7 of the motion.
  constexpr Index usual_budget = 1'000'000;  // Steps; a second's work, which no live loop has.
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    const bool held = integration_.interpolation == Interpolation::hold ||
                      (integration_.interpolation == Interpolation::automatic &&
                       k < integration_.held_inputs.size() && integration_.held_inputs[k]);
    cubics_[k] = {last_inputs_[k], held ? 0 : inputs[k] - last_inputs_[k]};
  }
  const detail::Stretch stretch{.origin = origin_,
                                .from = time_,
                                .to = time,
                                .cubics = std::span(cubics_).first(inputs.size())};
  Index steps = integration_.steps_per_sample;
  if (steps == 0) {
    const double needed = filter_.fastest_rate(stretch) * options_.interval / step_angle;
    steps = static_cast<Index>(std::fmin(1 + needed, double{detail::most_filter_steps}));
  }
  const Index budget = integration_.max_steps > 0 ? integration_.max_steps : usual_budget;
  detail::require(std::round((time - time_) / options_.interval * static_cast<double>(steps)) <=
                      static_cast<double>(budget),
                  "time jumps from ", time_, " to ", time, " s, which takes over ", budget,
                  " steps; start a new filter, or raise max_steps");
  filter_.advance(stretch, steps);
}

GREYFIT_LAZY double KalmanFilter::measure(double time, std::span<const double> inputs,
                                          std::span<const double> outputs) {
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    cubics_[k] = {inputs[k]};
  }
  filter_.observe({.origin = origin_,
                   .from = time,
                   .to = time,
                   .cubics = std::span(cubics_).first(inputs.size())});
  double sum = 0;
  new_innovations_.setConstant(missing);
  for (Index output = 0; output < std::ssize(outputs); ++output) {
    if (!std::isnan(outputs[output])) {
      const auto [error, variance] = filter_.correct(output, outputs[output], 1);
      new_innovations_[output] = error / std::sqrt(variance);
      sum -= 0.5 * (error * error / variance + std::log(2 * std::numbers::pi * variance));
    }
  }
  for (Index k = 0; k < std::ssize(bounds_); ++k) {
    double& value = filter_.belief.mean[states_ + k];
    value = std::clamp(value, bounds_[k].lower, bounds_[k].upper);
  }
  return sum;
}

GREYFIT_LAZY Uncertain KalmanFilter::variable(Index position) const {
  return {filter_.belief.mean[position], std::sqrt(filter_.belief.covariance.variance(position))};
}

GREYFIT_LAZY Uncertain KalmanFilter::state(Index position) const {
  detail::require(position >= 0 && position < states_, "there is no state ", position, " among ",
                  states_, ", counting from 0");
  return variable(position);
}

GREYFIT_LAZY Uncertain KalmanFilter::parameter(std::string_view name) const {
  const auto found = std::ranges::find(options_.tracked, name, &TrackedParameter::name);
  detail::require(found != options_.tracked.end(), "'", name, "' is not tracked");
  return variable(states_ + (found - options_.tracked.begin()));
}

}  // namespace greyfit
