/// @file
/// A Simulator that plays a smooth system's formulas for many legs at once.
#pragma once

#include <memory>

#include "greyfit/detail/ode/order.hpp"
#include "greyfit/detail/ode/simulator.hpp"

namespace greyfit::detail {

class TracedSystem;
struct Formulas;

/// What with_lanes() plays. Nothing is recorded until then. Above the fourth order it gives no
/// derivatives.
[[nodiscard]] std::shared_ptr<const TracedSystem> traced_system(Formulas formulas,
                                                                Order order = Order::fourth);

/// Takes over the fixed steps of a smooth system from `plain`, which keeps all the rest. With
/// `compiled` that keeps short single legs too, since it is the faster there.
/// The course must have at least the inputs of the formulas.
[[nodiscard]] std::shared_ptr<const Simulator> with_lanes(
    std::shared_ptr<const Simulator> plain, std::shared_ptr<const TracedSystem> system,
    bool compiled);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/ode/lane_simulator-inl.hpp"
#endif
