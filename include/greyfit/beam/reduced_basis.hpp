/// @file
/// The basis of a reduced beam: the principal directions, in the energy norm, of its modes and of
/// its responses to the actuators and (by reciprocity) to the sensors, over many parameter values.
/// Modes alone will not do: strain needs the local bending that they leave out.
#pragma once

#include <Eigen/Eigenvalues>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/beam/assembly.hpp"

namespace greyfit::detail {

/// The shapes as a mirror at midspan shows them.
[[nodiscard]] inline Eigen::MatrixXd mirrored_shapes(const Eigen::MatrixXd& shapes) {
  Eigen::MatrixXd image(shapes.rows(), shapes.cols());
  for (Index p = 0; p < shapes.rows(); p += 2) {
    image.row(p) = shapes.row(shapes.rows() - 2 - p);
    image.row(p + 1) = -shapes.row(shapes.rows() - 1 - p);
  }
  return image;
}

/// Whether the stiffness and mass leave symmetric and antisymmetric motion uncoupled. The
/// actuators and sensors may be anywhere that the mesh has mirrored nodes.
[[nodiscard]] inline bool is_mirror_symmetric(const AssembledBeam& system, double load,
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
  Eigen::MatrixXd halves(size, 2);
  halves << probe + mirrored_shapes(probe), probe - mirrored_shapes(probe);
  const auto uncoupled = [&](const Eigen::MatrixXd& forces) {
    const Eigen::MatrixXd energy = halves.transpose() * forces;
    return energy(0, 1) * energy(0, 1) <= 1e-18 * energy(0, 0) * energy(1, 1);
  };
  return uncoupled(matrices.product(load, shift, halves)) &&
         uncoupled(band_product(matrices.mass, halves));
}

/// Orthonormal directions, most important first.
struct PrincipalShapes {
  Eigen::MatrixXd shapes;
  Eigen::VectorXd weights;  ///< The singular values.
};

/// Gathers shapes in the energy norm of one beam, to which it refers. Only their span and their
/// coordinates are kept, so the cost is in proportion to the number of elements.
class ShapeCollector {
 public:
  ShapeCollector(const BeamMatrices& matrices, double load, double shift)
      : matrices_(matrices), load_(load), shift_(shift) {}

  [[nodiscard]] Eigen::MatrixXd forces(const Eigen::MatrixXd& shapes) const {
    return matrices_.product(load_, shift_, shapes);
  }

  /// Takes in a shape whose norm is at most about 1.
  void add(Eigen::VectorXd shape) {
    const Index rank = std::ssize(shapes_);
    Eigen::VectorXd coordinates = Eigen::VectorXd::Zero(rank + 1);
    for (int pass = 0; pass < 2; ++pass) {
      for (Index i = 0; i < rank; ++i) {
        const double along = forces_[i].dot(shape);
        coordinates[i] += along;
        shape -= along * shapes_[i];
      }
    }
    const Eigen::VectorXd force = forces(shape);
    coordinates[rank] = std::sqrt(std::max(force.dot(shape), 0.0));
    if (coordinates[rank] > 1e-7) {
      shapes_.emplace_back(shape / coordinates[rank]);
      forces_.emplace_back(force / coordinates[rank]);
      scatter_.conservativeResizeLike(Eigen::MatrixXd::Zero(rank + 1, rank + 1));
    }
    const auto kept = coordinates.head(scatter_.rows());
    scatter_ += kept * kept.transpose();
  }

  [[nodiscard]] PrincipalShapes principal(Index most) const {
    const Index count = std::min(most, scatter_.rows());
    PrincipalShapes result{Eigen::MatrixXd::Zero(matrices_.size(), count), {}};
    if (count > 0) {
      const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(scatter_);
      for (Index i = 0; i < scatter_.rows(); ++i) {
        result.shapes += shapes_[i] * solver.eigenvectors().row(i).reverse().head(count);
      }
      result.weights = solver.eigenvalues().reverse().head(count).cwiseAbs().cwiseSqrt();
    }
    return result;
  }

 private:
  const BeamMatrices& matrices_;
  double load_;
  double shift_;
  std::vector<Eigen::VectorXd> shapes_;
  std::vector<Eigen::VectorXd> forces_;
  Eigen::MatrixXd scatter_;
};

/// A beam's matrices in a basis.
struct ProjectedBeam {
  Eigen::MatrixXd stiffness;  ///< K(0) + shift M
  Eigen::MatrixXd per_load;
  Eigen::MatrixXd mass;
  Eigen::MatrixXd ports;  ///< A column for each input, then for each output.

  ProjectedBeam(const AssembledBeam& system, double shift, const Eigen::MatrixXd& basis)
      : stiffness(basis.transpose() * system.matrices.product(0, shift, basis)),
        per_load(basis.transpose() * band_product(system.matrices.per_load, basis)),
        mass(basis.transpose() * band_product(system.matrices.mass, basis)),
        ports(basis.cols(), system.inputs.cols() + system.outputs.cols()) {
    ports << basis.transpose() * system.inputs, basis.transpose() * system.outputs;
  }

  /// Appends the coefficients of a ReducedBlock whose vectors are the leading ones times `mix`.
  void append(const Eigen::MatrixXd& mix, bool with_ports, std::vector<double>& target) const {
    const Index size = mix.cols();
    const auto mixed = [&](const Eigen::MatrixXd& matrix) -> Eigen::MatrixXd {
      return mix.transpose() * Eigen::MatrixXd(matrix.topLeftCorner(size, size) * mix);
    };
    const Eigen::MatrixXd k = mixed(stiffness);
    const Eigen::MatrixXd g = mixed(per_load);
    const Eigen::MatrixXd m = mixed(mass);
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j <= i; ++j) {
        target.insert(target.end(), {k(i, j), g(i, j), m(i, j)});
      }
    }
    if (with_ports) {
      const Eigen::MatrixXd reach = mix.transpose() * Eigen::MatrixXd(ports.topRows(size));
      target.insert(target.end(), reach.data(), reach.data() + reach.size());
    }
  }
};

}  // namespace greyfit::detail
