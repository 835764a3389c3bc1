/// @file
/// The bodies of friction/friction_choice.hpp.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "greyfit/friction/friction_choice.hpp"

namespace greyfit {

GREYFIT_INLINE FrictionChoice choose_friction(const Problem<DriveModel>& problem,
                                              const JointFit& estimator) {
  // A richer law always fits a little better, and its values are harder to read and to carry over.
  constexpr double as_good = 1.1;
  const LogInspection inspection =
      inspect_logs(with_friction(problem, FrictionLaw::coulomb_viscous));
  std::vector<DriveFit> fits;
  std::vector<FrictionChoice::Trial> trials;
  for (const FrictionLaw law : {FrictionLaw::coulomb_viscous, FrictionLaw::asymmetric,
                                FrictionLaw::stribeck, FrictionLaw::dahl, FrictionLaw::lugre}) {
    const DriveFit& fit =
        fits.emplace_back(estimator.identify(with_friction(problem, law), inspection));
    trials.push_back({law, fit.rmse_whole, fit.estimate.verdict});
    if (fit.estimate.status == Status::cancelled || !inspection.wiring.empty()) {
      return {problem.model().with_friction(law), fit, trials};
    }
  }
  const auto rank = [](const FrictionChoice::Trial& trial, double allowance) {
    return std::pair(trial.verdict == Verdict::unreliable, allowance * trial.rmse_whole);
  };
  const auto best =
      std::ranges::min_element(trials, {}, [&](const auto& one) { return rank(one, 1); });
  const auto chosen = std::find_if(
      trials.begin(), best, [&](const auto& one) { return rank(one, 1) <= rank(*best, as_good); });
  return {problem.model().with_friction(chosen->law), fits[chosen - trials.begin()], trials};
}

}  // namespace greyfit
