/// @file
/// Simulations that the fast path of Simulation cannot do: those that are stiff, or have events,
/// limits or delays. They run on Equations, so this code is the same for every system.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "greyfit/detail/ode/course.hpp"
#include "greyfit/detail/ode/equations.hpp"

namespace greyfit::detail::hybrid {

/// Where a simulation starts, or is taken over.
struct Departure {
  Bundle state{};
  std::span<const double> variables{};  ///< The value of what each derivative is taken by.
  Bundle peaks{};                       ///< Of the state so far; empty at the start.
  double elapsed = 0;                   ///< s since the initial state.
  double length = 0;                    ///< s, of the next step; 0 at the start.
  Index next = 0;                       ///< The first instant of the Course yet to be reported.
  Index taken = 0;                      ///< Steps, out of the budget.
  Index last = -1;                      ///< The instant at which to stop; -1 for the Course's last.
};

using Emit = std::function<void(Index sample, const Bundle& outputs)>;

/// The state at every time, as a polynomial for each step.
struct Trace {
  std::vector<double> ends;    ///< s since the initial state; the first step has no length.
  std::vector<Bundle> states;  ///< At a few places in each step.

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd at(Index step, double elapsed) const;
};

/// Whether the explicit steps of a smooth system are so held back that implicit ones would pay.
GREYFIT_LAZY [[nodiscard]] bool is_stiff(const Equations& equations, const Course& course,
                                         const Departure& from);

/// Takes a smooth system on with implicit steps, and returns its last state. Being apart from
/// march(), it spares such a system the compilation of events.
/// @throws EvaluationError as Simulation::run() does.
GREYFIT_LAZY Bundle march_implicitly(const Equations& equations, const Course& course,
                                     const Departure& from, const Emit& emit);

/// Simulates any system from one of the Course's instants, and returns its last state. It fills
/// `trace` unless that is null.
/// @throws EvaluationError as Simulation::run() does, and if an event chatters.
GREYFIT_LAZY Bundle march(const Equations& equations, const Course& course, const Departure& from,
                          const Emit& emit, Trace* trace = nullptr);

}  // namespace greyfit::detail::hybrid

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/ode/march-inl.hpp"
#endif
