/// @file
/// The matrices of a beam, and a solver that takes time in proportion to their size.
///
/// Adding up element stiffnesses loses the low modes to rounding, as the fourth power of the
/// number of elements. So the stiff part is kept as one spring for each degree of freedom p,
/// with the energy k (g'x - x_p)^2 / 2, where g reaches the next three. Eliminating x_p, whose
/// other terms are the diagonal a and the column v, leaves on those three
///
///     (k a g g' + k (v g' + g v') - v v') / (a + k)
///
/// which, like two springs in series, subtracts no large numbers. Fine meshes and very short
/// elements then keep their accuracy.
#pragma once

#include <complex>
#include <vector>

#include "greyfit/core/experiment.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// A symmetric matrix by its four diagonals: (k, p) holds the entry (p + k, p).
using BeamBand = Eigen::MatrixXd;

GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd band_product(const BeamBand& band,
                                                               const Eigen::MatrixXd& x) {
  const Index size = band.cols();
  Eigen::MatrixXd product = Eigen::MatrixXd::Zero(size, x.cols());
  for (Index column = 0; column < x.cols(); ++column) {
    const double* from = x.data() + column * size;
    double* to = product.data() + column * size;
    for (Index p = 0; p < size; ++p) {
      const double* entries = band.data() + 4 * p;
      to[p] += entries[0] * from[p];
      for (Index k = 1; k < 4 && p + k < size; ++k) {
        to[p] += entries[k] * from[p + k];
        to[p + k] += entries[k] * from[p];
      }
    }
  }
  return product;
}

/// M and K(load) = springs + supports + load * per_load, on (w_0, phi_0, w_1, ...).
struct BeamMatrices {
  Eigen::VectorXd springs;   ///< k
  Eigen::MatrixXd links;     ///< g, in columns of three.
  Eigen::VectorXd supports;  ///< The diagonal of the elastic supports.
  BeamBand per_load;
  BeamBand mass;
  std::vector<bool> fixed;  ///< These stay in every vector, as zeros.

  GREYFIT_LAZY explicit BeamMatrices(Index size)
      : springs(Eigen::VectorXd::Zero(size)),
        links(Eigen::MatrixXd::Zero(3, size)),
        supports(Eigen::VectorXd::Zero(size)),
        per_load(BeamBand::Zero(4, size)),
        mass(BeamBand::Zero(4, size)),
        fixed(size) {}

  [[nodiscard]] Index size() const { return springs.size(); }

  /// (K(load) + shift M) x
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd product(double load, double shift,
                                                     const Eigen::MatrixXd& x) const {
    BeamBand soft(4, size());
    for (Index i = 0; i < soft.size(); ++i) {
      soft(i) = load * per_load(i) + shift * mass(i) + (i % 4 == 0 ? supports[i / 4] : 0);
    }
    Eigen::MatrixXd force = band_product(soft, x);
    for (Index column = 0; column < x.cols(); ++column) {
      for (Index p = 0; p + 2 < size(); ++p) {
        const Index reach = p + 3 < size() ? 3 : 2;
        double stretch = -x(p, column);
        for (Index k = 0; k < reach; ++k) {
          stretch += links(k, p) * x(p + 1 + k, column);
        }
        force(p, column) -= springs[p] * stretch;
        for (Index k = 0; k < reach; ++k) {
          force(p + 1 + k, column) += springs[p] * stretch * links(k, p);
        }
      }
    }
    return force;
  }
};

/// K(load) + shift M = L D L', for a real or a complex shift.
template <Measurable Value>
class BeamFactor {
 public:
  BeamFactor(const BeamMatrices& matrices, double load, Value shift)
      : size_(matrices.size()), entries_(4 * (size_ + 3)) {
    for (Index p = 0; p < size_; ++p) {
      Value* column = &entries_[4 * p];
      const double* per_load = matrices.per_load.data() + 4 * p;
      const double* mass = matrices.mass.data() + 4 * p;
      column[0] += matrices.supports[p];
      for (Index k = 0; k < 4; ++k) {
        column[k] += load * per_load[k] + shift * mass[k];
      }
      eliminate(column, matrices.springs[p], matrices.links.data() + 3 * p, matrices.fixed[p]);
    }
  }

  /// For a real shift, whether the matrix is positive definite.
  [[nodiscard]] bool definite() const { return negative_pivots_ == 0; }

  /// For the shift -w^2, the number of modes below w (Sylvester's law of inertia).
  [[nodiscard]] Index negative_pivots() const { return negative_pivots_; }

  /// Turns forces into displacements.
  void solve_in_place(Matrix<Value>& vectors) const {
    for (Index j = 0; j < vectors.cols(); ++j) {
      Value* x = vectors.data() + j * size_;
      for (Index p = 0; p < size_; ++p) {
        for (Index k = 1; k < 4 && p + k < size_; ++k) {
          x[p + k] += entries_[4 * p + k] * x[p];
        }
      }
      for (Index p = size_ - 1; p >= 0; --p) {
        Value sum = entries_[4 * p] * x[p];
        for (Index k = 1; k < 4 && p + k < size_; ++k) {
          sum += entries_[4 * p + k] * x[p + k];
        }
        x[p] = sum;
      }
    }
  }

 private:
  /// Leaves 1 / D and the negated column of L in `column`, and updates the next three.
  void eliminate(Value* column, double spring, const double* link, bool fixed) {
    const Value pivot = column[0] + spring;
    negative_pivots_ += fixed || std::real(pivot) > 0 ? 0 : 1;
    Value inverse = 0;
    if (!fixed) {
      inverse = Eigen::numext::conj(pivot) * (1 / Eigen::numext::abs2(pivot));
    }
    const Value share = spring * inverse;
    for (Index s = 0; s < 3; ++s) {
      const Value coupling = column[1 + s];
      const Value multiplier = share * link[s] - coupling * inverse;
      const Value passed = fixed ? spring * link[s] : share * (column[0] * link[s] + coupling);
      for (Index r = s; r < 3; ++r) {
        column[4 * (1 + s) + r - s] += link[r] * passed + column[1 + r] * multiplier;
      }
      column[1 + s] = multiplier;
    }
    column[0] = inverse;
  }

  Index size_;
  std::vector<Value> entries_;
  Index negative_pivots_ = 0;
};

}  // namespace greyfit::detail
