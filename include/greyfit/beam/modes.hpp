/// @file
/// Natural modes and the buckling load. Axial loads are in N, with compression positive.
#pragma once

#include "greyfit/beam/description.hpp"

namespace greyfit {

/// The lowest elastic modes of a beam, undamped, with shapes of unit modal mass.
struct BeamModes {
  Eigen::VectorXd frequency_hz{};  ///< In rising order.
  Eigen::VectorXd positions{};     ///< Of the nodes, m.
  Eigen::MatrixXd displacement{};  ///< A row for each node and a column for each mode, kg^-1/2.
  Eigen::MatrixXd rotation{};      ///< Likewise, kg^-1/2 / m.
  Index rigid_modes = 0;           ///< How many modes at 0 Hz precede these: 2 if free-free.
};

/// The lowest `count` elastic modes under an axial load in N. Each shape's sign makes its greatest
/// displacement positive, or the leftmost of equal ones.
/// @throws EvaluationError if the beam is impossible, buckles or is an undeclared mechanism;
/// InvalidArgument if the mesh has too few modes.
GREYFIT_LAZY [[nodiscard]] BeamModes natural_modes(const Beam& beam, Index count, double load = 0);

/// The least compressive load, in N, at which the beam buckles, with its supports as stiff as
/// they are at that load. Infinite if there is none.
/// @throws EvaluationError if the beam is impossible or a mechanism.
GREYFIT_LAZY [[nodiscard]] double critical_load(const Beam& beam);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/beam/modes-inl.hpp"
#endif
