/// @file
/// What a fit found of one axis, as the text of a model file: see docs/equations.md.
#pragma once

#include <string>

#include "greyfit/friction/drive_model.hpp"

namespace greyfit {

/// The equations of motion, with the input `force` and the output `position`. The parameters start
/// at the estimate's values, and the states at the beginning of `log`. What the estimate holds or
/// cannot determine is `fixed`. `model` must come from axis_model().
/// @throws InvalidArgument for `presliding` friction, which is no differential equation.
[[nodiscard]] std::string axis_equations(const DriveModel& model, const Estimate& estimate,
                                         const Experiment& log);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/friction/axis_equations-inl.hpp"
#endif
