/// @file
/// The bodies of core/estimate.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "greyfit/core/estimate.hpp"

namespace greyfit {

GREYFIT_LAZY Index Estimate::index_of(std::string_view name) const {
  return detail::require_one(parameters, name);
}

GREYFIT_LAZY const ParameterEstimate& Estimate::operator[](std::string_view name) const {
  return parameters[index_of(name)];
}

GREYFIT_LAZY Eigen::VectorXd Estimate::values() const {
  Eigen::VectorXd all(std::ssize(parameters));
  std::ranges::transform(parameters, all.begin(), &ParameterEstimate::value);
  return all;
}

GREYFIT_LAZY double Estimate::correlation(std::string_view first, std::string_view second) const {
  const Index i = index_of(first);
  const Index j = index_of(second);
  const double scale = parameters[i].sd * parameters[j].sd;
  return std::isfinite(scale) && scale > 0 ? covariance(i, j) / scale : missing;
}

GREYFIT_INLINE bool Estimate::has_warning(std::string_view code) const {
  return std::ranges::find(warnings, code, &Warning::code) != warnings.end();
}

GREYFIT_INLINE void Estimate::doubt(Verdict worse, std::string why, std::string remedy) {
  if (worse > verdict) {
    verdict = worse;
    reason = std::move(why);
    advice = std::move(remedy);
  }
}

namespace detail {

GREYFIT_INLINE void set_parameters(Estimate& estimate, std::span<const Parameter> parameters,
                                   const Eigen::VectorXd& values,
                                   const Eigen::MatrixXd& covariance) {
  estimate.parameters.clear();
  if (&covariance != &estimate.covariance) {
    estimate.covariance = covariance;
  }
  for (Index i = 0; i < values.size(); ++i) {
    const Parameter& parameter = parameters[i];
    const bool on_bound = values[i] <= parameter.lower || values[i] >= parameter.upper;
    estimate.parameters.push_back({.name = parameter.name,
                                   .unit = parameter.unit,
                                   .value = values[i],
                                   .sd = parameter.fixed ? 0.0 : std::sqrt(covariance(i, i)),
                                   .fixed = parameter.fixed,
                                   .at_bound = on_bound && !parameter.fixed,
                                   .per_experiment = parameter.per_experiment});
  }
}

}  // namespace detail
}  // namespace greyfit
