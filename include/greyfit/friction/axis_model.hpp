/// @file
/// One drive that moves one mass: force = mass * acceleration + offset + friction.
#pragma once

#include "greyfit/friction/drive_model.hpp"

namespace greyfit {

/// The model of a slide or a motor, with the parameters `mass` and `offset` (a weight, or a bias
/// of the force), those of its friction, and `delay`. In rad and N m, `mass` is in kg m^2.
/// Asymmetric friction contains the offset, which is then fixed at 0.
/// @throws InvalidArgument if an option is out of range.
[[nodiscard]] DriveModel axis_model(const DriveOptions& options = {}, const DriveUnits& units = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/friction/axis_model-inl.hpp"
#endif
