/// @file
/// The triangular factor of a tall matrix that is seen a few rows at a time.
///
/// For A = Q R, each block of rows is stacked under R and annihilated by
/// Householder reflections. Memory does not grow with the rows, and unlike the
/// normal equations the condition number is not squared. If the last column of A
/// is a right-hand side b, then the last column of R holds Q'b, and its last
/// entry is the norm of the least-squares residual, up to sign.
#pragma once

#include <algorithm>
#include <cmath>

#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/dense.hpp"

namespace greyfit::detail {

class StreamingQr {
 public:
  explicit StreamingQr(Index columns) : factor_(Eigen::MatrixXd::Zero(columns, columns)) {}

  /// Takes in the first `count` rows, using them as workspace.
  void absorb(Eigen::MatrixXd& rows, Index count) {
    for (Index j = 0; j < factor_.cols(); ++j) {
      const double* pivot = column_data(rows, j);
      const double below = dot(pivot, pivot, count);
      if (below == 0) {
        continue;
      }
      const double diagonal = factor_(j, j);
      const double length = -std::copysign(std::sqrt(diagonal * diagonal + below), diagonal);
      const double head = diagonal - length;  // The reflector is (head, pivot).
      const double inverse_length = 1 / length;
      const double inverse_head = 1 / head;
      for (Index k = j + 1; k < factor_.cols(); ++k) {
        double* other = column_data(rows, k);
        const double change = (factor_(j, k) * head + dot(pivot, other, count)) * inverse_length;
        factor_(j, k) += change;
        add_scaled(other, change * inverse_head, pivot, count);
      }
      factor_(j, j) = length;
    }
  }

  /// Takes in a copy of the rows, in blocks that stay in the cache. Columns beyond the
  /// factor's are ignored.
  void add(const Eigen::MatrixXd& rows) {
    Eigen::MatrixXd workspace(std::min<Index>(128, rows.rows()), factor_.cols());
    for (Index first = 0; first < rows.rows(); first += workspace.rows()) {
      const Index count = std::min(workspace.rows(), rows.rows() - first);
      for (Index k = 0; k < workspace.cols(); ++k) {
        std::copy_n(column_data(rows, k) + first, count, column_data(workspace, k));
      }
      absorb(workspace, count);
    }
  }

  /// R: upper triangular, with R'R = A'A.
  [[nodiscard]] const Eigen::MatrixXd& factor() const { return factor_; }

 private:
  Eigen::MatrixXd factor_;
};

/// The triangular factor of a matrix that is already in memory.
[[nodiscard]] inline Eigen::MatrixXd triangular_factor(const Eigen::MatrixXd& rows) {
  StreamingQr qr(rows.cols());
  qr.add(rows);
  return qr.factor();
}

}  // namespace greyfit::detail
