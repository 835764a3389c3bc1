/// @file
/// A Stewart platform as a Model: leg lengths in, leg forces out.
///
///     const Problem problem{stewart_model(rig, {.friction = FrictionLaw::dahl}), logs};
///     const Estimate fit = JointFit{}.estimate(problem);
///
/// | Method | Estimator | FrictionLaw |
/// |---|---|---|
/// | TM | JointFit | `coulomb_viscous` |
/// | SM | SymmetricFit | `coulomb_viscous` |
/// | Gated SM | SymmetricFit | `none` |
/// | SM_Non | SymmetricFit | `presliding` |
/// | Joint | JointFit | `dahl` |
#pragma once

#include "greyfit/friction/drive_model.hpp"
#include "greyfit/stewart/kinematics.hpp"
#include "greyfit/stewart/regressor.hpp"

namespace greyfit {

/// The model of a platform, with stewart_parameters() and those of the friction in each leg.
/// A log's inputs are the six lengths in m, from joint to joint, and its outputs the six
/// forces in N, positive to extend. Without gravity, `cylinder_moment` is fixed at 0.
/// @throws InvalidArgument as check_rig() does. A Problem throws it for a log with an
/// unreachable or singular pose, and names the row.
GREYFIT_LAZY [[nodiscard]] DriveModel stewart_model(const StewartRig& rig,
                                                    const DriveOptions& options = {},
                                                    Legs legs = Legs::identical);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/stewart/model-inl.hpp"
#endif
