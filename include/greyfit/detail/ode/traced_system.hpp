/// @file
/// A Simulator that plays a smooth system's formulas for many legs at once.
#pragma once

#include <memory>
#include <span>

#include "greyfit/detail/ode/formulas.hpp"
#include "greyfit/detail/ode/simulator.hpp"

namespace greyfit::detail {

/// Immutable, so one may serve any number of experiments and threads.
struct TracedSystem {
  explicit TracedSystem(Formulas traced);

  Formulas formulas;
  bool timed = false;  ///< The time itself appears.
  Recording step;      ///< Has no results if the system is too large and dense for that.
  Recording outputs;
  Recording initial;
};

/// Takes over the fixed steps of a smooth system from `plain`, which keeps all the rest. With
/// `batches_only` that keeps single legs too, as suits a system that is compiled.
/// The course must have at least the inputs of the formulas.
[[nodiscard]] std::shared_ptr<const Simulator> with_lanes(
    std::shared_ptr<const Simulator> plain, std::shared_ptr<const TracedSystem> system,
    bool batches_only);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/ode/traced_system-inl.hpp"
#endif
