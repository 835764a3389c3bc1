/// @file
/// The bodies of detail/ode/course.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "greyfit/detail/ode/course.hpp"
#include "greyfit/detail/signal/typical_interval.hpp"

namespace greyfit::detail {

GREYFIT_LAZY Course::Course(const Experiment& of, const Integration& options)
    : experiment(of),
      integration(checked(of, options)),
      interval(typical_interval(of.axis)),
      lead_in_(lead_in()),
      inputs_(time(), input_samples(), options.interpolation, options.held_inputs,
              options.smooth_inputs) {
  if (interval == 0) {
    interval = typical_interval(time());
  }
  if (const Index count = time().size() - 1; count > 0) {
    const auto widths = time().tail(count) - time().head(count);
    widest = widths.maxCoeff();
    narrowest_ = widths.minCoeff();
  }
  require_fixed_steps_in_budget();
}

GREYFIT_INLINE Index Course::budget() const {
  constexpr Index base = 100'000;         // Lets a few samples span a long motion.
  constexpr Index for_each_sample = 100;  // A record that needs more does not resolve its motion.
  return integration.max_steps > 0 ? integration.max_steps
                                   : base + for_each_sample * (experiment.samples() - 1);
}

GREYFIT_INLINE bool Course::steps_are_open() const {
  constexpr double most_intervals = 4;  // For each instant; adaptive steps cross long gaps faster.
  const double duration = time()[time().size() - 1] - time()[0];
  return integration.steps_per_sample == 0 && integration.max_steps == 0 &&
         integration.tolerance == Integration{}.tolerance &&
         integration.integrator == Integrator::automatic && duration > 0 &&
         duration < most_intervals * static_cast<double>(time().size()) * interval;
}

GREYFIT_INLINE void Course::blow_up(double time) {
  fail<EvaluationError>("the simulation blew up before t = ", time,
                        " s; the system is unstable there, or needs more steps_per_sample");
}

GREYFIT_INLINE void Course::run_out_of_steps(double elapsed) const {
  constexpr double stray = 100;  // Typical intervals: a longer one is no part of the sampling.
  const Eigen::VectorXd& axis = experiment.axis;
  const double now = time()[0] + elapsed;
  const Index row = std::upper_bound(axis.data(), axis.data() + axis.size(), now) - axis.data();
  const bool in_gap = row > 0 && row < axis.size() && axis[row] - axis[row - 1] > stray * interval;
  const char* cause =
      integration.integrator == Integrator::dormand_prince
          ? "the system is stiff or sticks; allow Radau, declare its events, or raise max_steps"
          : "the system sticks, or moves far faster than it is sampled; declare its events, or "
            "raise max_steps";
  fail<EvaluationError>("the simulation used its ", budget(), " steps by t = ", now,
                        " s: ", in_gap ? describe_gap(row) : cause);
}

GREYFIT_LAZY Integration Course::checked(const Experiment& experiment, const Integration& options) {
  require(options.steps_per_sample >= 0 && options.max_steps >= 0,
          "steps_per_sample and max_steps cannot be negative");
  require(options.tolerance >= 1e-15 && options.tolerance < 1,
          "the tolerance of an integration lies between 1e-15 and 1, not at ", options.tolerance);
  require(options.steps_per_sample == 0 || options.integrator != Integrator::radau,
          "Radau takes adaptive steps only; leave steps_per_sample at 0");
  require_increasing(experiment.axis, experiment.name.empty() ? "the experiment" : experiment.name);
  return options;
}

GREYFIT_LAZY Experiment Course::lead_in() const {
  const double start = integration.initial_time;
  if (std::isnan(start) || experiment.samples() == 0 || start == experiment.axis[0]) {
    return {};
  }
  const double first = experiment.axis[0];
  require(std::isfinite(start) && start < first, "the initial_time is ", start,
          " s, but must be finite and no later than the first sample, at ", first,
          " s; leave out the samples before it");
  const Eigen::MatrixXd& given = experiment.inputs;
  require(given.size() == 0 || given.colwise().minCoeff() == given.colwise().maxCoeff(),
          "the inputs are not known from the initial_time, ", start, " s, to the first sample, at ",
          first, " s; add rows for them, with outputs of weight 0");
  const double steps = interval > 0 ? std::max(1.0, std::round((first - start) / interval)) : 1;
  require(steps <= static_cast<double>(budget()), "the initial_time lies ", steps,
          " sample intervals before the first sample; check it, or raise max_steps");
  const auto count = static_cast<Index>(steps);
  Experiment longer{.axis = Eigen::VectorXd(count + experiment.samples())};
  longer.axis.head(count + 1).setLinSpaced(start, first);
  longer.axis.tail(experiment.samples()) = experiment.axis;
  if (given.size() > 0) {
    longer.inputs = given.row(0).replicate(longer.samples(), 1);
  }
  return longer;
}

GREYFIT_INLINE std::string Course::describe_gap(Index row) const {
  const Eigen::VectorXd& axis = experiment.axis;
  return concat("time jumps from ", axis[row - 1], " to ", axis[row], " s in row ", row + 1,
                experiment.name.empty() ? "" : " of ", experiment.name,
                ", where the usual step is ", rounded(interval, 3),
                " s; mend that stamp, split the record there, or raise max_steps");
}

GREYFIT_INLINE void Course::require_fixed_steps_in_budget() const {
  const auto each = static_cast<double>(integration.steps_per_sample);
  const Eigen::VectorXd& axis = experiment.axis;
  if (each == 0 || axis.size() < 2) {
    return;
  }
  double steps = each * static_cast<double>(lead());
  Index after = 1;  // The widest interval.
  for (Index row = 1; row < axis.size(); ++row) {
    steps += std::floor(fixed_steps(axis[row] - axis[row - 1], each / interval));
    after = axis[row] - axis[row - 1] == widest ? row : after;
  }
  const double allowed = static_cast<double>(budget()) * (integration.max_steps > 0 ? 1 : each);
  if (steps > allowed) {
    fail(
        "a simulation would take ", steps, " fixed steps, where ", allowed, " are allowed: ",
        widest > 2 * interval ? describe_gap(after) : "lower steps_per_sample, or raise max_steps");
  }
}

}  // namespace greyfit::detail
