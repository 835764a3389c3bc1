/// @file
/// One drive that moves one mass: force = mass * acceleration + offset + friction.
#pragma once

#include <string>

#include "greyfit/friction/drive_model.hpp"

namespace greyfit {

/// The model of a slide or a motor, with the parameters `mass` and `offset` (a weight, or a bias
/// of the force), those of its friction, and `delay`. In rad and N m, `mass` is in kg m^2.
/// Asymmetric friction contains the offset, which is then fixed at 0.
/// @throws InvalidArgument if an option is out of range.
GREYFIT_LAZY [[nodiscard]] DriveModel axis_model(const DriveOptions& options = {},
                                                 const DriveUnits& units = {});

/// What a fit found, as the text of a model file (see docs/equations.md), with the input `force`
/// and the output `position`. The parameters start at the estimate's values, and the states at the
/// beginning of `log`. What the estimate holds or cannot determine is `fixed`. `model` must come
/// from axis_model().
/// @throws InvalidArgument for `presliding` friction, which is no differential equation.
GREYFIT_LAZY [[nodiscard]] std::string model_text(const DriveModel& model, const Estimate& estimate,
                                                  const Experiment& log);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/friction/axis_model-inl.hpp"
#endif
