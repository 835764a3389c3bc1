/// @file
/// Error bars for residuals that are correlated along the axis.
///
/// With noise of covariance S, least squares has the covariance
///
///     (J'J)^-1 J'S J (J'J)^-1.
///
/// Each series of residuals is modelled as white noise through an autoregressive
/// filter H, so that J'S J = (H J)'(H J): the filter runs down the columns of J as
/// they stream by, and neither S nor J is stored. Series are taken to be
/// independent of one another.
#pragma once

#include <vector>

#include "greyfit/detail/assess/residual_series.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/detail/solver/arrow_svd.hpp"
#include "greyfit/detail/solver/quadratic_model.hpp"

namespace greyfit::detail {

GREYFIT_LAZY [[nodiscard]] WhitenessTest test_whiteness(
    const Objective& objective, const std::vector<Eigen::VectorXd>& residuals,
    const Eigen::VectorXd& noise_sd, const Loss& loss, const AnyExecutor& executor = {});

/// The residuals, to first order, at a draw from the covariance sd^2 W W'; see fit_colours_noise().
GREYFIT_LAZY [[nodiscard]] std::vector<Eigen::VectorXd> residuals_at_draw(
    const Objective& objective, const Eigen::VectorXd& values,
    std::vector<Eigen::VectorXd> residuals, const ArrowColumns& root, double sd);

/// The factor of gain^2 J'S J over the free parameters, from one more pass. Its residual is 0.
GREYFIT_LAZY [[nodiscard]] ArrowFactor coloured_factor(
    const Objective& objective, const Eigen::VectorXd& values,
    const std::vector<Eigen::VectorXd>& residuals, const Eigen::VectorXd& noise_sd,
    const Loss& loss, double gain, const AnyExecutor& executor);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/assess/correlated_noise-inl.hpp"
#endif
