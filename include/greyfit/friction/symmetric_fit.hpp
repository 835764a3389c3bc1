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

#include <vector>

#include "greyfit/estimate/variable_projection.hpp"
#include "greyfit/friction/drive_fit.hpp"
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

  double stop_margin = 0.5;                                            ///< s; see JointFit.
  LeastSquares fit{.tolerance = 1e-3, .noise_per_experiment = false};  ///< See JointFit.

  /// Fits the free parameters.
  /// @throws InvalidArgument if a log is not symmetric, shows no motion or is too short, or
  /// if the friction law has no parity.
  GREYFIT_LAZY [[nodiscard]] Estimate estimate(const Problem<DriveModel>& problem) const;

  /// The same, with the error over the whole logs and the base parameters.
  GREYFIT_LAZY [[nodiscard]] DriveFit identify(const Problem<DriveModel>& problem) const;

  /// The same for logs that have been inspected, so that several fits can share the work.
  GREYFIT_LAZY [[nodiscard]] DriveFit identify(const Problem<DriveModel>& problem,
                                               const LogInspection& inspection) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/friction/symmetric_fit-inl.hpp"
#endif
