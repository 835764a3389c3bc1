/// @file
/// How well a fitted model predicts data that it has not seen.
///
/// The prediction is a free simulation. One step ahead, almost any model looks good
/// on an oversampled record.
///
///     fit.validation.push_back(validate(problem.model(), fit, other_run, {.warmup = 50}));
#pragma once

#include <string>
#include <vector>

#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/estimate/problem.hpp"

namespace greyfit {

/// What validate() may adjust to the new experiment. By default that is the parameters of
/// which each experiment has its own, such as the initial state, unless the estimate holds them
/// fixed.
struct Validation {
  Index warmup = 0;  ///< Refit on so many first samples, and score the rest; 0 uses all for both.
  std::vector<std::string> refit{};  ///< Shared parameters to refit as well, such as an offset.
  std::vector<std::string> keep{};   ///< Per-experiment parameters to keep as they were fitted.
  Index fitted = 0;  ///< The fitted experiment, from 0, whose own values are kept or started from.

  /// Scores a simulated model in consecutive windows of so many samples, each from a state that is
  /// fitted to it, or to its own warm-up. 0 takes Estimate::horizon after any warm-up, and if that
  /// is 0 too, the whole record.
  Index horizon = 0;
};

namespace detail {

GREYFIT_LAZY [[nodiscard]] Score validate_objective(const Objective& whole, Objective beginning,
                                                    const Estimate& estimate,
                                                    const Validation& options);

}  // namespace detail

/// Scores a fitted model on an experiment. A simulation that fails scores an infinite RMSE.
/// @throws InvalidArgument if the estimate lacks a parameter of the model, a name is
/// unknown, the warm-up leaves nothing to score, or a model with no state is given a horizon.
template <Model M>
[[nodiscard]] Score validate(const M& model, const Estimate& estimate, const DataOf<M>& experiment,
                             const Validation& options = {}) {
  const Objective whole = Problem{model, experiment};
  detail::require(options.warmup >= 0 && options.warmup < experiment.samples(), "a warm-up of ",
                  options.warmup, " samples leaves nothing to score among ", experiment.samples());
  return detail::validate_objective(
      whole,
      options.warmup > 0 ? Objective(Problem{model, experiment.segment(0, options.warmup)}) : whole,
      estimate, options);
}

/// The RMSE of several experiments taken as one, and their mean fit by samples.
/// @throws InvalidArgument if there are none.
[[nodiscard]] Score pooled(const std::vector<Score>& scores);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/analysis/validation-inl.hpp"
#endif
