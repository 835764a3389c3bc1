/// @file
/// The bodies of oscillator/output_error.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "greyfit/detail/oscillator/output_error_search.hpp"
#include "greyfit/detail/oscillator/steady_state.hpp"
#include "greyfit/estimate/linearisation.hpp"
#include "greyfit/oscillator/output_error.hpp"

namespace greyfit {
namespace detail {

/// A constant force only shifts a linear oscillator, as the sensor's offset does. So the input's
/// offset is known only as well as the nonlinear terms tell where the displacement is 0. Returns
/// whether that is to within a fraction of the motion.
GREYFIT_LAZY [[nodiscard]] inline bool determines_input_offset(const OscillatorProblem& started) {
  // A cubic term that only follows the noise can seem to tell it to a few percent.
  constexpr double surely = 0.01;
  constexpr double if_significant = 0.1;
  const Oscillator& oscillator = started.model().system();
  const Index stiffness = position_of(oscillator, TermKind::linear_stiffness);
  if (stiffness < 0) {
    return true;
  }
  const Eigen::VectorXd values = started.values();
  const Linearisation model = linearise(started, values);
  const double count = started.observations().sum();
  const Index offset = require_one(started.parameters(), "input_offset");
  const double variance =
      model.covariance()(offset, offset) * (started.noise().size() > 0 ? 1 : model.cost() / count);
  const double shift =
      std::sqrt(variance) * std::abs(parameter_of(started, "input_gain").value / values[stiffness]);
  const double frequency = std::sqrt(std::abs(values[stiffness] / values[0]));
  const double motion = std::sqrt(signal_squares(started).sum() / count) /
                        std::pow(frequency, static_cast<int>(oscillator.measured));
  const bool significant =
      std::pow(values[offset] - plain_input_offset(started), 2) > chi_squared_limit(1) * variance;
  return shift < (significant ? if_significant : surely) * motion;
}

/// Whether holding the input's offset costs no more than noise would.
GREYFIT_LAZY [[nodiscard]] inline bool fits_as_well(const OscillatorProblem& held,
                                                    const OscillatorProblem& free) {
  constexpr double integration_error = 1e-8;  // Of the variance, with a search's coarse steps.
  // A free offset also lends the cubic term a quadratic one, and both can follow the noise.
  return 2 * (free.log_density(free.values()) - held.log_density(held.values())) <
             chi_squared_limit(3) ||
         held.residuals(held.values(), 0).squaredNorm() <
             integration_error * signal_squares(held).sum();
}

}  // namespace detail

GREYFIT_LAZY Estimate OutputError::estimate(const Problem<OscillatorModel>& problem) const {
  detail::OutputErrorSearch search(problem, fit, 0);
  Problem<OscillatorModel> started = search.run();
  Index spent = search.iterations();
  bool cancelled = search.cancelled();
  const bool offset_is_free = problem.model().system().forcing == Forcing::input &&
                              detail::may_vanish(detail::parameter_of(started, "input_offset"));
  if (!cancelled && offset_is_free && !search.chaotic() &&
      !detail::determines_input_offset(started)) {
    Problem<OscillatorModel> held = problem;
    held.fix("input_offset", detail::plain_input_offset(problem));
    detail::OutputErrorSearch second(held, fit, spent);
    held = second.run();
    spent = second.iterations();
    cancelled = second.cancelled();
    if (detail::fits_as_well(held, started)) {
      started = std::move(held);
    }
  }
  LeastSquares last = fit;
  last.max_iterations = fit.max_iterations - spent;
  last.loss = detail::loss_for(problem, problem.model().system().measured, fit.loss);
  if (cancelled) {
    last.progress = [](const Progress&) { return false; };
  }
  Estimate result = last.estimate(started);
  result.method = "output error";
  result.iterations += spent;
  detail::tell_of_loss(result, last.loss, fit.loss);
  if (!cancelled && result.horizon == 0 && detail::shows_no_transient(started, result)) {
    detail::admit_rivals(result, started, search.rivals(result));
  }
  return result;
}

}  // namespace greyfit
