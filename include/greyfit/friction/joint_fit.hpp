/// @file
/// Inertia and friction together, from logs of any motion.
///
/// Forces and model go through the same zero-phase filter and are fitted by least
/// squares, with each drive weighted by its own noise. The model's FrictionLaw makes the
/// method: `coulomb_viscous` is the traditional one (TM), and `dahl` the one to start with.
/// choose_friction() picks the law from the data. Where filtered derivatives cannot serve for one
/// drive with `coulomb_viscous` or `asymmetric` friction, as for steps, a simulation is fitted
/// instead, unless the model has a force cutoff of its own.
#pragma once

#include "greyfit/estimate/variable_projection.hpp"
#include "greyfit/friction/drive_fit.hpp"

namespace greyfit {

/// An Estimator for a DriveModel. It needs no starting values, and keeps to fixed values, bounds,
/// priors, the mechanism's physical conditions, and a known noise, which is that of the logged
/// samples. DriveFit lists its warnings.
struct JointFit {
  /// s. While all drives stand still, static friction can take any value, so this much time before
  /// and after each stop is not fitted. Short moves accelerate only next to their stops; where the
  /// margin would cost over a quarter of the squared acceleration, it is halved until it does not.
  /// 0 fits every sample.
  double stop_margin = 0.5;

  /// The options of each descent. The amplitudes are solved for directly, so the iterations are
  /// spent on the friction's shapes, such as the Stribeck velocity. All logs count alike by
  /// default, since they differ more in what the law misses than in their noise.
  LeastSquares fit{.tolerance = 1e-3, .noise_per_experiment = false};

  /// A law that has seen no stop can be far off at one. If it is, fit every sample after all.
  bool fit_stops_if_needed = true;

  /// Fits the free parameters.
  /// @throws InvalidArgument if a log shows no motion, too little of it is left, or the problem's
  /// residual is not a difference.
  GREYFIT_LAZY [[nodiscard]] Estimate estimate(const Problem<DriveModel>& problem) const;

  /// The same, with the error over the whole logs and the base parameters.
  GREYFIT_LAZY [[nodiscard]] DriveFit identify(const Problem<DriveModel>& problem) const;

  /// The same for logs that have been inspected, so that several fits can share the work.
  GREYFIT_LAZY [[nodiscard]] DriveFit identify(const Problem<DriveModel>& problem,
                                               const LogInspection& inspection) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/friction/joint_fit-inl.hpp"
#endif
