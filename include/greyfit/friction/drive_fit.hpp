/// @file
/// What JointFit and SymmetricFit find.
#pragma once

#include <vector>

#include "greyfit/core/estimate.hpp"
#include "greyfit/friction/inspection.hpp"

namespace greyfit {

/// An estimate, with what is special to drives. docs/friction.md lists the warnings that it may
/// carry beside those of LeastSquares, and LoadKind the parameters that it may gain.
struct DriveFit {
  Estimate estimate{};  ///< Its `rmse` is that of the filtered forces that were fitted.

  /// Of the filtered forces over the whole logs, stops included; NaN without a friction law.
  double rmse_whole = missing;

  /// If the logs cannot determine all of the mechanism's parameters, the combinations that they
  /// do determine, each named by its formula. Otherwise empty.
  std::vector<ParameterEstimate> base_parameters{};

  /// Filtered derivatives could not serve, so a simulation was fitted. The estimate's `rmse` is
  /// then the noise in the logged force that its residuals amount to.
  bool simulated = false;
};

/// The problem with another friction law. It shares the logs, and keeps the noise and all that was
/// set for the parameters that both laws have.
GREYFIT_LAZY [[nodiscard]] Problem<DriveModel> with_friction(const Problem<DriveModel>& problem,
                                                             FrictionLaw law);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/friction/drive_fit-inl.hpp"
#endif
