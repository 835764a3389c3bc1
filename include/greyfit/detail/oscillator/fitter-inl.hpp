/// @file
/// What the fits of free and of forced records share: the steps that follow their starts.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/oscillator/background_steps.hpp"
#include "greyfit/detail/oscillator/challenge_steps-inl.hpp"
#include "greyfit/detail/oscillator/decay_start.hpp"
#include "greyfit/detail/oscillator/description.hpp"
#include "greyfit/detail/oscillator/findings.hpp"
#include "greyfit/detail/oscillator/term_choice.hpp"
#include "greyfit/oscillator/oscillator_fit.hpp"
#include "greyfit/signal/free_decays.hpp"

namespace greyfit::detail {

class OscillatorFitter {
 public:
  GREYFIT_LAZY OscillatorFitter(const OscillatorProblem& problem, const OscillatorFit& options)
      : options_(options), task_{problem, options.fit}, forcing_(task_.oscillator().forcing) {
    check_parameters(problem.parameters());
    require(parameter_of(problem, "mass").value > 0, "the mass must be positive");
    require(
        std::isnan(options.delay) || (forcing_ == Forcing::input && std::isfinite(options.delay)),
        "OscillatorFit::delay needs a measured input, and a finite value");
    for (const Experiment& record : task_.records()) {
      const auto position = std::ssize(suspects_);
      check_run(task_.oscillator(), record, label_of(record, position));
      suspects_.push_back(options.check_sensor ? challenge::suspects_in(weighed_output(record))
                                               : SensorFaults{});
      lone_suspects_.push_back(without_clusters(suspects_.back()));
      whole_.push_back({position, 0, record.samples()});
    }
  }

  OscillatorFitter(const OscillatorFitter&) = delete;
  OscillatorFitter& operator=(const OscillatorFitter&) = delete;
  virtual ~OscillatorFitter() = default;

  /// A brief motion can look like a cluster of outliers. So where the fit fails with one reading of
  /// those, it is made again with the other. A driven record is the likelier to have such a motion.
  GREYFIT_LAZY [[nodiscard]] OscillatorEstimate run() {
    std::vector<SensorFaults> other = lone_suspects_;
    if (other == suspects_) {
      return attempt();
    }
    if (forcing_ == Forcing::input) {
      suspects_.swap(other);
    }
    std::optional<OscillatorEstimate> first;
    try {
      first = attempt();
      if (first->verdict != Verdict::unreliable || task_.cancelled) {
        return std::move(*first);
      }
      suspects_ = other;
      OscillatorEstimate second = attempt();
      return std::move(second.verdict != Verdict::unreliable ? second : *first);
    } catch (const EvaluationError&) {
      suspects_ = other;
      return first ? std::move(*first) : attempt();
    }
  }

 protected:
  /// With the present suspects.
  [[nodiscard]] virtual OscillatorEstimate fit_records() = 0;

  GREYFIT_LAZY [[nodiscard]] OscillatorEstimate attempt() {
    found_.clear();
    for (const Rows& whole : whole_) {
      const Experiment run = run_of(task_.records(), whole, suspects_[whole.record]);
      found_.push_back(find_free_decays({.axis = run.axis, .outputs = weighed_output(run)}));
    }
    return fit_records();
  }

  /// In rad/s, from the first record that has one.
  GREYFIT_LAZY [[nodiscard]] double frequency() const {
    const auto known =
        std::ranges::find_if(found_, [](const FreeDecays& one) { return one.frequency_hz > 0; });
    return 2 * std::numbers::pi *
           (known != found_.end() ? known->frequency_hz : 1 / duration_of(task_.records().front()));
  }

  /// Whether the problem says nothing that refers to a record as one run.
  GREYFIT_LAZY [[nodiscard]] bool may_cut() const {
    const auto is_set = [](const Parameter& parameter) {
      return parameter.per_experiment &&
             (parameter.fixed || std::isfinite(parameter.lower) || std::isfinite(parameter.upper) ||
              parameter.prior.kind() != Prior::Kind::uniform);
    };
    return std::ranges::none_of(task_.given.parameters(), is_set) &&
           task_.given.noise_factors().size() == 0 &&
           std::isnan(task_.given.model().integration().initial_time);
  }

  /// Whether a linear decay can be the first step towards the given terms.
  GREYFIT_LAZY [[nodiscard]] bool starts_linear() const {
    return position_of(task_.oscillator(), TermKind::linear_damping) >= 0 &&
           position_of(task_.oscillator(), TermKind::linear_stiffness) >= 0 &&
           parameter_of(task_.given, "mass").fixed;
  }

  /// Goes over the faults, the background and the terms, each of which can hide the others. Returns
  /// whether any changed.
  GREYFIT_LAZY bool refine(WorkingFit& fit, TermChoice& choice, int most_rounds = 3) const {
    constexpr double lost = 0.5;  // Terms cannot mend a fit that leaves this much of the variance.
    bool refined = false;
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
        changed = true;
      }
      refined = refined || changed;
    }
    return refined;
  }

  /// Repairs and refines a fit in turn, and returns the counsel on what comes of that. A driven one
  /// is repaired first, since a background or a term would take up a part of its faults.
  GREYFIT_LAZY [[nodiscard]] Counsel mend(WorkingFit& fit, TermChoice& choice) const {
    for (const Licence licence : {Licence::all, Licence::no_background}) {
      Counsel counsel = seek_counsel(fit, options_, licence);
      const std::vector<Repair> before = fit.repairs();
      const bool weighted = fit.weighted();
      bool stands = follow_counsel(fit, counsel);
      if (!stands || fit.repairs() != before || fit.weighted() != weighted ||
          (forcing_ == Forcing::input && licence == Licence::all)) {
        stands = !prune_background(fit) && stands;
        stands = !refine(fit, choice) && stands;
        stands = !prune_repairs(fit) && stands;
      }
      if (stands) {
        return counsel;
      }
    }
    Counsel last = seek_counsel(fit, options_, Licence::none);
    follow_counsel(fit, last);
    return last;
  }

  /// A hand, a drive or a filter may still act where a run begins. Nonlinear terms take
  /// that up without a trace, and so does the fast part of an overdamped motion. So this is their
  /// rival: a linear oscillator that explains the rest as well, if there is one.
  GREYFIT_LAZY [[nodiscard]] std::optional<WorkingFit> without_first_moments(
      const WorkingFit& fit) const {
    constexpr double near_critical = 0.7;  // A damping ratio that leaves no swing to go by.
    const double ratio = fit.damping_ratio();
    const Rows& rows = fit.rows().front();
    const bool doubtful = fit.is_linear()
                              ? ratio > near_critical && (rows.first > 0 || !fit.white())
                              : options_.choose_terms;
    if (!doubtful || fit.rows().size() > 1 || !starts_linear() || fit.deviance() == infinity) {
      return std::nullopt;
    }
    // A period, or what the fast part needs to fade.
    const double wait =
        (ratio > near_critical ? 2 / ratio : 2 * std::numbers::pi) / fit.frequency();
    const Experiment& run = fit.runs().front();
    const Index dropped = rows_within(run, 0, {run.axis[0], run.axis[0] + wait}).count;
    if (rows.count - dropped < fewest_samples) {
      return std::nullopt;
    }
    WorkingFit later = fit;
    later.set_rows({{rows.record, rows.first + dropped, rows.count - dropped}}, fit.faults());
    hold_nonlinear_terms(later);
    if (forcing_ == Forcing::none) {
      guess_states(later, infinity);
    } else {
      later.refit_runs();
    }
    const bool explains =
        later.refit() &&
        (fit.is_linear() ? later.white() || !fit.white()
                         : later.white() && gain_on_rest(later, fit) > -chi_squared_limit(3));
    return explains ? std::optional(std::move(later)) : std::nullopt;
  }

  GREYFIT_LAZY [[nodiscard]] OscillatorEstimate finish(WorkingFit& fit, TermChoice& choice,
                                                       bool doubts_start) {
    const std::optional<WorkingFit> later =
        doubts_start ? without_first_moments(fit) : std::nullopt;
    const Counsel counsel = mend(fit, choice);
    if (options_.check_sensor) {
      loosen_drift(fit);
    }
    LeastSquares last = fit.suited(task_.options);
    if (task_.cancelled) {
      last.progress = [](const Progress&) { return false; };
    }
    OscillatorEstimate result{task_.counted(last.estimate(fit.problem())), fit.oscillator(),
                              with_input_as_found(fit.inner())};
    fit.problem().start_from(result);
    result.method = "output error";
    result.faults = fit.left_out();
    result.integration.steps_per_sample = task_.given.model().integration().steps_per_sample;
    for (Index run = 0; run < std::ssize(fit.runs()); ++run) {
      result.spans.push_back(fitted_span(fit.rows()[run], fit.runs()[run], fit.predicted(run)));
    }
    counsel.conclude(result);
    if (forcing_ == Forcing::input && options_.fit.challenge) {
      allow_for_input_noise(result, fit);
    }
    for (const Estimate& other : fit.repair_choice) {  // Each is as likely as the others.
      widen_by(result, challenge::shift_between(result, fit.repair_choice.front(), other) /
                           std::sqrt(fit.repair_choice.size()));
    }
    const RecordedOscillator ideal(
        OscillatorModel(fit.oscillator(), with_input_as_found(fit.inner())),
        fit.inner().linear_decay());
    describe_motion(
        result, fit.runs(), forcing_ == Forcing::none,
        [&](Index run) {
          return simulated_states(ideal, fit.oscillator_values(run), fit.runs()[run]);
        },
        [&](Index run) -> Eigen::VectorXd {
          return weighed_output(fit.runs()[run]) - fit.background_at(run, fit.runs()[run].axis);
        });
    judge_drive(result);
    choice.widen(result);

    if (later) {
      widen_towards(result, *later);
    }
    if (result.has_warning("correlated_residuals")) {
      allow_for_misfit(result, fit);
    }
    judge_disturbance(result, fit);
    judge_spans(result, fit);
    judge_unseen_bias(result, fit);
    if (result.typical.damping_ratio.value > 1) {  // The doubts can take away all that it tells.
      judge_resonance(result, result.typical, {});
    }
    for (const Rows& whole : whole_) {
      tell_of_record(result, task_.records()[whole.record], whole.record);
    }
    tell_of_loss(result, last.loss, task_.options.loss);
    tell_of_background(result, fit.background());
    if (forcing_ == Forcing::input) {
      report_delay(result, fit);
    }
    result.iterations = task_.iterations;
    return result;
  }

  const OscillatorFit& options_;
  FitTask task_;
  Forcing forcing_;
  std::vector<SensorFaults> suspects_;
  std::vector<SensorFaults> lone_suspects_;  ///< Without the clusters of outliers.
  std::vector<Rows> whole_;
  std::vector<FreeDecays> found_;
};

}  // namespace greyfit::detail
