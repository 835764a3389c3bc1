/// @file
/// The oscillator's own rivals: a drift that bends, hum, and other modes, which are its background.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/analysis/background_search.hpp"
#include "greyfit/detail/assess/verdict.hpp"
#include "greyfit/detail/challenge/colour.hpp"
#include "greyfit/detail/oscillator/working_fit.hpp"

namespace greyfit::detail {

/// Takes out of a background what no longer pays: a term that came later may explain it better.
/// Returns whether there was any.
GREYFIT_LAZY inline bool prune_background(WorkingFit& fit) {
  constexpr double significant = 4;  // In sds.
  const Background& background = fit.background();
  const std::vector<Parameter> parts = background.parameters();
  const auto shows = [&](Index first, Index count) {
    return std::any_of(
        parts.begin() + first, parts.begin() + first + count, [&](const Parameter& part) {
          return std::ranges::any_of(find_all(fit.estimate().parameters, part.name), [&](Index i) {
            const ParameterEstimate& one = fit.estimate().parameters[i];
            return std::abs(one.value) > significant * one.sd;
          });
        });
  };
  const Index drifts = background.drift_degree + 1;
  Background kept{.drift_degree = shows(0, drifts) ? background.drift_degree : -1,
                  .unit = background.unit};
  std::vector<Parameter> staying(parts.begin(), parts.begin() + kept.drift_degree + 1);
  for (Index first = drifts; const BackgroundTone& tone : background.tones) {
    if (shows(first + 2, tone.size() - 2)) {  // After the frequency and the rate.
      kept.tones.push_back(tone);
      staying.insert(staying.end(), parts.begin() + first, parts.begin() + first + tone.size());
    }
    first += tone.size();
  }
  if (staying.size() == parts.size()) {
    return false;
  }
  WorkingFit trial = fit;
  trial.set_background(kept);
  for (auto old = staying.begin(); const Parameter& part : kept.parameters()) {  // Tones move up.
    const std::vector<Index> from = find_all(fit.problem().parameters(), (old++)->name);
    for (auto i = from.begin();
         const Index to : find_all(trial.problem().parameters(), part.name)) {
      Parameter& moved = trial.problem().mutable_parameters()[to];
      const std::string name = moved.name;
      moved = fit.problem().parameters()[*i++];
      moved.name = name;
    }
  }
  const auto dropped = static_cast<double>(fit.problem().free_parameters().size() -
                                           trial.problem().free_parameters().size());
  if (!trial.refit() ||
      trial.chi_squared_above(fit) > 2 * chi_squared_limit(std::max(1.0, dropped))) {
    return false;
  }
  fit = std::move(trial);
  return true;
}

/// No drift is quite a polynomial, and what its next degree would take up biases a short record. So
/// that is fitted too, for the error bars' sake. A decay that barely swings can hide most of a
/// drift, so a pattern in it is tried as one.
GREYFIT_LAZY inline void loosen_drift(WorkingFit& fit) {
  Background looser = fit.background();
  const bool hidden = looser.drift_degree < 1;
  if (hidden ? fit.white() || !fit.barely_swings() : fit.damping_ratio() < WorkingFit::few_cycles) {
    return;
  }
  looser.drift_degree = std::max<Index>(2, looser.drift_degree + 1);
  WorkingFit trial = fit;
  trial.set_background(looser);
  if (trial.refit() && trial.estimate().status == Status::converged && (!hidden || trial.white())) {
    fit = std::move(trial);
  }
}

/// Adds to a fit's background whatever its residuals show, the strongest first.
class BackgroundSteps {
 public:
  /// Until the terms are `settled`, what lies near the motion's own frequency or its harmonics may
  /// be a missing term, and is left alone.
  BackgroundSteps(WorkingFit& fit, bool settled) : fit_(fit), settled_(settled) {}

  /// Returns whether anything was added.
  GREYFIT_LAZY bool run() {
    constexpr int most_trials = 6;
    constexpr double exact = 1e-10;  // Of the variance: what is left is rounding.
    bool added = false;
    for (int trial = 0; trial < most_trials && fit_.unexplained() > exact && !fit_.task().cancelled;
         ++trial) {
      const BackgroundLead lead = best_lead();
      if (!(lead.gain > 0)) {
        break;
      }
      if (try_lead(lead)) {
        added = true;
      } else if (lead.tone) {
        refused_.push_back(2 * std::numbers::pi * lead.tone->frequency_hz);
      } else {
        drift_refused_ = true;
      }
    }
    return (!settled_ && try_mode_above()) || added;
  }

 private:
  static constexpr std::size_t most_tones = 5;
  static constexpr double close_mode = 0.2;  ///< Within this share of the natural frequency.
  static constexpr double light = 0.03;      ///< A usual damping ratio of a mode.
  static constexpr double bump = 0.3;        ///< With a higher one, a tone is a bump and no mode.

  GREYFIT_LAZY [[nodiscard]] bool is_close(double frequency) const {
    return std::abs(frequency / fit_.frequency() - 1) < close_mode;
  }

  GREYFIT_LAZY [[nodiscard]] bool allows(double frequency, double rate, double duration) const {
    const auto near = [&](double other, double share) {
      return std::abs(frequency - other) <=
             std::max(share * other, 3 * std::numbers::pi / duration);
    };
    const Forcing forcing = fit_.oscillator().forcing;
    if (std::ranges::any_of(refused_, [&](double other) { return near(other, 0.05); })) {
      return false;
    }
    for (std::size_t number = 1; number <= fit_.background().tones.size(); ++number) {
      if (frequency > 0 &&
          near(2 * std::numbers::pi * fit_.value(concat("tone_", number, "_frequency_hz")), 0)) {
        return false;
      }
    }
    if (frequency == 0) {
      return settled_ && rate < fit_.frequency() / 2 && fit_.damping_ratio() < 0.3;
    }
    const bool harmonic = forcing == Forcing::harmonic || forcing == Forcing::quadrature;
    for (int multiple = 1; multiple <= 5; ++multiple) {
      if ((harmonic && near(multiple * fit_.value("frequency"), 0)) ||
          (!settled_ && !fit_.barely_swings() && multiple <= 3 &&
           near(multiple * fit_.frequency(), 0.1))) {
        return false;
      }
    }
    return !near(fit_.frequency(), 0) &&
           (!is_close(frequency) || (settled_ && forcing == Forcing::none));
  }

  GREYFIT_LAZY [[nodiscard]] BackgroundLead best_lead() {
    std::vector<Eigen::VectorXd> errors;
    std::vector<double> squares;
    double shortest = infinity;
    for (Index run = 0; run < std::ssize(fit_.runs()); ++run) {
      const Eigen::VectorXd& own = errors.emplace_back(fit_.errors(run));
      squares.push_back(own.array().isNaN().select(0, own.array().square()).sum());
      shortest = std::min(shortest, duration_of(fit_.runs()[run]));
    }
    const auto worst = std::ranges::max_element(squares) - squares.begin();
    BackgroundLead lead;
    if (fit_.background().tones.size() < most_tones) {
      const double duration = duration_of(fit_.runs()[worst]);
      lead = strongest_tone(
          fit_.runs()[worst].axis, errors[worst],
          [&](double frequency, double rate) { return allows(frequency, rate, duration); });
    }
    // A polynomial with a turn in every other cycle would take a share of the motion.
    constexpr double highest_degree = 6;
    const double cycles =
        fit_.damping_ratio() < 0.5 ? fit_.frequency() * shortest / (2 * std::numbers::pi) : 0;
    const auto degree = static_cast<Index>(
        std::clamp(cycles / 2, fit_.barely_swings() ? 2.0 : 1.0, highest_degree));
    const BackgroundLead drift =
        drift_refused_ ? BackgroundLead{}
                       : likeliest_drift(fit_.runs(), errors, fit_.background().drift_degree,
                                         std::max(degree, fit_.background().drift_degree));
    lead = drift.gain >= (lead.tone && lead.tone->frequency_hz == 0 ? 0.9 : 1) * lead.gain ? drift
                                                                                           : lead;
    // What is under 1% of the signal, and not most of the misfit, is not worth a parameter.
    const double share = lead.gain / squares[worst];
    const bool matters = share > 0.5 || share * fit_.unexplained() > 1e-4;
    // Beside the motion's own frequency, or in a fit that is lost, any misfit has such peaks.
    constexpr double lost = 0.25;
    const bool suspect = lead.tone && (is_close(2 * std::numbers::pi * lead.tone->frequency_hz) ||
                                       fit_.unexplained() > lost);
    return matters && (!suspect || share > (fit_.unexplained() > lost ? 0.3 : 0.6))
               ? lead
               : BackgroundLead{};
  }

  /// The fit with one more part in its background, if that pays.
  GREYFIT_LAZY [[nodiscard]] std::optional<WorkingFit> with_lead(const BackgroundLead& lead) const {
    constexpr double significant = 20;
    constexpr Index brief = 12;  // A part that is really there is found in a few steps.
    Background background = fit_.background();
    background.drift_degree = std::max(background.drift_degree, lead.drift_degree);
    if (lead.tone) {
      background.tones.push_back(*lead.tone);
    }
    WorkingFit trial = fit_;
    trial.set_background(background);
    if (lead.tone && lead.tone->driven) {
      restrain_mode(trial);
    }
    if (lead.tone) {
      trial.refit_runs();
    }
    const bool pays = trial.refit(brief) && fit_.chi_squared_above(trial) > significant &&
                      (!lead.tone || ((lead.tone->driven ? is_mode(trial) : settle_tone(trial)) &&
                                      beats_colour(trial)));
    return pays ? std::optional(std::move(trial)) : std::nullopt;
  }

  /// Whether a pattern is left that may be a mode's response. The echo of an input's noise is none.
  GREYFIT_LAZY [[nodiscard]] static bool may_drive_mode(const WorkingFit& fit) {
    return fit.oscillator().forcing == Forcing::input && !fit.white() &&
           std::ranges::count(fit.repairs(), Repair{Repair::Kind::noisy_input}) == 0;
  }

  GREYFIT_LAZY bool try_lead(BackgroundLead lead) {
    std::optional<WorkingFit> best = with_lead(lead);
    if (lead.tone && lead.tone->frequency_hz > 0 && may_drive_mode(best ? *best : fit_)) {
      lead.tone->driven = true;
      std::optional<WorkingFit> driven = with_lead(lead);
      if (driven && (!best || 2 * driven->unexplained() < best->unexplained() || driven->white())) {
        best = std::move(driven);
      }
    }
    if (best) {
      fit_ = std::move(*best);
    }
    return best.has_value();
  }

  /// A mode above the input's band does not ring, but still bends under the force.
  GREYFIT_LAZY bool try_mode_above() {
    constexpr double above = 3;  // Times the natural frequency.
    const double highest = 0.8 * std::numbers::pi / typical_interval(fit_.longest_run().axis);
    const double frequency = std::min(above * fit_.frequency(), highest);
    if (!may_drive_mode(fit_) ||
        std::ranges::any_of(fit_.background().tones, &BackgroundTone::driven)) {
      return false;
    }
    std::optional<WorkingFit> trial =
        with_lead({.tone = {{frequency / (2 * std::numbers::pi), light * frequency, true}}});
    if (!trial || !(trial->white() || 2 * trial->unexplained() < fit_.unexplained())) {
      return false;
    }
    fit_ = std::move(*trial);
    return true;
  }

  /// The input's band may show little of where the last tone lies, so it is kept near its start.
  GREYFIT_LAZY static void restrain_mode(WorkingFit& trial) {
    const std::string name = concat("tone_", trial.background().tones.size());
    const double hertz = trial.background().tones.back().frequency_hz;
    trial.problem().parameter(name + "_frequency_hz").prior = Prior::normal(hertz, hertz / 3);
    trial.problem().parameter(name + "_decay_rate").prior = Prior::normal(
        light * 2 * std::numbers::pi * hertz, bump / 3 * 2 * std::numbers::pi * hertz);
  }

  /// Whether the last tone is a mode of its own, and no harmonic of a nonlinear motion.
  GREYFIT_LAZY [[nodiscard]] static bool is_mode(const WorkingFit& trial) {
    const std::string name = concat("tone_", trial.background().tones.size());
    const double frequency = 2 * std::numbers::pi * trial.value(name + "_frequency_hz");
    const double multiple = frequency / trial.frequency();
    constexpr double near = 0.02;
    const bool harmonic = !trial.is_linear() && multiple < 3.5 &&
                          std::abs(multiple - std::round(multiple)) < near * multiple;
    return std::abs(multiple - 1) > close_mode && !harmonic &&
           std::abs(trial.value(name + "_decay_rate")) < bump * frequency;
  }

  /// Any smooth misfit is a sum of tones, so one must also explain more than coloured noise would.
  GREYFIT_LAZY [[nodiscard]] bool beats_colour(const WorkingFit& trial) const {
    const auto cost = [](const WorkingFit& fit) {
      double sum = 0;
      for (Index run = 0; run < std::ssize(fit.runs()); ++run) {
        const Eigen::VectorXd residuals = fit.residuals(run);
        sum += challenge::colour_cost(challenge::colour_of(residuals), residuals.size());
      }
      return sum;
    };
    const double chance = gain_by_chance(4, fit_.problem().observations().sum());
    return trial.white() || cost(fit_) - cost(trial) > chance;
  }

  /// Holds the last tone steady if it does not decay. Returns whether it is a tone at all.
  GREYFIT_LAZY bool settle_tone(WorkingFit& trial) const {
    const std::string name = "tone_" + std::to_string(trial.background().tones.size());
    const double frequency = 2 * std::numbers::pi * trial.value(name + "_frequency_hz");
    const ParameterEstimate rate = trial.estimate()[name + "_decay_rate"];
    const double duration = duration_of(trial.longest_run());
    if (!std::isfinite(rate.sd)) {
      return false;
    }
    if (frequency == 0) {
      return rate.value * duration > 1 && rate.value < trial.frequency();
    }
    // A sine beside the motion's own can mimic any wobble, so it must leave next to nothing.
    if (rate.value > bump * frequency ||
        (is_close(frequency) &&
         !(settled_ && allows(frequency, rate.value, duration) &&
           (trial.white() || trial.unexplained() < 0.1 * fit_.unexplained())))) {
      return false;
    }
    constexpr double steady = 0.02;  // The share by which hum may seem to fade over a run.
    if (rate.value < std::max(3 * rate.sd, steady / duration)) {
      trial.problem().fix(rate.name, 0);
      return trial.refit();
    }
    return true;
  }

  WorkingFit& fit_;
  bool settled_;
  std::vector<double> refused_;  ///< Frequencies that were tried in vain, in rad/s.
  bool drift_refused_ = false;
};

}  // namespace greyfit::detail
