/// @file
/// Fixed steps of the order that suits a problem's formulas, for passes with no derivatives.
#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "greyfit/detail/ode/formulas.hpp"
#include "greyfit/detail/ode/lane_simulator.hpp"
#include "greyfit/detail/shooting/relay.hpp"

namespace greyfit::detail {

struct Stepping {
  Steps steps = 0;
  std::shared_ptr<const TracedSystem> system{};  ///< Null for the simulators' own classical steps.

  /// The same legs with no correction, on a simulator that takes such steps.
  [[nodiscard]] LegSet of(const LegSet& legs) const {
    return {system ? with_lanes(legs.simulator(), system, false) : legs.simulator(), legs.count(),
            legs.outputs()};
  }
};

/// The formulas of all relays, with steps of an order. Null if they share none, or if a kink in
/// those or between the pieces of an input would spoil that order.
[[nodiscard]] inline std::shared_ptr<const TracedSystem> system_of(std::span<const Relay> relays,
                                                                   Order order) {
  const Formulas* formulas = relays.front().legs.simulator()->formulas();
  const auto suits = [&](const Relay& relay) {
    const Simulator& simulator = *relay.legs.simulator();
    return simulator.formulas() == formulas &&
           (order == Order::fourth || simulator.course.inputs().pieces() == 1);
  };
  return formulas != nullptr && std::ranges::all_of(relays, suits) &&
                 (order == Order::fourth || formulas->free_of_kinks())
             ? traced_system(*formulas, order)
             : nullptr;
}

}  // namespace greyfit::detail
