/// @file
/// Natural modes and the buckling load. Axial loads are in N, with compression positive.
///
/// The lowest modes come from subspace iteration on (K + shift M)^-1 M, which keeps the low end
/// accurate, lets a beam be free, and takes time in proportion to the number of elements.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>
#include <utility>

#include "greyfit/detail/beam/assembly.hpp"
#include "greyfit/detail/numeric/columns.hpp"
#include "greyfit/detail/numeric/principal_axes.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit {

/// The lowest elastic modes of a beam, undamped, with shapes of unit modal mass.
struct BeamModes {
  Eigen::VectorXd frequency_hz{};  ///< In rising order.
  Eigen::VectorXd positions{};     ///< Of the nodes, m.
  Eigen::MatrixXd displacement{};  ///< A row for each node and a column for each mode, kg^-1/2.
  Eigen::MatrixXd rotation{};      ///< Likewise, kg^-1/2 / m.
  Index rigid_modes = 0;           ///< How many modes at 0 Hz precede these: 2 if free-free.
};

namespace detail {

[[noreturn]] inline void fail_as_mechanism(std::string_view consequence) {
  fail<EvaluationError>("the beam is a mechanism: its supports let it move without bending, ",
                        consequence);
}

/// An eigenvalue, in 1/s^2, of the order of a cantilever's lowest.
[[nodiscard]] inline double typical_eigenvalue(const Beam& beam) {
  double compliance = 0;
  double mass = 0;
  for (const BeamSegment& segment : beam.segments) {
    compliance +=
        segment.length / (segment.material.youngs_modulus * segment.section.second_moment);
    mass += segment.length * segment.material.density * segment.section.area;
  }
  for (const PointMass& body : beam.masses) {
    mass += body.mass;
  }
  return 10 / (compliance * mass * beam.length() * beam.length());
}

/// K is affine in the load, so the loads at which it is definite form one interval: bisect.
[[nodiscard]] inline double buckling_load(const AssembledBeam& system) {
  const auto stands = [&](double load) {
    return BeamFactor<double>(system.matrices, load, 0.0).definite();
  };
  double low = 0;
  double high = 1;
  while (stands(high)) {
    low = std::exchange(high, 16 * high);
    if (high > 1e30) {
      return infinity;
    }
  }
  for (int halving = 0; halving < 200 && high - low > 4 * epsilon * high; ++halving) {
    const double middle = (low + high) / 2;
    (stands(middle) ? low : high) = middle;
  }
  return high;
}

[[noreturn]] inline void fail_as_buckled(const AssembledBeam& system, double load) {
  if (load > 0 && system.rigid_modes(0) == 0) {
    fail<EvaluationError>("the beam buckles: the axial load of ", load,
                          " N is beyond its critical load of ", buckling_load(system), " N");
  }
  fail<EvaluationError>("the beam buckles: its supports cannot hold it under an axial load of ",
                        load, " N");
}

/// Gram-Schmidt in the mass norm, twice over. Returns M times the new vectors.
inline Eigen::MatrixXd orthonormalise_by_mass(const BeamBand& mass, Eigen::MatrixXd& vectors) {
  Eigen::MatrixXd momenta(vectors.rows(), vectors.cols());
  for (Index j = 0; j < vectors.cols(); ++j) {
    for (Index i = 0; i < 2 * j; ++i) {
      add_to_column(vectors, j, -column_dot(momenta, i % j, vectors, j), vectors, i % j);
    }
    const Eigen::MatrixXd momentum = band_product(mass, corner(vectors, vectors.rows(), 1, j));
    const double scale = 1 / std::sqrt(column_dot(momentum, 0, vectors, j));
    for (Index p = 0; p < vectors.rows(); ++p) {
      vectors(p, j) *= scale;
      momenta(p, j) = scale * momentum(p);
    }
  }
  return momenta;
}

/// Adds columns of noise, the same on every call, up to `width`.
inline void widen_subspace(const BeamMatrices& matrices, double length, Index width,
                           Eigen::MatrixXd& vectors) {
  const Index first = vectors.cols();
  Random random(first);
  vectors = resized(vectors, matrices.size(), width);
  for (Index j = first; j < width; ++j) {
    for (Index p = 0; p < matrices.size(); ++p) {
      const double scale = p % 2 == 0 ? length / static_cast<double>(matrices.size()) : 1;
      vectors(p, j) = matrices.fixed[p] ? 0 : random.uniform(-scale, scale);
    }
  }
}

struct BeamEigenpairs {
  Eigen::VectorXd values;  ///< Squared frequencies, rising; the first `rigid` are 0.
  Eigen::MatrixXd shapes;  ///< Of unit modal mass.
  Index rigid = 0;
};

/// The `count` greatest eigenvalues of factor^-1 M, with their vectors.
[[nodiscard]] inline BeamEigenpairs iterate_subspace(const AssembledBeam& system,
                                                     const BeamFactor<double>& factor,
                                                     Index count) {
  const Index freedoms = system.freedoms();
  Eigen::MatrixXd vectors(system.matrices.size(), 0);
  for (int iteration = 0; iteration < 200; ++iteration) {
    if (iteration % 25 == 0) {  // Modes in a tight cluster need a space that holds them all.
      const Index width = std::max({count + 4, 2 * count, 2 * vectors.cols()});
      widen_subspace(system.matrices, system.beam.length(), std::min(width, freedoms), vectors);
    }
    const Eigen::MatrixXd momenta = orthonormalise_by_mass(system.matrices.mass, vectors);
    Eigen::MatrixXd images = momenta;
    factor.solve_in_place(images);
    const Eigen::MatrixXd projected = column_dots(momenta, images);
    if (!std::isfinite(projected.sum())) {
      break;
    }
    const auto [rotation, values] = principal_axes(projected);
    BeamEigenpairs pairs{Eigen::VectorXd(count),
                         matrix_product(vectors, resized(rotation, rotation.rows(), count))};
    vectors = matrix_product(images, rotation);
    Eigen::MatrixXd misfit = resized(vectors, vectors.rows(), count);
    for (Index j = 0; j < count; ++j) {
      pairs.values[j] = std::max(values[j], epsilon * epsilon * values[0]);
      add_to_column(misfit, j, -values[j], pairs.shapes, j);
    }
    if (vectors.cols() == freedoms) {
      return pairs;
    }
    const Eigen::MatrixXd weighted = band_product(system.matrices.mass, misfit);
    bool converged = true;
    for (Index j = 0; j < count; ++j) {
      converged &=
          std::sqrt(column_dot(weighted, j, misfit, j)) <= 1e-10 * values[j] + 1e-13 * values[0];
    }
    if (converged) {
      pairs.shapes = resized(vectors, vectors.rows(), count);
      orthonormalise_by_mass(system.matrices.mass, pairs.shapes);
      return pairs;
    }
  }
  fail<EvaluationError>("the beam's modes did not converge; check the units of its properties");
}

/// The rigid modes, and the lowest `elastic` others.
[[nodiscard]] inline BeamEigenpairs lowest_modes(const AssembledBeam& system, double load,
                                                 Index elastic) {
  require(std::isfinite(load), "the axial load must be finite, not ", load);
  const Index rigid = system.rigid_modes(load);
  if (rigid > 0 && !system.beam.supports.empty() && !system.beam.allow_mechanism) {
    fail_as_mechanism("so add a support, or set allow_mechanism if that is meant");
  }
  require(elastic > 0 && rigid + elastic <= system.freedoms(), "cannot find ", elastic,
          " elastic modes in a mesh that has ", system.freedoms() - rigid,
          "; ask for at least one, and use enough elements");
  const double shift = typical_eigenvalue(system.beam);
  const BeamFactor<double> factor(system.matrices, load, shift);
  if (!factor.definite()) {
    fail_as_buckled(system, load);
  }
  BeamEigenpairs modes = iterate_subspace(system, factor, rigid + elastic);
  for (double& value : modes.values) {
    value = 1 / value - shift;
  }
  if (!(modes.values[rigid] > 0) || modes.values[0] < -1e-7 * shift) {
    fail_as_buckled(system, load);
  }
  modes.rigid = rigid;
  std::fill_n(modes.values.data(), rigid, 0.0);
  return modes;
}

}  // namespace detail

/// The lowest `count` elastic modes under an axial load in N. Each shape's sign makes its greatest
/// displacement positive, or the leftmost of equal ones.
/// @throws EvaluationError if the beam is impossible, buckles or is an undeclared mechanism;
/// InvalidArgument if the mesh has too few modes.
[[nodiscard]] inline BeamModes natural_modes(const Beam& beam, Index count, double load = 0) {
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
      first_large = std::abs(value) > 1.001 * std::abs(first_large) ? value : first_large;
    }
    const double sign = std::copysign(1.0, first_large);
    for (Index node = 0; node < nodes; ++node) {
      modes.displacement(node, j) = sign * pairs.shapes(2 * node, mode);
      modes.rotation(node, j) = sign * pairs.shapes(2 * node + 1, mode);
    }
  }
  return modes;
}

/// The least compressive load, in N, at which the beam buckles, with its supports as stiff as
/// they are at that load. Infinite if there is none.
/// @throws EvaluationError if the beam is impossible or a mechanism.
[[nodiscard]] inline double critical_load(const Beam& beam) {
  const detail::AssembledBeam system(beam);
  if (system.rigid_modes(0) > 0) {
    detail::fail_as_mechanism("so it has no critical load");
  }
  return detail::buckling_load(system);
}

}  // namespace greyfit
