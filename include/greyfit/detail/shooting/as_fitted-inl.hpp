/// @file
/// The body of estimate/as_fitted.hpp.
#pragma once

#include "greyfit/detail/shooting/segment_search.hpp"
#include "greyfit/estimate/as_fitted.hpp"

namespace greyfit {

GREYFIT_INLINE Objective as_fitted(Objective problem, const Estimate& estimate) {
  for (Parameter& parameter : problem.mutable_parameters()) {
    parameter.value = estimate[parameter.name].value;
  }
  return estimate.horizon > 0 ? detail::in_joined_segments(problem, estimate.noise_sd) : problem;
}

}  // namespace greyfit
