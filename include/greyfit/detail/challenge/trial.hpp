/// @file
/// Fits a problem with some repairs, and prices the result so that such fits can be compared.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/correlated_noise.hpp"
#include "greyfit/detail/challenge/sample.hpp"
#include "greyfit/detail/challenge/weights.hpp"

namespace greyfit::detail::challenge {

/// A fit of a problem with some repairs.
struct Trial {
  Setup setup{};
  Estimate fit{};
  double cost =
      infinity;       ///< -2 log L, with noise of whatever colour suits it, at the price of BIC.
  double spread = 0;  ///< The mean logarithm of the residuals' RMS.
  bool white = false;
};

GREYFIT_LAZY inline void score_trial(Trial& trial, const Objective& problem) {
  std::vector<Eigen::VectorXd> residuals(problem.experiment_count());
  for (Index k = 0; k < problem.experiment_count(); ++k) {
    residuals[k] = problem.residuals(trial.fit.values(), k);
  }
  trial.cost = 0;
  for_each_series(problem, residuals, [&](Index k, Index, const SeriesView& series) {
    trial.cost += colour_cost(colour_of(series), problem.measurements(k).samples);
  });
  trial.spread = trial.fit.noise_sd.array().log().mean();
  trial.white = test_whiteness(problem, residuals, trial.fit.noise_sd, {}).passed();
}

/// The best fit of a sample so far, from which others are tried.
class Trials {
 public:
  /// It refers to the first and the last.
  GREYFIT_LAZY Trials(const Objective& of, const Estimate& first, const Challenger& lent)
      : sample(of), challenger(lent), best{{.repairs = first.repairs}, first}, seen_(lent.seen) {
    best.setup.steps = seen_ != nullptr ? seen_->steps : steps_for_noise(sample, first);
  }

  const Objective& sample;
  const Challenger& challenger;
  Trial best;

  [[nodiscard]] bool cancelled() const { return cancelled_; }

  /// Starts from the best fit, or from another `origin`; `guess` starts the last repair's shared
  /// parameter. The cost is infinite if that fails.
  GREYFIT_LAZY [[nodiscard]] Trial fitted(Setup setup, double guess = missing,
                                          const Objective* origin = nullptr) {
    try {
      Repaired problem = repaired_at(sample, setup, best.fit);
      if (origin != nullptr) {
        problem.copy_parameters(*origin);
      }
      const Rig<>& rig = problem.rig();
      for (Index i = std::isnan(guess) ? rig.of_sensors : rig.firsts.back(); i < rig.of_sensors;
           ++i) {
        if (Parameter& added = problem.mutable_parameters()[problem.position(0, i)];
            !added.per_experiment) {
          added.value = std::max(guess, added.lower);
        }
      }
      Trial trial{std::move(setup), challenger.descend(problem, true)};
      cancelled_ = cancelled_ || trial.fit.status == Status::cancelled;
      if (!cancelled_) {
        score_trial(trial, problem);
      }
      return trial;
    } catch (const Error&) {
      return {};
    }
  }

  /// New values may need other steps, and so a new cost.
  GREYFIT_LAZY void take(Trial trial) {
    best = std::move(trial);
    best.setup.steps = steps_for_noise(sample, best.fit);
    best.cost = infinity;
  }

 protected:
  /// The first fit was of the whole problem, and so cannot be compared with trials.
  GREYFIT_LAZY void settle() {
    if (std::exchange(seen_, nullptr) != nullptr) {
      best.setup.steps = steps_for_noise(sample, best.fit);
    }
    if (best.cost == infinity) {
      if (Trial same = fitted(best.setup); same.cost < infinity) {
        best = std::move(same);
      }
    }
  }

  const Seen* seen_;  ///< Until the first trial.

 private:
  bool cancelled_ = false;
};

/// With a delay, and without the readings that twice its guess would leave unknown.
GREYFIT_LAZY [[nodiscard]] inline Setup delayed(const Objective& sample, Setup setup,
                                                const Repair& delay, double guess) {
  setup.repairs.push_back(delay);
  setup.weights.resize(sample.experiment_count());
  for (Index run = 0; run < sample.experiment_count(); ++run) {
    const Experiment& record = simulator_at(sample, run)->course.experiment;
    Eigen::MatrixXd& weights = setup.weights[run];
    weights =
        weights.size() > 0 ? weights : Eigen::MatrixXd::Ones(record.samples(), sample.outputs());
    for (Index output = 0; output < weights.cols(); ++output) {
      if (delay.channel < 0 || delay.channel == output) {
        weights.col(output).array() *= known_readings(record, output, 2 * guess).array();
      }
    }
  }
  return setup;
}

}  // namespace greyfit::detail::challenge
