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

namespace greyfit::detail {

class StreamingQr {
 public:
  explicit StreamingQr(Index columns) : factor_(Eigen::MatrixXd::Zero(columns, columns)) {}

  /// Takes in the rows, using them as workspace.
  void absorb(Eigen::Ref<Eigen::MatrixXd> rows) {
    for (Index j = 0; j < factor_.cols(); ++j) {
      const auto pivot = rows.col(j);
      const double below = pivot.squaredNorm();
      if (below == 0) {
        continue;
      }
      const double diagonal = factor_(j, j);
      const double length = -std::copysign(std::sqrt(diagonal * diagonal + below), diagonal);
      const double head = diagonal - length;  // The reflector is (head, pivot).
      const double inverse_length = 1 / length;
      const double inverse_head = 1 / head;
      for (Index k = j + 1; k < factor_.cols(); ++k) {
        const double change = (factor_(j, k) * head + pivot.dot(rows.col(k))) * inverse_length;
        factor_(j, k) += change;
        rows.col(k) += (change * inverse_head) * pivot;
      }
      factor_(j, j) = length;
    }
  }

  /// Takes in a copy of the rows, in blocks that stay in the cache.
  void add(const Eigen::Ref<const Eigen::MatrixXd>& rows) {
    constexpr Index block = 128;
    Eigen::MatrixXd workspace;
    for (Index first = 0; first < rows.rows(); first += block) {
      workspace = rows.middleRows(first, std::min(block, rows.rows() - first));
      absorb(workspace);
    }
  }

  /// R: upper triangular, with R'R = A'A.
  [[nodiscard]] const Eigen::MatrixXd& factor() const { return factor_; }

 private:
  Eigen::MatrixXd factor_;
};

/// The triangular factor of a matrix that is already in memory.
[[nodiscard]] inline Eigen::MatrixXd triangular_factor(
    const Eigen::Ref<const Eigen::MatrixXd>& rows) {
  StreamingQr qr(rows.cols());
  qr.add(rows);
  return qr.factor();
}

}  // namespace greyfit::detail
