/// @file
/// What the estimators of a population return.
#pragma once

#include <vector>

#include "greyfit/core/posterior.hpp"

namespace greyfit {

/// `value`, `sd`, `covariance` and `draws` describe a new specimen; the draws lie within the first
/// specimen's bounds. Parameters that each experiment has for itself are not among them. `rmse`,
/// `observations` and the like are those of the specimens' fits together.
struct Population : Posterior {
  std::vector<Estimate> specimens{};  ///< Each specimen's fit by itself, in the order given.
  Eigen::MatrixXd specimen_values{};  ///< The method's estimate of each specimen, in rows.
  Eigen::VectorXd standard_error{};   ///< Of the population's mean, for each parameter.
};

}  // namespace greyfit
