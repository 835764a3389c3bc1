/// @file
/// The bodies of estimate/variable_projection.hpp.
#pragma once

#include <string>
#include <vector>

#include "greyfit/estimate/variable_projection.hpp"

namespace greyfit {

GREYFIT_LAZY Estimate VariableProjection::estimate(const Objective& objective) const {
  std::vector<Index> positions;
  for (const std::string& name : linear) {
    const std::vector<Index> copies = detail::require_all(objective.parameters(), name);
    for (const Index i : copies) {
      const Parameter& parameter = objective.parameters()[i];
      detail::require(parameter.fixed || !parameter.log_scale, "'", parameter.name,
                      "' is searched by its logarithm, so it cannot be solved for as linear; clear "
                      "its log_scale, or take it off the list");
    }
    positions.insert(positions.end(), copies.begin(), copies.end());
  }
  return detail::run_least_squares(objective, fit, positions, "variable projection");
}

}  // namespace greyfit
