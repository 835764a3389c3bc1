/// @file
/// The local quadratic model of a problem, from one pass over its data.
///
/// For residuals r, in units of the noise, and their Jacobian J by the free
/// parameters, the pass yields the factor of [J r], as an ArrowFactor:
///
///     [ R  z ]       |J d + r|^2 = |R d + z|^2 + e^2  for any step d.
///     [ 0  e ]
#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "greyfit/core/batch.hpp"
#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/detail/problem/loss_terms.hpp"
#include "greyfit/detail/solver/arrow_factor.hpp"
#include "greyfit/estimate/objective.hpp"

namespace greyfit::detail {

struct QuadraticModel {
  ArrowFactor factor;  ///< Its columns are the free parameters in order, then the residual.
  double cost = 0;     ///< |r|^2, or the sum of the robust loss.
  std::vector<Eigen::VectorXd> residuals;  ///< Of each experiment, as Objective gives them.

  [[nodiscard]] bool finite() const;
};

auto fields(MaybeConst<QuadraticModel> auto& item) {
  return std::tie(item.factor, item.cost, item.residuals);
}

/// One experiment's part of a QuadraticModel.
struct ExperimentBlock {
  Eigen::MatrixXd factor;  ///< Its columns are the experiment's free parameters, then the residual.
  double cost = 0;
  Eigen::VectorXd residuals;

  auto fields() { return std::tie(factor, cost, residuals); }
};

/// Singular values of the scaled Jacobian below this share of the largest are rounding error, or
/// the error of finite differences.
[[nodiscard]] double rank_tolerance(const Objective& objective);

/// Divides a block by the noise and by the robust weights, and returns its cost.
GREYFIT_LAZY double standardise(JacobianBlock& block, const Eigen::VectorXd& noise_sd,
                                const Loss& loss);

/// Joins a factor for each experiment, with the columns of ExperimentBlock::factor. A few
/// unknowns are all taken as shared, since blocks would then save nothing.
GREYFIT_LAZY [[nodiscard]] ArrowFactor join_factors(const Objective& objective,
                                                    std::span<const Eigen::MatrixXd> factors);

/// The data's part of the quadratic model, from a block for each experiment.
GREYFIT_LAZY [[nodiscard]] QuadraticModel join_blocks(const Objective& objective,
                                                      std::vector<ExperimentBlock> blocks);

/// The data's part of the quadratic model; priors are not in it.
/// @throws EvaluationError if the model does. A model that gives NaN makes it not finite().
GREYFIT_LAZY [[nodiscard]] QuadraticModel quadratic_model(const Objective& objective,
                                                          const Eigen::VectorXd& values,
                                                          const Eigen::VectorXd& noise_sd,
                                                          const Loss& loss = {},
                                                          const AnyExecutor& executor = {});

[[nodiscard]] bool has_prior_row(const Parameter& parameter);

/// The residual of each free parameter's prior and its derivative, or zeros unless that is normal
/// or log-normal. Half the square of a residual is minus the log density, up to a constant.
struct PriorRows {
  Eigen::VectorXd slopes;
  Eigen::VectorXd residuals;
};

GREYFIT_LAZY [[nodiscard]] PriorRows prior_rows(std::span<const Parameter> parameters,
                                                const Eigen::VectorXd& values);

GREYFIT_LAZY void add_priors(QuadraticModel& model, std::span<const Parameter> parameters,
                             const Eigen::VectorXd& values);

/// Says which residual or derivative is not finite at `values`.
GREYFIT_LAZY [[noreturn]] void explain_failure(const Objective& objective,
                                               const Eigen::VectorXd& values);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/solver/quadratic_model-inl.hpp"
#endif
