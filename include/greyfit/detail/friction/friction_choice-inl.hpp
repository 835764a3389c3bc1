/// @file
/// The bodies of friction/friction_choice.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/joint_fit-inl.hpp"
#include "greyfit/detail/friction/log_excerpt.hpp"
#include "greyfit/friction/friction_choice.hpp"

namespace greyfit {
namespace detail::driving {

/// A richer law always fits a little better, and its values are harder to read and to carry over.
inline constexpr double as_good = 1.1;

[[nodiscard]] inline bool hides(const JudgedFit& fit) {
  return fit.findings.has(finding::hidden_load);
}

/// The position of the fit to keep. `noise` is what the sliding rows leave with no law.
[[nodiscard]] inline std::size_t best_law(const std::vector<JudgedFit>& fits, double noise) {
  const double least = std::ranges::min_element(fits, {}, &JudgedFit::rmse_whole)->rmse_whole;

  const auto rank = [&](const JudgedFit& fit, double allowance) {
    // A hidden load is the fault of the motion. So it is no reason to take another law, and a law
    // that seems to cure it must leave only noise.
    const Verdict worst = hides(fits.front()) ? Verdict::good : Verdict::approximate;
    const bool unsound = fit.estimate.verdict > worst && !hides(fit);
    return std::pair(unsound || fit.rmse_whole > far_worse * least, allowance * fit.rmse_whole);
  };
  const auto best =
      std::ranges::min_element(fits, {}, [&](const auto& one) { return rank(one, 1); });
  // If no law comes near the noise at the stops, the drive sticks there. A law that tries to follow
  // that gains little, and pays with its sliding friction.
  const auto serves = [&](const JudgedFit& fit) {
    const bool sticks = least > far_worse * noise && fit.estimate.rmse < as_good * noise;
    return rank(fit, 1) <= rank(*best, sticks ? far_worse : as_good);
  };
  return static_cast<std::size_t>(std::find_if(fits.begin(), best, serves) - fits.begin());
}

/// The estimator, with a callback that hears of one stage of a choice.
[[nodiscard]] inline JointFit at_stage(JointFit joint, std::string_view task, Index done) {
  constexpr Index stages = 7;  // The inspection, five laws, and the fit of all the samples.
  if (joint.fit.progress) {
    joint.fit.progress = [=, report = joint.fit.progress](const Progress&) {
      return report({task, done, stages});
    };
    joint.fit.progress({});  // A request to stop is heard again in the fit.
  }
  return joint;
}

/// The problem with a law, whose term in the root of the speed is held at 0 if it is `straight`.
GREYFIT_LAZY [[nodiscard]] inline Problem<DriveModel> with_law(const Problem<DriveModel>& problem,
                                                               FrictionLaw law, bool straight) {
  Problem<DriveModel> result = with_friction(problem, law);
  for (const Index k : straight&& law >= FrictionLaw::stribeck
                           ? find_all(result.parameters(), "root")
                           : std::vector<Index>{}) {
    result.mutable_parameters()[k].fixed = true;
  }
  return result;
}

/// Whether a fit has a free root term that is zero for all it shows. The term then only takes from
/// `coulomb` and `viscous`, between which it lies.
GREYFIT_LAZY [[nodiscard]] inline bool has_idle_root(const Estimate& fit) {
  const std::vector<Index> roots = find_all(fit.parameters, "root");
  return !roots.empty() && std::ranges::all_of(roots, [&](Index k) {
    return std::abs(fit.parameters[k].value) < beyond_chance * fit.parameters[k].sd;
  });
}

/// A rich law that misses something, or that the sliding does not need, has bent its sliding
/// friction to the stops. Its distance from the plain law is taken as 2 sd.
GREYFIT_LAZY inline void doubt_sliding_friction(Estimate& rich, const Estimate& plain) {
  Eigen::VectorXd shift = Eigen::VectorXd::Zero(std::ssize(rich.parameters));
  for (const char* name : {"coulomb", "viscous"}) {
    for (const Index k : find_all(rich.parameters, name)) {
      shift[k] = (plain.parameters[k].value - rich.parameters[k].value) / 2;
    }
  }
  widen_by(rich, shift);
}

struct LawTrials {
  FrictionLaw law;  ///< The one that is chosen.
  JudgedFit fit;
  std::vector<FrictionChoice::Trial> trials;
};

GREYFIT_LAZY [[nodiscard]] inline LawTrials try_laws(const Problem<DriveModel>& problem,
                                                     const JointFit& estimator) {
  const LogInspection inspection =
      inspect_logs(with_friction(problem, FrictionLaw::coulomb_viscous));
  std::vector<JudgedFit> fits;
  std::vector<FrictionChoice::Trial> trials;
  // The plain law leaves only noise, so a curve would only bend to the stops.
  bool straight = false;
  for (const FrictionLaw law : {FrictionLaw::coulomb_viscous, FrictionLaw::asymmetric,
                                FrictionLaw::stribeck, FrictionLaw::dahl, FrictionLaw::lugre}) {
    // With motion one way, this law would only hide that the offset is in its level.
    if (law == FrictionLaw::asymmetric && fits.front().findings.has(finding::one_way)) {
      continue;
    }
    const JointFit joint = at_stage(estimator, to_string(law), std::ssize(trials) + 1);

    try {
      fits.push_back(fit_jointly(joint, with_law(problem, law, straight), inspection));
    } catch (const InvalidArgument&) {
      if (fits.empty()) {
        throw;
      }
      break;  // The logs are too short for so many parameters.
    }
    const JudgedFit& fit = fits.back();
    straight = fits.front().estimate.rmse < as_good * inspection.noise;

    trials.push_back({law, fit.rmse_whole, fit.estimate.verdict});
    if (fit.estimate.status == Status::cancelled || !inspection.wiring.empty() ||
        (fit.simulated && fits.size() == 1)) {
      return {law, fit, trials};
    }
    if (fit.estimate.verdict == Verdict::good && fit.rmse_whole < as_good * inspection.noise) {
      break;  // Only noise is left for a richer law to fit.
    }
  }
  const std::size_t chosen = best_law(fits, inspection.noise);
  const FrictionLaw law = trials[chosen].law;
  if (law >= FrictionLaw::stribeck && has_idle_root(fits[chosen].estimate)) {
    JudgedFit plainer = fit_jointly(at_stage(estimator, to_string(law), std::ssize(trials)),
                                    with_law(problem, law, true), inspection);
    const Verdict worst =
        hides(fits[chosen]) && !hides(plainer) ? Verdict::good : trials[chosen].verdict;
    if (plainer.estimate.verdict <= worst &&
        plainer.rmse_whole < as_good * trials[chosen].rmse_whole) {
      trials[chosen] = {law, plainer.rmse_whole, plainer.estimate.verdict};
      fits[chosen] = std::move(plainer);
    }
  }
  const bool misses = trials[chosen].verdict != Verdict::good ||
                      fits[chosen].estimate.rmse > as_good * inspection.noise;
  if (law >= FrictionLaw::stribeck && (straight || misses)) {
    doubt_sliding_friction(fits[chosen].estimate, fits.front().estimate);
  }
  return {law, fits[chosen], trials};
}

/// The fit of all the samples, from the shapes and the choice of rows of a fit to an excerpt.
GREYFIT_LAZY [[nodiscard]] inline JudgedFit fit_as_excerpt(JointFit joint,
                                                           Problem<DriveModel> whole,
                                                           const LogInspection& inspection,
                                                           const JudgedFit& excerpt) {
  constexpr double near_enough = 0.3;  // Sds; each step is a pass over all the samples.
  joint.fit.tolerance = std::max(joint.fit.tolerance, near_enough);
  const DriveEquations equations(whole.model().mechanism(), whole.model().options().friction);
  for (Index k = equations.rigid; k < equations.first_offset(); ++k) {
    Parameter& friction = whole.mutable_parameters()[k];
    friction.value = excerpt.estimate[friction.name].value;
    friction.fixed = excerpt.estimate[friction.name].fixed;
  }
  DriveFitter fitter(whole, inspection, joint.fit);
  const bool with_stops = excerpt.findings.has(finding::stops_fitted);
  if (with_stops) {
    fitter.note(finding::stops_fitted, "the law was far off at the stops, so they were fitted too");
  }
  return fit_filtered(joint, fitter, fitter.logs(with_stops ? 0 : joint.stop_margin), false,
                      Start::given);
}

}  // namespace detail::driving

GREYFIT_LAZY FrictionChoice choose_friction(const Problem<DriveModel>& problem,
                                            const JointFit& estimator) {
  namespace driving = detail::driving;
  static_cast<void>(driving::at_stage(estimator, "inspecting the logs", 0));
  const auto excerpt = driving::excerpt_of(problem);
  const driving::LawTrials part = driving::try_laws(excerpt ? *excerpt : problem, estimator);
  if (!excerpt) {
    return {problem.model().with_friction(part.law), part.fit, part.trials};
  }
  const Problem<DriveModel> whole = with_friction(problem, part.law);
  const JointFit joint = driving::at_stage(estimator, "all the samples", 6);
  const LogInspection inspection =
      inspect_logs(with_friction(problem, FrictionLaw::coulomb_viscous));
  return {whole.model(),
          part.law < FrictionLaw::stribeck
              ? driving::fit_jointly(joint, whole, inspection)
              : driving::fit_as_excerpt(joint, whole, inspection, part.fit),
          part.trials};
}

}  // namespace greyfit
