/// @file
/// The cheapest fixed steps whose error is lost in the noise of a fit.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/core/estimate.hpp"
#include "greyfit/detail/problem/residual_rows.hpp"
#include "greyfit/detail/shooting/shooter.hpp"
#include "greyfit/detail/shooting/stepping.hpp"

namespace greyfit::detail {

/// Makes a shooter with fixed steps predict by others, from the same nodes.
[[nodiscard]] inline const Objective& stepped(Shooter& shooter, const Stepping& stepping) {
  for (Relay& relay : shooter.relays()) {
    relay.legs = stepping.of(relay.legs);
    relay.steps = stepping.steps;
  }
  return shooter.objective();
}

struct SamplingSteps {
  Steps classical = 0;  ///< 0 unless lanes make fixed steps worth while.
  Stepping cheapest{};  ///< Of any order.
};

GREYFIT_LAZY [[nodiscard]] inline SamplingSteps steps_to_sample(const Objective& objective,
                                                                const Estimate& fit) {
  constexpr double harmless = 0.05;  // In sds, as a norm over all records.
  constexpr Steps most = 32;
  const Eigen::VectorXd values = objective.values();
  const Shooter whole(objective);
  const auto suits = [](const Relay& relay) {
    const Simulator& simulator = *relay.legs.simulator();
    return simulator.traits.lanes > 0 && simulator.course.steps_are_open();
  };
  if (whole.relays().empty() || !std::ranges::all_of(whole.relays(), suits)) {
    return {};
  }
  std::vector<Eigen::VectorXd> exact(objective.experiment_count());
  for (Index k = 0; k < std::ssize(exact); ++k) {
    exact[k] = objective.residuals(values, k);
  }
  const auto will_do = [&](const Stepping& stepping) {
    Shooter shooter(objective, stepping.steps);
    const Objective& quick = stepped(shooter, stepping);
    Eigen::VectorXd squares = Eigen::VectorXd::Zero(objective.outputs());
    try {
      for (Index k = 0; k < std::ssize(exact); ++k) {
        add_squares_by_output(quick.residuals(values, k) - exact[k], squares);
      }
    } catch (const EvaluationError&) {
      return false;
    }
    return squares.cwiseSqrt().cwiseQuotient(fit.noise_sd).norm() <= harmless;
  };
  SamplingSteps found;
  double least = most * stages_of(Order::fourth) + 1;  // The rates to a sample.
  for (const Order order : {Order::fourth, Order::fifth, Order::eighth}) {
    Stepping stepping{1, system_of(whole.relays(), order)};
    const bool offered = order == Order::fourth || (stepping.system && found.classical > 0);
    for (; offered && stepping.steps * stages_of(order) < least;
         stepping.steps += std::ceil(stepping.steps / 3)) {
      if (will_do(stepping)) {
        found = {order == Order::fourth ? stepping.steps : found.classical, stepping};
        least = stepping.steps * stages_of(order);
      }
    }
  }
  return found;
}

}  // namespace greyfit::detail
