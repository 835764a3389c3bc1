/// @file
/// The bodies of detail/solver/quadratic_model.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/solver/quadratic_model.hpp"

namespace greyfit::detail {

GREYFIT_INLINE Eigen::MatrixXd QuadraticModel::triangle() const {
  return factor.topLeftCorner(unknowns(), unknowns());
}

GREYFIT_INLINE Eigen::VectorXd QuadraticModel::projected_residual() const {
  return factor.col(unknowns()).head(unknowns());
}

GREYFIT_INLINE bool QuadraticModel::finite() const {
  return std::isfinite(cost) && all_finite(factor.data(), factor.size());
}

GREYFIT_INLINE double rank_tolerance(const Objective& objective) {
  return objective.exact_derivatives() ? 1e-12 : 1e-7;
}

GREYFIT_INLINE double standardise(JacobianBlock& block, const Eigen::VectorXd& noise_sd,
                                  const Loss& loss) {
  const Index last = block.rows.cols() - 1;
  const auto residuals = block.rows.col(last).head(block.size);
  if (loss.kind == Loss::Kind::squared && noise_sd.size() == 1 && noise_sd[0] == 1) {
    return residuals.squaredNorm();
  }
  double cost = 0;
  std::array<double, JacobianBlock::capacity> factors{};
  for (Index row = 0; row < block.size; ++row) {
    const double inverse_sd = 1 / noise_sd[block.outputs[row]];
    const LossTerms terms = loss_terms(loss, residuals[row] * inverse_sd);
    cost += terms.cost;
    factors[row] = terms.weight == 1 ? inverse_sd : inverse_sd * std::sqrt(terms.weight);
  }
  for (Index k = 0; k <= last; ++k) {
    block.rows.col(k).head(block.size).array() *= Eigen::ArrayXd::Map(factors.data(), block.size);
  }
  return cost;
}

[[nodiscard]] inline ExperimentBlock block_of_experiment(const Objective& objective,
                                                         const Eigen::VectorXd& values,
                                                         Index experiment,
                                                         const Eigen::VectorXd& noise_sd,
                                                         const Loss& loss) {
  const Measurements& data = objective.measurements(experiment);
  const Index last = std::ssize(objective.free_parameters(experiment));
  StreamingQr qr(last + 1);
  ExperimentBlock result{.factor = {}, .residuals = Eigen::VectorXd(std::ssize(data.values))};
  objective.stream_jacobian(values, experiment, [&](JacobianBlock& block) {
    for (Index row = 0; row < block.size; ++row) {
      const Index at = data.position(block.samples[row], block.outputs[row]);
      result.residuals[at * data.parts + (row & (data.parts - 1))] = block.rows(row, last);
    }
    result.cost += standardise(block, noise_sd, loss);
    qr.absorb(block.rows, block.size);
  });
  result.factor = qr.factor();
  return result;
}

GREYFIT_INLINE Eigen::MatrixXd spread_columns(const Eigen::MatrixXd& rows,
                                              std::span<const Index> own,
                                              std::span<const Index> all) {
  const Index extra = rows.cols() - std::ssize(own);
  Eigen::MatrixXd spread = Eigen::MatrixXd::Zero(rows.rows(), std::ssize(all) + extra);
  for (Index k = 0; k < rows.cols(); ++k) {
    const Index place = k < std::ssize(own) ? std::ranges::lower_bound(all, own[k]) - all.begin()
                                            : k - std::ssize(own) + std::ssize(all);
    spread.col(place) = rows.col(k);
  }
  return spread;
}

GREYFIT_INLINE QuadraticModel join_blocks(const Objective& objective,
                                          std::vector<ExperimentBlock> blocks) {
  const std::vector<Index> free = objective.free_parameters();
  QuadraticModel result;
  StreamingQr qr(std::ssize(free) + 1);
  for (Index experiment = 0; experiment < std::ssize(blocks); ++experiment) {
    ExperimentBlock& block = blocks[experiment];
    qr.add(spread_columns(block.factor, objective.free_parameters(experiment), free));
    result.cost += block.cost;
    result.residuals.push_back(std::move(block.residuals));
  }
  result.factor = qr.factor();
  return result;
}

GREYFIT_INLINE QuadraticModel quadratic_model(const Objective& objective,
                                              const Eigen::VectorXd& values,
                                              const Eigen::VectorXd& noise_sd, const Loss& loss,
                                              const AnyExecutor& executor) {
  const Index count = objective.experiment_count();
  return join_blocks(
      objective, parallel_map(count > 1 ? executor : AnyExecutor(), count, [&](Index experiment) {
        return block_of_experiment(objective, values, experiment, noise_sd, loss);
      }));
}

GREYFIT_INLINE bool has_prior_row(const Parameter& parameter) {
  const Prior::Kind kind = parameter.prior.kind();
  return !parameter.fixed && (kind == Prior::Kind::normal || kind == Prior::Kind::log_normal);
}

GREYFIT_INLINE Eigen::MatrixXd prior_rows(std::span<const Parameter> parameters,
                                          const Eigen::VectorXd& values) {
  const std::vector<Index> free = free_indices(parameters);
  const Index last = std::ssize(free);
  Eigen::MatrixXd rows =
      Eigen::MatrixXd::Zero(std::ranges::count_if(parameters, has_prior_row), last + 1);
  for (Index k = 0, row = 0; k < last; ++k) {
    if (!has_prior_row(parameters[free[k]])) {
      continue;
    }
    const Prior& prior = parameters[free[k]].prior;
    const double value = values[free[k]];
    const bool normal = prior.kind() == Prior::Kind::normal;
    const double position = normal ? value : std::log(value) + prior.scale() * prior.scale();
    rows(row, k) = (normal ? 1 : 1 / value) / prior.scale();
    rows(row++, last) = (position - prior.location()) / prior.scale();
  }
  return rows;
}

GREYFIT_INLINE void add_priors(QuadraticModel& model, std::span<const Parameter> parameters,
                               const Eigen::VectorXd& values) {
  if (std::ranges::any_of(parameters, has_prior_row)) {
    const Eigen::MatrixXd rows = prior_rows(parameters, values);
    StreamingQr qr(model.factor.cols());
    qr.add(model.factor);
    qr.add(rows);
    model.factor = qr.factor();
    model.cost += rows.col(model.unknowns()).squaredNorm();
  }
}

GREYFIT_INLINE void explain_failure(const Objective& objective, const Eigen::VectorXd& values) {
  const std::vector<Parameter>& parameters = objective.parameters();
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    const Measurements& data = objective.measurements(experiment);
    const std::vector<Index> free = objective.free_parameters(experiment);
    const Index last = std::ssize(free);
    objective.stream_jacobian(values, experiment, [&](const JacobianBlock& block) {
      for (Index row = 0; row < block.size; ++row) {
        for (Index k = last; k >= 0; --k) {
          if (!std::isfinite(block.rows(row, k))) {
            fail<EvaluationError>(
                k < last ? "the derivative by '" + parameters[free[k]].name + "' of " : "",
                "residual ", block.samples[row] + 1, " of output ", block.outputs[row] + 1, " of ",
                data.label, " is ", block.rows(row, k),
                " at the starting values; start where the model is defined");
          }
        }
      }
    });
  }
  for (Index i = 0; i < values.size(); ++i) {
    require(!has_prior_row(parameters[i]) || parameters[i].prior.log_density(values[i]) > -infinity,
            "the prior of '", parameters[i].name, "' rules out its starting value ", values[i]);
  }
  fail<EvaluationError>("the sum of squares overflows at the starting values; start closer");
}

}  // namespace greyfit::detail
