/// @file
/// The lowest modes come from subspace iteration on (K + shift M)^-1 M, which keeps the low end
/// accurate, lets a beam be free, and takes time in proportion to the number of elements.
#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "greyfit/detail/beam/assembly.hpp"
#include "greyfit/detail/numeric/principal_axes.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail {

inline constexpr double unbounded_load = 1e30;  ///< N. A beam that bears this never buckles.
inline constexpr int most_subspace_iterations = 200;
inline constexpr int iterations_before_widening = 25;   ///< Separate modes converge in fewer.
inline constexpr double eigenvector_tolerance = 1e-10;  ///< Of the residual, over its eigenvalue.
inline constexpr double eigenvalue_rounding = 1e-13;    ///< Over the greatest eigenvalue.
inline constexpr double rigid_rounding =
    1e-7;  ///< Over the shift; a rigid mode may fall so far below 0.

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
GREYFIT_LAZY [[nodiscard]] inline double buckling_load(const AssembledBeam& system) {
  const auto stands = [&](double load) {
    return BeamFactor<double>(system.matrices, load, 0.0).definite();
  };
  double low = 0;
  double high = 1;
  while (stands(high)) {
    low = std::exchange(high, 16 * high);
    if (high > unbounded_load) {
      return infinity;
    }
  }
  for (int halving = 0; halving < 200 && high - low > 4 * epsilon * high; ++halving) {
    const double middle = (low + high) / 2;
    (stands(middle) ? low : high) = middle;
  }
  return high;
}

GREYFIT_LAZY [[noreturn]] inline void fail_as_buckled(const AssembledBeam& system, double load) {
  if (load > 0 && system.rigid_modes(0) == 0) {
    fail<EvaluationError>("the beam buckles: the axial load of ", load,
                          " N is beyond its critical load of ", buckling_load(system), " N");
  }
  fail<EvaluationError>("the beam buckles: its supports cannot hold it under an axial load of ",
                        load, " N");
}

/// Gram-Schmidt in the mass norm, twice over. Returns M times the new vectors.
GREYFIT_LAZY inline Eigen::MatrixXd orthonormalise_by_mass(const BeamBand& mass,
                                                           Eigen::MatrixXd& vectors) {
  Eigen::MatrixXd momenta(vectors.rows(), vectors.cols());
  for (Index j = 0; j < vectors.cols(); ++j) {
    for (Index i = 0; i < 2 * j; ++i) {
      vectors.col(j) -= momenta.col(i % j).dot(vectors.col(j)) * vectors.col(i % j);
    }
    const Eigen::MatrixXd momentum = band_product(mass, vectors.col(j));
    const double scale = 1 / std::sqrt(momentum.col(0).dot(vectors.col(j)));
    for (Index p = 0; p < vectors.rows(); ++p) {
      vectors(p, j) *= scale;
      momenta(p, j) = scale * momentum(p);
    }
  }
  return momenta;
}

/// Adds columns of noise, the same on every call, up to `width`.
GREYFIT_LAZY inline void widen_subspace(const BeamMatrices& matrices, double length, Index width,
                                        Eigen::MatrixXd& vectors) {
  const Index first = vectors.cols();
  Random random(first);
  vectors.conservativeResize(Eigen::NoChange, width);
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
GREYFIT_LAZY [[nodiscard]] inline BeamEigenpairs iterate_subspace(const AssembledBeam& system,
                                                                  const BeamFactor<double>& factor,
                                                                  Index count) {
  const Index freedoms = system.freedoms();
  Eigen::MatrixXd vectors(system.matrices.size(), 0);
  for (int iteration = 0; iteration < most_subspace_iterations; ++iteration) {
    if (iteration % iterations_before_widening ==
        0) {  // Modes in a tight cluster need a space that holds them all.
      const Index width = std::max({count + 4, 2 * count, 2 * vectors.cols()});
      widen_subspace(system.matrices, system.beam.length(), std::min(width, freedoms), vectors);
    }
    const Eigen::MatrixXd momenta = orthonormalise_by_mass(system.matrices.mass, vectors);
    Eigen::MatrixXd images = momenta;
    factor.solve_in_place(images);
    const Eigen::MatrixXd projected = momenta.transpose() * images;
    if (!std::isfinite(projected.sum())) {
      break;
    }
    const auto [rotation, values] = principal_axes(projected);
    BeamEigenpairs pairs{Eigen::VectorXd(count),
                         vectors * Eigen::MatrixXd(rotation.leftCols(count))};
    vectors = images * rotation;
    Eigen::MatrixXd misfit = vectors.leftCols(count);
    for (Index j = 0; j < count; ++j) {
      pairs.values[j] = std::max(values[j], epsilon * epsilon * values[0]);
      misfit.col(j) -= values[j] * pairs.shapes.col(j);
    }
    if (vectors.cols() == freedoms) {
      return pairs;
    }
    const Eigen::MatrixXd weighted = band_product(system.matrices.mass, misfit);
    bool converged = true;
    for (Index j = 0; j < count; ++j) {
      converged &= std::sqrt(weighted.col(j).dot(misfit.col(j))) <=
                   eigenvector_tolerance * values[j] + eigenvalue_rounding * values[0];
    }
    if (converged) {
      pairs.shapes = vectors.leftCols(count);
      orthonormalise_by_mass(system.matrices.mass, pairs.shapes);
      return pairs;
    }
  }
  fail<EvaluationError>("the beam's modes did not converge; check the units of its properties");
}

/// The rigid modes, and the lowest `elastic` others.
GREYFIT_LAZY [[nodiscard]] inline BeamEigenpairs lowest_modes(const AssembledBeam& system,
                                                              double load, Index elastic) {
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
  if (!(modes.values[rigid] > 0) || modes.values[0] < -rigid_rounding * shift) {
    fail_as_buckled(system, load);
  }
  modes.rigid = rigid;
  std::fill_n(modes.values.data(), rigid, 0.0);
  return modes;
}

}  // namespace greyfit::detail
