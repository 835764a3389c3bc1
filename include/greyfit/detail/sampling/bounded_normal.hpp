/// @file
/// Draws from a multivariate normal that is cut off by bounds, or reshaped by another factor.
#pragma once

#include <functional>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail {

/// A matrix S with S S' = covariance, which may be singular and mix any units.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd covariance_root(const Eigen::MatrixXd& covariance);

/// One step of elliptical slice sampling (Murray, Adams and MacKay, 2010), which leaves a normal
/// times exp(log_factor) unchanged. `deviate` is a fresh draw from that normal, less its mean.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd elliptical_step(
    const Eigen::VectorXd& present, const Eigen::VectorXd& mean, const Eigen::VectorXd& deviate,
    const std::function<double(const Eigen::VectorXd&)>& log_factor, Random& random);

/// A draw from N(mean, root root') within bounds that hold the mean. It is exact, by rejection,
/// unless the bounds leave under about 1% of the normal; then it ends a short Markov chain.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd bounded_normal(const Eigen::VectorXd& mean,
                                                          const Eigen::MatrixXd& root,
                                                          const std::vector<Interval>& bounds,
                                                          Random& random);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/sampling/bounded_normal-inl.hpp"
#endif
