/// @file
/// The bodies of detail/shooting/accuracy.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "greyfit/detail/shooting/accuracy.hpp"
#include "greyfit/detail/shooting/refinement.hpp"
#include "greyfit/detail/solver/search.hpp"

namespace greyfit::detail {

/// Tries three ways in turn, each slower and surer than the one before.
class StepChoice {
 public:
  StepChoice(Shooter& shooter, const FitSettings& settings, const Eigen::VectorXd& start)
      : shooter_(shooter), settings_(settings), start_(start), from_(start) {}

  GREYFIT_LAZY [[nodiscard]] Fit run() && {
    const Steps steps = settings_.max_iterations > 0 ? first_steps(shooter_, start_) : 0;
    if (steps == 0) {
      return local_search(shooter_, settings_, start_);
    }
    for (const bool by_pilot : {true, false}) {
      try {
        if (by_pilot ? from_pilot(steps) : from_search(steps)) {
          return std::move(fit_);
        }
      } catch (const EvaluationError&) {
        fit_.model = {};
      }
    }
    return with_own_steps();
  }

 private:
  [[nodiscard]] FitSettings rest() const {
    FitSettings left = settings_;
    left.max_iterations -= fit_.iterations;
    return left;
  }

  void keep(Fit fit) {
    fit.iterations += fit_.iterations;
    fit_ = std::move(fit);
  }

  [[nodiscard]] bool is_over() const {
    return fit_.outcome == Outcome::cancelled || rest().max_iterations <= 0;
  }

  /// Steps that leave no error in the pilot's `halving`, for half the cost of so many `classical`
  /// ones or less; a smaller gain would not repay their kernel. None if there are no such steps.
  GREYFIT_LAZY [[nodiscard]] Stepping of_eighth_order(StepHalving& halving,
                                                      const StepDemand& demand,
                                                      Steps classical) const {
    // The whole may have twice the classical error that is expected, and so four times this one.
    constexpr double negligible = StepDemand::harmless / 4;
    const Steps most = classical * stages_of(Order::fourth) / (2 * stages_of(Order::eighth));
    Stepping stepping{1, most >= 1 ? system_of(shooter_.relays(), Order::eighth) : nullptr};
    if (!stepping.system) {
      return {};
    }
    try {
      stepping.steps = std::ceil(most / 4);
      halving.refine(stepping);
      const double error = demand.scale() * halving.halve();
      const double more = std::pow(error / negligible, 1.0 / 7);  // An order is kept in reserve.
      stepping.steps = std::ceil(stepping.steps * std::max(1.0, more));
      return std::isfinite(error) && stepping.steps <= most ? stepping : Stepping{};
    } catch (const EvaluationError&) {
      return {};
    }
  }

  /// A fit of the records' beginnings shows the noise, and so the steps. The whole records then
  /// need only one descent, which has its correction from the start.
  GREYFIT_LAZY [[nodiscard]] bool from_pilot(Steps steps) {
    constexpr Index patience = 10;
    const Objective whole = shooter_.plain();
    const double share = head_share(whole);
    if (share == 0 || settings_.max_iterations < 4 * patience) {
      return false;
    }
    // A beginning that is too short for lanes would take as long as eight times more.
    const double for_lanes =
        Simulator::fewest_in_lanes / static_cast<double>(whole.measurements(0).samples);
    Shooter head(whole.head(for_lanes < 2 * share ? std::max(share, for_lanes) : share), steps);
    keep(head.descend(roughly(rest(), patience), start_));
    if (fit_.outcome != Outcome::converged || fits_badly(head.objective(), fit_)) {
      return false;
    }
    const StepDemand demand(whole, head.objective(), fit_, settings_.loss);
    StepHalving halving(head, settings_, fit_, demand.noise_sd());
    const double change = halving.halve();
    const double error = demand.scale() * change;
    const bool smooth = error > StepDemand::harmless && change > smooth_gain * halving.halve();
    const double error_of_one = smooth ? error * std::pow(steps, 4) : 0;
    if (!(steps_for(steps, error, StepDemand::harmless) <= most_fine_steps)) {
      return false;
    }
    const Steps apt = steps_for(steps, error, std::max(StepDemand::harmless, demand.goal()));
    const Stepping exact =
        smooth ? of_eighth_order(halving, demand, Refinement::fine_steps(steps, error))
               : Stepping{};
    if (apt > steps) {
      steps = std::min(apt, most_coarse_steps);
      keep(head.with_steps(steps).descend(roughly(rest(), patience), fit_.values));
    }
    shooter_ = Shooter(whole, steps);
    fit_.model = {};
    shooter_.pin(fit_, settings_);
    FitSettings brief = settings_;
    brief.max_iterations = fit_.iterations + 2 * patience;
    return Refinement(shooter_, brief, fit_, error_of_one / std::pow(steps, 4), exact)
               .run(demand) &&
           (fit_.outcome == Outcome::cancelled ||
            (fit_.outcome == Outcome::converged && !fits_badly(shooter_.objective(), fit_)));
  }

  GREYFIT_LAZY [[nodiscard]] bool from_search(Steps steps) {
    shooter_ = Shooter(shooter_.plain(), steps);
    if (fit_.outcome == Outcome::cancelled) {
      FitSettings none = settings_;
      none.max_iterations = 0;
      keep(shooter_.descend(none, start_));
      fit_.outcome = Outcome::cancelled;
      return true;
    }
    keep(local_search(shooter_, rest(), start_));
    const Objective& objective = shooter_.objective();
    // The limit of the steps' stability may have been in the way of a better fit.
    if (!is_over() && fits_badly(objective, fit_, fair_misfit)) {
      return false;
    }
    segmented_ = shooter_.segmented();
    from_ = segmented_ || is_over() || !fits_badly(objective, fit_) ? fit_.values : start_;
    return fit_.outcome == Outcome::cancelled ||
           (Refinement(shooter_, settings_, fit_)
                .run({objective, objective, fit_, settings_.loss}) &&
            (fit_.outcome == Outcome::converged || is_over()));
  }

  GREYFIT_LAZY [[nodiscard]] Fit with_own_steps() {
    fit_.model = {};
    shooter_ = segmented_ ? shooter_.with_steps(0) : Shooter(shooter_.plain());
    keep(segmented_ ? shooter_.descend(rest(), from_) : local_search(shooter_, rest(), from_));
    return std::move(fit_);
  }

  Shooter& shooter_;
  const FitSettings& settings_;
  const Eigen::VectorXd& start_;
  Eigen::VectorXd from_;    ///< The best start for the model's own steps,
  bool segmented_ = false;  ///< and whether they are to go on in segments.
  Fit fit_;                 ///< The latest, with all iterations so far.
};

GREYFIT_LAZY Fit search_to_noise(Shooter& shooter, const FitSettings& settings,
                                 const Eigen::VectorXd& start) {
  return StepChoice(shooter, settings, start).run();
}

}  // namespace greyfit::detail
