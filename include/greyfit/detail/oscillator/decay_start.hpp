/// @file
/// The first fit of free decays, and of the response to an input: a linear oscillator, and then the
/// nonlinear terms, brought in over a window that grows.
#pragma once

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <vector>

#include "greyfit/detail/oscillator/working_fit.hpp"
#include "greyfit/detail/signal/periodogram.hpp"

namespace greyfit::detail {

/// A linear oscillator of unit mass, with all that is linear in its reading regressed on a run.
struct LinearGuess {
  double damping = 0;
  double stiffness = 0;
  Eigen::Vector2d state = Eigen::Vector2d::Zero();
  double gain = 0;  ///< Of the input.
  double offset = 0;
  double unexplained = infinity;  ///< The share of the variance that it leaves.

  /// Looks at no more than the first `length` s of the run.
  GREYFIT_LAZY [[nodiscard]] static LinearGuess of(const WorkingFit& fit, const Experiment& run,
                                                   double damping, double stiffness,
                                                   double length = infinity) {
    constexpr Index enough = 50'000;  // Samples; a guess needs no more.
    constexpr double slip = 0.01;     // In rad: within this, an interval is as long as the last.
    const bool driven = fit.oscillator().forcing == Forcing::input;
    const double rest = driven ? fit.value("input_offset") : 0;
    const LinearDecay<double> pulled(damping, stiffness, 1, 0, Measured::displacement);
    const LinearDecay<double> pushed(damping, stiffness, 0, 1, Measured::displacement);
    Index count = std::max(std::min<Index>(run.samples(), 12),
                           rows_within(run, 0, {run.axis[0], run.axis[0] + length}).count);
    count = driven ? std::min(count, enough) : count;
    // Columns of q and v: from a displacement, from a velocity, and under the input.
    Eigen::Matrix<double, 2, 3> states = Eigen::Matrix<double, 2, 3>::Identity();
    Eigen::Matrix2d transition = Eigen::Matrix2d::Identity();
    Eigen::Matrix<double, 5, 5> sums = Eigen::Matrix<double, 5, 5>::Zero();
    const double pace = std::sqrt(std::abs(stiffness)) + std::abs(damping);
    double origin = missing;
    double reached = 0;
    double step = 0;
    double force = 0;
    for (Index row = 0; row < count; row += 1 + (count - 1) / enough) {
      if (const double way = run.axis[row] - run.axis[0] - reached;
          std::abs(way - step) > std::min(slip / pace, way / 2)) {
        step = way;
        const double spring = pulled(step);
        const double swing = pushed(step);
        transition << spring, swing, -stiffness * swing, spring - damping * swing;
      }
      reached += step;
      states(1, 2) += step / 2 * force;
      states = (transition * states).eval();
      force = driven ? run.inputs(row, 0) - rest : 0;
      states(1, 2) += step / 2 * force;
      const double reading = run.outputs(row, 0);
      if (!std::isnan(reading) && (run.weights.size() == 0 || run.weights(row, 0) > 0)) {
        origin = std::isnan(origin) ? reading : origin;
        const auto order = static_cast<Index>(fit.oscillator().measured);
        Eigen::Matrix<double, 1, 5> entries(0, 0, order == 2 ? force : 0, 1, reading - origin);
        entries.head<3>() += order < 2
                                 ? states.row(order).eval()
                                 : (-stiffness * states.row(0) - damping * states.row(1)).eval();
        sums.noalias() += entries.transpose() * entries;
      }
    }
    sums(2, 2) = sums(2, 2) > 0 ? sums(2, 2) : 1;
    const Eigen::Vector4d scales = sums.diagonal().head<4>().cwiseSqrt().cwiseInverse();
    const Eigen::Matrix4d normal =
        scales.asDiagonal() * sums.topLeftCorner<4, 4>() * scales.asDiagonal();
    const Eigen::Vector4d found =
        scales.asDiagonal() * normal.inverse() * scales.asDiagonal() * sums.col(4).head<4>();
    if (!found.allFinite()) {
      return {damping, stiffness};
    }
    const double left = sums(4, 4) - found.dot(sums.col(4).head<4>());
    return {damping,           stiffness,
            found.head<2>(),   found[2],
            found[3] + origin, left / (sums(4, 4) - sums(3, 4) * sums(3, 4) / sums(3, 3))};
  }
};

/// The best of a grid of decay rates, at the run's own tone near `frequency` or, if the record does
/// not oscillate, over a range of time scales.
GREYFIT_LAZY [[nodiscard]] inline LinearGuess guess_linear(const WorkingFit& fit,
                                                           const Experiment& run, double frequency,
                                                           bool oscillates) {
  std::vector<double> frequencies{frequency};
  if (oscillates) {
    const Periodogram spectrum(EvenSeries(run.axis, detrended(run.axis, weighed_output(run))));
    const Index first = std::min(spectrum.line_from(0.75 * frequency), spectrum.power.size() - 1);
    Index top = 0;
    spectrum.power.segment(first, std::max<Index>(1, spectrum.line_from(1.3 * frequency) - first))
        .maxCoeff(&top);
    frequencies.push_back(static_cast<double>(first + top) * spectrum.line);
  }
  LinearGuess best;
  const auto consider = [&](double rate, double stiffness) {
    if (const LinearGuess guess = LinearGuess::of(fit, run, 2 * rate, stiffness);
        guess.unexplained < best.unexplained) {
      best = guess;
    }
  };
  const double slowest = 0.3 / duration_of(run);
  for (const double damped : frequencies) {
    for (int step = 0; step == 0 || slowest * std::pow(3, step) < damped; ++step) {
      const double rate = slowest * std::pow(3, step);
      consider(rate, damped * damped + rate * rate);
    }
  }
  // Under much damping, the spectrum's peak is too broad to trust.
  if (!oscillates || best.damping > 2 * WorkingFit::few_cycles * frequency ||
      best.unexplained > fair_misfit || fit.oscillator().forcing == Forcing::input) {
    for (int step = 2; slowest * std::pow(2, step) * typical_interval(run.axis) < 2; ++step) {
      const double natural = slowest * std::pow(2, step);
      for (const double ratio : {0.3, 0.7, 1.5, 4.0}) {
        consider(ratio * natural, natural * natural);
      }
    }
  }
  return best;
}

/// Starts each run from what its first cycles show of the present linear terms.
GREYFIT_LAZY inline void guess_states(WorkingFit& fit, double cycles) {
  for (Index run = 0; run < std::ssize(fit.runs()); ++run) {
    const double damping = fit.coefficient(TermKind::linear_damping);
    const double length =
        fit.damping_ratio() < 0.2 ? cycles * 2 * std::numbers::pi / fit.frequency() : infinity;
    const Eigen::Vector2d found =
        LinearGuess::of(fit, fit.runs()[run], damping, fit.frequency() * fit.frequency(), length)
            .state;
    start_at(fit.problem(), indexed_name("initial_displacement", run), found[0]);
    start_at(fit.problem(), indexed_name("initial_velocity", run), found[1]);
  }
}

/// Holds them at 0, unless the problem fixes them.
GREYFIT_LAZY inline void hold_nonlinear_terms(WorkingFit& fit) {
  for (Index position = 1; const Term& term : fit.oscillator().terms) {
    Parameter& coefficient = fit.problem().mutable_parameters()[position++];
    if (!term.is_linear() && !coefficient.fixed) {
      coefficient.value = std::clamp(0.0, coefficient.lower, coefficient.upper);
      coefficient.fixed = true;
    }
  }
}

GREYFIT_LAZY [[nodiscard]] inline WorkingFit fit_linear_terms(WorkingFit fit, double frequency,
                                                              bool oscillates) {
  hold_nonlinear_terms(fit);
  const Experiment& longest = *std::ranges::max_element(fit.runs(), {}, &Experiment::samples);
  const LinearGuess guess = guess_linear(fit, longest, frequency, oscillates);
  start_at(fit.problem(), "linear_damping", guess.damping * fit.value("mass"));
  start_at(fit.problem(), "linear_stiffness", guess.stiffness * fit.value("mass"));
  start_at(fit.problem(), "output_offset", guess.offset);
  start_at(fit.problem(), "input_gain", guess.gain * fit.value("mass"));
  guess_states(fit, infinity);
  fit.refit();
  return fit;
}

/// Frees the terms that the given problem has free, but for those that are `left_to_choice`.
GREYFIT_LAZY inline void release_terms(WorkingFit& fit, bool left_to_choice) {
  for (const Term& term : fit.task().oscillator().terms) {
    const Parameter& given = parameter_of(fit.task().given, term.coefficient().name);
    if (!given.fixed &&
        !(left_to_choice && TermAccess::kind(term) != TermKind::custom && may_vanish(given))) {
      fit.problem().release(term.coefficient().name);
    }
  }
}

/// A frequency that changes with the amplitude puts a linear fit out of phase with most of a long
/// decay. So the search starts from the first cycles, and has growing windows to go on with.
GREYFIT_LAZY [[nodiscard]] inline WorkingFit grow_nonlinear_decay(WorkingFit fit) {
  guess_states(fit, 1.5);
  fit.choose_integration();
  Objective bare = fit.bare(challenged_values).with_model(fit.inner().model());
  const LeastSquares options = fit.task().trial_options(4 * FitTask::usual_patience);
  try {
    const Fit found =
        local_search(bare, roughly({.loss = options.loss}, options.max_iterations), bare.values());
    bare.set_values(found.values);
    fit.task().iterations += found.iterations;
  } catch (const EvaluationError&) {
    return fit;  // The fit that there is stands.
  }
  fit.problem().copy_parameters(bare);
  fit.refit();
  return fit;
}

/// The chi-squared by which a fit from a later start beats an earlier one, on the samples of both.
GREYFIT_LAZY [[nodiscard]] inline double gain_on_rest(const WorkingFit& later,
                                                      const WorkingFit& earlier) {
  const Eigen::ArrayXd own = later.errors(0);
  const Eigen::ArrayXd gains = earlier.errors(0).tail(own.size()).array().square() - own.square();
  return gains.isNaN().select(0, gains).sum() / std::pow(later.estimate().rmse, 2);
}

/// A few wrong samples at the start can bend a short decay's values and still leave no pattern.
GREYFIT_LAZY [[nodiscard]] inline bool bears_out(const WorkingFit& later,
                                                 const WorkingFit& earlier) {
  return later.unexplained() < exact_fit || gain_on_rest(later, earlier) < chi_squared_limit(3);
}

/// The envelope cannot show a hand or a drive that acts for a cycle or two. So this drops ever more
/// of a decay's energy from its start, up to the share `most`, until a linear oscillator explains
/// the rest and the next start bears that out. Nothing if none does, or if the fit is `plausible`
/// and is borne out itself.
GREYFIT_LAZY [[nodiscard]] inline std::optional<WorkingFit> later_start(
    const WorkingFit& fit, bool plausible, double most,
    const std::function<WorkingFit(const Rows&)>& fit_linear) {
  const Eigen::ArrayXd output = weighed_output(fit.runs().front());
  const Eigen::ArrayXd known = output.isNaN().select(fit.value("output_offset"), output);
  Eigen::ArrayXd energy = (known - middle_value(known.tail(1 + known.size() / 4))).square();
  std::partial_sum(energy.begin(), energy.end(), energy.begin());
  const Rows& rows = fit.rows().front();
  std::optional<WorkingFit> found;
  for (const double share : {0.15, 0.35, 0.55, 0.75, 0.85, 0.92, 0.96, 0.98, 0.99}) {
    const Index dropped =
        1 + (std::ranges::lower_bound(energy, share * energy[energy.size() - 1]) - energy.begin());
    if (share > most || rows.count - dropped < fewest_samples) {
      break;
    }
    WorkingFit later = fit_linear({rows.record, rows.first + dropped, rows.count - dropped});
    // Any smooth part of a swing looks linear: it must last a period, or die away.
    const double pace = std::max(later.frequency() / (2 * std::numbers::pi),
                                 later.damping_ratio() * later.frequency());
    if (later.deviance() == infinity || pace * duration_of(later.runs().front()) < 1) {
      continue;
    }
    if ((found || plausible) && bears_out(later, found ? *found : fit)) {
      break;
    }
    plausible = false;
    if (later.white() && later.estimate().status == Status::converged) {
      found = std::move(later);
    }
  }
  return found;
}

}  // namespace greyfit::detail
