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

GREYFIT_INLINE bool QuadraticModel::finite() const {
  return std::isfinite(cost) && factor.finite();
}

GREYFIT_INLINE double rank_tolerance(const Objective& objective) {
  return objective.exact_derivatives() ? 1e-12 : 1e-7;
}

GREYFIT_LAZY double standardise(JacobianBlock& block, const Eigen::VectorXd& noise_sd,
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

GREYFIT_LAZY [[nodiscard]] inline ExperimentBlock block_of_experiment(
    const Objective& objective, const Eigen::VectorXd& values, Index experiment,
    const Eigen::VectorXd& noise_sd, const Loss& loss) {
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

/// How many of the free parameters, which come first, are not left to their experiment's block.
[[nodiscard]] inline Index count_shared(const Objective& objective, std::span<const Index> free) {
  constexpr Index most_without_blocks = 24;  // One SVD of so many is as quick.
  const auto shared = std::ranges::count_if(
      free, [&](Index i) { return !objective.parameters()[i].per_experiment; });
  return objective.experiment_count() > 1 && std::ssize(free) - shared > most_without_blocks
             ? shared
             : std::ssize(free);
}

GREYFIT_LAZY ArrowFactor join_factors(const Objective& objective,
                                      std::span<const Eigen::MatrixXd> factors) {
  const std::vector<Index> free = objective.free_parameters();
  if (factors.size() == 1 && factors[0].rows() == factors[0].cols() &&
      factors[0].isUpperTriangular(0) && objective.free_parameters(0) == free) {
    return {factors[0]};
  }
  const Index shared = count_shared(objective, free);
  ArrowFactor joined;
  StreamingQr common(shared + 1);
  for (Index experiment = 0; experiment < std::ssize(factors); ++experiment) {
    const Eigen::MatrixXd& factor = factors[experiment];
    std::vector<Index> places = objective.free_parameters(experiment);
    for (Index& place : places) {
      place = std::ranges::lower_bound(free, place) - free.begin();
    }
    const Index own = std::ranges::count_if(places, [&](Index place) { return place >= shared; });
    Eigen::MatrixXd rows = Eigen::MatrixXd::Zero(factor.rows(), own + shared + 1);
    for (Index k = 0, next_own = 0; k < std::ssize(places); ++k) {
      rows.col(places[k] < shared ? own + places[k] : next_own++) = factor.col(k);
    }
    rows.col(own + shared) = factor.col(std::ssize(places));
    if (own > 0) {
      const Eigen::MatrixXd eliminated = triangular_factor(rows);
      joined.own.emplace_back(eliminated.topRows(own));
      rows = eliminated.bottomRightCorner(shared + 1, shared + 1);
    }
    common.add(rows);
  }
  joined.shared = common.factor();
  return joined;
}

GREYFIT_LAZY QuadraticModel join_blocks(const Objective& objective,
                                        std::vector<ExperimentBlock> blocks) {
  QuadraticModel result;
  std::vector<Eigen::MatrixXd> factors;
  factors.reserve(blocks.size());
  for (ExperimentBlock& block : blocks) {
    factors.push_back(std::move(block.factor));
    result.cost += block.cost;
    result.residuals.push_back(std::move(block.residuals));
  }
  result.factor = join_factors(objective, factors);
  return result;
}

GREYFIT_LAZY QuadraticModel quadratic_model(const Objective& objective,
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

GREYFIT_LAZY PriorRows prior_rows(std::span<const Parameter> parameters,
                                  const Eigen::VectorXd& values) {
  const std::vector<Index> free = free_indices(parameters);
  PriorRows rows{Eigen::VectorXd::Zero(std::ssize(free)), Eigen::VectorXd::Zero(std::ssize(free))};
  for (Index k = 0; k < std::ssize(free); ++k) {
    if (!has_prior_row(parameters[free[k]])) {
      continue;
    }
    const Prior& prior = parameters[free[k]].prior;
    const double value = values[free[k]];
    const bool normal = prior.kind() == Prior::Kind::normal;
    const double position = normal ? value : std::log(value) + prior.scale() * prior.scale();
    rows.slopes[k] = (normal ? 1 : 1 / value) / prior.scale();
    rows.residuals[k] = (position - prior.location()) / prior.scale();
  }
  return rows;
}

GREYFIT_LAZY void add_priors(QuadraticModel& model, std::span<const Parameter> parameters,
                             const Eigen::VectorXd& values) {
  if (std::ranges::any_of(parameters, has_prior_row)) {
    const PriorRows rows = prior_rows(parameters, values);
    model.factor.add_diagonal(rows.slopes, rows.residuals);
    model.cost += rows.residuals.squaredNorm();
  }
}

GREYFIT_LAZY void explain_failure(const Objective& objective, const Eigen::VectorXd& values) {
  const std::vector<Parameter>& parameters = objective.parameters();
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    const Measurements& data = objective.measurements(experiment);
    const std::vector<Index> free = objective.free_parameters(experiment);
    const Index last = std::ssize(free);
    objective.stream_jacobian(values, experiment, [&](const JacobianBlock& block) {
      for (Index row = 0; row < block.size; ++row) {
        for (Index k = last; k >= 0; --k) {
          // Duals give a vertical slope as a number whose square overflows.
          const double entry = block.rows(row, k);
          const double size = k < last && std::isinf(entry * entry) ? entry * infinity : entry;
          if (!std::isfinite(size)) {
            fail<EvaluationError>(
                k < last ? "the derivative by '" + parameters[free[k]].name + "' of " : "",
                "residual ", block.samples[row] + 1, " of output ", block.outputs[row] + 1, " of ",
                data.label, " is ", size,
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
