/// @file
/// The bodies of detail/filter/preparation.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/filter/preparation.hpp"

namespace greyfit::detail {

/// The sample at which each output has been measured so many times, or for the last time.
[[nodiscard]] inline Index sample_after(const FilterRecord& record, Index measurements) {
  Index last = 0;
  for (Index output = 0; output < record.experiment.outputs.cols(); ++output) {
    const std::vector<Index> samples = record.measured_samples(output, measurements);
    last = samples.empty() ? last : std::max(last, samples.back());
  }
  return last;
}

GREYFIT_INLINE double difference_rms(const FilterRecord& record, Index output, int order,
                                     Index lag) {
  const std::vector<Index> samples = record.measured_samples(output, record.experiment.samples());
  std::vector<double> series(samples.size());
  std::ranges::transform(samples, series.begin(),
                         [&](Index sample) { return record.experiment.outputs(sample, output); });
  Index count = std::ssize(series);
  for (int pass = 0; pass < order; ++pass) {
    count -= lag;
    for (Index i = 0; i < count; ++i) {
      series[i] = series[i + lag] - series[i];
    }
  }
  double squares = 0;
  for (Index i = 0; i < count; ++i) {
    squares += std::pow(series[i] * record.weight(samples[i], output), 2);
  }
  return count > 0 ? std::sqrt(squares / static_cast<double>(count)) : 0;
}

GREYFIT_INLINE Index lag_of_change(const FilterRecord& record, Index output) {
  constexpr Index longest = 32;  // Over more, a model with rough values has lost the motion.
  constexpr double most =
      0.7;  // A sine makes this share of its largest change in a quarter period.
  std::vector<double> changes;
  for (Index lag = 1; lag <= longest; lag *= 2) {
    changes.push_back(difference_rms(record, output, 1, lag));
  }
  const double enough = most * std::ranges::max(changes);
  const auto found = std::ranges::find_if(changes, [&](double one) { return one >= enough; });
  return Index{1} << (found - changes.begin());
}

/// The largest slope of each output (a row) by each initial state (a column) up to a sample, and in
/// a last column how far the output is from the model's when it is first measured.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd initial_effects(const ErasedOdeModel& model,
                                                                  const FilterRecord& record,
                                                                  FilterValues values, Index steps,
                                                                  Index last) {
  constexpr double slight = 1e-3;  // Any sd gives the slopes; a small one keeps differences local.
  Eigen::MatrixXd effects = Eigen::MatrixXd::Zero(model.outputs, model.states + 1);
  values.process_noise.setZero();
  values.after_gaps.resize(0, 0);
  for (Index state = 0; state < model.states; ++state) {
    values.initial_sd = slight * Eigen::VectorXd::Unit(model.states, state);
    RecordFilter filter(model, record, values, steps);
    for (Index sample = 0; sample <= last; ++sample) {
      try {
        filter.move_to(sample);
      } catch (const EvaluationError&) {
        break;  // A free run may blow up where a filter would not.
      }
      filter.observe_at(sample);
      for (Index output = 0; output < model.outputs; ++output) {
        const double slope = std::sqrt(filter.predicted_variance(output)) / slight;
        effects(output, state) = std::fmax(effects(output, state), slope < infinity ? slope : 0);
        if (double& misfit = effects(output, model.states);
            misfit == 0 && record.weight(sample, output) > 0) {
          misfit = std::abs(record.experiment.outputs(sample, output) - filter.predicted(output));
        }
      }
    }
  }
  return effects;
}

GREYFIT_LAZY MotionScales motion_scales(const ErasedOdeModel& model, const FilterRecord& record,
                                        FilterValues values, Index steps) {
  Index lag = model.states;  // Fewer samples might not show every state.
  for (Index output = 0; output < model.outputs; ++output) {
    lag = std::max(lag, lag_of_change(record, output));
  }
  const Index last = std::max<Index>(1, sample_after(record, lag + 1));
  const Eigen::MatrixXd effects = initial_effects(model, record, values, steps, last);
  const Eigen::VectorXd unlimited = Eigen::VectorXd::Constant(model.states, infinity);
  MotionScales scales{.changes = unlimited,
                      .reaches = unlimited,
                      .spans = unlimited,
                      .time = record.experiment.axis[last] - record.origin};
  for (Index output = 0; output < model.outputs; ++output) {
    const std::vector<Index> first = record.measured_samples(output, 1);
    if (first.empty()) {
      continue;
    }
    const double weighted =
        std::max(difference_rms(record, output, 1, lag_of_change(record, output)),
                 values.measurement_noise[output]);
    const double change = weighted / record.weight(first[0], output);
    const double reach = std::fmax(change, effects(output, model.states));
    const auto readings = record.experiment.outputs.col(output);
    const double range = std::fmax(change, readings.maxCoeff<Eigen::PropagateNumbers>() -
                                               readings.minCoeff<Eigen::PropagateNumbers>());
    for (Index state = 0; state < model.states; ++state) {
      scales.changes[state] = std::fmin(scales.changes[state], change / effects(output, state));
      scales.reaches[state] = std::fmin(scales.reaches[state], reach / effects(output, state));
      scales.spans[state] = std::fmin(scales.spans[state], range / effects(output, state));
    }
  }
  for (Index state = 0; state < model.states; ++state) {
    if (std::isinf(scales.changes[state])) {  // No output shows it, so nothing else gives a scale.
      scales.spans[state] = scales.reaches[state] = scales.changes[state] =
          std::max(1.0, std::abs(values.model[model.first_state() + state]));
    }
  }
  return scales;
}

/// Measurements. A disturbed system soon forgets where it started.
inline constexpr Index filter_memory = 256;

GREYFIT_LAZY InitialState smoothed_initial_state(const ErasedOdeModel& model,
                                                 const FilterRecord& record,
                                                 const FilterValues& values, Index steps) {
  InitialState initial;
  smooth_backwards(model, record, values, steps, sample_after(record, filter_memory) + 1,
                   [&](Index sample, const Eigen::VectorXd& mean, const Eigen::MatrixXd& spread) {
                     if (sample < 0) {
                       initial = {mean.head(model.states),
                                  spread.topLeftCorner(model.states, model.states)};
                     }
                   });
  return initial;
}

/// Moves the prior after each gap to where the record puts the state.
GREYFIT_LAZY inline void centre_restarts(const ErasedOdeModel& model, const FilterRecord& record,
                                         FilterValues& values, Index steps) {
  Eigen::MatrixXd found = values.after_gaps;
  smooth_backwards(model, record, values, steps,
                   std::min(record.experiment.samples(), record.gaps.back() + filter_memory),
                   [&](Index sample, const Eigen::VectorXd& mean, const Eigen::MatrixXd&) {
                     const Index gap = std::ranges::find(record.gaps, sample) - record.gaps.begin();
                     if (gap < found.cols()) {
                       found.col(gap) = mean.head(model.states);
                     }
                   });
  values.after_gaps = found;
}

GREYFIT_LAZY FilterValues with_initial_prior(const ErasedOdeModel& model,
                                             const FilterRecord& record, FilterValues values,
                                             Index steps, std::span<const Interval> bounds) {
  constexpr double width = 3;  // Times the motion, so that the record decides and not the prior.
  constexpr int rounds = 3;    // Each is a Gauss-Newton step on a nearly linear problem.
  std::vector<Index> unknown;
  for (Index state = 0; state < model.states; ++state) {
    if (std::isinf(values.initial_sd[state])) {
      unknown.push_back(state);
    }
  }
  const bool restarts = values.restarts_after_gaps && !record.gaps.empty();
  const bool first = restarts && values.after_gaps.size() == 0;
  if (restarts) {
    values.sd_after_gaps = motion_scales(model, record, values, steps).spans;
  }
  if (first) {
    values.after_gaps = values.model.tail(model.states).replicate(1, std::ssize(record.gaps));
  }
  for (int round = 1; !unknown.empty() && round <= rounds; ++round) {
    const MotionScales scales = motion_scales(model, record, values, steps);
    for (const Index state : unknown) {
      values.initial_sd[state] = width * scales.reaches[state];
    }
    const Eigen::VectorXd found = smoothed_initial_state(model, record, values, steps).mean;
    for (const Index state : unknown) {
      const Interval limits = bounds.empty() ? Interval{} : bounds[state];
      values.model[model.first_state() + state] =
          std::clamp(found[state], limits.lower, limits.upper);
      values.initial_sd[state] *= limits.contains(found[state]) ? 1 : 0;
    }
  }
  for (int round = first ? 1 : rounds; restarts && round <= rounds; ++round) {
    centre_restarts(model, record, values, steps);
  }
  return values;
}

GREYFIT_LAZY Index affordable_steps(const ErasedOdeModel& model, const FilterRecord& record) {
  constexpr double emptiest = 100;  // Usual intervals for each sample; more suggest a stray stamp.
  constexpr double spare = 1e5;     // Lets a few samples span a long time.
  const Eigen::VectorXd& time = record.experiment.axis;
  const double intervals = (time[time.size() - 1] - record.origin) / record.interval;
  const auto budget = static_cast<double>(model.integration.max_steps);
  if (std::round(intervals) >
      (budget > 0 ? budget : spare + emptiest * static_cast<double>(time.size()))) {
    Index row = 0;
    (time.tail(time.size() - 1) - time.head(time.size() - 1)).maxCoeff(&row);
    fail("the filter would take ", rounded(intervals, 3), " steps along ", record.label,
         ", whose longest interval ends in row ", row + 2,
         "; mend that time stamp, split the record there, or raise max_steps");
  }
  const auto most = static_cast<double>(most_filter_steps);
  return static_cast<Index>(budget > 0 ? std::clamp(budget / intervals, 1.0, most) : most);
}

GREYFIT_LAZY Prepared prepare_filter(const ErasedOdeModel& model, const FilterRecord& record,
                                     const FilterValues& values, double allowed,
                                     std::span<const Interval> bounds) {
  if (const Index steps = model.integration.steps_per_sample; steps > 0) {
    return {with_initial_prior(model, record, values, steps, bounds), steps};
  }
  const Index most = affordable_steps(model, record);
  if (model.integration.tolerance != Integration{}.tolerance) {
    const auto count = static_cast<double>(record.experiment.outputs.size());
    allowed = model.integration.tolerance * std::sqrt(count);
  }
  for (Index steps = 1;; steps *= 2) {
    const bool last = 2 * steps > most;
    try {
      Prepared trial{with_initial_prior(model, record, values, steps, bounds), steps};
      trial.accurate =
          innovations_of(model, record, trial.values, steps)
              .distance(innovations_of(model, record, trial.values, 2 * steps)) <= allowed;
      if (trial.accurate || last) {
        return trial;
      }
    } catch (const EvaluationError&) {
      if (last) {
        throw;
      }
    }
  }
}

}  // namespace greyfit::detail
