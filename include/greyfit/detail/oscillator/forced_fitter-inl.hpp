/// @file
/// Starts the fit of records with a harmonic forcing or a measured input.
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/detail/oscillator/decay_start.hpp"
#include "greyfit/detail/oscillator/fitter-inl.hpp"
#include "greyfit/detail/oscillator/forced_start.hpp"
#include "greyfit/detail/oscillator/steady_state.hpp"

namespace greyfit::detail {

template <int...>
class ForcedFitter final : public OscillatorFitter {
 public:
  using OscillatorFitter::OscillatorFitter;

 private:
  [[nodiscard]] OscillatorEstimate fit_records() override {
    const bool input = forcing_ == Forcing::input;
    WorkingFit start(task_, input ? driven_rows() : whole_, suspects_, frequency());
    double held_offset = missing;
    if (input && options_.choose_terms && !parameter_of(task_.given, "input_offset").fixed) {
      held_offset = plain_input_offset(task_.given);
      start.problem().fix("input_offset", held_offset);
    }
    const std::vector<double> delays =
        first_delays(*std::ranges::max_element(start.rows(), {}, &Rows::count));
    std::optional<WorkingFit> linear;
    double least = infinity;
    if (options_.choose_terms && starts_linear()) {
      std::tie(linear, least) = input ? linear_start(start, delays) : harmonic_start(start);
      // Nonlinear terms can mimic a fault of the sensor, so they must halve a fair misfit to win.
      least /= least < fair_misfit ? 2 : 1;
    }
    std::optional<WorkingFit> best = linear;
    for (std::size_t k = 0; k < delays.size() && least > slight_misfit; ++k) {
      WorkingFit fit = late_by(start, delays[k]);
      try {
        const Estimate first = start_by_output_error(fit);
        if (first.verdict == Verdict::unreliable && shows_no_transient(task_.given, first)) {
          return describe(task_.given, first);  // A steady state alone has no more to give.
        }
        // In segments any model seems to fit, so chaos must leave only noise, or far less than a
        // linear one does.
        if (first.horizon > 0 && first.verdict != Verdict::good && linear &&
            linear->misfit() < infinity &&
            (first.verdict == Verdict::unreliable || 4 * first.rmse > linear->estimate().rmse)) {
          continue;
        }
        if (first.horizon > 0 && delays[k] == 0 && fit.rows() == whole_) {
          return finish_chaotic(first);
        }
      } catch (const EvaluationError&) {
        if (!best) {
          throw;
        }
        continue;
      }
      refit_start(fit);
      if (!best || fit.misfit() < least) {
        least = fit.white() ? 0 : fit.misfit();
        best = std::move(fit);
      }
    }
    TermChoice choice(task_, options_.choose_terms, held_offset);
    if (!input) {
      refine(*best, choice);
      if (options_.check_sensor && options_.fit.challenge) {
        choose_terms_behind_coupling(*best, choice);
      }
    } else if (options_.check_sensor && best->deviance() < infinity) {
      review_faults(*best);
    }
    OscillatorEstimate result = finish(*best, choice, !input && may_cut());
    // Terms that leave a pattern may have taken up some of its cause. So what they changed in a
    // linear fit is doubted, by the share of its residuals that is left. A negative one mostly
    // makes up for something else, and then all of it is.
    const bool unphysical = linear && linear->damping_ratio() > WorkingFit::few_cycles &&
                            choice.negative_terms(best->problem()) > 0;
    if (linear && linear->misfit() < fair_misfit && (unphysical || !best->white()) &&
        result.rmse < linear->estimate().rmse) {
      widen_towards(result, *linear, unphysical ? 1 : result.rmse / linear->estimate().rmse);
    }
    return result;
  }

  /// No step that needs one unbroken simulation applies to chaos. So no term is added, and those
  /// that the data do not show go one by one.
  [[nodiscard]] OscillatorEstimate finish_chaotic(Estimate fit) {
    while (options_.choose_terms) {
      OscillatorProblem problem = task_.given;
      for (Parameter& parameter : problem.mutable_parameters()) {
        parameter.value = fit[parameter.name].value;
        parameter.fixed = fit[parameter.name].fixed;
      }
      const auto gain = [&](const Term& term) {
        const ParameterEstimate& found = fit[term.coefficient().name];
        const bool open = !term.is_linear() && may_vanish(parameter_of(problem, found.name));
        return open ? std::pow(found.value / found.sd, 2) : infinity;
      };
      const Term idlest = std::ranges::min(task_.oscillator().terms, {}, gain);
      if (!(gain(idlest) < TermChoice::price)) {
        break;
      }
      problem.fix(idlest.coefficient().name, 0);
      Estimate fewer = task_.counted(task_.options.estimate(problem));
      if (fewer.verdict == Verdict::unreliable) {
        break;
      }
      fit = std::move(fewer);
    }
    fit.method = "output error";
    fit.iterations = task_.iterations;
    return describe(task_.given, fit);
  }

  /// No simulation can cross a gap in the input. What is set for a single record holds for its
  /// first part.
  [[nodiscard]] std::vector<Rows> driven_rows() const {
    std::vector<Rows> all;
    for (const Rows& whole : whole_) {
      std::ranges::copy(
          rows_between_gaps(task_.records()[whole.record], whole.record, fewest_samples),
          std::back_inserter(all));
    }
    const bool keeps_first = whole_.size() == 1 && all.front().first == 0 &&
                             task_.given.noise_factors().size() == 0 &&
                             std::isnan(task_.given.model().integration().initial_time);
    return may_cut() || keeps_first ? all : whole_;
  }

  /// The delays to start from, the likeliest first.
  [[nodiscard]] std::vector<double> first_delays(const Rows& rows) const {
    if (forcing_ != Forcing::input || !std::isnan(options_.delay)) {
      return {forcing_ == Forcing::input ? options_.delay : 0};
    }
    const double likeliest = likeliest_delay(
        task_.oscillator(),
        run_of(task_.records(), rows, {.outliers = suspects_[rows.record].outliers}));
    return likeliest != 0 ? std::vector{likeliest, 0.0} : std::vector{0.0};
  }

  [[nodiscard]] static WorkingFit late_by(WorkingFit fit, double delay) {
    if (delay != 0) {
      fit.hold_delay(delay);
    }
    return fit;
  }

  /// Refits a start, with its delay free unless that is known.
  void refit_start(WorkingFit& fit) const {
    if (const double delay = fit.delay(); delay != 0 && std::isnan(options_.delay)) {
      fit.hold_delay(0);
      fit.set_repairs({{Repair::Kind::delay}}, {});
      fit.set_repairs(fit.repairs(), {.parameters = {{.name = fit.delay_name(), .value = delay}}});
    }
    fit.refit();
  }

  /// As linear_start(), under a harmonic forcing; nothing if the records show no transient.
  [[nodiscard]] std::pair<std::optional<WorkingFit>, double> harmonic_start(WorkingFit fit) const {
    hold_nonlinear_terms(fit);
    if (options_.check_sensor) {
      guess_drift(fit);
    }
    try {
      const Estimate first = start_by_output_error(fit);
      if ((first.verdict == Verdict::unreliable && shows_no_transient(task_.given, first)) ||
          !fit.refit()) {
        return {std::nullopt, infinity};
      }
      if (!fit.white() || !(std::abs(fit.damping_ratio()) < WorkingFit::heavy_damping)) {
        try_brief_transient(fit);
      }
      if (options_.check_sensor) {
        start_beside_hum(fit);
        start_beside_ringing(fit);
        review_faults(fit);
        BackgroundSteps(fit, false).run();
        prune_background(fit);
      }
    } catch (const EvaluationError&) {
      return {std::nullopt, infinity};
    }
    release_terms(fit, true);
    refit_start(fit);
    return {fit, fit.white() && fit.deviance() < infinity ? 0 : fit.misfit()};
  }

  /// A linear oscillator under the input, at the best of some delays, and the share of the variance
  /// that it leaves once it is repaired; 0 if that is mere noise.
  [[nodiscard]] std::pair<WorkingFit, double> linear_start(
      const WorkingFit& start, const std::vector<double>& delays) const {
    std::optional<WorkingFit> best;
    for (const double delay : delays) {
      WorkingFit fit =
          fit_linear_terms(late_by(start, delay), frequency(), found_.front().oscillates);
      release_terms(fit, true);
      refit_start(fit);
      if (!best || fit.misfit() < best->misfit()) {
        best = std::move(fit);
      }
    }
    WorkingFit& fit = *best;
    if (options_.check_sensor && fit.deviance() < infinity) {
      review_faults(fit);
    }
    if (fit.deviance() == infinity || !fit.fits_badly()) {
      return {fit, fit.deviance() < infinity ? 0 : infinity};
    }
    const Counsel counsel = seek_counsel(fit, options_, Licence::all);
    const double gain =
        counsel.finds_term ? 1 : std::pow(counsel.fit.rmse / fit.estimate().rmse, 2);
    const double left = counsel.white ? 0 : gain * fit.misfit();
    if (options_.check_sensor && left > slight_misfit) {
      if (const std::optional<WorkingFit> damped = beside_driven_ringing(fit)) {
        return {*damped, 0};
      }
    }
    if (!counsel.finds_term) {
      follow_counsel(fit, counsel);
    }
    return {fit, left};
  }
};

}  // namespace greyfit::detail
