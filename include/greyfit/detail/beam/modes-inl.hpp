/// @file
/// The bodies of beam/modes.hpp.
#pragma once

#include <cmath>
#include <numbers>

#include "greyfit/beam/modes.hpp"
#include "greyfit/detail/beam/eigenpairs.hpp"

namespace greyfit {

GREYFIT_LAZY BeamModes natural_modes(const Beam& beam, Index count, double load) {
  constexpr double clearly_greater = 1.001;  // Rounding must not choose between symmetric points.
  const detail::AssembledBeam system(beam);
  const detail::BeamEigenpairs pairs = detail::lowest_modes(system, load, count);
  const Index nodes = system.mesh.elements() + 1;
  BeamModes modes{.frequency_hz = Eigen::VectorXd(count),
                  .positions = detail::as_vector(system.mesh.nodes()),
                  .displacement = Eigen::MatrixXd(nodes, count),
                  .rotation = Eigen::MatrixXd(nodes, count),
                  .rigid_modes = pairs.rigid};
  for (Index j = 0; j < count; ++j) {
    const Index mode = pairs.rigid + j;
    modes.frequency_hz[j] = std::sqrt(pairs.values[mode]) / (2 * std::numbers::pi);
    double first_large = 0;
    for (Index node = 0; node < nodes; ++node) {
      const double value = pairs.shapes(2 * node, mode);
      first_large = std::abs(value) > clearly_greater * std::abs(first_large) ? value : first_large;
    }
    const double sign = std::copysign(1.0, first_large);
    for (Index node = 0; node < nodes; ++node) {
      modes.displacement(node, j) = sign * pairs.shapes(2 * node, mode);
      modes.rotation(node, j) = sign * pairs.shapes(2 * node + 1, mode);
    }
  }
  return modes;
}

GREYFIT_LAZY double critical_load(const Beam& beam) {
  const detail::AssembledBeam system(beam);
  if (system.rigid_modes(0) > 0) {
    detail::fail_as_mechanism("so it has no critical load");
  }
  return detail::buckling_load(system);
}

}  // namespace greyfit
