/// @file
/// What the oscillator's estimators share to complete an OscillatorEstimate.
#pragma once

#include <functional>
#include <vector>

#include "greyfit/detail/oscillator/recorded_oscillator.hpp"
#include "greyfit/detail/oscillator/spans.hpp"
#include "greyfit/oscillator/oscillator_estimate.hpp"

namespace greyfit::detail {

/// Lowers a verdict where the natural frequency or the damping ratio is impossible or unknown.
void judge_resonance(Estimate& estimate, const EquivalentLinear& typical,
                     const std::vector<EquivalentLinear>& backbone);

/// Columns of q and v along a run.
GREYFIT_LAZY Eigen::MatrixXd simulated_states(const RecordedOscillator& model,
                                              const Eigen::VectorXd& values, const Experiment& run);

/// Fills in the frequency and the damping of an estimate that has all else. `states(run)` has
/// columns of q and v, and `motion(run)` is what was measured, less any background.
GREYFIT_LAZY void describe_motion(OscillatorEstimate& result, const std::vector<Experiment>& runs,
                                  bool decays, const std::function<Eigen::MatrixXd(Index)>& states,
                                  const std::function<Eigen::VectorXd(Index)>& motion);

FittedSpan fitted_span(const Rows& rows, const Experiment& run, Eigen::VectorXd predicted);

}  // namespace greyfit::detail
