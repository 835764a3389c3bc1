/// @file
/// The first fit of free decays: a linear oscillator, and then the nonlinear terms, brought in over
/// a window that grows.
#pragma once

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

#include "greyfit/detail/oscillator/working_fit.hpp"
#include "greyfit/detail/signal/periodogram.hpp"

namespace greyfit::detail {

/// A linear decay whose initial state and offset are regressed on a run.
struct DecayGuess {
  double damping = 0;
  double stiffness = 0;
  Eigen::Vector3d state_and_offset = Eigen::Vector3d::Zero();
  double squares = infinity;

  /// Looks at no more than the first `length` s of the run.
  [[nodiscard]] static DecayGuess of(const Experiment& run, Measured measured, double damping,
                                     double stiffness, double length = infinity) {
    constexpr Index enough = 50'000;  // Samples; a guess needs no more.
    const LinearDecay<double> from_displacement(damping, stiffness, 1, 0, measured);
    const LinearDecay<double> from_velocity(damping, stiffness, 0, 1, measured);
    const Index count = std::max(std::min<Index>(run.samples(), 12),
                                 rows_within(run, 0, {run.axis[0], run.axis[0] + length}).count);
    Eigen::Matrix4d sums = Eigen::Matrix4d::Zero();
    double origin = missing;
    for (Index row = 0; row < count; row += 1 + count / enough) {
      const double reading = run.outputs(row, 0);
      if (!std::isnan(reading) && (run.weights.size() == 0 || run.weights(row, 0) > 0)) {
        origin = std::isnan(origin) ? reading : origin;
        const double elapsed = run.axis[row] - run.axis[0];
        const Eigen::Vector4d entries(from_displacement(elapsed), from_velocity(elapsed), 1,
                                      reading - origin);
        sums.noalias() += entries * entries.transpose();
      }
    }
    const Eigen::Vector3d scales = sums.diagonal().head<3>().cwiseSqrt().cwiseInverse();
    const Eigen::Matrix3d normal =
        scales.asDiagonal() * sums.topLeftCorner<3, 3>() * scales.asDiagonal();
    const Eigen::Vector3d solution =
        scales.asDiagonal() * normal.inverse() * scales.asDiagonal() * sums.col(3).head<3>();
    if (!solution.allFinite()) {
      return {damping, stiffness};
    }
    return {damping, stiffness, solution + Eigen::Vector3d(0, 0, origin),
            sums(3, 3) - solution.dot(sums.col(3).head<3>())};
  }
};

/// The best of a grid of decay rates, at the run's own tone near `frequency` or, if the record does
/// not oscillate, over a range of time scales.
[[nodiscard]] inline DecayGuess guess_decay(const Experiment& run, Measured measured,
                                            double frequency, bool oscillates) {
  std::vector<double> frequencies{frequency};
  if (oscillates) {
    const Periodogram spectrum(EvenSeries(run.axis, detrended(run.axis, weighed_output(run))));
    const Index first = std::min(spectrum.line_from(0.75 * frequency), spectrum.power.size() - 1);
    Index top = 0;
    spectrum.power.segment(first, std::max<Index>(1, spectrum.line_from(1.3 * frequency) - first))
        .maxCoeff(&top);
    frequencies.push_back(static_cast<double>(first + top) * spectrum.line);
  }
  DecayGuess best;
  const auto consider = [&](double rate, double stiffness) {
    if (const DecayGuess guess = DecayGuess::of(run, measured, 2 * rate, stiffness);
        guess.squares < best.squares) {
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
  constexpr double heavy_damping = 0.15;  // With more, the spectrum's peak is too broad to trust.
  if (!oscillates || best.damping > 2 * heavy_damping * frequency) {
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
inline void guess_states(WorkingFit& fit, double cycles) {
  for (Index run = 0; run < std::ssize(fit.runs()); ++run) {
    const double damping = fit.coefficient(TermKind::linear_damping);
    const double length =
        fit.damping_ratio() < 0.2 ? cycles * 2 * std::numbers::pi / fit.frequency() : infinity;
    const Eigen::Vector3d found = DecayGuess::of(fit.runs()[run], fit.oscillator().measured,
                                                 damping, fit.frequency() * fit.frequency(), length)
                                      .state_and_offset;
    start_at(fit.problem(), indexed_name("initial_displacement", run), found[0]);
    start_at(fit.problem(), indexed_name("initial_velocity", run), found[1]);
  }
}

/// Fits the linear terms, with the others held at 0 unless the problem fixes them.
[[nodiscard]] inline WorkingFit fit_linear_decay(WorkingFit fit, double frequency,
                                                 bool oscillates) {
  for (Index position = 1; const Term& term : fit.oscillator().terms) {
    Parameter& coefficient = fit.problem().mutable_parameters()[position++];
    if (!term.is_linear() && !coefficient.fixed) {
      coefficient.value = std::clamp(0.0, coefficient.lower, coefficient.upper);
      coefficient.fixed = true;
    }
  }
  const Experiment& longest = *std::ranges::max_element(fit.runs(), {}, &Experiment::samples);
  const DecayGuess guess = guess_decay(longest, fit.oscillator().measured, frequency, oscillates);
  start_at(fit.problem(), "linear_damping", guess.damping * fit.value("mass"));
  start_at(fit.problem(), "linear_stiffness", guess.stiffness * fit.value("mass"));
  start_at(fit.problem(), "output_offset", guess.state_and_offset[2]);
  guess_states(fit, infinity);
  fit.refit();
  return fit;
}

/// Frees the terms that the given problem has free, but for those that are `left_to_choice`.
inline void release_terms(WorkingFit& fit, bool left_to_choice) {
  for (const Term& term : fit.task().oscillator().terms) {
    const Parameter& given = parameter_of(fit.task().given, term.coefficient().name);
    if (!given.fixed &&
        !(left_to_choice && TermAccess::kind(term) != TermKind::custom && may_vanish(given))) {
      fit.problem().release(term.coefficient().name);
    }
  }
}

/// A frequency that changes with the amplitude puts a linear fit out of phase with most of a long
/// decay. So the nonlinear terms are fitted to its first cycles, and then to ever more of them.
[[nodiscard]] inline WorkingFit grow_nonlinear_decay(WorkingFit fit, bool with_given_terms = true) {
  constexpr double first_cycles = 4;
  constexpr double growth = 2.5;
  const Objective linear = fit.problem();
  if (with_given_terms) {
    release_terms(fit, false);
  }
  guess_states(fit, 1.5);
  fit.choose_integration();
  std::vector<Experiment> runs = fit.runs();
  double longest = 0;
  for (Index run = 0; run < std::ssize(runs); ++run) {
    runs[run].outputs -= fit.background_at(run, runs[run].axis);
    longest = std::max(longest, duration_of(runs[run]));
  }
  Objective bare = Problem{fit.inner().model(), std::move(runs)};
  bare.copy_parameters(fit.problem());
  const double first = first_cycles * 2 * std::numbers::pi / (fit.frequency() * longest);
  const FitSettings rough{
      .tolerance = 1,
      .precision = 1,
      .max_iterations = std::min<Index>(10, fit.task().trial_options().max_iterations),
      .loss = fit.task().options.loss};
  for (int round = 0; first * std::pow(growth, round) < 1; ++round) {
    Objective window = bare.head(first * std::pow(growth, round));
    for (Parameter& parameter : window.mutable_parameters()) {
      // A few cycles cannot tell the kinds of nonlinearity apart.
      parameter.fixed =
          parameter.fixed || (round == 0 && parameter_of(linear, parameter.name).fixed);
    }
    if (const std::optional<Fit> found = try_descent(window, rough, window.values())) {
      bare.set_values(found->values);
      fit.task().iterations += found->iterations;
    }
  }
  fit.problem().copy_parameters(bare);
  fit.refit();
  return fit;
}

/// The envelope cannot show a hand or a drive that acts for a cycle or two. So this drops ever more
/// of a decay's energy from its start, until a linear oscillator explains the rest.
[[nodiscard]] inline std::optional<WorkingFit> later_start(
    const WorkingFit& fit, const std::function<WorkingFit(const Rows&)>& fit_linear) {
  const Eigen::ArrayXd output = weighed_output(fit.runs().front());
  const Eigen::ArrayXd known = output.isNaN().select(fit.value("output_offset"), output);
  Eigen::ArrayXd energy = (known - middle_value(known.tail(1 + known.size() / 4))).square();
  std::partial_sum(energy.begin(), energy.end(), energy.begin());
  const Rows& rows = fit.rows().front();
  for (const double share : {0.15, 0.35, 0.55, 0.75, 0.9}) {
    const Index dropped =
        1 + (std::ranges::lower_bound(energy, share * energy[energy.size() - 1]) - energy.begin());
    if (rows.count - dropped < fewest_samples) {
      break;
    }
    WorkingFit later = fit_linear({rows.record, rows.first + dropped, rows.count - dropped});
    if (later.deviance() < infinity && later.white() &&
        later.estimate().status == Status::converged) {
      return later;
    }
  }
  return std::nullopt;
}

}  // namespace greyfit::detail
