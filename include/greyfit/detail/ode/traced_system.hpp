/// @file
/// A smooth system's step, outputs and initial state, recorded for the lanes to play.
#pragma once

#include "greyfit/detail/ode/formulas.hpp"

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

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/ode/traced_system-inl.hpp"
#endif
