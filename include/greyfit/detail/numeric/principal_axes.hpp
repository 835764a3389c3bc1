/// @file
/// The eigenvectors of a symmetric matrix, most important first.
#pragma once

#include <Eigen/Eigenvalues>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

struct PrincipalAxes {
  Eigen::MatrixXd directions;  ///< Orthonormal columns.
  Eigen::VectorXd sizes;       ///< The eigenvalues, largest first.
};

/// The matrix must be finite, and positive semidefinite but for rounding.
GREYFIT_LAZY [[nodiscard]] inline PrincipalAxes principal_axes(const Eigen::MatrixXd& symmetric) {
  if (symmetric.size() == 0) {
    return {};
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> eigen(symmetric);
  return {eigen.eigenvectors().rowwise().reverse(), eigen.eigenvalues().reverse().cwiseMax(0)};
}

}  // namespace greyfit::detail
