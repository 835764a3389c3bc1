/// @file
/// Sets an oscillator's fit before the shared challenge, and follows its counsel.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/challenge.hpp"
#include "greyfit/detail/oscillator/background_steps.hpp"
#include "greyfit/detail/oscillator/term_choice.hpp"
#include "greyfit/oscillator/oscillator_fit.hpp"

namespace greyfit::detail {

/// Which repairs the challenge may make.
enum class Licence : std::uint8_t {
  all,  ///< Before any background: drift and hum stand in for it, or a filter would mimic them.
  no_background,
  none,
};

[[nodiscard]] inline std::vector<Repair::Kind> licensed_repairs(const OscillatorFit& options,
                                                                bool driven, bool shows_filter,
                                                                Licence licence) {
  using enum Repair::Kind;
  std::vector<Repair::Kind> kinds;
  const auto add = [&](bool wanted, std::initializer_list<Repair::Kind> more) {
    if (wanted) {
      kinds.insert(kinds.end(), more);
    }
  };
  const bool open = driven && licence != Licence::none;
  const bool sensor = options.check_sensor && options.fit.challenge;
  add(sensor, {outliers});
  add(open && options.fit.challenge, {held_input, smooth_input});
  add(open && std::isnan(options.delay), {delay});
  add(open && sensor, {sensor_lag, noisy_input, input_spikes});
  add(shows_filter && licence != Licence::none && sensor, {ac_coupling});
  add(open && sensor && licence == Licence::all, {drift, hum});
  return kinds;
}

GREYFIT_LAZY [[nodiscard]] inline Counsel seek_counsel(const WorkingFit& fit,
                                                       const OscillatorFit& options,
                                                       Licence licence) {
  constexpr Index undriven_values = 6000;  // Only the shape of the noise is then left to find.
  FitTask& task = fit.task();
  Estimate first = fit.estimate();
  first.repairs = fit.repairs();
  const auto list_repairs = [](const Estimate& of) {
    return [repairs = of.repairs](Estimate& last) { last.repairs = repairs; };
  };
  if (fit.deviance() == infinity || task.cancelled ||
      (first.status != Status::converged && fit.fits_badly())) {
    return {.fit = first, .conclude = list_repairs(first)};
  }
  const LeastSquares trial = fit.suited(task.trial_options());
  const bool driven = fit.oscillator().forcing == Forcing::input;
  // To a linear oscillator with no input, a filter only adds a level that settles.
  const bool shows_filter = driven || (fit.oscillator().forcing != Forcing::none &&
                                       !(fit.is_linear() && fit.repairs().empty()));
  // The rivals are scored with the offset taken out, since it is no part of what a filter sees.
  first.parameters[first.index_of("output_offset")].value = 0;
  Counsel counsel =
      counsel_on(fit.bare(driven ? challenged_values : undriven_values, true), first,
                 {.descend = [&task, trial](const Objective& problem,
                                            bool) { return task.counted(trial.estimate(problem)); },
                  .loss = trial.loss,
                  .repairs = true,
                  .fit_term = [](const Objective&, const RateTerm*, double) { return TermFit{}; },
                  .only = licensed_repairs(options, driven, shows_filter, licence)});
  const auto add_offset = [&](Estimate& to) {
    to.parameters[to.index_of("output_offset")].value += fit.value("output_offset");
  };
  add_offset(counsel.fit);
  std::ranges::for_each(counsel.runners_up, add_offset);
  if (!options.fit.challenge) {
    counsel.conclude = list_repairs(counsel.fit);
  }
  return counsel;
}

/// Makes the repairs and takes on the weights that a counsel has. Returns whether the fit is then
/// the one that the counsel is about.
GREYFIT_LAZY inline bool follow_counsel(WorkingFit& fit, const Counsel& counsel) {
  std::vector<Repair> repairs = counsel.fit.repairs;
  // The background takes their place, since it also knows drifts that bend and tones that decay.
  const bool stood_in =
      0 < std::erase_if(repairs, [](const Repair& repair) {
        return repair.kind == Repair::Kind::drift || repair.kind == Repair::Kind::hum;
      });
  // A repair that was taken back and made anew may have found another minimum.
  const bool anew =
      repairs != fit.repairs() || (!repairs.empty() && 2 * counsel.fit.rmse < fit.estimate().rmse);
  WorkingFit mended = fit;
  const bool shortened = mended.leave_out_first(counsel.unsettled);
  if (!anew && !shortened && static_cast<bool>(counsel.weights) == fit.weighted()) {
    return !stood_in;
  }
  try {
    if (anew) {
      mended.set_repairs(repairs, counsel.fit);
      mended.repair_choice = counsel.runners_up;
      mended.repair_choice.insert(mended.repair_choice.begin(), counsel.fit);
    }
    mended.set_weights(counsel.weights);
  } catch (const EvaluationError&) {
    return false;
  }
  if (!mended.refit()) {
    return false;
  }
  fit = std::move(mended);
  return !stood_in && !shortened;
}

/// Repairs may have stood in for a background, which is no rival of the challenge: AC coupling for
/// a drift that bends, and any filter or delay for a driven mode. Returns whether they were taken
/// back.
GREYFIT_LAZY inline bool prune_repairs(WorkingFit& fit) {
  Background background = fit.background();
  const bool has_mode = std::ranges::any_of(background.tones, &BackgroundTone::driven);
  std::vector<Repair> others = fit.repairs();
  if (std::erase(others, Repair{Repair::Kind::ac_coupling}) > 0) {
    background.drift_degree = std::max<Index>(2, background.drift_degree);
  }
  std::erase_if(others, [&](const Repair& repair) {
    return has_mode && challenge::needs_thirds(repair.kind);
  });
  if (others == fit.repairs()) {
    return false;
  }
  WorkingFit trial = fit;
  trial.set_repairs(others, {});
  trial.set_background(background);
  if (!trial.refit() || trial.chi_squared_above(fit) > chi_squared_limit(2)) {
    return false;
  }
  prune_background(trial);
  fit = std::move(trial);
  fit.repair_choice.clear();
  return true;
}

/// Under a harmonic forcing, AC coupling turns each tone by another angle. Damping terms can mimic
/// that so well that the challenge sees nothing. So the terms are chosen again with the coupling,
/// which stays if it gains or saves more than its price.
GREYFIT_LAZY inline void choose_terms_behind_coupling(WorkingFit& fit, TermChoice& choice) {
  if (choice.price_of(fit.problem()) == 0 || fit.deviance() == infinity) {
    return;
  }
  WorkingFit trial = fit;
  trial.set_repairs({{Repair::Kind::ac_coupling}}, {});
  const std::string corner = trial.inner().repairs().parameters.front().name;
  start_at(trial.problem(), corner, 1 / duration_of(fit.longest_run()));
  if (!trial.refit()) {
    return;
  }
  prune_background(trial);
  TermChoice again = choice;
  again.improve(trial);
  const double saved = choice.price_of(fit.problem()) - again.price_of(trial.problem());
  const auto unknowns = static_cast<double>(1 + fit.runs().size());
  if (trial.white() && fit.chi_squared_above(trial) + saved > chi_squared_limit(unknowns)) {
    fit = std::move(trial);
    choice = std::move(again);
  }
}

/// The challenge shifts the output, and names that delay after it. An oscillator's `delay` is that
/// of its input, which is the same but for the instant at which the initial states hold.
GREYFIT_LAZY inline void report_delay(Estimate& result, WorkingFit fit) {
  std::erase(result.repairs, Repair{Repair::Kind::delay});
  if (fit.delay_name().empty()) {
    result.parameters.push_back({"delay", "s", fit.delay(), 0, true});
    const Index count = std::ssize(result.parameters);
    result.covariance.conservativeResizeLike(Eigen::MatrixXd::Zero(count, count));
    return;
  }
  result.parameters[result.index_of(fit.delay_name())].name = "delay";
  fit.hold_delay(fit.delay());
  fit.refit_runs();
  for (ParameterEstimate& parameter : result.parameters) {
    parameter.value = parameter.per_experiment ? fit.value(parameter.name) : parameter.value;
  }
}

}  // namespace greyfit::detail
