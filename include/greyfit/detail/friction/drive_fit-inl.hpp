/// @file
/// The bodies of friction/drive_fit.hpp.
#pragma once

#include <algorithm>
#include <vector>

#include "greyfit/friction/drive_fit.hpp"

namespace greyfit {

GREYFIT_LAZY Problem<DriveModel> with_friction(const Problem<DriveModel>& problem,
                                               FrictionLaw law) {
  Problem<DriveModel> result = problem.with_model(problem.model().with_friction(law));
  // What the user left as it was follows the new law: asymmetric friction fixes the offsets.
  const std::vector<Parameter> before = problem.model().parameters();
  for (const Parameter& usual : result.model().parameters()) {
    Parameter& now = result.parameter(usual.name);
    const auto old = std::ranges::find(before, usual.name, &Parameter::name);
    if (old != before.end() && old->fixed == now.fixed && old->provisional == now.provisional &&
        (old->value == now.value || !now.fixed)) {
      now.fixed = usual.fixed;
      now.provisional = usual.provisional;
    }
  }
  return result;
}

}  // namespace greyfit
