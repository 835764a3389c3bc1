/// @file
/// A model's response to small changes about an equilibrium, as the design of a controller needs
/// it.
///
///     const LinearForm small = linear_form(heater, {.inputs = Eigen::VectorXd::Constant(1, 50)});
///     const StateSpace sampled = discretised(small.system, 0.1);
#pragma once

#include <vector>

#include "greyfit/analysis/fitted_model.hpp"
#include "greyfit/analysis/state_space.hpp"
#include "greyfit/core/uncertain.hpp"

namespace greyfit {

/// Where a model is run.
struct OperatingPoint {
  Eigen::VectorXd inputs{};  ///< Constant; empty means 0.
  Eigen::VectorXd
      state{};  ///< Where the search for an equilibrium starts; empty means the model's.
};

/// A pole with its error bars.
struct UncertainPole {
  Uncertain real{};           ///< 1/s
  Uncertain imaginary{};      ///< 1/s
  Uncertain time_constant{};  ///< s; -1 / real.
  Uncertain frequency_hz{};   ///< Undamped.
  Uncertain damping_ratio{};  ///< 1 for a real pole that is stable.
};

/// The response of one output to one input, at LinearForm::frequency_hz.
struct LinearResponse {
  Uncertain gain{};                ///< At rest; not finite if there is a pole at 0.
  Eigen::VectorXd magnitude{};     ///< In the output's unit over the input's.
  Eigen::VectorXd magnitude_sd{};  ///< Likewise.
  Eigen::VectorXd phase{};         ///< rad, unwrapped, with the input's delay; a lag is negative.
  Eigen::VectorXd phase_sd{};      ///< rad
};

/// The error bars are of first order. They include the shift of the equilibrium.
struct LinearForm {
  Eigen::VectorXd inputs{};            ///< At the equilibrium.
  Eigen::VectorXd equilibrium{};       ///< The state there.
  Eigen::VectorXd outputs{};           ///< And the outputs.
  StateSpace system{};                 ///< Continuous, in the changes from those three.
  Eigen::VectorXd delays{};            ///< s, of each input; `system` leaves them out.
  std::vector<UncertainPole> poles{};  ///< In the order of poles().
  Eigen::VectorXd frequency_hz{};      ///< From a decade below the poles to a decade above.
  std::vector<std::vector<LinearResponse>> responses{};  ///< For each output, for each input.
  std::vector<Warning> warnings{};                       ///< `unstable`, `time_varying`.
};

/// Finds the equilibrium nearest to the point's state, stable or not, and the slopes there. Those
/// by the states are exact; those by the inputs are extrapolated differences, good to about 1e-10.
/// @throws InvalidArgument if the point does not suit the model; EvaluationError if no equilibrium
/// is found, or it lies on a switch or beyond a limit, or a slope is infinite there.
GREYFIT_LAZY [[nodiscard]] LinearForm linear_form(const FittedModel& model,
                                                  const OperatingPoint& point = {});

namespace detail::dynamics {

/// With its empty members filled in. @throws InvalidArgument if it does not suit the model.
GREYFIT_LAZY [[nodiscard]] OperatingPoint completed_point(const FittedModel& model,
                                                          OperatingPoint point);

}  // namespace detail::dynamics
}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/dynamics/linear_form-inl.hpp"
#endif
