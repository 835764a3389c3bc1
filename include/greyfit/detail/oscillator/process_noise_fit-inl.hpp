/// @file
/// The bodies of oscillator/process_noise_fit.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/filter/preparation.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/detail/numeric/median.hpp"
#include "greyfit/detail/oscillator/starting_values.hpp"
#include "greyfit/estimate/filter_values.hpp"
#include "greyfit/oscillator/output_error.hpp"
#include "greyfit/oscillator/process_noise_fit.hpp"
#include "greyfit/oscillator/weak_form.hpp"

namespace greyfit {
namespace detail {

/// The problem started as a lightly damped linear oscillator of this frequency, in rad/s.
GREYFIT_LAZY [[nodiscard]] inline OscillatorProblem tuned_to(OscillatorProblem problem,
                                                             const Motion& motion,
                                                             double frequency) {
  constexpr double damping_ratio = 0.05;  // A peak this broad still finds one that is a little off.
  const double mass = problem.parameter("mass").value;
  problem.start_from({.parameters = {
                          {.name = "linear_stiffness", .value = mass * frequency * frequency},
                          {.name = "linear_damping", .value = 2 * damping_ratio * mass * frequency},
                          {.name = "input_gain", .value = 0},
                          {.name = "output_offset", .value = motion.measured.mean()},
                          {.name = "input_offset", .value = motion.input.mean()},
                      }});
  return problem;
}

/// Ways to start the problem, the likeliest and cheapest first.
GREYFIT_LAZY [[nodiscard]] inline std::vector<std::function<OscillatorProblem()>>
process_noise_starts(const OscillatorStart& start) {
  const OscillatorProblem& problem = start.problem();
  const auto started_by = [&problem](auto estimator) {
    return [&problem, estimator] {
      OscillatorProblem started = problem;
      started.start_from(estimator.estimate(problem));
      return started;
    };
  };
  const Forcing forcing = problem.model().system().forcing;
  std::vector<std::function<OscillatorProblem()>> starts;
  if (forcing == Forcing::none || forcing == Forcing::input) {
    const Motion& motion = start.motions().front();
    std::vector<double> tunings = Tones(motion.measured, motion.interval).peaks(1);
    tunings.push_back(motion.typical_frequency);
    for (const double frequency : tunings) {
      starts.emplace_back(
          [&problem, &motion, frequency] { return tuned_to(problem, motion, frequency); });
    }
  }
  starts.emplace_back(started_by(WeakForm{}));
  if (forcing != Forcing::none) {
    starts.emplace_back(started_by(OutputError{}));
  }
  return starts;
}

/// A filter knows the velocity only roughly, and to it the mean of sign(v) is a rounded curve. A
/// sharp one would make the likelihood jagged, and the steps tiny.
GREYFIT_LAZY [[nodiscard]] inline OscillatorProblem with_rounded_friction(
    OscillatorProblem problem) {
  constexpr double share = 0.1;  // Of the RMS velocity; the friction then does 0.4% less work.
  if (!sticks(problem)) {
    return problem;
  }
  const OscillatorStart start(problem);
  double squares = 0;
  for (const Motion& motion : start.motions()) {
    squares += motion.velocity.squaredNorm() / static_cast<double>(motion.velocity.size());
  }
  problem.fix("friction_smoothing",
              share * std::sqrt(squares / static_cast<double>(problem.experiment_count())));
  return problem;
}

/// Only a nonlinear stiffness tells `input_offset` from an offset of the displacement. Where the
/// record shows none, this holds it at 0.
GREYFIT_LAZY [[nodiscard]] inline FilterEstimate fit_disturbed(const PredictionError& estimator,
                                                               OscillatorProblem problem) {
  FilterEstimate fit = estimator.estimate(problem);
  if (problem.model().system().forcing != Forcing::input || fit.status == Status::cancelled ||
      (fit.status == Status::converged && !fit.has_warning("unidentifiable"))) {
    return fit;
  }
  const Parameter& offset = problem.parameter("input_offset");
  if (offset.fixed || !Interval{offset.lower, offset.upper}.contains(0)) {
    return fit;
  }
  problem.fix("input_offset", 0);
  FilterEstimate held = estimator.estimate(problem);
  fit.iterations = held.iterations += fit.iterations;
  const bool as_good = 2 * (fit.log_likelihood - held.log_likelihood) < chi_squared_limit(1);
  return as_good || held.status == Status::cancelled ? held : fit;
}

/// The filter's usual sd of the velocity between samples.
GREYFIT_LAZY [[nodiscard]] inline double velocity_sd(const OscillatorProblem& problem,
                                                     const FilterEstimate& fit) {
  const ErasedOdeModel model = erase_type(problem.model());
  const FilterRecord record(model, problem.experiments().front(), problem.measurements(0).label);
  const Index steps = fit.steps_per_sample;
  RecordFilter filter(model, record,
                      with_initial_prior(model, record, filter_values(problem.model(), fit), steps),
                      steps);
  filter.move_to(0);
  filter.measure(0);
  Eigen::VectorXd variances(record.experiment.samples() - 1);
  for (Index sample = 1; sample <= variances.size(); ++sample) {
    const double before = filter.belief.covariance.variance(1);
    filter.move_to(sample);
    variances[sample - 1] = (before + filter.belief.covariance.variance(1)) / 2;
    filter.measure(sample);
  }
  return std::sqrt(middle_value(variances));
}

/// Where the filter knows the velocity less well than the friction's smoothing implies, the
/// friction comes out too small. This fits again with the smoothing that gives the mean of sign(v).
GREYFIT_LAZY [[nodiscard]] inline FilterEstimate match_smoothing(const PredictionError& estimator,
                                                                 OscillatorProblem problem,
                                                                 FilterEstimate fit) {
  constexpr double width = 1.25;  // tanh(v / (1.25 sd)) has the slope of that mean at v = 0.
  const double smoothing = width * velocity_sd(problem, fit);
  if (!(smoothing > fit["friction_smoothing"].value)) {
    return fit;
  }
  problem.start_from(fit);
  problem.fix("friction_smoothing", smoothing);
  FilterEstimate matched = fit_disturbed(estimator, problem);
  matched.iterations += fit.iterations;
  add_finding(matched, oscillator_finding::vague_friction,
              "the samples tell only roughly when the friction reverses");
  return matched;
}

}  // namespace detail

GREYFIT_INLINE PredictionError ProcessNoiseFit::estimator_for(const Oscillator& oscillator) const {
  Disturbance force{.state = 1};
  if (oscillator.measured == Measured::acceleration) {
    force.read_by = 0;
  }
  return {.disturbances = {force},
          .max_iterations = max_iterations,
          .executor = executor,
          .progress = progress};
}

GREYFIT_LAZY FilterEstimate
ProcessNoiseFit::estimate(const Problem<OscillatorModel>& problem) const {
  constexpr double alike = 2;  // Log likelihoods of one optimum, under two initial priors.
  const detail::OscillatorStart start(detail::with_rounded_friction(problem));
  const PredictionError estimator = estimator_for(problem.model().system());
  std::optional<FilterEstimate> best;
  Index iterations = 0;
  for (const auto& started : detail::process_noise_starts(start)) {
    FilterEstimate fit;
    try {
      fit = detail::fit_disturbed(estimator, started());
    } catch (const EvaluationError&) {
      continue;  // Another start may do better.
    }
    iterations += fit.iterations;
    const bool cancelled = fit.status == Status::cancelled;
    const double gain = best ? fit.log_likelihood - best->log_likelihood : infinity;
    const bool confirmed = std::abs(gain) < alike && fit.verdict == Verdict::approximate;
    if (!best || gain > alike || (gain > -alike && fit.verdict < best->verdict) || cancelled) {
      best = std::move(fit);
    }
    if (best->verdict == Verdict::good || confirmed || cancelled) {
      break;
    }
  }
  if (!best) {
    detail::fail<EvaluationError>(
        "the filter blew up from every start; the terms do not suit this record, or a fixed value "
        "is wrong");
  }
  best->iterations = iterations;
  if (detail::sticks(problem) && best->verdict != Verdict::unreliable) {
    return detail::match_smoothing(estimator, start.problem(), std::move(*best));
  }
  return std::move(*best);
}

}  // namespace greyfit
