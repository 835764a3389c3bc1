/// @file
/// The bodies of friction/symmetric_fit.hpp.
#pragma once

#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/drive_fitter.hpp"
#include "greyfit/friction/symmetric_fit.hpp"

namespace greyfit {
namespace detail::driving {

/// The mirror instant of a log, given or found. A poor symmetry is noted.
GREYFIT_LAZY [[nodiscard]] inline double checked_mirror(const DriveLog& log, double given,
                                                        DriveFitter& fitter) {
  const DriveMotion& motion = log.motion();
  const double end =
      motion.start + motion.interval * static_cast<double>(motion.position.rows() - 1);
  require(!(given < motion.start || given > end), "the mirror instant ", given, " s lies outside ",
          log.label());
  const Symmetry symmetry =
      std::isnan(given) ? find_symmetry(motion) : greyfit::symmetry_about(motion, given);
  require(symmetry.usable(), log.label(), " is not symmetric in time: about ",
          rounded(symmetry.mirror, 5), " s, ", rounded(100 * symmetry.coverage, 3),
          "% of its motion has a mirror image, and the velocities differ from it by ",
          rounded(100 * symmetry.mismatch, 3),
          "%; run the trajectory forwards and then backwards, or use the joint fit");
  if (!symmetry.good()) {
    fitter.note(
        finding::poor_symmetry,
        concat("the velocities in ", log.label(), " differ from their mirror image by ",
               rounded(100 * symmetry.mismatch, 2), "%, so friction leaks into the inertia"));
  }
  return symmetry.mirror;
}

/// The parameters with those of the other equation held: amplitudes at 0, shapes as they are.
[[nodiscard]] inline std::vector<Parameter> parameters_of_parity(std::vector<Parameter> parameters,
                                                                 const DriveEquations& equations,
                                                                 Parity parity) {
  for (Index k = 0; k < equations.delay(); ++k) {
    Parameter& parameter = parameters[k];
    if (equations.is_odd(k) != (parity == Parity::odd)) {
      const double value = equations.is_shape(k) ? parameter.value : 0;
      parameter = {.name = parameter.name, .unit = parameter.unit, .value = value, .fixed = true};
    }
  }
  return parameters;
}

/// Adds the odd equation's estimate to the even one's.
GREYFIT_LAZY inline void merge_parities(Estimate& even, const Estimate& odd,
                                        const DriveEquations& equations) {
  for (Index k = 0; k < equations.size(); ++k) {
    if (equations.is_odd(k)) {
      even.parameters[k] = odd.parameters[k];
    }
  }
  even.covariance += odd.covariance;
  for (const Warning& warning : odd.warnings) {
    even.warnings.push_back({warning.code, "for the friction, " + warning.message});
  }
  even.status = even.status == Status::converged ? odd.status : even.status;
  even.rmse = std::hypot(even.rmse, odd.rmse);
  for (Index drive = 0; drive < equations.drives && !even.noise_known; ++drive) {
    even.noise_sd[drive] = std::hypot(even.noise_sd[drive], odd.noise_sd[drive]);
  }
  even.log_likelihood = missing;
  even.observations += odd.observations;
  even.degrees_of_freedom += odd.degrees_of_freedom;
  even.iterations += odd.iterations;
}

GREYFIT_LAZY [[nodiscard]] inline Estimate fit_by_parity(const DriveFitter& fitter,
                                                         std::vector<Parameter> parameters,
                                                         std::span<const FilteredLog> logs,
                                                         const LeastSquares& options, Start start) {
  const DriveEquations& equations = fitter.equations();
  const auto fit = [&](Parity parity) {
    return fitter.fit_rows(parameters_of_parity(parameters, equations, parity), logs, parity,
                           options, start);
  };
  if (equations.law == FrictionLaw::none) {
    return fit(Parity::even);
  }
  const Estimate odd = fit(Parity::odd);
  for (Index k = equations.first_shape(); k < equations.first_offset(); ++k) {
    parameters[k].value = odd.parameters[k].value;
  }
  Estimate whole = fit(Parity::even);
  merge_parities(whole, odd, equations);
  return whole;
}

}  // namespace detail::driving

GREYFIT_LAZY DriveFit SymmetricFit::identify(const Problem<DriveModel>& problem,
                                             const LogInspection& inspection) const {
  namespace driving = detail::driving;
  const FrictionLaw law = problem.model().options().friction;
  detail::require(law != FrictionLaw::asymmetric && law < FrictionLaw::dahl,
                  "asymmetric, Dahl and LuGre friction are neither even nor odd in the velocity; "
                  "fit them with JointFit");
  detail::require(!(gate < 0), "the gate cannot be ", gate, " m/s");
  detail::require(mirrors.empty() || std::ssize(mirrors) == problem.experiment_count(),
                  "there are ", mirrors.size(), " mirror instants for ", problem.experiment_count(),
                  " logs");
  const bool gated = law == FrictionLaw::none;
  std::vector<driving::FilteredLog> logs;
  driving::DriveFitter fitter(problem, inspection, fit);
  const DriveModel& model = fitter.problem().model();
  for (const Experiment& raw : fitter.problem().experiments()) {
    const double mirror = driving::checked_mirror(
        *driving::processed(model, raw), mirrors.empty() ? missing : mirrors[logs.size()], fitter);
    driving::FilteredLog& log = logs.emplace_back(model, raw, mirror);
    log.leave_out_stops(stop_margin);
    const double usual =
        gated ? driving::sliding_share * driving::rms_of(log.motion().velocity) : 0;
    for (Index drive = 0; drive < model.outputs(); ++drive) {
      log.leave_out_below(drive, std::isnan(gate) ? usual : gate);
    }
  }
  if (gated) {
    fitter.fit_inertia_only();
  }
  const driving::Solve solve = [&](const std::vector<Parameter>& parameters,
                                   const LeastSquares& options, driving::Start start) {
    return driving::fit_by_parity(fitter, parameters, logs, options, start);
  };
  DriveFit result =
      fitter.finish(solve(fitter.parameters(), fit, driving::Start::unknown), solve, logs,
                    [&](Estimate& estimate, detail::Findings& findings) {
                      fitter.challenge_rows(estimate, findings, logs, driving::Parity::even);
                    });
  result.estimate.method = gated ? "gated symmetric fit" : "symmetric fit";
  return result;
}

GREYFIT_LAZY DriveFit SymmetricFit::identify(const Problem<DriveModel>& problem) const {
  return identify(problem, inspect_logs(problem));
}

GREYFIT_LAZY Estimate SymmetricFit::estimate(const Problem<DriveModel>& problem) const {
  return identify(problem).estimate;
}

}  // namespace greyfit
