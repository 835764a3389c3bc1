/// @file
/// What a Kalman filter must know of a disturbed system
///
///     state' = derivative(state, input) + white noise,    measured = output(state, input) + noise.
#pragma once

#include <span>
#include <string>

#include "greyfit/core/estimate.hpp"
#include "greyfit/detail/filter/dynamics.hpp"

namespace greyfit {

/// A model's values, and the sizes of the noise around it. filter_values() takes them from a fit.
struct FilterValues {
  Eigen::VectorXd model{};  ///< One for each parameter of the OdeModel, so the initial state last.

  /// For each state, in its unit per sqrt(s): left to the noise alone, the state would drift with
  /// an sd of this times the root of the time. 0 for a state that is not disturbed.
  Eigen::VectorXd process_noise{};

  Eigen::VectorXd measurement_noise{};  ///< The sd of each output, where its weight is 1.

  /// How well each initial state is known: 0 if exactly, and infinite if it is to be found from the
  /// record. Empty means that all are.
  Eigen::VectorXd initial_sd{};

  /// The share of the noise on each state's rate (a column) that each output (a row) reads at once,
  /// as an accelerometer does. Such noise is held for a sample interval at a time. Empty means 0.
  Eigen::MatrixXd feedthrough{};

  /// Whether the state is found anew after a gap in a driven record, as after a fit with the
  /// repair `gap`. Otherwise the inputs are interpolated across it.
  bool restarts_after_gaps = false;

  /// @cond
  Eigen::MatrixXd after_gaps{};     // The prior there, as the filter finds it: a mean for each gap,
  Eigen::VectorXd sd_after_gaps{};  // and one sd for all.
  /// @endcond
};

namespace detail {

/// The names that noise has in an Estimate. States and outputs count from 0 here, and from 1 there.
[[nodiscard]] std::string process_noise_name(Index state);
[[nodiscard]] std::string measurement_noise_name(Index output);
[[nodiscard]] std::string feedthrough_name(Index output, Index state);

/// The values with what was left empty filled in. @throws InvalidArgument if they are malformed.
GREYFIT_LAZY [[nodiscard]] FilterValues checked_values(const ErasedOdeModel& model,
                                                       FilterValues values);

GREYFIT_LAZY [[nodiscard]] FilterValues filter_values_in(const Estimate& estimate,
                                                         std::span<const Parameter> of_model,
                                                         Index states, Index outputs, Index fitted);

}  // namespace detail

/// The values in an estimate by PredictionError, which may have been loaded from a file. Those that
/// each experiment has for itself come from experiment `fitted`, counted from 0. An initial state
/// that was not fixed is left to be found from the record, so the result suits new records too.
/// @throws InvalidArgument if the estimate lacks a parameter, or the measurement noise.
template <detail::Filterable M>
[[nodiscard]] FilterValues filter_values(const M& model, const Estimate& estimate,
                                         Index fitted = 0) {
  const detail::ErasedOdeModel erased = detail::erase_type(model);
  return detail::filter_values_in(estimate, erased.parameters, erased.states, erased.outputs,
                                  fitted);
}

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/filter/filter_values-inl.hpp"
#endif
