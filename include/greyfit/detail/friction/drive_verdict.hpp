/// @file
/// The verdict on a drive fit. That of its least squares will not do: it sees one equation's
/// filtered rows, and takes a friction shape for as important as a mass.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "greyfit/detail/friction/drive_equations.hpp"
#include "greyfit/friction/drive_fit.hpp"

namespace greyfit::detail::driving {

/// How a fitted model does on the logs that it was fitted to.
struct LogErrors {
  double whole = missing;  ///< The rmse over all rows.
  double share = 0;        ///< Away from stops, the worst drive's rmse over its force's spread.
};

/// Gives `unreliable` if there is a warning with this code, and makes its message the reason.
inline void refuse_for(Estimate& estimate, const std::string& code, const std::string& advice) {
  std::string reasons;
  for (const Warning& warning : estimate.warnings) {
    if (warning.code == code) {
      reasons += (reasons.empty() ? "" : ", and ") + warning.message;
    }
  }
  if (!reasons.empty()) {
    estimate.doubt(Verdict::unreliable, reasons, advice);
  }
}

inline void judge_parameters(DriveFit& fit, const Mechanism& mechanism,
                             const DriveEquations& equations) {
  constexpr double clear_of_zero = 3;  // Sds.
  Estimate& estimate = fit.estimate;
  for (const std::string& name : mechanism.essential) {
    const ParameterEstimate& parameter = estimate[name];
    if (!parameter.fixed && !(clear_of_zero * parameter.sd < std::abs(parameter.value))) {
      const std::string reason = "inertia is not excited: '" + name + "' cannot be told from zero";
      const std::string advice = "log a run that accelerates more";
      estimate.warnings.push_back({"unidentifiable", concat(reason, "; ", advice)});
      estimate.doubt(Verdict::unreliable, reason, advice);
    }
  }
  const Index end_of_basic = equations.amplitude(std::min(basic_terms, equations.terms), 0);
  for (Index k = 0; k < equations.size(); ++k) {
    const ParameterEstimate& parameter = estimate.parameters[k];
    const bool in_a_base_parameter = k < equations.rigid && !fit.base_parameters.empty();
    if (std::isinf(parameter.sd) && !in_a_base_parameter) {
      estimate.doubt(k < end_of_basic ? Verdict::unreliable : Verdict::approximate,
                     "the logs cannot determine '" + parameter.name + "'",
                     "log a run that moves each drive both ways at many speeds, or fix it");
    } else if (parameter.at_bound) {
      estimate.doubt(Verdict::approximate,
                     "a bound, not the logs, decides '" + parameter.name + "'",
                     "check the bound, or try another friction law");
    }
  }
}

/// A wrong law can move a well-measured inertia far while the forces still fit.
inline void judge_bias(Estimate& estimate, const Mechanism& mechanism,
                       const LogInspection& inspection) {
  constexpr double well_measured = 10;  // Sds from zero.
  constexpr double far_off = 0.25;      // Of the value: well beyond what `approximate` promises.
  constexpr double beyond_noise = 2;    // Sds.
  for (const ParameterEstimate& sliding : inspection.rigid) {
    const ParameterEstimate& own = estimate[sliding.name];
    const double gap = std::abs(own.value - sliding.value);
    if (std::ranges::count(mechanism.offsets, sliding.name) == 0 &&
        std::abs(sliding.value) > well_measured * sliding.sd &&
        gap > far_off * std::abs(sliding.value) &&
        gap > beyond_noise * std::hypot(own.sd, sliding.sd)) {
      estimate.doubt(Verdict::unreliable,
                     concat("friction biases '", own.name, "': it is ", rounded(own.value, 3),
                            " here, but ", rounded(sliding.value, 3), " away from reversals"),
                     "use the joint fit with a richer friction law");
    }
  }
}

inline void judge_drive_fit(DriveFit& fit, const Mechanism& mechanism,
                            const DriveEquations& equations, const LogInspection& inspection,
                            const LogErrors& errors) {
  constexpr double tolerable_misfit = 0.2;  // Of the force, as for any least squares.
  // Errors at reversals are too brief to look correlated, but they lift the rmse above the noise.
  constexpr double above_noise = 1.3;
  Estimate& estimate = fit.estimate;
  estimate.verdict = Verdict::unknown;
  estimate.doubt(Verdict::good, "the model explains the forces down to the noise");
  refuse_for(estimate, "wiring", "mend the logs' columns, and fit again");
  if (estimate.status != Status::converged) {
    estimate.doubt(
        Verdict::unreliable,
        estimate.status == Status::cancelled ? "the fit was cancelled" : "the fit did not converge",
        "allow it more iterations, or try a simpler friction law");
  }
  refuse_for(estimate, "unphysical", "check the signs, the units and the geometry");
  if (estimate.has_warning("poor_symmetry")) {
    estimate.doubt(Verdict::approximate, "the logs are not quite symmetric",
                   "stiffen the controller, or use the joint fit");
  }
  const bool patterned = estimate.has_warning("correlated_residuals") ||
                         estimate.has_warning("poor_fit") ||
                         estimate.rmse > above_noise * inspection.noise;
  if (patterned) {
    estimate.doubt(
        errors.share <= tolerable_misfit ? Verdict::approximate : Verdict::unreliable,
        concat("the model leaves ", rounded(100 * errors.share, 2),
               "% of the force unexplained, and not all of that is noise"),
        "try another friction law, look for a missing term, and validate on another run");
    judge_bias(estimate, mechanism, inspection);
  }
  judge_parameters(fit, mechanism, equations);
  if (estimate.has_warning("poor_at_stops")) {
    estimate.doubt(Verdict::approximate, "the friction law does not hold at the stops",
                   "to predict forces there, use the joint fit with Dahl or LuGre friction");
  }
  if (estimate.has_warning("prior_ignored")) {
    estimate.doubt(Verdict::approximate, "a custom prior was left out", "use Metropolis");
  }
}

}  // namespace greyfit::detail::driving
