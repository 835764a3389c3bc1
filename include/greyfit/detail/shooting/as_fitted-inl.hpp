/// @file
/// The body of estimate/as_fitted.hpp.
#pragma once

#include <algorithm>
#include <optional>

#include "greyfit/detail/challenge/challenge.hpp"
#include "greyfit/detail/shooting/segment_search.hpp"
#include "greyfit/detail/solver/search.hpp"
#include "greyfit/estimate/as_fitted.hpp"

namespace greyfit {

GREYFIT_LAZY Objective as_fitted(Objective problem, const Estimate& estimate) {
  for (const Parameter& parameter : problem.parameters()) {
    static_cast<void>(estimate.index_of(parameter.name));
  }
  problem = detail::with_repairs(problem, estimate.repairs);
  Objective rest = problem;  // Its unknowns are what no estimate keeps: the states after gaps.
  for (Parameter& parameter : rest.mutable_parameters()) {
    const auto found =
        std::ranges::find(estimate.parameters, parameter.name, &ParameterEstimate::name);
    if (found != estimate.parameters.end()) {
      parameter = {.name = parameter.name,
                   .value = found->value,
                   .fixed = true,
                   .per_experiment = parameter.per_experiment};
    }
  }
  const std::optional<detail::Fit> refit =
      rest.free_parameters().empty()
          ? std::nullopt
          : detail::try_descent(rest, {.tolerance = 1e-4, .loss = {Loss::Kind::cauchy}},
                                rest.values());
  problem.set_values(refit ? refit->values : rest.values());
  return estimate.horizon > 0 ? detail::in_joined_segments(problem, estimate.noise_sd) : problem;
}

}  // namespace greyfit
