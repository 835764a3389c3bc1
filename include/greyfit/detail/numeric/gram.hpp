/// @file
/// Triangular factors from sums of products. They cost a quarter of what reflections do, but lose
/// twice the digits, so a caller checks the result and goes back to QR where it must.
#pragma once

#include "greyfit/detail/numeric/wide.hpp"

namespace greyfit::detail {

/// Cholesky's R, where R'R has the upper triangle of `products`. Columns may depend on one another.
[[nodiscard]] Eigen::MatrixXd factor_of_products(Eigen::MatrixXd products);

/// Whether the first columns of such a factor are so far from dependent that their covariance has
/// six digits. `squares` has, for each, the sum that its rounding errors are a share of.
[[nodiscard]] bool keeps_its_digits(const Eigen::MatrixXd& factor, const Eigen::VectorXd& squares);

/// What a LaneQr is, by sums of products.
class LaneGram {
 public:
  LaneGram(Index columns, Index lanes)
      : columns_(columns), lanes_(lanes), sums_(columns * columns * lanes) {}

  GREYFIT_LAZY void absorb(const double* rows, Index count, Index active);

  [[nodiscard]] Eigen::MatrixXd factor(Index lane) const;

 private:
  Index columns_;
  Index lanes_;
  AlignedDoubles sums_;
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/numeric/gram-inl.hpp"
#endif
