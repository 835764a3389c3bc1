/// @file
/// Rescues a fit that a large offset or a long delay has led so far astray that no rival can be
/// seen from there. They are tried from the values given, and then from a search on levelled
/// records.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/verdict.hpp"
#include "greyfit/detail/challenge/rivalry.hpp"
#include "greyfit/detail/challenge/trial.hpp"

namespace greyfit::detail::challenge {

GREYFIT_LAZY [[nodiscard]] inline bool is_lost(const Objective& problem, const Estimate& fit) {
  return !(unexplained_by(problem, fit) < tolerable_misfit * tolerable_misfit);
}

/// A start for an AC coupling, in 1/s: one that acts over the whole record.
GREYFIT_LAZY [[nodiscard]] inline double slow_corner(const Objective& problem) {
  const auto simulator = simulator_at(problem, 0);
  const Eigen::VectorXd& axis = simulator->course.experiment.axis;
  return 1 / (axis.maxCoeff() - axis[0]);
}

GREYFIT_LAZY inline void take_if_far_better(Trials& trials, Trial trial) {
  constexpr double clear_gain = 0.5;  // In the logarithm of the RMS.
  if (trial.cost < infinity &&
      trial.spread < trials.best.fit.noise_sd.array().log().mean() - clear_gain) {
    trials.take(std::move(trial));
  }
}

/// Tries offsets from the values of `start`, with a delay and without. Returns the trial without.
GREYFIT_LAZY inline Trial try_offsets(Trials& trials, const Objective& start, Setup setup) try {
  const Index known = std::ssize(setup.repairs);
  const bool adds = !setup.has(Kind::offset);
  for (Index output = 0; output < start.outputs() && adds; ++output) {
    setup.repairs.push_back({Kind::offset, output});
  }
  Repaired origin(start, setup);
  const Survey survey(origin, {});
  for (const Series& one : survey.series) {
    if (adds) {
      const Index offset = origin.position(one.experiment, origin.rig().firsts[known + one.output]);
      origin.mutable_parameters()[offset].value =
          mean_of(survey.record(one).outputs.col(one.output) - one.of(survey.predicted));
    }
  }
  Trial prompt = trials.fitted(setup, missing, &origin);
  take_if_far_better(trials, prompt);
  if (const Series& first = survey.series.front();
      is_driven(survey.record(first)) && !setup.has(Kind::delay)) {
    const double delay =
        std::fmax(likeliest_delay(survey, first), typical_interval(survey.record(first).axis));
    setup = delayed(trials.sample, setup, {Kind::delay, start.outputs() > 1 ? -1 : 0}, delay);
    take_if_far_better(trials, trials.fitted(setup, delay, &origin));
  }
  return prompt;
} catch (const EvaluationError&) {
  return {};
}

/// A coupling that has settled on a held state gives an offset that dies away. Tried any sooner,
/// that would stand in for the whole motion of a model that has no good start yet.
GREYFIT_LAZY inline void try_settled_coupling(Trials& trials, const Setup& setup,
                                              const Trial& with_offsets) {
  if (with_offsets.cost < infinity && is_lost(trials.sample, with_offsets.fit) &&
      !setup.has(Kind::ac_coupling) && trials.challenger.allows(Kind::ac_coupling)) {
    const Repaired origin = repaired_at(trials.sample, with_offsets.setup, with_offsets.fit);
    take_if_far_better(trials, trials.fitted(with_repair(setup, {Kind::ac_coupling}),
                                             slow_corner(trials.sample), &origin));
  }
}

GREYFIT_LAZY inline void rescue(Trials& trials) {
  const Challenger& challenger = trials.challenger;
  const Trial& best = trials.best;
  if (!challenger.repairs || !challenger.allows(Kind::offset) ||
      best.fit.verdict != Verdict::unreliable || !is_lost(trials.sample, best.fit)) {
    return;
  }
  const auto so_far = [&] {
    return Setup{
        best.setup.repairs, {}, best.setup.steps > 0 ? std::max<Steps>(2, best.setup.steps) : 0};
  };
  try_offsets(trials, trials.sample, so_far());
  if (is_lost(trials.sample, best.fit) && challenger.likeliest_start) {
    Objective started = trials.sample;
    started.set_values(challenger.likeliest_start(levelled(trials.sample)));
    const Setup setup = so_far();
    try_settled_coupling(trials, setup, try_offsets(trials, started, setup));
  }
}

}  // namespace greyfit::detail::challenge
