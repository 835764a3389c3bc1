/// @file
/// The bodies of core/parameter.hpp.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "greyfit/core/parameter.hpp"

namespace greyfit::detail {

GREYFIT_INLINE std::string indexed_name(std::string_view name, Index experiment) {
  return std::string(name) + "[" + std::to_string(experiment + 1) + "]";
}

GREYFIT_INLINE void check_parameters(std::span<const Parameter> parameters) {
  std::unordered_set<std::string_view> seen;
  for (const Parameter& parameter : parameters) {
    const std::string& name = parameter.name;
    require(!name.empty(), "parameter ", seen.size() + 1, " has no name");
    require(seen.insert(name).second, "two parameters are named '", name, "'");
    require(std::isfinite(parameter.value), "parameter '", name, "' has the value ",
            parameter.value, "; give it a finite one");
    require(parameter.fixed || parameter.lower < parameter.upper, "parameter '", name,
            "' has no room between its bounds ", parameter.lower, " and ", parameter.upper,
            "; widen them, or fix it");
    require(parameter.fixed || !parameter.log_scale || parameter.value > 0, "parameter '", name,
            "' is on a log scale, so it cannot start at ", parameter.value,
            "; give it a positive value");
    require(Interval{parameter.lower, parameter.upper}.contains(parameter.value), "parameter '",
            name, "' has the value ", parameter.value, ", outside its bounds [", parameter.lower,
            ", ", parameter.upper, "]");
  }
}

GREYFIT_INLINE Eigen::VectorXd values_of(std::span<const Parameter> parameters) {
  Eigen::VectorXd values(std::ssize(parameters));
  for (Index i = 0; i < values.size(); ++i) {
    values[i] = parameters[i].value;
  }
  return values;
}

GREYFIT_INLINE std::vector<Index> free_indices(std::span<const Parameter> parameters) {
  std::vector<Index> indices;
  for (Index i = 0; i < std::ssize(parameters); ++i) {
    if (!parameters[i].fixed) {
      indices.push_back(i);
    }
  }
  return indices;
}

GREYFIT_INLINE double log_prior(std::span<const Parameter> parameters,
                                const Eigen::VectorXd& values) {
  double sum = 0;
  for (Index i = 0; i < values.size(); ++i) {
    const Parameter& parameter = parameters[i];
    if (parameter.fixed) {
      continue;
    }
    if (!Interval{parameter.lower, parameter.upper}.contains(values[i])) {
      return -infinity;
    }
    sum += parameter.prior.log_density(values[i]);
  }
  return sum;
}

}  // namespace greyfit::detail
