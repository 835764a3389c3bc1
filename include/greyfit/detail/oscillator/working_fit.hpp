/// @file
/// The fit that OscillatorFit improves step by step. Each step changes a copy, and keeps it if that
/// is better; copies share their data.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <memory>
#include <numbers>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/sensor.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/detail/oscillator/fit_task.hpp"
#include "greyfit/detail/oscillator/recorded_oscillator.hpp"
#include "greyfit/detail/oscillator/spans.hpp"
#include "greyfit/detail/shooting/first_steps.hpp"
#include "greyfit/estimate/background.hpp"
#include "greyfit/signal/delay.hpp"

namespace greyfit::detail {

using SensedOscillator = WithBackground<RecordedOscillator>;

/// Its options, with the input held or smooth as the repairs have it.
GREYFIT_LAZY [[nodiscard]] inline Integration with_input_as_found(const RecordedOscillator& model) {
  Integration integration = model.model().integration();
  for (const Repair& repair : model.repairs().list) {
    if (repair.kind == Repair::Kind::held_input) {
      integration.interpolation = Interpolation::hold;
    } else if (repair.kind == Repair::Kind::smooth_input) {
      integration.interpolation = Interpolation::cubic;
    }
  }
  return integration;
}

class WorkingFit {
 public:
  static constexpr double heavy_damping = 0.4;  ///< A damping ratio that leaves hardly one swing.

  /// A damping ratio: with more, the first samples of a decay decide its values.
  static constexpr double few_cycles = 0.15;

  /// The fit with its repairs as they were chosen, and then any with others that did about as well.
  std::vector<Estimate> repair_choice;

  /// Has the given problem's settings, and no values yet. `frequency`, in rad/s, is the motion's.
  GREYFIT_LAZY WorkingFit(FitTask& task, std::vector<Rows> rows, std::vector<SensorFaults> faults,
                          double frequency)
      : task_(&task),
        rows_(std::move(rows)),
        faults_(std::move(faults)),
        frequency_(frequency),
        problem_({{task.given.model(), false}, {.unit = output_unit(task.given)}}, cut_runs(0)) {
    problem_.copy_settings(task.given);
  }

  [[nodiscard]] FitTask& task() const { return *task_; }
  [[nodiscard]] const std::vector<Rows>& rows() const { return rows_; }

  [[nodiscard]] const std::vector<SensorFaults>& faults() const { return faults_; }

  /// The faults, with the readings that had not settled among the outliers.
  [[nodiscard]] std::vector<SensorFaults> left_out() const {
    std::vector<SensorFaults> all = faults_;
    for (const Rows& rows : unsettled_) {
      std::vector<Index>& outliers = all[rows.record].outliers;
      for (Index row = rows.first; row < rows.end(); ++row) {
        if (!std::ranges::binary_search(outliers, row)) {
          outliers.insert(std::ranges::lower_bound(outliers, row), row);
        }
      }
    }
    return all;
  }

  [[nodiscard]] const Problem<SensedOscillator>& problem() const { return problem_; }
  [[nodiscard]] Problem<SensedOscillator>& problem() { return problem_; }
  GREYFIT_LAZY [[nodiscard]] const std::vector<Experiment>& runs() const {
    return problem_.experiments();
  }
  GREYFIT_LAZY [[nodiscard]] const RecordedOscillator& inner() const {
    return problem_.model().inner();
  }
  GREYFIT_LAZY [[nodiscard]] const Oscillator& oscillator() const { return inner().oscillator(); }
  GREYFIT_LAZY [[nodiscard]] const Background& background() const {
    return problem_.model().background();
  }
  [[nodiscard]] const Estimate& estimate() const { return estimate_; }
  GREYFIT_LAZY [[nodiscard]] double value(std::string_view name) const {
    return parameter_of(problem_, name).value;
  }

  GREYFIT_LAZY [[nodiscard]] const std::vector<Repair>& repairs() const {
    return inner().repairs().list;
  }
  [[nodiscard]] bool weighted() const { return !weights_.empty(); }

  /// The name of the delay that is fitted; empty if there is none.
  GREYFIT_LAZY [[nodiscard]] std::string delay_name() const {
    Index first = 0;
    for (const Repair& repair : repairs()) {
      if (repair.kind == Repair::Kind::delay) {
        return inner().repairs().parameters[first].name;
      }
      first += std::ssize(challenge::sensor_parameters(repair.kind, {1, 1, 1}));
    }
    return {};
  }

  /// By how many s the output lags the input, whether that is fitted or known.
  GREYFIT_LAZY [[nodiscard]] double delay() const {
    return delay_name().empty() ? known_delay_ : value(delay_name());
  }

  /// A kind of term's coefficient for a unit mass; 0 if the model lacks it.
  GREYFIT_LAZY [[nodiscard]] double coefficient(TermKind kind) const {
    const Index position = position_of(oscillator(), kind);
    return position < 0 ? 0
                        : problem_.parameters()[position].value / problem_.parameters()[0].value;
  }

  /// The natural frequency of small motions, or else the records' own, in rad/s.
  GREYFIT_LAZY [[nodiscard]] double frequency() const {
    const double stiffness = coefficient(TermKind::linear_stiffness);
    return stiffness > 0 ? std::sqrt(stiffness) : frequency_;
  }

  GREYFIT_LAZY [[nodiscard]] double damping_ratio() const {
    return coefficient(TermKind::linear_damping) / (2 * frequency());
  }

  GREYFIT_LAZY [[nodiscard]] bool is_linear() const {
    Index linear_terms = 0;
    for (Index position = 1; const Term& term : oscillator().terms) {
      if (term.is_linear()) {
        ++linear_terms;
      } else if (in_use(position)) {
        return false;
      }
      ++position;
    }
    return linear_terms == 2 && problem_.parameters()[0].fixed;
  }

  /// Whether it is a free decay so short that any nonlinear term could stand in for any other, or
  /// for the hand that started it.
  GREYFIT_LAZY [[nodiscard]] bool barely_swings() const {
    return oscillator().forcing == Forcing::none &&
           (damping_ratio() > heavy_damping ||
            frequency() * duration_of(longest_run()) < 2 * std::numbers::pi);
  }

  /// Minus twice the log likelihood; infinite if the last refit() failed.
  [[nodiscard]] double deviance() const {
    return estimate_.parameters.empty() ? infinity : -2 * estimate_.log_likelihood;
  }

  /// By how much another fit of the same samples lowers chi-squared, in units of this one's noise.
  [[nodiscard]] double chi_squared_above(const WorkingFit& other) const {
    const double fall = deviance() - other.deviance();
    const auto count = static_cast<double>(estimate_.observations);
    return estimate_.noise_known ? fall : -count * std::expm1(-fall / count);
  }

  /// The share of the variance that is left in the residuals.
  [[nodiscard]] double unexplained() const { return unexplained_; }

  /// The same, but infinite if the last refit() failed.
  [[nodiscard]] double misfit() const { return deviance() < infinity ? unexplained_ : infinity; }

  /// Whether the residuals have a pattern, and one that is large enough to hide a better minimum.
  [[nodiscard]] bool fits_badly() const { return !white_ && unexplained_ > slight_misfit; }
  [[nodiscard]] bool white() const { return white_; }

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd predicted(Index run) const {
    return problem_.prediction(problem_.values(), run);
  }

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd residuals(Index run) const {
    return problem_.residuals(problem_.values(), run);
  }

  GREYFIT_LAZY [[nodiscard]] const Experiment& longest_run() const {
    return *std::ranges::max_element(runs(), {}, duration_of);
  }

  /// Measured less predicted, and NaN where a sample has no weight.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd errors(Index run) const {
    return weighed_output(runs()[run]) - predicted(run);
  }

  /// A run's values of the oscillator's own parameters.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd oscillator_values(Index run) const {
    return problem_.model_values(problem_.values(), run)
        .head(std::ssize(inner().model().parameters()));
  }

  /// The background of a run at any times, those beyond its ends too.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd background_at(Index run,
                                                           const Eigen::VectorXd& times) const {
    std::vector<double> slopes(background().parameters().size());
    const Eigen::VectorXd values =
        problem_.model_values(problem_.values(), run).tail(std::ssize(slopes));
    const Interval extent{runs()[run].axis[0], runs()[run].axis[runs()[run].samples() - 1]};
    return times.unaryExpr(
        [&](double time) { return background().at(as_span(values), extent, time, slopes); });
  }

  /// The bare oscillator on the first `most` samples of each run, from which the background is
  /// taken, and if `levelled` the offset too. Only faults are weighed.
  GREYFIT_LAZY [[nodiscard]] OscillatorProblem bare(const Integration& integration, Index most,
                                                    bool levelled = false) const {
    std::vector<Experiment> heads;
    for (Index run = 0; run < std::ssize(runs()); ++run) {
      Experiment& head =
          heads.emplace_back(runs()[run].segment(0, std::min(most, rows_[run].count)));
      head.outputs.array() -=
          background_at(run, head.axis).array() + (levelled ? value("output_offset") : 0);
      if (weighted()) {
        head.weights.array() /= weights_[run].head(head.samples()).array();
      }
    }
    OscillatorProblem problem(OscillatorModel(oscillator(), integration), std::move(heads));
    problem.copy_settings(problem_);
    if (levelled) {
      problem.fix("output_offset", 0);
    }
    return problem;
  }

  /// Changes the terms. Parameters that are new have the given problem's settings, or else are 0.
  GREYFIT_LAZY void set_terms(std::vector<Term> terms) {
    Oscillator other = oscillator();
    other.terms = std::move(terms);
    const Problem<SensedOscillator> earlier = problem_;
    remodel(simulated(other, inner().model().integration()), background());
    problem_.copy_parameters(task_->given);
    problem_.copy_parameters(earlier);
  }

  GREYFIT_LAZY void set_background(Background other) {
    remodel(inner(), std::move(other));
    // The first run's level is the sensor's offset.
    if (background().drift_degree >= 0) {
      problem_.fix(indexed_name("drift_0", 0), 0);
    }
  }

  /// Changes what is fitted. Each run keeps the values of the run that had its number.
  GREYFIT_LAZY void set_rows(std::vector<Rows> rows, std::vector<SensorFaults> faults) {
    rows_ = std::move(rows);
    faults_ = std::move(faults);
    cut_anew();
  }

  /// Leaves out at least so many first readings of each run, for good. Returns whether any are new.
  GREYFIT_LAZY bool leave_out_first(const std::vector<Index>& counts) {
    const std::vector<SensorFaults> before = left_out();
    for (std::size_t run = 0; run < counts.size(); ++run) {
      unsettled_.push_back({rows_[run].record, rows_[run].first, counts[run]});
    }
    const bool changed = left_out() != before;
    if (changed) {
      cut_anew();
    }
    return changed;
  }

  /// Changes the repairs. They start from `start` as far as that has their parameters.
  GREYFIT_LAZY void set_repairs(const std::vector<Repair>& list, const Estimate& start) {
    const RigRepairs other{list, parameters_of(bare({}, challenged_values), list)};
    remodel({inner().model(), inner().linear_decay(), other}, background());
    problem_.start_from(start);
    steps_ = {};
    cut_anew();
  }

  /// Shifts the input by a delay that is not to be fitted.
  GREYFIT_LAZY void hold_delay(double delay) {
    known_delay_ = delay;
    std::vector<Repair> others = repairs();
    std::erase(others, Repair{Repair::Kind::delay});
    set_repairs(others, {});
  }

  /// Weighs the samples as a Counsel advises. The rows cannot be changed after that.
  GREYFIT_LAZY void set_weights(const decltype(Counsel::weights)& of) {
    std::vector<Eigen::VectorXd> weights;
    for (Index run = 0; of && run < std::ssize(runs()); ++run) {
      const Eigen::VectorXd& time = runs()[run].axis;
      weights.push_back(of(time, predicted(run) - background_at(run, time)));
    }
    weights_ = std::move(weights);
    cut_anew();
  }

  /// Chooses the closed form, fixed steps or adaptive ones, to suit the terms that are in use.
  GREYFIT_LAZY void choose_integration() {
    Integration integration = task_->given.model().integration();
    const bool chosen_for_us = integration.steps_per_sample > 0;
    // Smoothed friction turns within a tiny share of a period, which only adaptive steps resolve.
    if (!chosen_for_us && (sticks(problem_) || !in_use(TermKind::coulomb_friction))) {
      integration.steps_per_sample = std::max(search_steps(), steps_[sticks(problem_) ? 1 : 0]);
    }
    const bool closed_form = oscillator().forcing == Forcing::none && !chosen_for_us &&
                             std::isnan(integration.initial_time) && is_linear();
    if (closed_form != inner().linear_decay() ||
        integration.steps_per_sample != inner().model().integration().steps_per_sample) {
      remodel({OscillatorModel(oscillator(), integration), closed_form, inner().repairs()},
              background());
    }
  }

  /// The options, with the loss that these terms call for.
  GREYFIT_LAZY [[nodiscard]] LeastSquares suited(LeastSquares options) const {
    options.loss = loss_for(problem_, oscillator().measured, options.loss);
    return options;
  }

  /// Descends from the present values, with steps as fine as the noise then calls for. Returns
  /// false if the model fails there.
  GREYFIT_LAZY bool refit(Index patience = FitTask::usual_patience) {
    choose_integration();
    try {
      require_samples();
      do {
        estimate_ = task_->counted(suited(task_->trial_options(patience)).estimate(problem_));
        problem_.start_from(estimate_);
        survey_residuals();
      } while (refine_steps());
      return true;
    } catch (const EvaluationError&) {
      estimate_ = {};
      return false;
    }
  }

  /// Fits what each run has for itself, with the rest held.
  GREYFIT_LAZY void refit_runs() {
    choose_integration();
    Objective own = problem_;
    for (Parameter& parameter : own.mutable_parameters()) {
      parameter.fixed = parameter.fixed || !parameter.per_experiment;
    }
    try {
      require_samples();
      estimate_ = task_->counted(suited(task_->trial_options()).estimate(own));
      problem_.start_from(estimate_);
    } catch (const EvaluationError&) {
      return;  // refit() will fail as well, and say so.
    }
  }

 private:
  GREYFIT_LAZY [[nodiscard]] static std::string output_unit(const OscillatorProblem& problem) {
    return parameter_of(problem, "output_offset").unit;
  }

  /// An output that lags has no known input at its start, and one that leads none at its end.
  GREYFIT_LAZY [[nodiscard]] std::vector<Experiment> cut_runs(double delay) const {
    const std::vector<SensorFaults> unsound = left_out();
    std::vector<Experiment> all;
    for (const Rows& rows : rows_) {
      Experiment& run = all.emplace_back(run_of(task_->records(), rows, unsound[rows.record]));
      if (known_delay_ != 0) {
        run = with_delayed_inputs(std::move(run), known_delay_,
                                  with_input_as_found(problem_.model().inner()).interpolation);
      }
      if (weighted()) {
        const Eigen::VectorXd& factors = weights_[all.size() - 1];
        run.weights = run.weights.size() > 0 ? factors.cwiseProduct(run.weights) : factors;
      }
      const Interval known{run.axis[0] + delay, run.axis[rows.count - 1] + delay};
      for (Index row = 0; delay != 0 && std::abs(delay) < duration_of(run) / 4 && row < rows.count;
           ++row) {
        if (!known.contains(run.axis[row])) {
          leave_out(run, row);
        }
      }
    }
    return all;
  }

  GREYFIT_LAZY void cut_anew() {
    Problem<SensedOscillator> other(problem_.model(), cut_runs(delay()));
    other.copy_settings(problem_);
    problem_ = std::move(other);
  }

  GREYFIT_LAZY [[nodiscard]] RecordedOscillator simulated(const Oscillator& terms,
                                                          const Integration& integration) const {
    return {OscillatorModel(terms, integration), false, inner().repairs()};
  }

  /// A fit that is lost can take most samples for faults.
  GREYFIT_LAZY void require_samples() const {
    require<EvaluationError>(2 * problem_.observations().sum() >= fewest_samples,
                             "too few samples are left");
  }

  GREYFIT_LAZY void remodel(RecordedOscillator oscillator, Background other) {
    problem_ = problem_.with_model({std::move(oscillator), std::move(other)});
  }

  [[nodiscard]] bool in_use(Index position) const {
    return position >= 0 &&
           !(problem_.parameters()[position].fixed && problem_.parameters()[position].value == 0);
  }

  GREYFIT_LAZY [[nodiscard]] bool in_use(TermKind kind) const {
    return in_use(position_of(oscillator(), kind));
  }

  /// About 15 to a period, and enough that Runge-Kutta's lag of (w h)^4 / 120 in each radian stays
  /// small over a run.
  GREYFIT_LAZY [[nodiscard]] Index search_steps() const {
    constexpr double phase_error = 0.05;
    constexpr double widest_step = 0.4;  // In rad.
    const double fastest =
        std::max({frequency(), frequency_, std::abs(coefficient(TermKind::linear_damping))});
    double steps = 0;
    for (const Experiment& run : runs()) {
      const double radians = std::fmin(fastest * duration_of(run), 4 / std::abs(damping_ratio()));
      const double step = std::fmin(widest_step, std::pow(120 * phase_error / radians, 0.25));
      steps = std::fmax(steps, std::fmin(fastest * typical_interval(run.axis) / step, 31));
    }
    // A filter or a delay has the signal simulated at several instants in each interval.
    const bool finer = std::ranges::any_of(repairs(), challenge::needs_thirds, &Repair::kind);
    return 1 + static_cast<Index>(steps) / (finer ? challenge::thirds : 1);
  }

  /// Takes so many steps that halving them would move no estimate by over 0.1 sd, or adaptive ones
  /// if those are cheaper. Returns whether that is a change.
  GREYFIT_LAZY bool refine_steps() {
    constexpr double exact_change = 1e-8;  // Of the signal, if there is no noise.
    constexpr double most = 64;
    Integration integration = inner().model().integration();
    const Index steps = integration.steps_per_sample;
    if (steps == 0 || inner().linear_decay() ||
        task_->given.model().integration().steps_per_sample > 0) {
      return false;
    }
    integration.steps_per_sample *= 2;
    const Objective fine =
        problem_.with_model({simulated(oscillator(), integration), background()});
    double squares = 0;
    try {
      for (Index run = 0; run < fine.experiment_count(); ++run) {
        squares += (fine.residuals(fine.values(), run) - residuals(run)).squaredNorm();
      }
    } catch (const EvaluationError&) {
      squares = infinity;
    }
    // A pattern in the residuals widens the error bars about five times.
    const double harmless = std::max((white_ ? 0.1 : 0.5) * estimate_.noise_sd[0],
                                     exact_change * std::sqrt(signal_squares(fine).sum()));
    const double needed = steps_for(static_cast<Steps>(steps), std::sqrt(squares), harmless);
    if (needed <= static_cast<double>(steps)) {
      return false;
    }
    integration.steps_per_sample = needed <= most ? static_cast<Index>(needed) : 0;
    steps_[sticks(problem_) ? 1 : 0] = std::max(steps, integration.steps_per_sample);
    remodel(simulated(oscillator(), integration), background());
    return true;
  }

  GREYFIT_LAZY void survey_residuals() {
    WhitenessTest test;
    double squares = 0;
    for (Index run = 0; run < problem_.experiment_count(); ++run) {
      Eigen::VectorXd own = residuals(run);
      squares += own.squaredNorm();
      test.add(own);
    }
    unexplained_ = squares / signal_squares(problem_).sum();
    white_ = test.passed() || unexplained_ < exact_fit;
  }

  FitTask* task_;
  std::vector<Rows> rows_;
  std::vector<SensorFaults> faults_;
  std::vector<Rows> unsettled_;
  double frequency_;
  double known_delay_ = 0;
  std::vector<Eigen::VectorXd> weights_;  ///< For each run, or none.
  Problem<SensedOscillator> problem_;
  Estimate estimate_;
  /// The most steps to a sample that the noise has called for, without events and with them.
  std::array<Index, 2> steps_{};
  double unexplained_ = 1;
  bool white_ = false;
};

}  // namespace greyfit::detail
