/// @file
/// The Cholesky factor of a matrix of a few rows, A = L L'.
///
/// Samplers factor such matrices millions of times. At that size Eigen's LLT spends most of its
/// time, at run time and in the compiler, on blocking that never applies.
#pragma once

#include <cmath>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

class SmallCholesky {
 public:
  SmallCholesky() = default;
  GREYFIT_LAZY explicit SmallCholesky(const Eigen::MatrixXd& matrix) { compute(matrix); }

  /// Reads the upper triangle, and allocates nothing if the size is as before.
  GREYFIT_LAZY void compute(const Eigen::MatrixXd& matrix) {
    upper_.setZero(matrix.rows(), matrix.rows());
    inverse_diagonal_.resize(matrix.rows());
    for (Index i = 0; i < matrix.rows(); ++i) {
      for (Index j = 0; j <= i; ++j) {
        double rest = matrix(j, i);
        for (Index k = 0; k < j; ++k) {
          rest -= upper_(k, i) * upper_(k, j);
        }
        upper_(j, i) = j < i ? rest * inverse_diagonal_[j] : std::sqrt(rest);
      }
      inverse_diagonal_[i] = 1 / upper_(i, i);
    }
  }

  GREYFIT_LAZY [[nodiscard]] bool positive_definite() const {
    return inverse_diagonal_.allFinite();
  }
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd lower() const { return upper_.transpose(); }

  /// Replaces each row b of `rows` by the solution of L x = b.
  void solve_lower(Eigen::Ref<Eigen::MatrixXd> rows) const {
    for (Index i = 0; i < upper_.rows(); ++i) {
      for (Index row = 0; row < rows.rows(); ++row) {
        double rest = rows(row, i);
        for (Index k = 0; k < i; ++k) {
          rest -= upper_(k, i) * rows(row, k);
        }
        rows(row, i) = rest * inverse_diagonal_[i];
      }
    }
  }

  /// Replaces each row b of `rows` by the solution of L'x = b.
  void solve_upper(Eigen::Ref<Eigen::MatrixXd> rows) const {
    for (Index i = upper_.rows() - 1; i >= 0; --i) {
      for (Index row = 0; row < rows.rows(); ++row) {
        double rest = rows(row, i);
        for (Index k = i + 1; k < upper_.rows(); ++k) {
          rest -= upper_(i, k) * rows(row, k);
        }
        rows(row, i) = rest * inverse_diagonal_[i];
      }
    }
  }

 private:
  Eigen::MatrixXd upper_;
  Eigen::VectorXd inverse_diagonal_;
};

/// A vector as the one row that SmallCholesky solves for.
GREYFIT_LAZY [[nodiscard]] inline Eigen::Map<Eigen::MatrixXd> as_row(Eigen::VectorXd& vector) {
  return {vector.data(), 1, vector.size()};
}

}  // namespace greyfit::detail
