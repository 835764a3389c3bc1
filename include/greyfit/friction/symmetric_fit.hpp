/// @file
/// Inertia and friction apart, from logs of a motion that retraces its path.
///
/// Rigid forces are even in the velocity and sliding friction is odd. So with
/// e(x) = (x(t) + x(2 m - t)) / 2 and o(x) = (x(t) - x(2 m - t)) / 2 about the mirror instant m,
///
///     e(force) = e(regressor) * rigid parameters,      o(force) = o(friction).
///
/// The idea is that of Xu et al., Nonlinear Dyn 111, 9919 (2023); the equations are our
/// reconstruction. The model's FrictionLaw makes the method:
///
/// | Law | Method |
/// |---|---|
/// | `coulomb_viscous`, `stribeck` | SM |
/// | `presliding` | SM_Non: the term in sgn a is even, and joins the first equation |
/// | `none` | Gated SM: the first equation alone, away from reversals |
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "greyfit/detail/friction/filtered_problem.hpp"
#include "greyfit/friction/symmetry.hpp"

namespace greyfit {

/// An Estimator for a DriveModel, as JointFit is. It adds the warning `poor_symmetry`. The
/// two equations' errors are taken as independent.
struct SymmetricFit {
  /// m/s; a drive's rows count only above this speed, clear of the hysteresis of a reversal.
  /// By default 0 for a model with friction, and 40% of each log's rms speed for one without.
  double gate = missing;

  /// s, on each log's time axis, if the mirror instants are known; by default find_symmetry().
  std::vector<double> mirrors{};

  double stop_margin = 0.5;             ///< s; see JointFit.
  LeastSquares fit{.tolerance = 1e-3};  ///< For the friction's shapes.

  /// Fits the free parameters.
  /// @throws InvalidArgument if a log is not symmetric, shows no motion or is too short, or
  /// if the friction law has no parity.
  [[nodiscard]] Estimate estimate(const Problem<DriveModel>& problem) const;
};

namespace detail {

[[nodiscard]] inline Symmetry require_symmetry(const Experiment& raw, const DriveLog& log,
                                               double mirror) {
  const double twice = 2 * (mirror - raw.axis[0]) / log.motion.interval;
  require(!(twice < 0 || twice > static_cast<double>(2 * raw.samples() - 2)), "the mirror instant ",
          mirror, " s lies outside ", log.label);
  const Symmetry symmetry =
      std::isnan(mirror) ? find_symmetry(log.motion) : symmetry_about(log.motion, twice);
  require(symmetry.usable(), log.label, " is not symmetric in time: about ",
          rounded(symmetry.mirror, 5), " s, ", rounded(100 * symmetry.coverage, 3),
          "% of its motion has a mirror image, and the velocities differ from it by ",
          rounded(100 * symmetry.mismatch, 3),
          "%; run the trajectory forwards and then backwards, or use the joint fit");
  return symmetry;
}

[[nodiscard]] inline bool is_even_parameter(const DriveEquations& equations,
                                            const Parameter& parameter, Index position) {
  return position < equations.rigid || parameter.name.starts_with("presliding_even");
}

/// The parameters with those of the other equation held: amplitudes at 0, shapes as they are.
[[nodiscard]] inline std::vector<Parameter> parameters_of_parity(std::vector<Parameter> parameters,
                                                                 const DriveEquations& equations,
                                                                 Parity parity) {
  for (Index k = 0; k < std::ssize(parameters); ++k) {
    Parameter& parameter = parameters[k];
    if (is_even_parameter(equations, parameter, k) != (parity == Parity::even)) {
      const double value = k < equations.first_shape() ? 0 : parameter.value;
      parameter = {.name = parameter.name, .unit = parameter.unit, .value = value, .fixed = true};
    }
  }
  return parameters;
}

/// Adds the odd equation's estimate to the even one's.
inline void merge_parities(Estimate& even, const Estimate& odd, const DriveEquations& equations) {
  for (Index k = equations.rigid; k < std::ssize(even.parameters); ++k) {
    if (!is_even_parameter(equations, {.name = even.parameters[k].name}, k)) {
      even.parameters[k] = odd.parameters[k];
    }
  }
  even.covariance += odd.covariance;
  for (const Warning& warning : odd.warnings) {
    even.warnings.push_back({warning.code, "for the friction, " + warning.message});
  }
  even.status = even.status == Status::converged ? odd.status : even.status;
  even.rmse = std::hypot(even.rmse, odd.rmse);
  for (Index axis = 0; axis < equations.axes; ++axis) {
    even.noise_sd[axis] = std::hypot(even.noise_sd[axis], odd.noise_sd[axis]);
  }
  even.log_likelihood = missing;
  even.observations += odd.observations;
  even.degrees_of_freedom += odd.degrees_of_freedom;
  even.iterations += odd.iterations;
}

[[nodiscard]] inline Estimate fit_by_parity(std::vector<Parameter> parameters,
                                            const DriveEquations& equations,
                                            std::span<const FilteredLog> logs,
                                            const LeastSquares& search) {
  const auto fit = [&](Parity parity) {
    return fit_filtered(parameters_of_parity(parameters, equations, parity), equations, logs,
                        parity, search);
  };
  if (equations.friction.law() == FrictionLaw::none) {
    return fit(Parity::even);
  }
  const Estimate odd = fit(Parity::odd);
  for (Index k = equations.first_shape(); k < std::ssize(parameters); ++k) {
    parameters[k].value = odd.parameters[k].value;
  }
  Estimate whole = fit(Parity::even);
  merge_parities(whole, odd, equations);
  return whole;
}

}  // namespace detail

inline Estimate SymmetricFit::estimate(const Problem<DriveModel>& problem) const {
  const DriveModel& model = problem.model();
  const FrictionLaw law = model.equations_.friction.law();
  detail::require(law != FrictionLaw::asymmetric && law < FrictionLaw::dahl,
                  "asymmetric, Dahl and LuGre friction are neither even nor odd in the velocity; "
                  "fit them with JointFit");
  detail::require(!(gate < 0), "the gate cannot be ", gate, " m/s");
  detail::require(mirrors.empty() || std::ssize(mirrors) == problem.experiment_count(),
                  "there are ", mirrors.size(), " mirror instants for ", problem.experiment_count(),
                  " logs");
  std::vector<detail::FilteredLog> logs;
  std::vector<Warning> doubts;
  for (const Experiment& raw : problem.experiments()) {
    const auto log = model.process(raw);
    const Symmetry symmetry =
        detail::require_symmetry(raw, *log, mirrors.empty() ? missing : mirrors[logs.size()]);
    if (!symmetry.good()) {
      doubts.push_back(
          {"poor_symmetry",
           detail::concat("the velocities in ", log->label, " differ from their mirror image by ",
                          detail::rounded(100 * symmetry.mismatch, 2),
                          "%, so friction leaks into the inertia; stiffen the controller, or "
                          "use the joint fit")});
    }
    const DriveMotion& motion = log->motion;
    logs.emplace_back(raw, log, (symmetry.mirror - motion.start) / motion.interval, stop_margin);
    const double usual = law == FrictionLaw::none ? 0.4 * detail::rms_of(motion.velocity) : 0;
    logs.back().leave_out_below(std::isnan(gate) ? usual : gate);
  }
  Estimate result = detail::fit_by_parity(problem.parameters(), model.equations_, logs, fit);
  result.method = law == FrictionLaw::none ? "gated symmetric fit" : "symmetric fit";
  result.warnings.insert(result.warnings.begin(), doubts.begin(), doubts.end());
  detail::review_drive_fit(result, *model.mechanism_, logs);
  return result;
}

}  // namespace greyfit
