/// @file
/// One record simulated at many values at once, each in a lane of its own.
#pragma once

#include "greyfit/detail/ode/lane_simulator.hpp"

namespace greyfit::detail {

/// For each column of the model's values, each output's sum of squared residuals. It is not finite
/// where the solution blows up, or the `system` is not the simulator's smooth one.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd squares_side_by_side(const Simulator& simulator,
                                                                const TracedSystem& system,
                                                                Steps steps,
                                                                const Eigen::MatrixXd& values,
                                                                const Comparison& comparison);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/ode/side_by_side-inl.hpp"
#endif
