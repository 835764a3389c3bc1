/// @file
/// The covariance of the free parameters in a form that is as small as their ArrowFactor:
///
///     U U' - V V' + a block for the own unknowns of each experiment.
#pragma once

#include <span>
#include <vector>

#include "greyfit/detail/solver/arrow_svd.hpp"

namespace greyfit::detail {

class Covariance {
 public:
  /// sd^2 W W'.
  GREYFIT_LAZY Covariance(const ArrowColumns& root, double sd);

  /// The sandwich W W' F'F W W', where F has the blocks of W.
  GREYFIT_LAZY Covariance(const ArrowColumns& root, const ArrowFactor& filling);

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd sds() const;

  /// The whole matrix for `size` parameters. Unknown k has the row and column places[k], or none if
  /// that is negative.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd dense(Index size, std::span<const Index> places) const;

 private:
  Eigen::MatrixXd plus_;
  Eigen::MatrixXd minus_;
  std::vector<Eigen::MatrixXd> own_;
  Index shared_;  ///< The unknowns before the first block.
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/assess/covariance-inl.hpp"
#endif
