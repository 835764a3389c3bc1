/// @file
/// The bodies of oscillator/oscillator_fit.hpp: the order of its steps.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/oscillator/chaotic_fit.hpp"
#include "greyfit/detail/oscillator/description.hpp"
#include "greyfit/detail/oscillator/findings.hpp"
#include "greyfit/detail/oscillator/forced_start.hpp"
#include "greyfit/detail/oscillator/sensor_steps.hpp"
#include "greyfit/detail/oscillator/span_edges.hpp"
#include "greyfit/detail/oscillator/steady_state.hpp"
#include "greyfit/detail/oscillator/term_choice.hpp"
#include "greyfit/oscillator/oscillator_fit.hpp"
#include "greyfit/signal/free_decays.hpp"

namespace greyfit {
namespace detail {

class OscillatorFitter {
 public:
  OscillatorFitter(const OscillatorProblem& problem, const OscillatorFit& options)
      : options_(options), task_{problem, options.fit}, forcing_(task_.oscillator().forcing) {
    check_parameters(problem.parameters());
    require(parameter_of(problem, "mass").value > 0, "the mass must be positive");
    require(
        std::isnan(options.delay) || (forcing_ == Forcing::input && std::isfinite(options.delay)),
        "OscillatorFit::delay needs a measured input, and a finite value");
    for (const Experiment& record : task_.records()) {
      const auto position = std::ssize(suspects_);
      check_run(task_.oscillator(), record, label_of(record, position));
      suspects_.push_back(options.check_sensor ? find_sensor_faults(weighed_output(record))
                                               : SensorFaults{});
      whole_.push_back({position, 0, record.samples()});
      const Experiment screened{
          .axis = record.axis,
          .outputs = weighed_output(run_of(task_.records(), whole_.back(), suspects_.back()))};
      found_.push_back(find_free_decays(screened));
    }
  }

  [[nodiscard]] OscillatorEstimate run() {
    const auto silent =
        std::ranges::find_if(found_, [](const FreeDecays& one) { return one.decays.empty(); });
    if (silent != found_.end() && forcing_ == Forcing::none) {
      return no_oscillation(silent - found_.begin());
    }
    if (forcing_ != Forcing::none) {
      return fit_forced();
    }
    if (!may_cut()) {
      return fit_decays(whole_, false);
    }
    return fit_decays(likely_decays(), true);
  }

 private:
  /// In rad/s, from the first record that has one.
  [[nodiscard]] double frequency() const {
    const auto known =
        std::ranges::find_if(found_, [](const FreeDecays& one) { return one.frequency_hz > 0; });
    return 2 * std::numbers::pi *
           (known != found_.end() ? known->frequency_hz : 1 / duration_of(task_.records().front()));
  }

  [[nodiscard]] bool may_cut() const {
    const auto is_set = [](const Parameter& parameter) {
      return parameter.per_experiment &&
             (parameter.fixed || std::isfinite(parameter.lower) || std::isfinite(parameter.upper) ||
              parameter.prior.kind() != Prior::Kind::uniform);
    };
    return options_.find_decays && std::ranges::none_of(task_.given.parameters(), is_set) &&
           task_.given.noise_factors().size() == 0 &&
           std::isnan(task_.given.model().integration().initial_time);
  }

  /// Whether a linear decay can be the first step towards the given terms.
  [[nodiscard]] bool starts_linear() const {
    return position_of(task_.oscillator(), TermKind::linear_damping) >= 0 &&
           position_of(task_.oscillator(), TermKind::linear_stiffness) >= 0 &&
           parameter_of(task_.given, "mass").fixed;
  }

  [[nodiscard]] WorkingFit linear_fit(std::vector<Rows> rows) {
    const FreeDecays& first = found_[rows.front().record];
    return fit_linear_decay({task_, std::move(rows), suspects_, frequency()}, frequency(),
                            first.oscillates);
  }

  /// Each record's strongest decay, and those of its others that are of the same oscillator.
  [[nodiscard]] std::vector<Rows> likely_decays() {
    constexpr std::size_t most = 40;  // In one record; each is first fitted by itself.
    std::vector<Rows> all;
    for (const Rows& whole : whole_) {
      std::vector<FreeDecay> decays = found_[whole.record].decays;
      std::ranges::sort(decays, std::greater{}, &FreeDecay::share);
      decays.resize(std::min(most, decays.size()));
      std::vector<Rows> own;
      for (const FreeDecay& decay : decays) {
        Rows rows = rows_within(task_.records()[whole.record], whole.record, decay.span);
        rows.count = own.empty()
                         ? std::max(rows.count, std::min(fewest_samples, whole.count - rows.first))
                         : rows.count;
        if (rows.count >= fewest_samples) {
          own.push_back(rows);
        }
      }
      if (own.size() > 1 && starts_linear()) {
        const WorkingFit strongest = linear_fit({own.front()});
        own.erase(
            std::remove_if(own.begin() + 1, own.end(),
                           [&](const Rows& rows) { return !alike(strongest, linear_fit({rows})); }),
            own.end());
      }
      all.insert(all.end(), own.begin(), own.end());
      if (own.empty()) {
        all.push_back(whole);
      }
    }
    std::ranges::sort(all);
    for (std::size_t k = 1; k < all.size(); ++k) {
      if (all[k - 1].record == all[k].record) {
        all[k - 1].count = std::min(all[k - 1].count, all[k].first - all[k - 1].first);
      }
    }
    return all;
  }

  /// The limits are wide, since frequency and damping may change much with the amplitude.
  [[nodiscard]] static bool alike(const WorkingFit& one, const WorkingFit& other) {
    const double stray = std::abs(std::log(other.damping_ratio() / one.damping_ratio()));
    return other.deviance() < infinity && std::abs(other.frequency() / one.frequency() - 1) < 0.2 &&
           stray < std::log(3.0) &&
           (other.white() || other.unexplained() < std::max(0.1, 3 * one.unexplained()));
  }

  [[nodiscard]] WorkingFit start_decays(const std::vector<Rows>& rows) {
    std::optional<WorkingFit> best;
    const auto consider = [&](WorkingFit fit) {
      if (!best || fit.deviance() < best->deviance()) {
        best = std::move(fit);
      }
    };
    if (starts_linear()) {
      WorkingFit linear = linear_fit(rows);
      const bool fitted = linear.deviance() < infinity;
      if (fitted && options_.check_sensor) {
        BackgroundSteps(linear, false).run();
      }
      // Terms that are not up for choice come in now.
      WorkingFit given = linear;
      release_terms(given, options_.choose_terms);
      if (given.problem().free_parameters() != linear.problem().free_parameters()) {
        given.refit();
      }
      consider(std::move(given));
      if (fitted && linear.fits_badly() && best->fits_badly() &&
          !(options_.choose_terms && linear.barely_swings())) {
        consider(grow_nonlinear_decay(linear));
      }
    }
    if (!best || best->deviance() == infinity ||
        (!best->white() && best->unexplained() > tolerable_misfit * tolerable_misfit)) {
      try {
        WorkingFit fit(task_, rows, suspects_, frequency());
        start_by_output_error(fit, 0);
        fit.refit();
        consider(std::move(fit));
      } catch (const EvaluationError&) {
        if (!best) {
          throw;
        }
      }
    }
    return std::move(*best);
  }

  /// Whether a single decay needs more than a decay should, or is still not explained.
  [[nodiscard]] bool begins_too_early(const WorkingFit& fit) const {
    constexpr double few_cycles = 0.15;  // A damping ratio.
    constexpr double plain_misfit = 3e-3;
    if (fit.rows().size() > 1 || fit.deviance() == infinity || !starts_linear() ||
        fit.coefficient(TermKind::linear_stiffness) <= 0) {
      return false;
    }
    const std::size_t tones = fit.background().tones.size();
    if (fit.damping_ratio() > few_cycles) {
      return !fit.white() || tones > 0 || (options_.choose_terms && !fit.inner().linear_decay());
    }
    return tones > 1 || (!fit.white() && fit.unexplained() > plain_misfit);
  }

  [[nodiscard]] OscillatorEstimate fit_decays(const std::vector<Rows>& rows, bool cut) {
    WorkingFit fit = start_decays(rows);
    TermChoice choice(task_, options_.choose_terms, false, missing);
    bool shortened = false;
    if (cut && begins_too_early(fit)) {
      if (std::optional<WorkingFit> later =
              later_start(fit, [&](const Rows& part) { return linear_fit({part}); })) {
        fit = start_decays(later->rows());
        shortened = true;
      }
    }
    if (cut && fit.deviance() < infinity) {
      // The spans can grow only as far as the model is right.
      if (!fit.white()) {
        refine(fit, choice, 1);
      }
      for (int round = 0; round < 2 && widen_spans(fit, suspects_); ++round) {
      }
      try_from_the_start(fit, suspects_);
    }
    refine(fit, choice);
    // There is a minimum for each half cycle in which a decay may stick; a growing window has one.
    if (fit.deviance() < infinity && !fit.white() && sticks(fit.problem()) &&
        simulated_states(fit.inner(), fit.oscillator_values(0), fit.runs().front())
                .bottomRows(1)(0, 1) == 0) {
      if (WorkingFit grown = grow_nonlinear_decay(fit, false); grown.deviance() < fit.deviance()) {
        fit = std::move(grown);
        refine(fit, choice);
      }
    }
    OscillatorEstimate result = finish(fit, choice);
    // What is left is two exponentials, of which a drift or the hand may be one.
    if (shortened && result.typical.damping_ratio.value > 1) {
      result.doubt(
          Verdict::unreliable, "the motion does not oscillate, and its beginning is no free decay",
          "record a clean release, or choose the span yourself: see OscillatorFit::find_decays");
    }
    return result;
  }

  [[nodiscard]] OscillatorEstimate fit_forced() {
    const bool input = forcing_ == Forcing::input;
    const bool fits_delay = input && std::isnan(options_.delay);
    WorkingFit start(task_, whole_, suspects_, frequency());
    double held_offset = missing;
    if (input && options_.choose_terms && !parameter_of(task_.given, "input_offset").fixed) {
      held_offset = plain_input_offset(task_.given);
      start.problem().fix("input_offset", held_offset);
    }
    std::vector<double> delays{fits_delay || !input ? 0 : options_.delay};
    if (fits_delay) {
      const double likeliest = likeliest_delay(
          task_.oscillator(),
          run_of(task_.records(), whole_.front(), {.outliers = suspects_.front().outliers}));
      delays.insert(delays.begin(), likeliest != 0 ? 1 : 0, likeliest);
    }
    std::optional<WorkingFit> best;
    for (const double delay : delays) {
      WorkingFit fit = start;
      const Estimate first = start_by_output_error(fit, delay);
      if (first.verdict == Verdict::unreliable && shows_no_transient(task_.given, first)) {
        // A steady state alone, of which no more is to be had.
        return describe(task_.given, first);
      }
      if (first.horizon > 0 && delay == 0) {
        return finish_chaotic(task_, first, options_.choose_terms);
      }
      if (fits_delay) {
        fit.problem().release("delay");
      }
      fit.refit();
      if (!best || fit.deviance() < best->deviance()) {
        best = std::move(fit);
      }
      if (!best->fits_badly()) {
        break;
      }
    }
    // An output that lags by more than a sample begins before any known input.
    if (input && best->deviance() < infinity &&
        std::abs(best->value("delay")) > typical_interval(best->runs().front().axis) / 2) {
      best->set_rows(whole_, suspects_);
      best->refit();
    }
    TermChoice choice(task_, options_.choose_terms, fits_delay, held_offset);
    refine(*best, choice);
    return finish(*best, choice);
  }

  /// Goes over the faults, the background and the terms, each of which can hide the others.
  void refine(WorkingFit& fit, TermChoice& choice, int most_rounds = 3) const {
    constexpr double lost = 0.5;  // Terms cannot mend a fit that leaves this much of the variance.
    for (int round = 0; round < most_rounds && fit.deviance() < infinity && !task_.cancelled;
         ++round) {
      bool changed = options_.check_sensor && review_faults(fit);
      changed = (options_.check_sensor && BackgroundSteps(fit, round > 0).run()) || changed;
      if (round > 0 && !changed) {
        break;
      }
      const bool shows_terms = !(fit.barely_swings() && fit.inner().linear_decay());
      if (shows_terms && (fit.white() || fit.unexplained() < lost) && choice.improve(fit)) {
        prune_background(fit);
      }
    }
  }

  [[nodiscard]] OscillatorEstimate finish(WorkingFit& fit, const TermChoice& choice) {
    LeastSquares last = fit.suited(task_.options);
    if (task_.cancelled) {
      last.progress = [](const Progress&) { return false; };
    }
    OscillatorEstimate result{task_.counted(last.estimate(fit.problem())), fit.oscillator(),
                              fit.inner().model().integration()};
    fit.problem().start_from(result);
    result.method = "output error";
    result.iterations = task_.iterations;
    result.faults = fit.faults();
    if (fit.inner().linear_decay()) {
      result.integration = task_.given.model().integration();
    }
    for (Index run = 0; run < std::ssize(fit.runs()); ++run) {
      result.spans.push_back(fitted_span(fit.rows()[run], fit.runs()[run], fit.predicted(run)));
    }
    describe_motion(
        result, fit.runs(), forcing_ == Forcing::none,
        [&](Index run) {
          return simulated_states(fit.inner(), fit.oscillator_values(run), fit.runs()[run]);
        },
        [&](Index run) -> Eigen::VectorXd {
          return weighed_output(fit.runs()[run]) - fit.background_at(run, fit.runs()[run].axis);
        });
    choice.widen(result);
    allow_for_misfit(result, fit);
    judge_disturbance(result, fit);
    judge_spans(result, fit);
    for (const Rows& whole : whole_) {
      tell_of_record(result, task_.records()[whole.record], whole.record);
    }
    tell_of_loss(result, last.loss, task_.options.loss);
    tell_of_background(result, fit.background());
    judge_forced_sensor(result);
    return result;
  }

  [[nodiscard]] OscillatorEstimate no_oscillation(Index record) const {
    OscillatorEstimate result{
        {.method = "output error"}, task_.oscillator(), task_.given.model().integration()};
    Eigen::VectorXd values = task_.given.values();
    Eigen::MatrixXd covariance = Eigen::MatrixXd::Zero(values.size(), values.size());
    for (const Index i : task_.given.free_parameters()) {
      values[i] = covariance(i, i) = missing;
    }
    set_parameters(result, task_.given.parameters(), values, covariance);
    result.faults.resize(whole_.size());
    const std::string reason =
        label_of(task_.records()[record], record) + " holds no oscillation, only noise";
    result.warnings.push_back({"no_oscillation", reason});
    result.doubt(Verdict::unreliable, reason,
                 "check the column and the span, or excite the system more");
    return result;
  }

  const OscillatorFit& options_;
  FitTask task_;
  Forcing forcing_;
  std::vector<SensorFaults> suspects_;
  std::vector<Rows> whole_;
  std::vector<FreeDecays> found_;
};

}  // namespace detail

GREYFIT_INLINE OscillatorEstimate
OscillatorFit::estimate(const Problem<OscillatorModel>& problem) const {
  return detail::OscillatorFitter(problem, *this).run();
}

}  // namespace greyfit
