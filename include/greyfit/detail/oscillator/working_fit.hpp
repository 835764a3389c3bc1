/// @file
/// The fit that OscillatorFit improves step by step. Each step changes a copy, and keeps it if that
/// is better; copies share their data.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <numbers>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/sample.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/detail/oscillator/fit_task.hpp"
#include "greyfit/detail/oscillator/recorded_oscillator.hpp"
#include "greyfit/detail/oscillator/spans.hpp"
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
  /// To a sample; 0 for adaptive ones.
  GREYFIT_LAZY [[nodiscard]] Index steps() const {
    return inner().model().integration().steps_per_sample;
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
      } else if (const Parameter& one = problem_.parameters()[position];
                 !one.fixed || one.value != 0) {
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

  /// The background of a run at its first times or, if it has no input, at any.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd background_at(Index run,
                                                           const Eigen::VectorXd& times) const {
    std::vector<double> slopes(background().parameters().size());
    const Eigen::VectorXd values =
        problem_.model_values(problem_.values(), run).tail(std::ssize(slopes));
    const Interval extent{runs()[run].axis[0], runs()[run].axis[runs()[run].samples() - 1]};
    Eigen::VectorXd sum = times.unaryExpr(
        [&](double time) { return background().at(as_span(values), extent, time, slopes); });
    if (const Eigen::MatrixXd forced = background().forced(as_span(values), runs()[run]);
        forced.size() > 0) {
      sum += forced.rightCols<1>().head(times.size());
    }
    return sum;
  }

  /// A run's prediction without its background and the offset.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd motion(Index run) const {
    return (predicted(run) - background_at(run, runs()[run].axis)).array() - value("output_offset");
  }

  /// The bare oscillator on the first `most` samples of each run, from which the background is
  /// taken, and if `levelled` the offset too. Only faults are weighed.
  GREYFIT_LAZY [[nodiscard]] OscillatorProblem bare(Index most, bool levelled = false) const {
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
    OscillatorProblem problem(inner().model().with_integration(task_->given.model().integration()),
                              std::move(heads));
    problem.copy_settings(problem_);
    if (Parameter& offset = problem.parameter("output_offset"); levelled) {
      offset = {.name = offset.name, .fixed = offset.fixed};
    }
    return problem;
  }

  /// Changes the terms. Parameters that are new have the given problem's settings, or else are 0.
  GREYFIT_LAZY void set_terms(std::vector<Term> terms) {
    Oscillator other = oscillator();
    other.terms = std::move(terms);
    const Problem<SensedOscillator> earlier = problem_;
    remodel({OscillatorModel(other, inner().model().integration()), false, inner().repairs()},
            background());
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
    const RigRepairs other{list, parameters_of(bare(challenged_values), list)};
    remodel({inner().model(), inner().linear_decay(), other}, background());
    problem_.start_from(start);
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
      weights.push_back(of(time, motion(run)));
    }
    weights_ = std::move(weights);
    cut_anew();
  }

  /// Takes the closed form if the terms in use allow it, and steps that are good for a search.
  GREYFIT_LAZY void choose_integration() {
    constexpr double coarse = 2;  // Times the signal: a misfit that hides errors of about 1% of it.
    integrate(challenged_values, least_steps_,
              coarse * std::sqrt(signal_squares(problem_).sum() / problem_.observations().sum()));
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

  /// A fit that is lost can take most samples for faults.
  GREYFIT_LAZY void require_samples() const {
    require<EvaluationError>(2 * problem_.observations().sum() >= fewest_samples,
                             "too few samples are left");
  }

  GREYFIT_LAZY void remodel(RecordedOscillator oscillator, Background other) {
    problem_ = problem_.with_model({std::move(oscillator), std::move(other)});
  }

  /// Chooses at least so many steps as suit the noise or a `misfit` on each run's first samples.
  GREYFIT_LAZY void integrate(Index most, Index least, double misfit) {
    Integration integration = task_->given.model().integration();
    const bool closed_form = oscillator().forcing == Forcing::none && is_linear() &&
                             integration.steps_per_sample == 0 &&
                             std::isnan(integration.initial_time);
    if (closed_form && inner().linear_decay()) {
      return;
    }
    if (integration.steps_per_sample == 0) {
      Objective smooth = bare(most);
      if (sticks(problem_)) {  // Its events are located, and between them it is a constant force.
        smooth.fix("coulomb_friction", 0);
        smooth.fix("friction_smoothing", 1);
      }
      integration.steps_per_sample = static_cast<Index>(
          challenge::steps_for_noise(std::move(smooth), {}, static_cast<Steps>(least), misfit));
    }
    if (closed_form != inner().linear_decay() || integration.steps_per_sample != steps()) {
      remodel({inner().model().with_integration(integration), closed_form, inner().repairs()},
              background());
    }
  }

  /// Takes the steps that the fit's residuals call for. Returns whether those are more.
  GREYFIT_LAZY bool refine_steps() {
    constexpr double widening = 2.5;  // A pattern widens the error bars by more than this.
    // Steps are tried by the classical method. That for events errs at most by this share of it.
    constexpr double with_events = 1.0 / 16;
    const Index before = steps();
    if (before > 0) {
      const double misfit = white_ ? 0 : widening * estimate_.rmse;
      integrate(std::numeric_limits<Index>::max(), before,
                sticks(problem_) ? std::max(misfit, estimate_.rmse) / with_events : misfit);
    }
    least_steps_ = steps() > before ? steps() : least_steps_;
    return steps() != before;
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
  Index least_steps_ = 1;  ///< The most that the residuals have called for.
  double unexplained_ = 1;
  bool white_ = false;
};

}  // namespace greyfit::detail
