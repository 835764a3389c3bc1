/// @file
/// The bodies of detail/filter/filter_problem.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/residual_series.hpp"
#include "greyfit/detail/filter/filter_problem.hpp"

namespace greyfit::detail {

GREYFIT_LAZY FilterProblem::FilterProblem(ErasedOdeModel model, Objective objective,
                                          const std::vector<Experiment>& experiments,
                                          std::vector<Disturbance> disturbances)
    : model_(std::move(model)),
      given_(std::move(objective)),
      disturbances_(std::move(disturbances)),
      records_(std::make_shared<std::vector<FilterRecord>>()) {
  check_parameters(given_.parameters());
  require(given_.residual() == Residual::difference,
          "a filter compares by differences; for ratios, make the outputs logarithms");
  if (disturbances_.empty()) {
    for (Index state = 0; state < model_.states; ++state) {
      disturbances_.push_back({.state = state});
    }
  }
  check_disturbances();
  for (Index run = 0; run < given_.experiment_count(); ++run) {
    const Measurements& data = given_.measurements(run);
    records_->emplace_back(model_, experiments[run], data.label, data.noise_factors);
    prepared_.push_back({.values = starting_values(run), .steps = 0});
  }
  noise_.resize(disturbances_.size() + model_.outputs);
  units_.resize(std::ssize(noise_));
  start_measurement_noise();
  start_process_noise();
}

GREYFIT_INLINE void FilterProblem::check_disturbances() const {
  for (const Disturbance& disturbance : disturbances_) {
    const Index state = disturbance.state;
    require(state >= 0 && state < model_.states, "there is no state ", state, " to disturb among ",
            model_.states, ", counting from 0");
    require(std::ranges::count(disturbances_, state, &Disturbance::state) == 1, "state ", state,
            " has more than one disturbance");
    require(!(disturbance.size < 0) && !std::isinf(disturbance.size),
            "the size of a disturbance cannot be ", disturbance.size);
    const Index output = disturbance.read_by.value_or(0);
    require(output >= 0 && output < model_.outputs, "there is no output ", output,
            " to read a disturbance among ", model_.outputs, ", counting from 0");
  }
}

GREYFIT_INLINE const Parameter& FilterProblem::initial_state(Index run, Index state) const {
  const std::string name = indexed_name(model_.parameters[model_.first_state() + state].name, run);
  return *std::ranges::find(given_.parameters(), name, &Parameter::name);
}

GREYFIT_LAZY FilterValues FilterProblem::starting_values(Index run) const {
  FilterValues start{.model = given_.model_values(given_.values(), run),
                     .process_noise = Eigen::VectorXd::Zero(model_.states),
                     .measurement_noise = Eigen::VectorXd::Zero(model_.outputs),
                     .initial_sd = Eigen::VectorXd::Zero(model_.states),
                     .feedthrough = Eigen::MatrixXd::Zero(model_.outputs, model_.states),
                     .restarts_after_gaps = true};
  for (Index state = 0; state < model_.states; ++state) {
    const Parameter& initial = initial_state(run, state);
    if (initial.fixed) {
      continue;
    }
    if (initial.prior.kind() == Prior::Kind::normal) {
      require(initial.lower == -infinity && initial.upper == infinity,
              "a filter takes bounds or a "
              "normal prior for the initial state '",
              initial.name, "', but not both");
      start.model[model_.first_state() + state] = initial.prior.location();
      start.initial_sd[state] = initial.prior.scale();
    } else {
      require(initial.prior.kind() == Prior::Kind::uniform,
              "a filter can only use a normal prior for the initial state '", initial.name, "'");
      start.initial_sd[state] = infinity;
    }
  }
  for (const Disturbance& disturbance : disturbances_) {
    if (disturbance.read_by) {
      start.feedthrough(*disturbance.read_by, disturbance.state) = 1;
    }
  }
  return start;
}

GREYFIT_INLINE std::vector<Interval> FilterProblem::initial_bounds(Index run) const {
  std::vector<Interval> bounds(model_.states);
  for (Index state = 0; state < model_.states; ++state) {
    const Parameter& initial = initial_state(run, state);
    bounds[state] = {initial.lower, initial.upper};
  }
  return bounds;
}

GREYFIT_LAZY void FilterProblem::start_measurement_noise() {
  constexpr double least_share = 1e-7;  // Of the signal. Rounding would drown the slopes of less.
  constexpr double first_share = 1e-3;  // Likewise: even exact data start as if a little noisy.
  constexpr int order = 4;              // Such differences leave little of a resolved signal,
  constexpr double growth = 70;         // and multiply the variance of white noise by this.
  const Eigen::VectorXd signal = signal_squares(given_);
  const bool known = given_.noise().size() > 0;
  for (Index output = 0; output < model_.outputs; ++output) {
    const double size = std::sqrt(signal[output] / given_.observations()[output]);
    require(known || size > 0, "output ", output + 1,
            " is missing or constant, so its noise cannot be estimated; declare the noise");
    double roughness = 0;
    for (const FilterRecord& one : *records_) {
      roughness = std::max(roughness, difference_rms(one, output, order, 1) / std::sqrt(growth));
    }
    const Index k = std::ssize(disturbances_) + output;
    units_[k] = known ? given_.noise()[output] : std::max(roughness, first_share * size);
    noise_[k] = {.name = measurement_noise_name(output),
                 .value = 1,
                 .lower = known ? 1 : std::pow(least_share * size / units_[k], 2),
                 .fixed = known};
    for (Prepared& one : prepared_) {
      one.values.measurement_noise[output] = units_[k];
    }
  }
}

/// The start is so noisy that the filter follows the record even where the model is far off. The
/// cost then has few local minima, and the noise falls as the model improves.
GREYFIT_LAZY void FilterProblem::start_process_noise() {
  constexpr double share = 0.3;     // Of a state's motion, in the time that the motion takes.
  constexpr Index rough_steps = 8;  // Stable for any motion that the samples resolve.
  Eigen::VectorXd sizes = Eigen::VectorXd::Zero(model_.states);
  for (Index run = 0; run < given_.experiment_count(); ++run) {
    static_cast<void>(affordable_steps(model_, record(run)));  // Refuses a stray time stamp.
    std::vector<Cubic> cubics;
    FilterValues known = prepared_[run].values;
    known.initial_sd.setZero();
    const double interval = record(run).interval;
    const double stable = interval * ExtendedFilter<double>(model_, std::span(&known, 1), interval)
                                         .fastest_rate(record(run).at(0, cubics));
    const Index steps =
        std::max({model_.integration.steps_per_sample, rough_steps,
                  static_cast<Index>(std::fmin(stable, double{most_filter_steps}))});
    const MotionScales scales = motion_scales(model_, record(run), prepared_[run].values, steps);
    sizes = sizes.cwiseMax(share / std::sqrt(scales.time) * scales.changes);
  }
  for (Index k = 0; k < std::ssize(disturbances_); ++k) {
    const Disturbance& disturbance = disturbances_[k];
    const bool known = !std::isnan(disturbance.size);
    const std::string& unit = model_.parameters[model_.first_state() + disturbance.state].unit;
    units_[k] = known ? disturbance.size : sizes[disturbance.state];
    noise_[k] = {.name = process_noise_name(disturbance.state),
                 .unit = unit.empty() ? "" : "(" + unit + ")/sqrt(s)",
                 .value = 1,
                 .lower = 0,
                 .fixed = known};
  }
}

GREYFIT_INLINE Index FilterProblem::restarts() const {
  Index count = 0;
  for (Index run = 0; run < given_.experiment_count(); ++run) {
    count += prepared_[run].values.restarts_after_gaps ? std::ssize(record(run).gaps) : 0;
  }
  return count;
}

GREYFIT_INLINE void FilterProblem::bridge_gaps() {
  for (Prepared& one : prepared_) {
    one.values.restarts_after_gaps = false;
    one.values.after_gaps.resize(0, 0);
  }
}

GREYFIT_LAZY FilterValues FilterProblem::values(Index run, std::span<const double> unknowns) const {
  FilterValues result = prepared_[run].values;
  const Index first = model_.first_state();
  const Index disturbed = std::ssize(disturbances_);
  std::ranges::copy(unknowns.first(first), result.model.begin());
  for (Index k = 0; k < units_.size(); ++k) {
    (k < disturbed ? result.process_noise[disturbances_[k].state]
                   : result.measurement_noise[k - disturbed]) =
        units_[k] * std::sqrt(unknowns[first + k]);
  }
  return result;
}

GREYFIT_LAZY void FilterProblem::prepare(Index run, std::span<const double> unknowns,
                                         double allowed_distance) {
  FilterValues now = values(run, unknowns);
  now.initial_sd = starting_values(run).initial_sd;
  try {
    prepared_[run] =
        prepare_filter(model_, record(run), now, allowed_distance, initial_bounds(run));
  } catch (const EvaluationError&) {
    if (prepared_[run].steps == 0) {
      throw;
    }
    prepared_[run].accurate = false;  // The last choice still runs, but nothing vouches for it.
  }
}

}  // namespace greyfit::detail
