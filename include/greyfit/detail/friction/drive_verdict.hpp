/// @file
/// What the values, error bars and residuals of a finished drive fit show.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "greyfit/detail/assess/verdict.hpp"
#include "greyfit/detail/friction/drive_loads.hpp"
#include "greyfit/detail/friction/filtered_log.hpp"
#include "greyfit/friction/drive_fit.hpp"

namespace greyfit::detail::driving {

/// A factor on an rmse that no difference in the noise accounts for.
inline constexpr double far_worse = 2;

/// How a fitted model does on the logs that it was fitted to.
struct LogErrors {
  double whole = missing;  ///< The rmse over all rows.
  double share = 0;        ///< Away from stops, the worst drive's rmse over its force's spread.
};

/// Whether a drive slides in one direction only, in all of the logs.
GREYFIT_LAZY [[nodiscard]] inline bool slides_one_way(std::span<const FilteredLog> logs,
                                                      Index drive) {
  constexpr double ripple = 0.03;  // Of the peak speed; a filter rings by nearly as much at a stop.
  constexpr double brief = 0.01;   // Of the samples in the other direction.
  double peak = 0;
  for (const FilteredLog& log : logs) {
    peak = std::max(peak, log.motion().velocity.col(drive).cwiseAbs().maxCoeff());
  }
  double forward = 0;
  double backward = 0;
  for (const FilteredLog& log : logs) {
    const auto speed = log.motion().velocity.col(drive).array();
    forward += static_cast<double>((speed > ripple * peak).count());
    backward += static_cast<double>((speed < -ripple * peak).count());
  }
  return std::min(forward, backward) < brief * std::max(forward, backward);
}

/// Says which parameters are undetermined or on a bound. Those of `explained` need no word, and
/// only the first `own` rigid ones and the basic friction are what a fit is for.
GREYFIT_LAZY inline void check_values(const Estimate& estimate, const Mechanism& mechanism,
                                      const DriveEquations& equations, Index own,
                                      const std::vector<Index>& explained, Findings& findings) {
  constexpr double clear_of_zero = 3;  // Sds.
  for (const std::string& name : mechanism.essential) {
    const ParameterEstimate& parameter = estimate[name];
    if (!parameter.fixed && !(clear_of_zero * parameter.sd < std::abs(parameter.value)) &&
        !findings.has(finding::hidden_load)) {
      findings.add(finding::unexcited,
                   "inertia is not excited: '" + name + "' cannot be told from zero");
    }
  }
  const Index end_of_basic = equations.amplitude(std::min(basic_terms, equations.terms), 0);
  for (Index k = 0; k < equations.size(); ++k) {
    const ParameterEstimate& parameter = estimate.parameters[k];
    const bool basic = k < own || (k >= equations.rigid && k < end_of_basic);
    if (std::isinf(parameter.sd) && std::ranges::count(explained, k) == 0) {
      findings.add(basic ? finding::undetermined : finding::vague_detail,
                   "the logs cannot determine '" + parameter.name + "'");
    } else if (parameter.at_bound) {
      findings.add(finding::at_bound, "a bound, not the logs, decides '" + parameter.name + "'");
    }
  }
}

/// A wrong law can move a well-measured inertia far while the forces still fit.
GREYFIT_LAZY inline void check_bias(const Estimate& estimate, const Mechanism& mechanism,
                                    const LogInspection& inspection, Findings& findings) {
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
      findings.add(finding::biased_inertia,
                   concat("friction biases '", own.name, "': it is ", rounded(own.value, 3),
                          " here, but ", rounded(sliding.value, 3), " away from reversals"));
    }
  }
}

/// `noise` is what the sliding samples leave with no friction law, if that is known.
inline void check_residuals(const Estimate& estimate, const LogErrors& errors, double noise,
                            Findings& findings) {
  // Errors at reversals are too brief to look correlated, but they lift the rmse above the noise.
  constexpr double above_noise = 1.3;

  constexpr Index values_per_unknown = 10;  // With fewer, a pattern passes for noise.
  const Index unknowns = estimate.observations - estimate.degrees_of_freedom;
  const bool few = estimate.observations < values_per_unknown * unknowns;
  if (estimate.has_warning("correlated_residuals")) {
    findings.add(finding::correlated, "");
  }
  const bool patterned = findings.has(finding::correlated) || estimate.has_warning("poor_fit") ||
                         estimate.rmse > above_noise * noise;
  const bool large = errors.share > tolerable_misfit;
  const std::string left =
      concat("the model leaves ", rounded(100 * errors.share, 2), "% of the force unexplained");
  if (patterned) {
    findings.add(large ? finding::large_misfit : finding::misfit,
                 left + ", and not all of that is noise");
  } else if (few && large) {
    findings.add(finding::large_misfit, left + ", in too few values to call it noise");
  }
  if (few) {
    findings.add(finding::few_values,
                 concat(estimate.observations, " filtered values are too few to test a fit of ",
                        unknowns, " parameters"));
  }
  // A simulation sticks at its stops, and so takes any force there.
  if (errors.whole > far_worse * estimate.rmse && !findings.has(finding::simulated)) {
    findings.add(finding::poor_at_stops, concat("the error is ", rounded(estimate.rmse, 3),
                                                " where the logs were fitted, but ",
                                                rounded(errors.whole, 3), " with their stops"));
  }
  find_in_status(estimate, findings);
  if (estimate.has_warning("prior_ignored")) {
    findings.add(common_finding::prior_ignored, "a custom prior was left out");
  }
}

/// Turns the changes in the loads' shapes into values, and moves the loads' parameters behind
/// those of the user's problem.
GREYFIT_LAZY inline void present_loads(DriveFit& fit, const std::vector<Load>& loads,
                                       const Mechanism& mechanism, Index own, Findings& findings) {
  Estimate& estimate = fit.estimate;
  for (const Load& load : loads) {
    const std::vector<Parameter> names = load.parameters(mechanism);
    for (Index k = 0; k < load.shape_count(); ++k) {
      for (auto* list : {&estimate.parameters, &fit.base_parameters}) {
        for (const Index at : find_all(*list, names[load.amplitude_count() + k].name)) {
          (*list)[at].value += load.shapes[k];
        }
      }
    }
    tell_of_load(load, mechanism, estimate, findings);
  }
  const Index rigid = std::ssize(mechanism.parameters);
  std::vector<Index> order(estimate.parameters.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + own, order.begin() + rigid, order.end());
  const auto first = estimate.parameters.begin();
  std::rotate(first + own, first + rigid, estimate.parameters.end());
  estimate.covariance = Eigen::MatrixXd(estimate.covariance(order, order));
}

}  // namespace greyfit::detail::driving
