/// @file
/// The fit that OscillatorFit improves step by step. Each step changes a copy, and keeps it if that
/// is better; copies share their data.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/detail/oscillator/recorded_oscillator.hpp"
#include "greyfit/detail/oscillator/spans.hpp"
#include "greyfit/detail/oscillator/starting_values.hpp"
#include "greyfit/detail/oscillator/step_choice.hpp"
#include "greyfit/estimate/background.hpp"

namespace greyfit::detail {

using SensedOscillator = WithBackground<RecordedOscillator>;

/// What all the steps of one OscillatorFit share.
struct FitTask {
  static constexpr Index usual_patience = 40;  ///< Iterations of a trial fit.

  const OscillatorProblem& given;
  LeastSquares options;
  Index iterations = 0;
  bool cancelled = false;

  [[nodiscard]] const std::vector<Experiment>& records() const { return given.experiments(); }
  [[nodiscard]] const Oscillator& oscillator() const { return given.model().system(); }

  /// For a fit that need only be within a fraction of an sd.
  [[nodiscard]] LeastSquares trial_options(Index patience = usual_patience) const {
    LeastSquares trial = options;
    trial.tolerance = 0.2;
    trial.max_iterations = cancelled ? 0 : std::min(patience, options.max_iterations);
    trial.starts = 1;
    trial.check_residuals = false;
    return trial;
  }

  Estimate counted(Estimate fit) {
    iterations += fit.iterations;
    cancelled = cancelled || fit.status == Status::cancelled;
    return fit;
  }
};

class WorkingFit {
 public:
  /// Has the given problem's settings, and no values yet. `frequency`, in rad/s, is the motion's.
  WorkingFit(FitTask& task, std::vector<Rows> rows, std::vector<SensorFaults> faults,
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
  [[nodiscard]] const Problem<SensedOscillator>& problem() const { return problem_; }
  [[nodiscard]] Problem<SensedOscillator>& problem() { return problem_; }
  [[nodiscard]] const std::vector<Experiment>& runs() const { return problem_.experiments(); }
  [[nodiscard]] const RecordedOscillator& inner() const { return problem_.model().inner(); }
  [[nodiscard]] const Oscillator& oscillator() const { return inner().oscillator(); }
  [[nodiscard]] const Background& background() const { return problem_.model().background(); }
  [[nodiscard]] const Estimate& estimate() const { return estimate_; }
  [[nodiscard]] double value(std::string_view name) const {
    return parameter_of(problem_, name).value;
  }

  /// A kind of term's coefficient for a unit mass; 0 if the model lacks it.
  [[nodiscard]] double coefficient(TermKind kind) const {
    const Index position = position_of(oscillator(), kind);
    return position < 0 ? 0
                        : problem_.parameters()[position].value / problem_.parameters()[0].value;
  }

  /// The natural frequency of small motions, or else the records' own, in rad/s.
  [[nodiscard]] double frequency() const {
    const double stiffness = coefficient(TermKind::linear_stiffness);
    return stiffness > 0 ? std::sqrt(stiffness) : frequency_;
  }

  [[nodiscard]] double damping_ratio() const {
    return coefficient(TermKind::linear_damping) / (2 * frequency());
  }

  /// Whether it is a free decay so short that any nonlinear term could stand in for any other, or
  /// for the hand that started it.
  [[nodiscard]] bool barely_swings() const {
    constexpr double heavy_damping = 0.4;
    return oscillator().forcing == Forcing::none && damping_ratio() > heavy_damping;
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

  /// Whether the residuals have a pattern, and one that is large enough to hide a better minimum.
  [[nodiscard]] bool fits_badly() const { return !white_ && unexplained_ > slight_misfit; }
  [[nodiscard]] bool white() const { return white_; }

  [[nodiscard]] Eigen::VectorXd predicted(Index run) const {
    return problem_.prediction(problem_.values(), run);
  }

  /// Measured less predicted, and NaN where a sample has no weight.
  [[nodiscard]] Eigen::VectorXd errors(Index run) const {
    return weighed_output(runs()[run]) - predicted(run);
  }

  /// A run's values of the oscillator's own parameters, with any delay.
  [[nodiscard]] Eigen::VectorXd oscillator_values(Index run) const {
    return problem_.model_values(problem_.values(), run).head(std::ssize(inner().parameters()));
  }

  /// The background of a run at any times, those beyond its ends too.
  [[nodiscard]] Eigen::VectorXd background_at(Index run, const Eigen::VectorXd& times) const {
    std::vector<double> slopes(background().parameters().size());
    const Eigen::VectorXd values =
        problem_.model_values(problem_.values(), run).tail(std::ssize(slopes));
    const Interval extent{runs()[run].axis[0], runs()[run].axis[runs()[run].samples() - 1]};
    return times.unaryExpr(
        [&](double time) { return background().at(as_span(values), extent, time, slopes); });
  }

  /// Changes the terms. Parameters that are new have the given problem's settings, or else are 0.
  void set_terms(std::vector<Term> terms) {
    Oscillator other = oscillator();
    other.terms = std::move(terms);
    const Problem<SensedOscillator> earlier = problem_;
    remodel({OscillatorModel(other, inner().model().integration()), false}, background());
    problem_.copy_parameters(task_->given);
    problem_.copy_parameters(earlier);
  }

  void set_background(Background other) {
    remodel(inner(), std::move(other));
    // The first run's level is the sensor's offset.
    if (background().drift_degree >= 0) {
      problem_.fix(indexed_name("drift_0", 0), 0);
    }
  }

  /// Changes what is fitted. Each run keeps the values of the run that had its number.
  void set_rows(std::vector<Rows> rows, std::vector<SensorFaults> faults) {
    rows_ = std::move(rows);
    faults_ = std::move(faults);
    Problem<SensedOscillator> other(
        problem_.model(), cut_runs(has_parameter(problem_, "delay") ? value("delay") : 0));
    other.copy_settings(problem_);
    problem_ = std::move(other);
  }

  /// Chooses the closed form, fixed steps or adaptive ones, to suit the terms that are in use.
  void choose_integration() {
    Integration integration = task_->given.model().integration();
    const bool chosen_for_us = integration.steps_per_sample > 0;
    // Smoothed friction turns within a tiny share of a period, which only adaptive steps resolve.
    if (!chosen_for_us && (sticks(problem_) || !in_use(TermKind::coulomb_friction))) {
      integration.steps_per_sample = std::max(search_steps(), steps_[sticks(problem_) ? 1 : 0]);
    }
    const bool closed_form = oscillator().forcing == Forcing::none && !chosen_for_us &&
                             std::isnan(integration.initial_time) && is_linear();
    remodel({OscillatorModel(oscillator(), integration), closed_form}, background());
  }

  /// The options, with the loss that these terms call for.
  [[nodiscard]] LeastSquares suited(LeastSquares options) const {
    options.loss = loss_for(problem_, oscillator().measured, options.loss);
    return options;
  }

  /// Descends from the present values, with steps as fine as the noise then calls for. Returns
  /// false if the model fails there.
  bool refit(Index patience = FitTask::usual_patience) {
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
  void refit_runs() {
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
  [[nodiscard]] static std::string output_unit(const OscillatorProblem& problem) {
    return parameter_of(problem, "output_offset").unit;
  }

  /// An output that lags has no known input at its start, and one that leads none at its end.
  [[nodiscard]] std::vector<Experiment> cut_runs(double delay) const {
    std::vector<Experiment> all;
    for (const Rows& rows : rows_) {
      Experiment& run = all.emplace_back(run_of(task_->records(), rows, faults_[rows.record]));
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

  /// A fit that is lost can take most samples for faults.
  void require_samples() const {
    require<EvaluationError>(2 * problem_.observations().sum() >= fewest_samples,
                             "too few samples are left");
  }

  void remodel(RecordedOscillator oscillator, Background other) {
    problem_ = problem_.with_model({std::move(oscillator), std::move(other)});
  }

  [[nodiscard]] bool in_use(Index position) const {
    return position >= 0 &&
           !(problem_.parameters()[position].fixed && problem_.parameters()[position].value == 0);
  }

  [[nodiscard]] bool in_use(TermKind kind) const { return in_use(position_of(oscillator(), kind)); }

  [[nodiscard]] bool is_linear() const {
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

  /// Also keeps the phase that Runge-Kutta loses, (w h)^4 / 120 of each radian, small over a run.
  [[nodiscard]] Index search_steps() const {
    constexpr double phase_error = 0.05;
    const double fastest =
        std::max({frequency(), frequency_, std::abs(coefficient(TermKind::linear_damping))});
    const double memory = 1 / std::max(std::abs(damping_ratio()), 1e-9);
    Index steps = 1;
    for (const Experiment& run : runs()) {
      const double angle = fastest * typical_interval(run.axis);
      const double radians = std::min(fastest * duration_of(run), 4 * memory);
      const double for_phase = angle / std::pow(120 * phase_error / radians, 0.25);
      steps =
          std::max({steps, coarse_steps(angle), static_cast<Index>(std::fmin(1 + for_phase, 32))});
    }
    return steps;
  }

  /// Returns whether the steps had to be made finer.
  bool refine_steps() {
    Integration integration = inner().model().integration();
    const Index steps = integration.steps_per_sample;
    if (steps == 0 || inner().linear_decay() ||
        task_->given.model().integration().steps_per_sample > 0) {
      return false;
    }
    constexpr double misfit_allowance = 5;  // A pattern in the residuals widens the error bars.
    const auto with_steps = [&](Index count) -> Problem<SensedOscillator> {
      integration.steps_per_sample = count;
      return problem_.with_model(
          {{OscillatorModel(oscillator(), integration), false}, background()});
    };
    const Index needed =
        fine_steps(with_steps, steps, estimate_.noise_sd[0] * (white_ ? 1 : misfit_allowance));
    if (needed != steps) {
      problem_ = with_steps(needed);
      steps_[sticks(problem_) ? 1 : 0] = std::max(steps, needed);
    }
    return needed != steps;
  }

  void survey_residuals() {
    WhitenessTest test;
    double squares = 0;
    for (Index run = 0; run < problem_.experiment_count(); ++run) {
      Eigen::VectorXd residuals = problem_.residuals(problem_.values(), run);
      squares += residuals.squaredNorm();
      test.add(residuals);
    }
    unexplained_ = squares / signal_squares(problem_).sum();
    white_ = test.passed() || unexplained_ < exact_fit;
  }

  FitTask* task_;
  std::vector<Rows> rows_;
  std::vector<SensorFaults> faults_;
  double frequency_;
  Problem<SensedOscillator> problem_;
  Estimate estimate_;
  /// The most steps to a sample that the noise has called for, without events and with them.
  std::array<Index, 2> steps_{};
  double unexplained_ = 1;
  bool white_ = false;
};

}  // namespace greyfit::detail
