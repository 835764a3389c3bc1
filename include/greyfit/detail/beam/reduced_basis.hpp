/// @file
/// The basis of a reduced beam: the principal directions, in the energy norm, of its modes and of
/// its responses to the actuators and (by reciprocity) to the sensors, over many parameter values.
/// Modes alone will not do: strain needs the local bending that they leave out.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/beam/assembly.hpp"
#include "greyfit/detail/numeric/principal_axes.hpp"

namespace greyfit::detail {

/// A squared share below this is rounding error, where symmetry makes the true one 0.
inline constexpr double rounding_coupling = 1e-18;

/// The symmetric and the antisymmetric part of one shape, about midspan.
[[nodiscard]] inline Eigen::MatrixXd mirror_halves(const Eigen::MatrixXd& shapes, Index column) {
  const Index size = shapes.rows();
  Eigen::MatrixXd halves(size, 2);
  for (Index p = 0; p < size; ++p) {
    const double image = p % 2 == 0 ? shapes(size - 2 - p, column) : -shapes(size - p, column);
    halves(p, 0) = (shapes(p, column) + image) / 2;
    halves(p, 1) = (shapes(p, column) - image) / 2;
  }
  return halves;
}

/// Whether the stiffness and mass leave symmetric and antisymmetric motion uncoupled. The
/// actuators and sensors may be anywhere that the mesh has mirrored nodes.
GREYFIT_LAZY [[nodiscard]] inline bool is_mirror_symmetric(const AssembledBeam& system, double load,
                                                           double shift) {
  const BeamMatrices& matrices = system.matrices;
  const Index size = matrices.size();
  Eigen::MatrixXd probe(size, 1);
  for (Index p = 0; p < size; ++p) {
    if (matrices.fixed[p] != matrices.fixed[size - 2 - p + 2 * (p % 2)]) {
      return false;
    }
    probe(p, 0) = p % 2 == 0 ? std::exp(3.0 * static_cast<double>(p) / size) : 0;
  }
  BeamFactor<double>(matrices, load, shift).solve_in_place(probe);
  const Eigen::MatrixXd halves = mirror_halves(probe, 0);
  const auto uncoupled = [&](const Eigen::MatrixXd& forces) {
    const Eigen::MatrixXd energy = halves.transpose() * forces;
    return energy(0, 1) * energy(0, 1) <= rounding_coupling * energy(0, 0) * energy(1, 1);
  };
  return uncoupled(matrices.product(load, shift, halves)) &&
         uncoupled(band_product(matrices.mass, halves));
}

/// Gathers shapes in the energy norm of one beam, to which it refers. Only their span and their
/// coordinates are kept, so the cost is in proportion to the number of elements.
class ShapeCollector {
 public:
  ShapeCollector(const BeamMatrices& matrices, double load, double shift)
      : matrices_(matrices), load_(load), shift_(shift) {}

  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd forces(const Eigen::MatrixXd& shapes) const {
    return matrices_.product(load_, shift_, shapes);
  }

  /// Takes in a column times `scale`, which must leave it a norm of at most about 1.
  GREYFIT_LAZY void add(const Eigen::MatrixXd& shapes, Index column, double scale) {
    Eigen::MatrixXd shape = scale * shapes.col(column);
    constexpr double least_new_part = 1e-7;  // An energy norm resolves the root of rounding error.
    const Index rank = std::ssize(shapes_);
    std::vector<double> coordinates(rank + 1);
    for (Index i = 0; i < 2 * rank; ++i) {
      const double along = forces_[i % rank].col(0).dot(shape.col(0));
      coordinates[i % rank] += along;
      shape -= along * shapes_[i % rank];
    }
    Eigen::MatrixXd force = forces(shape);
    coordinates[rank] = std::sqrt(std::max(force.col(0).dot(shape.col(0)), 0.0));
    if (coordinates[rank] > least_new_part) {
      shapes_.push_back(shape *= 1 / coordinates[rank]);
      forces_.push_back(force *= 1 / coordinates[rank]);
      scatter_.conservativeResize(rank + 1, rank + 1);
      scatter_.row(rank).setZero();
      scatter_.col(rank).setZero();
    }
    for (Index j = 0; j < scatter_.cols(); ++j) {
      for (Index i = 0; i < scatter_.rows(); ++i) {
        scatter_(i, j) += coordinates[i] * coordinates[j];
      }
    }
  }

  /// Orthonormal shapes, most important first, with the summed squares that each explains.
  GREYFIT_LAZY [[nodiscard]] PrincipalAxes principal(Index most) const {
    const PrincipalAxes axes = principal_axes(scatter_);
    const Index count = std::min(most, scatter_.rows());
    PrincipalAxes result{Eigen::MatrixXd::Zero(matrices_.size(), count), Eigen::VectorXd(count)};
    for (Index j = 0; j < count; ++j) {
      result.sizes[j] = axes.sizes[j];
      for (Index i = 0; i < scatter_.rows(); ++i) {
        result.directions.col(j) += axes.directions(i, j) * shapes_[i].col(0);
      }
    }
    return result;
  }

 private:
  const BeamMatrices& matrices_;
  double load_;
  double shift_;
  std::vector<Eigen::MatrixXd> shapes_;  ///< One column each.
  std::vector<Eigen::MatrixXd> forces_;
  Eigen::MatrixXd scatter_;
};

/// A beam's matrices in a basis.
struct ProjectedBeam {
  Eigen::MatrixXd stiffness;  ///< K(0) + shift M
  Eigen::MatrixXd per_load;
  Eigen::MatrixXd mass;
  Eigen::MatrixXd inputs;
  Eigen::MatrixXd outputs;

  GREYFIT_LAZY ProjectedBeam(const AssembledBeam& system, double shift,
                             const Eigen::MatrixXd& basis)
      : stiffness(basis.transpose() * system.matrices.product(0, shift, basis)),
        per_load(basis.transpose() * band_product(system.matrices.per_load, basis)),
        mass(basis.transpose() * band_product(system.matrices.mass, basis)),
        inputs(basis.transpose() * system.inputs),
        outputs(basis.transpose() * system.outputs) {}

  /// Appends the coefficients of a ReducedBlock whose vectors are the leading ones times `mix`,
  /// last first. Eliminating the highest modes first condenses them statically into the low ones.
  GREYFIT_LAZY void append(const Eigen::MatrixXd& mix, bool with_ports,
                           std::vector<double>& target) const {
    const Index size = mix.cols();
    const auto mixed = [&](const Eigen::MatrixXd& matrix) -> Eigen::MatrixXd {
      return mix.transpose() *
             Eigen::MatrixXd(Eigen::MatrixXd(matrix.topLeftCorner(size, size)) * mix);
    };
    const Eigen::MatrixXd k = mixed(stiffness);
    const Eigen::MatrixXd g = mixed(per_load);
    const Eigen::MatrixXd m = mixed(mass);
    for (Index i = size - 1; i >= 0; --i) {
      for (Index j = size - 1; j >= i; --j) {
        target.insert(target.end(), {k(i, j), g(i, j), m(i, j)});
      }
    }
    for (const Eigen::MatrixXd* ports : {&inputs, &outputs}) {
      const Eigen::MatrixXd reach = mix.transpose() * Eigen::MatrixXd(ports->topRows(size));
      for (Index i = 0; with_ports && i < reach.size(); ++i) {
        target.push_back(reach(size - 1 - i % size, i / size));
      }
    }
  }
};

}  // namespace greyfit::detail
