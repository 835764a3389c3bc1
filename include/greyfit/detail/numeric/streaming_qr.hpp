/// @file
/// The triangular factor of a tall matrix that is seen a few rows at a time.
///
/// For A = Q R, each block of rows is stacked under R and annihilated by
/// Householder reflections. Memory does not grow with the rows, and unlike the
/// normal equations the condition number is not squared. If the last column of A
/// is a right-hand side b, then the last column of R holds Q'b, and its last
/// entry is the norm of the least-squares residual, up to sign.
#pragma once

#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/tall.hpp"

namespace greyfit::detail {

class StreamingQr {
 public:
  GREYFIT_LAZY explicit StreamingQr(Index columns)
      : factor_(Eigen::MatrixXd::Zero(columns, columns)) {}

  /// Takes in the first `count` rows, using them as workspace.
  GREYFIT_LAZY void absorb(Eigen::MatrixXd& rows, Index count);

  /// Takes in a copy of the rows, in blocks that stay in the cache. Columns beyond the
  /// factor's are ignored.
  GREYFIT_LAZY void add(const Eigen::MatrixXd& rows);

  /// R: upper triangular, with R'R = A'A.
  [[nodiscard]] const Eigen::MatrixXd& factor() const { return factor_; }

 private:
  Eigen::MatrixXd factor_;
};

/// The triangular factor of a matrix that is already in memory.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd triangular_factor(const Eigen::MatrixXd& rows);

/// The same for columns of so many rows.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd triangular_factor(const Columns& columns, Index rows);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/numeric/streaming_qr-inl.hpp"
#endif
