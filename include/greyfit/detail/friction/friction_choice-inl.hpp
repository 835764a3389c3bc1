/// @file
/// The bodies of friction/friction_choice.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/friction/friction_choice.hpp"

namespace greyfit {

GREYFIT_INLINE FrictionChoice choose_friction(const Problem<DriveModel>& problem,
                                              const JointFit& estimator) {
  // A richer law always fits a little better, and its values are harder to read and to carry over.
  constexpr double as_good = 1.1;
  constexpr double far_above = 2;  // A sound fit with such an error does not stand in for the best.
  constexpr std::array laws{FrictionLaw::coulomb_viscous, FrictionLaw::asymmetric,
                            FrictionLaw::stribeck, FrictionLaw::dahl, FrictionLaw::lugre};
  const Problem<DriveModel> plain = with_friction(problem, laws.front());
  const auto report = [&](std::string_view task, std::size_t done) {
    return estimator.fit.progress({task, static_cast<Index>(done), std::ssize(laws) + 1});
  };
  if (estimator.fit.progress) {
    report("inspecting the logs", 0);  // A request to stop is heard at the first fit.
  }
  const LogInspection inspection = inspect_logs(plain);
  std::vector<DriveFit> fits;
  std::vector<FrictionChoice::Trial> trials;
  for (const FrictionLaw law : laws) {
    // With motion one way, this law would only hide that the offset is in its level.
    if (law == FrictionLaw::asymmetric && fits.front().estimate.has_warning("one_direction")) {
      continue;
    }
    JointFit joint = estimator;
    if (estimator.fit.progress) {
      joint.fit.progress = [&](const Progress&) { return report(to_string(law), trials.size() + 1); };
    }
    const DriveFit& fit =
        fits.emplace_back(joint.identify(with_friction(problem, law), inspection));
    trials.push_back({law, fit.rmse_whole, fit.estimate.verdict});
    if (fit.estimate.status == Status::cancelled || !inspection.wiring.empty() ||
        (fit.simulated && law == laws.front())) {
      return {problem.model().with_friction(law), fit, trials};
    }
    if (fit.estimate.verdict == Verdict::good && fit.rmse_whole < as_good * inspection.noise) {
      break;  // Only noise is left for a richer law to fit.
    }
  }
  const double least = std::ranges::min(trials, {}, &FrictionChoice::Trial::rmse_whole).rmse_whole;
  const auto rank = [&](const FrictionChoice::Trial& trial, double allowance) {
    return std::pair(trial.verdict == Verdict::unreliable || trial.rmse_whole > far_above * least,
                     allowance * trial.rmse_whole);
  };
  const auto best =
      std::ranges::min_element(trials, {}, [&](const auto& one) { return rank(one, 1); });
  const auto chosen = std::find_if(
      trials.begin(), best, [&](const auto& one) { return rank(one, 1) <= rank(*best, as_good); });
  return {problem.model().with_friction(chosen->law), fits[chosen - trials.begin()], trials};
}

}  // namespace greyfit
