/// @file
/// An oscillator's estimate in the terms that people ask for.
#pragma once

#include <vector>

#include "greyfit/estimate/filter_estimate.hpp"
#include "greyfit/estimate/problem.hpp"
#include "greyfit/oscillator/equivalent_linear.hpp"
#include "greyfit/signal/sensor_faults.hpp"

namespace greyfit {

/// The part of a record that was fitted as one run.
struct FittedSpan {
  Index record = 0;             ///< Which of the problem's experiments, from 0.
  Index first = 0;              ///< Its first row there, from 0.
  Index samples = 0;            ///< How many rows it has.
  Interval time{};              ///< Its first and last time, in s.
  Eigen::VectorXd predicted{};  ///< The model at each row, with any background.
};

/// A frequency and a damping ratio as the record itself shows them, with no model.
struct MeasuredCycle {
  double amplitude = 0;      ///< Of what is measured, in its unit.
  double frequency_hz = 0;   ///< Undamped.
  double damping_ratio = 0;  ///< From the fall of the amplitude.
};

/// A mode that rings beside the fitted one.
struct OtherMode {
  Uncertain frequency_hz{};   ///< Damped.
  Uncertain damping_ratio{};  ///< 1 is critical.
};

/// Run k of the parameters, as in `initial_velocity[k]`, is span k.
struct OscillatorEstimate : Estimate {
  Oscillator oscillator{};    ///< With the terms that the parameters belong to.
  Integration integration{};  ///< Steps that are fine enough to simulate it.

  /// At a typical amplitude: the one at which a weak nonlinearity changes the result least.
  EquivalentLinear typical{};

  std::vector<EquivalentLinear> backbone{};  ///< Over the fitted amplitudes, rising.
  std::vector<MeasuredCycle> cycles{};       ///< Of free decays; each averages one cycle or more.
  std::vector<FittedSpan> spans{};           ///< By record, then by time.
  std::vector<SensorFaults> faults{};        ///< What was left out, for each record.
  std::vector<OtherMode> other_modes{};      ///< In the order in which they were found.
};

/// Adds all that to an estimate of the problem by any other method, and lowers its verdict if the
/// frequency or the damping is not to be trusted.
/// @throws InvalidArgument if the estimate lacks a parameter of the problem.
GREYFIT_LAZY [[nodiscard]] OscillatorEstimate describe(const Problem<OscillatorModel>& problem,
                                                       const Estimate& estimate);

/// The same for a fit with process noise, whose motion is that which the filter smooths.
/// @throws EvaluationError if the filter blows up.
GREYFIT_LAZY [[nodiscard]] OscillatorEstimate describe(const Problem<OscillatorModel>& problem,
                                                       const FilterEstimate& estimate);

/// The runs that an estimate was fitted to, cut from its records, with a weight of 0 for a fault.
/// @throws InvalidArgument if they are not its records.
GREYFIT_LAZY [[nodiscard]] std::vector<Experiment> fitted_runs(
    const std::vector<Experiment>& records, const OscillatorEstimate& estimate);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/oscillator/oscillator_estimate-inl.hpp"
#endif
