/// @file
/// A Simulator that plays a smooth system's formulas for many legs at once.
#pragma once

#include <memory>

#include "greyfit/detail/ode/simulator.hpp"
#include "greyfit/detail/ode/traced_system.hpp"

namespace greyfit::detail {

/// Takes over the fixed steps of a smooth system from `plain`, which keeps all the rest. With
/// `batches_only` that keeps single legs too, as suits a system that is compiled.
/// The course must have at least the inputs of the formulas.
[[nodiscard]] std::shared_ptr<const Simulator> with_lanes(
    std::shared_ptr<const Simulator> plain, std::shared_ptr<const TracedSystem> system,
    bool batches_only);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/ode/lane_simulator-inl.hpp"
#endif
