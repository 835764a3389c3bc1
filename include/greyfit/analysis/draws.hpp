/// @file
/// Sets of parameter values, drawn from what is known before or after an estimate. Each function
/// returns a row for each draw and a column for each of `parameters`, within their bounds.
///
///     const Eigen::MatrixXd draws = draw_parameters(problem.parameters(), posterior);
#pragma once

#include <cstdint>
#include <vector>

#include "greyfit/core/posterior.hpp"

namespace greyfit {

/// Independent draws from the priors. A fixed parameter keeps its value.
/// @throws InvalidArgument if a uniform or custom prior lacks a bound.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd draw_prior(const std::vector<Parameter>& parameters,
                                                      Index count = 1000, std::uint64_t seed = 0);

/// Draws from the normal with an estimate's values and covariance, cut off at the bounds.
/// Parameters are matched by name. One that is fixed in `parameters` keeps its value, as does one
/// for each experiment that the estimate lacks.
/// @throws InvalidArgument if the estimate lacks any other, or gives one no finite sd.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd draw_parameters(const std::vector<Parameter>& parameters,
                                                           const Estimate& estimate,
                                                           Index count = 1000,
                                                           std::uint64_t seed = 0);

/// A random choice among the draws of a Posterior or a Population; none is used twice until all
/// have been used. Parameters are matched as above.
/// @throws InvalidArgument if it lacks one, or has no draws within the bounds.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd draw_parameters(const std::vector<Parameter>& parameters,
                                                           const Posterior& posterior,
                                                           Index count = 1000,
                                                           std::uint64_t seed = 0);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/analysis/draws-inl.hpp"
#endif
