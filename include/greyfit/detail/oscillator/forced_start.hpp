/// @file
/// The first fit of forced records, by OutputError, and the delay, drift or hum that it starts
/// with.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/detail/oscillator/working_fit.hpp"
#include "greyfit/detail/signal/periodogram.hpp"
#include "greyfit/detail/signal/trend.hpp"
#include "greyfit/oscillator/output_error.hpp"

namespace greyfit::detail {

/// The delay, within two periods, at which the weak form of a Duffing oscillator fits best; 0
/// unless that is clearly better than none. A simulation started from 0 finds a quarter period at
/// most.
GREYFIT_LAZY [[nodiscard]] inline double likeliest_delay(const Oscillator& oscillator,
                                                         const Experiment& run) {
  constexpr double clearly_better = 0.7;
  constexpr double lags_a_period = 16;
  constexpr double fewest_lags = 10;
  const Motion motion = reconstruct(oscillator, run);
  const TestFunction bump(motion, oscillator.measured);
  const Index points = motion.input.size();
  const auto project = [&](const Eigen::VectorXd& weights, const Eigen::VectorXd& signal) {
    Eigen::VectorXd sums(bump.count);
    for (Index k = 0; k < bump.count; ++k) {
      sums[k] = weights.dot(signal.segment(bump.start(k), weights.size()));
    }
    return sums;
  };
  const Eigen::VectorXd q = motion.displacement.array() - motion.displacement.mean();
  Eigen::MatrixXd rows(bump.count, 6);
  rows << project(bump.shape, q), project(bump.shape, motion.velocity),
      project(bump.shape, q.array().cube()), Eigen::VectorXd::Ones(bump.count),
      Eigen::VectorXd::Zero(bump.count), project(bump.curvature, q);
  const auto misfit_at = [&](Index lag) {
    Eigen::VectorXd late(points);
    for (Index i = 0; i < points; ++i) {
      late[i] = motion.input[std::clamp<Index>(i - lag, 0, points - 1)];
    }
    rows.col(4) = project(bump.shape, late);
    return std::pow(triangular_factor(rows)(5, 5), 2);
  };
  const auto stride = static_cast<Index>(std::max(1.0, motion.period() / lags_a_period));
  const Index farthest =
      std::min(static_cast<Index>(std::max(2 * motion.period(), fewest_lags)), points / 8) /
      stride * stride;
  double least = clearly_better * misfit_at(0);
  Index best = 0;
  for (Index lag = -farthest; lag <= farthest; lag += stride) {
    if (const double misfit = misfit_at(lag); misfit < least) {
      least = misfit;
      best = lag;
    }
  }
  return static_cast<double>(best) * motion.interval;
}

/// Gives a fit the parabola that each run shows beneath its swings, as a drift. An oscillator that
/// starts without it would spend its transient on following the drift.
GREYFIT_LAZY inline void guess_drift(WorkingFit& fit) {
  fit.set_background({.drift_degree = 2, .unit = fit.background().unit});
  for (Index run = 0; run < std::ssize(fit.runs()); ++run) {
    const Eigen::VectorXd readings = weighed_output(fit.runs()[run]);
    const double middle = std::midpoint(readings.minCoeff<Eigen::PropagateNumbers>(),
                                        readings.maxCoeff<Eigen::PropagateNumbers>());
    const EvenSeries series(fit.runs()[run].axis, (readings.array() - middle).matrix());
    const Eigen::VectorXd trend = slow_trend(series.values, series.values.size());
    const double first = trend[0];
    const double last = trend[trend.size() - 1];
    start_at(fit.problem(), indexed_name("drift_1", run), (last - first) / 2);
    start_at(fit.problem(), indexed_name("drift_2", run),
             (last + first - 2 * trend[trend.size() / 2]) / 3);
  }
}

/// Starts a fit from OutputError's, and returns that one's estimate. Clipped samples are left in
/// for it: a gap at every peak would mislead it more.
GREYFIT_LAZY inline Estimate start_by_output_error(WorkingFit& fit) {
  FitTask& task = fit.task();
  std::vector<Experiment> runs;
  for (const Rows& rows : fit.rows()) {
    SensorFaults faults = fit.faults()[rows.record];
    faults.clipped.clear();
    Experiment& run = runs.emplace_back(run_of(task.records(), rows, faults));
    run.inputs = fit.runs()[runs.size() - 1].inputs;
    run.outputs -= fit.background_at(std::ssize(runs) - 1, run.axis);
    // A decay shows all its terms early, and a search that is lost costs many passes.
    if (fit.oscillator().forcing == Forcing::none) {
      run = run.segment(0, std::min(run.samples(), challenged_values / 3));
    }
  }
  OscillatorProblem problem(task.given.model(), std::move(runs));
  problem.copy_settings(fit.problem());
  LeastSquares options = task.trial_options();
  options.max_iterations = task.cancelled ? 0 : task.options.max_iterations;
  options.check_residuals = true;
  const Estimate first = task.counted(OutputError{options}.estimate(problem));
  for (const ParameterEstimate& found : first.parameters) {
    Parameter& parameter = fit.problem().parameter(found.name);
    parameter.value = found.value;
    parameter.fixed = found.fixed;
  }
  return first;
}

/// Starts a linear oscillator as one that is tuned to a forcing and hardly swings.
GREYFIT_LAZY inline void start_damped(WorkingFit& fit, double forcing) {
  start_at(fit.problem(), "frequency", forcing);
  start_at(fit.problem(), "linear_damping", forcing * fit.value("mass"));
  start_at(fit.problem(), "linear_stiffness", forcing * forcing * fit.value("mass"));
  fit.refit_runs();
}

/// A transient that is over within a cycle shows in no regression, so it gets a start of its own.
GREYFIT_LAZY inline void try_brief_transient(WorkingFit& fit) {
  WorkingFit trial = fit;
  start_damped(trial, fit.value("frequency"));
  if (trial.refit() && trial.deviance() < fit.deviance()) {
    fit = std::move(trial);
  }
}

/// The largest reading of the free vibration in a linear oscillator's first run.
GREYFIT_LAZY [[nodiscard]] inline double free_swing(const WorkingFit& fit) {
  const Eigen::VectorXd& time = fit.runs().front().axis;
  const double damping = fit.coefficient(TermKind::linear_damping);
  const double stiffness = fit.coefficient(TermKind::linear_stiffness);
  const std::complex<double> s(0, fit.value("frequency"));
  const std::complex<double> steady =
      fit.value("amplitude[1]") / fit.value("mass") *
      std::exp(s * time[0] + std::complex<double>(0, fit.value("phase[1]"))) /
      ((s + damping) * s + stiffness);
  const LinearDecay<double> decay(
      damping, stiffness, fit.value("initial_displacement[1]") - steady.real(),
      fit.value("initial_velocity[1]") - (s * steady).real(), fit.oscillator().measured);
  return time.unaryExpr([&](double at) { return std::abs(decay(at - time[0])); }).maxCoeff();
}

/// A higher mode can ring on long after the main one, whose brief transient then passes for a
/// drift. So this takes the ringing for a tone beside a damped oscillator, and keeps that if it
/// fits better and is the lower mode with the larger swing. One far below the forcing is a drift.
GREYFIT_LAZY inline void start_beside_ringing(WorkingFit& fit) {
  constexpr double far_below = 4;
  const double forcing = fit.value("frequency");
  if (fit.oscillator().forcing != Forcing::harmonic || fit.frequency() < forcing ||
      !(fit.damping_ratio() > 0 && fit.damping_ratio() < WorkingFit::few_cycles)) {
    return;
  }
  WorkingFit trial = fit;
  Background background = fit.background();
  background.tones.push_back(
      {fit.frequency() / (2 * std::numbers::pi), fit.damping_ratio() * fit.frequency()});
  trial.set_background(background);
  start_damped(trial, forcing);
  if (trial.refit() && fit.chi_squared_above(trial) > chi_squared_limit(4) &&
      Interval{forcing / far_below, fit.frequency()}.contains(trial.frequency()) &&
      trial.damping_ratio() > WorkingFit::few_cycles && free_swing(trial) > free_swing(fit)) {
    fit = std::move(trial);
  }
}

/// The same with a measured input, which drives that tone too. Nothing unless that leaves only
/// noise: a sensor's filter or a missing term can look much like it.
GREYFIT_LAZY [[nodiscard]] inline std::optional<WorkingFit> beside_driven_ringing(WorkingFit fit) {
  constexpr double below = 4;  // Times the frequency at which the damped one starts.
  const double ringing = fit.frequency();
  const double ratio = fit.damping_ratio();
  if (!(ratio > 0 && ratio < WorkingFit::few_cycles)) {
    return std::nullopt;
  }
  Background background = fit.background();
  background.tones.push_back({ringing / (2 * std::numbers::pi), ratio * ringing, true});
  fit.set_background(background);
  start_damped(fit, ringing / below);
  const auto height = [](const Eigen::VectorXd& signal) {
    return signal.maxCoeff() - signal.minCoeff();
  };
  const bool explains =
      fit.refit(FitTask::usual_patience / 2) && fit.white() && fit.frequency() < ringing &&
      fit.damping_ratio() > WorkingFit::few_cycles &&
      height(fit.motion(0)) > height(fit.background_at(0, fit.runs().front().axis)) / 2;
  return explains ? std::optional(std::move(fit)) : std::nullopt;
}

/// A linear oscillator that does not decay is just a second steady tone beside its forcing. So this
/// takes the weaker of the two for hum and starts again, and keeps that if it fits better.
GREYFIT_LAZY inline void start_beside_hum(WorkingFit& fit) {
  constexpr double significant = 4;  // In sds.
  const ParameterEstimate& damping = fit.estimate()["linear_damping"];
  if (fit.white() || damping.value > significant * damping.sd) {
    return;
  }
  const auto with_hum = [&](double forcing, double hum) {
    WorkingFit trial = fit;
    Background background = fit.background();
    background.tones.push_back({hum / (2 * std::numbers::pi)});
    trial.set_background(background);
    start_damped(trial, forcing);
    return trial;
  };
  WorkingFit trial = std::ranges::min(
      with_hum(fit.value("frequency"), fit.frequency()),
      with_hum(fit.frequency(), fit.value("frequency")), {},
      [](const WorkingFit& one) { return one.background_at(0, one.runs().front().axis).norm(); });
  start_by_output_error(trial);
  if (trial.refit() && fit.chi_squared_above(trial) > chi_squared_limit(3)) {
    fit = std::move(trial);
  }
}

}  // namespace greyfit::detail
