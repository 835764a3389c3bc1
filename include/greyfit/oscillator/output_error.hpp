/// @file
/// The default estimator for an oscillator, which needs no starting values.
///
/// 1. The forcing frequency, if there is one, is looked for in the spectrum.
/// 2. Weak-form regression gives the coefficients.
/// 3. From there, least squares fits a simulation to the records. A harmonic forcing is
///    fitted as a cosine and a sine, which converges far faster than amplitude and phase.
/// 4. The integration step is shortened until halving it would move no parameter by more
///    than a tenth of its error bar, and the fit is polished.
///
/// With white noise in the measurement this is the maximum-likelihood estimate.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "greyfit/oscillator/starting_values.hpp"

namespace greyfit {

namespace detail {

class OutputErrorSearch {
 public:
  OutputErrorSearch(const OscillatorProblem& problem, const LeastSquares& options)
      : start_(problem),
        settings_{.tolerance = 1,
                  .precision = 0.1,
                  .max_iterations = std::min<Index>(60, options.max_iterations),
                  .loss = options.loss,
                  .executor = options.executor},
        monitor_(options.progress, "starting values", settings_.max_iterations),
        integration_(problem.model().integration()),
        // Friction turns within a tiny share of a period, which only adaptive steps resolve.
        chooses_steps_(integration_.steps_per_sample == 0 && !start_.has_friction()) {
    settings_.go_on = shared_decision(monitor_, options.executor);
  }

  /// The problem as given, started at the best minimum found, with steps that are fine enough.
  [[nodiscard]] OscillatorProblem run() {
    const std::vector<Objective> regressions = start_.regressions();
    for (const Objective& weak : regressions) {
      attempt(weak);
    }
    // A regression can be misled, by noise or by a transient that is over too soon. Then try a
    // plain linear oscillator at several natural frequencies, and regress only the rest.
    const bool forced = start_.problem().model().system().forcing != Forcing::none;
    for (const double ratio : {1.0, 2.0, 0.5}) {
      if (forced || ratio == 1) {
        attempt(plain(regressions.front(), ratio * start_.motions().front().typical_frequency),
                true);
      }
    }
    require<EvaluationError>(best_.has_value(),
                             "every simulation from the starting values blew up; the terms do "
                             "not suit this record, or a fixed value is wrong");
    OscillatorProblem result = start_.problem().with_model(OscillatorModel(
        start_.problem().model().system(), chooses_steps_ ? fine_steps() : integration_));
    if (best_->model().system().forcing != result.model().system().forcing) {
      start_in_polar_form(result, *best_, result.experiments());
    } else {
      start_at(result, best_->values());
    }
    return result;
  }

  [[nodiscard]] Index iterations() const { return iterations_; }
  [[nodiscard]] bool cancelled() const { return cancelled_; }

 private:
  /// A forcing about which something is known has to stay in the form in which it is known.
  [[nodiscard]] bool fits_in_quadrature() const {
    return start_.problem().model().system().forcing == Forcing::harmonic &&
           std::ranges::none_of(start_.problem().parameters(), [](const Parameter& parameter) {
             return (parameter.name.starts_with("amplitude[") ||
                     parameter.name.starts_with("phase[")) &&
                    (parameter.fixed || has_prior_row(parameter));
           });
  }

  /// About 15 steps to the shortest period that the records or the regression show.
  [[nodiscard]] Index coarse_steps(const Objective& weak) const {
    double fastest = 0;
    for (const Index i : find_all(weak.parameters(), "linear_stiffness")) {
      fastest = std::sqrt(std::abs(weak.parameters()[i].value / parameter_of(weak, "mass").value));
    }
    double angle = 0;
    for (Index run = 0; run < start_.problem().experiment_count(); ++run) {
      angle = std::max(angle, std::max(fastest, start_.motions()[run].highest_frequency) *
                                  typical_interval(start_.problem().experiments()[run].axis));
    }
    return static_cast<Index>(std::fmin(1 + angle / 0.4, 16));
  }

  /// A weak problem held at a natural frequency and a damping ratio of 5%.
  [[nodiscard]] Objective plain(Objective weak, double frequency) const {
    const double mass = parameter_of(weak, "mass").value;
    for (const Term& term : start_.problem().model().system().terms) {
      const double value = term.kind() == TermKind::linear_stiffness ? mass * frequency * frequency
                           : term.kind() == TermKind::linear_damping ? 0.1 * mass * frequency
                                                                     : 0;
      if (term.kind() != TermKind::custom) {
        start_at(weak, term.coefficient().name, value);
        weak.parameter(term.coefficient().name).fixed = true;
      }
    }
    return weak;
  }

  /// Fits from one weak problem, unless an earlier one has led to a good fit.
  void attempt(Objective weak, bool hold_frequency = false) {
    if (satisfied_) {
      return;
    }
    OscillatorStart::descend(weak, {hold_frequency ? "frequency" : ""});
    Oscillator oscillator = start_.problem().model().system();
    const bool quadrature = fits_in_quadrature();
    oscillator.forcing = quadrature ? Forcing::quadrature : oscillator.forcing;
    Integration coarse = integration_;
    coarse.steps_per_sample = chooses_steps_ ? coarse_steps(weak) : coarse.steps_per_sample;
    coarse.tolerance = std::max(coarse.tolerance, 1e-7);
    OscillatorProblem trial = start_.problem().with_model(OscillatorModel(oscillator, coarse));
    start_.hand_over(quadrature ? weak : start_.in_given_form(weak), trial);

    try {
      const Fit fit = local_search(trial, settings_, trial.values());
      iterations_ += fit.iterations;
      cancelled_ = fit.outcome == Outcome::cancelled;
      const bool confirmed = same_minimum(fit.merit, merit_) && unexplained(trial, fit) < 0.25;
      if (fit.merit < merit_) {
        merit_ = fit.merit;
        noise_ = estimate_noise(trial, fit.model.residuals, settings_.loss, 0)[0];
        satisfied_ = !fits_badly(trial, fit);
        start_at(trial, fit.values);
        best_ = std::move(trial);
      }
      satisfied_ = satisfied_ || confirmed || cancelled_;
    } catch (const EvaluationError&) {
      return;  // Another start may do better.
    }
  }

  /// A change in the predictions with a norm of 0.1 noise sd moves no estimate by over 0.1 sd.
  [[nodiscard]] Integration fine_steps() const {
    const auto residuals_with = [&](Index steps, Index run) {
      Integration integration = integration_;
      integration.steps_per_sample = steps;
      return best_->with_model(OscillatorModel(best_->model().system(), integration))
          .residuals(best_->values(), run);
    };
    Integration fine = integration_;
    const Index steps = best_->model().integration().steps_per_sample;
    double squares = 0;
    try {
      for (Index run = 0; run < best_->experiment_count(); ++run) {
        squares += (residuals_with(2 * steps, run) - residuals_with(steps, run)).squaredNorm();
      }
    } catch (const EvaluationError&) {
      return fine;
    }
    // The error falls with the fourth power of the step; without noise, eight digits will do.
    const double allowed = std::max(0.1 * noise_, 1e-8 * std::sqrt(signal_squares(*best_).sum()));
    const double needed = static_cast<double>(steps) * std::pow(std::sqrt(squares) / allowed, 0.25);
    fine.steps_per_sample =
        needed <= 64 ? std::max(steps, static_cast<Index>(std::ceil(needed))) : 0;
    return fine;
  }

  OscillatorStart start_;
  FitSettings settings_;
  Monitor monitor_;
  Integration integration_;
  bool chooses_steps_;
  std::optional<OscillatorProblem> best_;
  double merit_ = infinity;
  double noise_ = 0;
  Index iterations_ = 0;
  bool satisfied_ = false;
  bool cancelled_ = false;
};

}  // namespace detail

/// Keeps to the problem's fixed values, bounds and priors, and to its model's
/// `steps_per_sample` if that is set. Where the terms cannot tell `input_offset` from an
/// offset of the displacement, it is fixed at 0.
struct OutputError {
  LeastSquares fit{};  ///< The options of the final fit.

  /// Fits the free parameters.
  /// @throws InvalidArgument if a record is too short or constant; EvaluationError if no
  /// start can be simulated.
  [[nodiscard]] Estimate estimate(const Problem<OscillatorModel>& problem) const {
    std::optional<detail::OutputErrorSearch> search(std::in_place, problem, fit);
    const Objective started = search->run();
    const Index earlier = search->iterations();
    LeastSquares last = fit;
    if (search->cancelled()) {
      last.progress = [](const Progress&) { return false; };
    }
    search.reset();
    Estimate result = last.estimate(started);
    result.method = "output error";
    result.iterations += earlier;
    return result;
  }
};

}  // namespace greyfit
