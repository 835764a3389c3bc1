/// @file
/// The residuals of a fit, taken apart by output, and the noise that they show.
#pragma once

#include <functional>
#include <vector>

#include "greyfit/detail/numeric/autoregression.hpp"
#include "greyfit/detail/problem/loss_terms.hpp"
#include "greyfit/detail/problem/residual_rows.hpp"
#include "greyfit/estimate/objective.hpp"

namespace greyfit::detail {

/// Whether every value of every experiment is fitted.
GREYFIT_LAZY [[nodiscard]] bool skips_nothing(const Objective& objective);

/// Calls `visit(experiment, output, series)` for every series of residuals.
GREYFIT_LAZY void for_each_series(
    const Objective& objective, const std::vector<Eigen::VectorXd>& residuals,
    const std::function<void(Index, Index, const SeriesView&)>& visit);

/// The sum of squared residuals of each output.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd squares_by_output(
    const std::vector<Eigen::VectorXd>& residuals, Index outputs);

/// What a constant would leave unexplained: the sum of squares of each output's weighted
/// measurements about their mean in each experiment, which has a row.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd signal_squares_by_experiment(const Objective& objective);

/// The same for all experiments together.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd signal_squares(const Objective& objective);

/// The largest part[k] / whole[k], among those whose whole is not zero.
[[nodiscard]] double worst_share(const Eigen::VectorXd& part, const Eigen::VectorXd& whole);

/// The sd of each output's noise: from the mean square, or under a robust loss from the
/// median absolute residual, and enlarged for the `fitted` degrees of freedom.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd estimate_noise(
    const Objective& objective, const std::vector<Eigen::VectorXd>& residuals, const Loss& loss,
    Index fitted);

/// The root mean square of |predicted - measured|, with no weights, over the samples fitted.
GREYFIT_LAZY [[nodiscard]] double root_mean_square(const Objective& objective,
                                                   const std::vector<Eigen::VectorXd>& residuals);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/assess/residual_series-inl.hpp"
#endif
