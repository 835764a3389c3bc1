/// @file
/// The bodies of estimate/density.hpp.
#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/estimate/density.hpp"

namespace greyfit {

namespace detail {

/// Objective::log_density without the priors and bounds.
GREYFIT_LAZY [[nodiscard]] inline std::function<double(std::span<const double>)> likelihood_of(
    Objective objective) {
  for (Parameter& parameter : objective.mutable_parameters()) {
    parameter.fixed = true;  // A fixed parameter has no prior.
  }
  return [held = std::move(objective)](std::span<const double> values) {
    return held.log_density(as_vector(values));
  };
}

}  // namespace detail

GREYFIT_INLINE Density::Density(std::vector<Parameter> parameters, LogLikelihood log_likelihood)
    : parameters_(std::move(parameters)), log_likelihood_(std::move(log_likelihood)) {
  detail::check_parameters(parameters_);
  detail::require(static_cast<bool>(log_likelihood_), "a density needs a log likelihood");
}

GREYFIT_LAZY Parameter& Density::parameter(std::string_view name) {
  return parameters_[detail::require_one(parameters_, name)];
}

GREYFIT_LAZY Density::Density(const Objective& objective)
    : Density(objective.parameters(), detail::likelihood_of(objective)) {}

GREYFIT_INLINE double Density::log_density(const Eigen::VectorXd& values) const {
  detail::require(values.size() == std::ssize(parameters_), "the density has ", parameters_.size(),
                  " parameters, but ", values.size(), " values were given");
  const double prior = detail::log_prior(parameters_, values);
  if (!(prior > -infinity)) {
    return -infinity;
  }
  try {
    const double sum = prior + log_likelihood_(detail::as_span(values));
    return std::isnan(sum) ? -infinity : sum;
  } catch (const EvaluationError&) {
    return -infinity;
  }
}

}  // namespace greyfit
