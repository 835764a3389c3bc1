/// @file
/// The search for an oscillator's best fit that comes before the final polish.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/oscillator/starting_values.hpp"
#include "greyfit/detail/shooting/first_steps.hpp"

namespace greyfit::detail {

class OutputErrorSearch {
 public:
  /// `spent` of the options' iterations have gone on an earlier search.
  GREYFIT_LAZY OutputErrorSearch(const OscillatorProblem& problem, const LeastSquares& options,
                                 Index spent)
      : start_(problem),
        settings_{.tolerance = 1,
                  .precision = 0.1,
                  .max_iterations = std::min(patience, options.max_iterations),
                  .loss = options.loss,
                  .executor = options.executor},
        monitor_(options.progress, "starting values", options.max_iterations),
        budget_(options.max_iterations),
        iterations_(spent),
        sticks_(sticks(problem)) {
    settings_.go_on = shared_decision(monitor_, options.executor);
  }

  /// The problem as given, started at the best minimum found.
  GREYFIT_LAZY [[nodiscard]] OscillatorProblem run() {
    const std::vector<Objective> regressions = start_.regressions();

    for (std::size_t k = 0; k < regressions.size() && !satisfied_; ++k) {
      Objective weak = regressions[k];
      OscillatorStart::descend(weak);
      attempt(weak);
    }
    try_plain_oscillators(regressions);
    require<EvaluationError>(best_.has_value(),
                             "every simulation from the starting values blew up; the terms do "
                             "not suit this record, or a fixed value is wrong");
    OscillatorProblem result = in_given_form(*best_);
    if (sticks_ && result.model().system().forcing == Forcing::none && !cancelled_) {
      start_from_before_rest(result);
    }
    return result;
  }

  /// After run(): the best fits of well-damped oscillators tuned far above and far below the
  /// forcing, with their linear terms held there.
  GREYFIT_LAZY [[nodiscard]] std::vector<Eigen::VectorXd> rivals(const Estimate& fit) const {
    Objective weak = *weak_;
    weak.start_from(fit);
    std::vector<Eigen::VectorXd> found;
    for (const double ratio : {2.0, 0.5}) {
      OscillatorProblem held = simulated(plain(weak, ratio * fit["frequency"].value, 0.2));

      for (const Term& term : held.model().system().terms) {
        held.parameter(term.coefficient().name).fixed |= term.is_linear();
      }
      Shooter shooter = with_first_steps(held);
      if (const std::optional<Fit> rival = try_shooting(shooter, settings_, held.values())) {
        held.set_values(rival->values);
        found.push_back(in_given_form(held).values());
      }
    }
    return found;
  }

  [[nodiscard]] Index iterations() const { return iterations_; }
  [[nodiscard]] bool chaotic() const { return chaotic_; }
  [[nodiscard]] bool cancelled() const { return cancelled_; }

 private:
  static constexpr Index patience = 60;  ///< Iterations of one descent, which then is a lost one.

  /// A decay that sticks has a minimum for each half cycle in which it may come to rest. Its
  /// beginning has only one.
  GREYFIT_LAZY void start_from_before_rest(OscillatorProblem& problem) {
    FitSettings settings = settings_;
    settings.loss = loss_for(problem, problem.model().system().measured, settings.loss);
    for (const double fraction : {0.5, 0.25}) {
      settings.max_iterations = std::min(patience, (budget_ - iterations_) / 2);
      if (const std::optional<Fit> early =
              try_descent(problem.head(fraction), settings, problem.values())) {
        iterations_ += early->iterations;
        if (problem.log_density(early->values) > problem.log_density(problem.values())) {
          problem.set_values(early->values);
        }
      }
    }
  }

  GREYFIT_LAZY [[nodiscard]] static Shooter with_first_steps(const Objective& problem) {
    return Shooter(problem, first_steps(Shooter(problem), problem.values()));
  }

  /// The search rounds off friction that sticks, by `rounding` times the default, and so does
  /// without locating its events.
  GREYFIT_LAZY [[nodiscard]] OscillatorProblem problem_with(const OscillatorModel& model,
                                                            double rounding) const {
    OscillatorProblem problem = start_.problem().with_model(model);
    if (sticks_) {
      problem.parameter("friction_smoothing").value *= rounding;
    }
    return problem;
  }

  GREYFIT_LAZY [[nodiscard]] OscillatorProblem in_given_form(
      const OscillatorProblem& fitted) const {
    const Oscillator& given = start_.problem().model().system();
    OscillatorProblem result = problem_with(start_.problem().model(), 0);
    if (fitted.model().system().forcing != given.forcing) {
      start_in_polar_form(result, fitted, result.experiments());
    } else {
      for (const Parameter& parameter : fitted.parameters()) {
        start_at(result, parameter.name, parameter.value);
      }
    }
    return result;
  }

  /// A forcing about which something is known has to stay in the form in which it is known.
  GREYFIT_LAZY [[nodiscard]] bool fits_in_quadrature() const {
    const std::vector<Parameter>& all = start_.problem().parameters();
    const auto is_known = [&](Index i) { return all[i].fixed || has_prior_row(all[i]); };
    return start_.problem().model().system().forcing == Forcing::harmonic &&
           std::ranges::none_of(find_all(all, "amplitude"), is_known) &&
           std::ranges::none_of(find_all(all, "phase"), is_known);
  }

  /// A regression can be misled by noise, or take the forcing for a free vibration and the
  /// transient for the forcing. So try plain linear oscillators, forced at the tone that lasts
  /// and tuned to each other tone, and then above and below it.
  GREYFIT_LAZY void try_plain_oscillators(const std::vector<Objective>& regressions) {
    Objective weak = regressions.front();
    std::vector<double> tunings{start_.motions().front().typical_frequency};
    if (is_harmonic()) {
      tunings = start_.likely_frequencies();
      start_at(weak, "frequency", tunings.front());
      tunings.push_back(tunings.front() / 2);
      tunings.front() *= 2;
    }
    for (std::size_t k = 0; k < tunings.size() && !satisfied_; ++k) {
      attempt(plain(weak, tunings[k], 0.05));
      // A motion that sticks for much of the time is far from any that has no friction.
      if (sticks_ && !satisfied_) {
        const double speed =
            start_.motions().front().velocity.norm() /
            std::sqrt(static_cast<double>(start_.motions().front().velocity.size()));
        attempt(plain(weak, tunings[k], 0.05, tunings[k] * speed));
      }
    }
  }

  GREYFIT_LAZY [[nodiscard]] bool is_harmonic() const {
    const Forcing forcing = start_.problem().model().system().forcing;
    return forcing == Forcing::harmonic || forcing == Forcing::quadrature;
  }

  /// A weak problem held at a natural frequency, a damping ratio and a friction, with the rest
  /// regressed.
  GREYFIT_LAZY [[nodiscard]] Objective plain(Objective weak, double frequency, double damping_ratio,
                                             double friction = 0) const {
    const double mass = parameter_of(weak, "mass").value;
    for (const Term& term : start_.problem().model().system().terms) {
      if (const TermKind kind = TermAccess::kind(term); kind != TermKind::custom) {
        const double value = kind == TermKind::linear_stiffness ? mass * frequency * frequency
                             : kind == TermKind::linear_damping
                                 ? 2 * damping_ratio * mass * frequency
                             : kind == TermKind::coulomb_friction ? mass * friction
                                                                  : 0;
        start_at(weak, term.coefficient().name, value);
        weak.parameter(term.coefficient().name).fixed = true;
      }
    }
    OscillatorStart::descend(weak, {"frequency"});
    return weak;
  }

  /// The problem, started from a weak one.
  GREYFIT_LAZY [[nodiscard]] OscillatorProblem simulated(const Objective& weak) const {
    Oscillator oscillator = start_.problem().model().system();
    const bool quadrature = fits_in_quadrature();
    oscillator.forcing = quadrature ? Forcing::quadrature : oscillator.forcing;
    constexpr double rounding = 100;  // A tenth of the RMS velocity, which few steps resolve.
    OscillatorProblem trial =
        problem_with(OscillatorModel(oscillator, start_.problem().model().integration()), rounding);
    start_.hand_over(quadrature ? weak : start_.in_given_form(weak), trial);
    return trial;
  }

  GREYFIT_LAZY void attempt(const Objective& weak) {
    OscillatorProblem trial = simulated(weak);
    try {
      // Half of what is left stays for the other starts and the final fit.
      FitSettings settings = settings_;
      settings.max_iterations = std::min(patience * 4, (budget_ - iterations_) / 2);
      Shooter shooter = with_first_steps(trial);
      const Fit fit = local_search(shooter, settings, trial.values());
      iterations_ += fit.iterations;
      cancelled_ = fit.outcome == Outcome::cancelled;

      if (fit.merit < merit_) {
        merit_ = fit.merit;
        // With an unknown forcing, a wrong minimum can be close to the right one in cost.
        constexpr double slightest_misfit = 1e-6;
        constexpr double rounding_misfit =
            0.01;  // What rounded friction may leave of the variance.
        satisfied_ = !fits_badly(trial, fit,
                                 sticks_         ? rounding_misfit
                                 : is_harmonic() ? slightest_misfit
                                                 : slight_misfit);
        chaotic_ = shooter.segmented();
        weak_ = weak;

        trial.set_values(fit.values);
        best_ = std::move(trial);
      }
      satisfied_ = satisfied_ || cancelled_;
    } catch (const EvaluationError&) {
      return;  // Another start may do better.
    }
  }

  OscillatorStart start_;
  FitSettings settings_;
  Monitor monitor_;
  Index budget_;
  Index iterations_;
  bool sticks_;
  std::optional<Objective> weak_;  ///< What the best fit started from.
  std::optional<OscillatorProblem> best_;
  double merit_ = infinity;
  bool chaotic_ = false;
  bool satisfied_ = false;
  bool cancelled_ = false;
};

}  // namespace greyfit::detail
