/// @file
/// The eigenvectors of a symmetric matrix, by the decomposition that fits already compile.
#pragma once

#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/scaled_svd.hpp"

namespace greyfit::detail {

struct PrincipalAxes {
  Eigen::MatrixXd directions;  ///< Orthonormal columns.
  Eigen::VectorXd sizes;       ///< The magnitudes of the eigenvalues, largest first.
};

/// The matrix must be finite.
[[nodiscard]] inline PrincipalAxes principal_axes(const Eigen::MatrixXd& symmetric) {
  const Index size = symmetric.rows();
  const ScaledSvd svd(symmetric, Eigen::VectorXd::Ones(size), 0);
  PrincipalAxes axes{Eigen::MatrixXd(size, size), svd.singular_values()};
  axes.directions.leftCols(svd.rank()) = svd.range();
  axes.directions.rightCols(size - svd.rank()) = svd.null_space();
  return axes;
}

}  // namespace greyfit::detail
