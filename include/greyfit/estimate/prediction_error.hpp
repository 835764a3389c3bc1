/// @file
/// Maximum likelihood for a system that is disturbed, chaotic, or driven by an unmeasured force.
///
/// LeastSquares compares a record with one unbroken simulation, which such a system soon leaves.
/// Here an extended Kalman filter predicts each sample from those before it, and the sizes of the
/// process noise and of the measurement noise are estimated with the parameters.
///
///     const Estimate fit = PredictionError{.disturbances = {{.state = 1}}}.estimate(problem);
#pragma once

#include <cstdint>
#include <vector>

#include "greyfit/core/executor.hpp"
#include "greyfit/core/progress.hpp"
#include "greyfit/detail/filter/dynamics.hpp"
#include "greyfit/estimate/density.hpp"
#include "greyfit/estimate/disturbance.hpp"
#include "greyfit/estimate/filter_estimate.hpp"
#include "greyfit/estimate/problem.hpp"

namespace greyfit {

struct PredictionError;

namespace detail {

/// `experiments` are those that `objective` holds. With `tries_holding`, the data decide whether
/// each input was held.
GREYFIT_LAZY [[nodiscard]] FilterEstimate run_prediction_error(
    const PredictionError& options, ErasedOdeModel model, const Objective& objective,
    const std::vector<Experiment>& experiments, bool tries_holding);

}  // namespace detail

/// Keeps to the problem's fixed values, bounds, priors and weights, and to its noise if that is
/// known. An initial state needs no starting value; it may be fixed, bounded or given a normal
/// prior. The warnings are those of LeastSquares, and `outliers`, `unequal_noise` and
/// `coarse_steps`.
struct PredictionError {
  std::vector<Disturbance> disturbances{};  ///< Empty means one of unknown size on every state.
  Index max_iterations = 500;               ///< Trial steps from each start.
  Index starts = 1;                         ///< See LeastSquares.
  std::uint64_t seed = 0;                   ///< For the random starts.
  AnyExecutor executor{};       ///< Shares out the starts, or with one start the experiments.
  ProgressCallback progress{};  ///< Hears of each iteration, or with several starts of each start.

  /// Fits the free parameters and the noise.
  /// @throws InvalidArgument if an option or parameter is malformed, too little was measured, or
  /// the problem has what a filter cannot honour: events, limits, Integrator::radau or
  /// Residual::log_ratio.
  /// @throws EvaluationError if the filter blows up at the start.
  template <detail::Filterable M>
  [[nodiscard]] FilterEstimate estimate(const Problem<M>& problem) const {
    return detail::run_prediction_error(*this, detail::erase_type(problem.model()), problem,
                                        problem.experiments(), true);
  }

  /// The posterior for Metropolis, started at a fit that was made with these options. What that
  /// held fixed stays so. The initial states are integrated out, and the sizes of the noise have
  /// flat priors until you set others.
  /// @throws Error as estimate() does, and InvalidArgument if the fit lacks a parameter.
  template <detail::Filterable M>
  [[nodiscard]] Density density(const Problem<M>& problem, const Estimate& fit) const {
    return density(detail::erase_type(with_inputs_as_fitted(problem.model(), fit)), problem,
                   problem.experiments(), fit);
  }

 private:
  GREYFIT_LAZY [[nodiscard]] Density density(const detail::ErasedOdeModel& model,
                                             const Objective& objective,
                                             const std::vector<Experiment>& experiments,
                                             const Estimate& fit) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/filter/prediction_error-inl.hpp"
#endif
