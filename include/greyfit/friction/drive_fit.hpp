/// @file
/// What JointFit and SymmetricFit find.
#pragma once

#include <vector>

#include "greyfit/core/estimate.hpp"
#include "greyfit/friction/inspection.hpp"

namespace greyfit {

/// An estimate, with what is special to drives. Beside those of LeastSquares, it may carry these
/// warnings:
///
/// | Code | Meaning |
/// |---|---|
/// | `wiring` | See WiringFault. The estimate is unreliable |
/// | `delay`, `force_offsets` | The logs show them; they were estimated, and widen the error bars |
/// | `made_physical` | The best fit was impossible, so the nearest possible one is given |
/// | `unphysical` | No possible mechanism fits nearly as well. The estimate is unreliable |
/// | `stops_fitted` | The stops were fitted too, since the law was far off there without them |
/// | `poor_at_stops` | The error over the whole logs is over twice that of the part fitted |
struct DriveFit {
  Estimate estimate{};  ///< Its `rmse` is that of the filtered forces that were fitted.

  /// Of the filtered forces over the whole logs, stops included; NaN without a friction law.
  double rmse_whole = missing;

  /// If the logs cannot determine all of the mechanism's parameters, the combinations that they
  /// do determine, each named by its formula. Otherwise empty.
  std::vector<ParameterEstimate> base_parameters{};
};

/// The problem with another friction law. It shares the logs, and keeps the noise and all that was
/// set for the parameters that both laws have.
[[nodiscard]] Problem<DriveModel> with_friction(const Problem<DriveModel>& problem,
                                                FrictionLaw law);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/friction/drive_fit-inl.hpp"
#endif
