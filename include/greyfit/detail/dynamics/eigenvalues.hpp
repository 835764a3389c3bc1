/// @file
/// The eigenvalues of a real matrix, by the code that poles() compiles once.
#pragma once

#include "greyfit/analysis/state_space.hpp"

namespace greyfit::detail {

/// Of a matrix that is finite, by rising size.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXcd poles_of(const Eigen::MatrixXd& a) {
  return poles({a, Eigen::MatrixXd(a.rows(), 0), Eigen::MatrixXd(0, a.rows())});
}

}  // namespace greyfit::detail
