/// @file
/// The local quadratic model of a problem, from one pass over its data.
///
/// For residuals r, in units of the noise, and their Jacobian J by the free
/// parameters, the pass yields the triangular factor of [J r]:
///
///     [ R  z ]       |J d + r|^2 = |R d + z|^2 + e^2  for any step d.
///     [ 0  e ]
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/detail/core/batch.hpp"
#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/estimate/loss.hpp"
#include "greyfit/estimate/objective.hpp"

namespace greyfit::detail {

struct Linearisation {
  Eigen::MatrixXd factor;  ///< Its columns are the free parameters in order, then the residual.
  double cost = 0;         ///< |r|^2, or the sum of the robust loss.
  std::vector<Eigen::VectorXd> residuals;  ///< Of each experiment, as Objective gives them.

  [[nodiscard]] Index unknowns() const { return factor.cols() - 1; }
  [[nodiscard]] Eigen::MatrixXd triangle() const { return corner(factor, unknowns(), unknowns()); }
  [[nodiscard]] Eigen::VectorXd projected_residual() const {
    return as_vector(std::span(column_data(factor, unknowns()), unknowns()));
  }
  [[nodiscard]] Eigen::VectorXd column_norms() const { return norms_of_columns(triangle()); }
  [[nodiscard]] bool finite() const {
    return std::isfinite(cost) && all_finite(factor.data(), factor.size());
  }
};

auto fields(MaybeConst<Linearisation> auto& item) {
  return std::tie(item.factor, item.cost, item.residuals);
}

/// Divides a block by the noise and by the robust weights, and returns its cost.
inline double standardise(JacobianBlock& block, const Eigen::VectorXd& noise_sd, const Loss& loss) {
  const Index last = block.rows.cols() - 1;
  double* residuals = column_data(block.rows, last);
  if (loss.kind == Loss::Kind::squared && noise_sd.size() == 1 && noise_sd[0] == 1) {
    return dot(residuals, residuals, block.size);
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
    double* column = column_data(block.rows, k);
    std::transform(column, column + block.size, factors.begin(), column, std::multiplies{});
  }
  return cost;
}

/// Its columns are ObjectiveAccess::free_in(), then the residual.
[[nodiscard]] inline Linearisation linearise_experiment(const Objective& objective,
                                                        const Eigen::VectorXd& values,
                                                        Index experiment,
                                                        const Eigen::VectorXd& noise_sd,
                                                        const Loss& loss) {
  const Observed& data = ObjectiveAccess::observed(objective, experiment);
  const Index last = std::ssize(ObjectiveAccess::free_in(objective, experiment));
  StreamingQr qr(last + 1);
  Linearisation result;
  Eigen::VectorXd& residuals = result.residuals.emplace_back(std::ssize(data.values));
  ObjectiveAccess::stream(objective, values, experiment, [&](JacobianBlock& block) {
    for (Index row = 0; row < block.size; ++row) {
      const Index at = data.position(block.samples[row], block.outputs[row]);
      residuals[at * data.parts + (row & (data.parts - 1))] = block.rows(row, last);
    }
    result.cost += standardise(block, noise_sd, loss);
    qr.absorb(block.rows, block.size);
  });
  result.factor = qr.factor();
  return result;
}

/// Moves columns that belong to the parameters `own` to their places among `all`.
/// Columns beyond those stay at the end.
[[nodiscard]] inline Eigen::MatrixXd spread_columns(const Eigen::MatrixXd& rows,
                                                    std::span<const Index> own,
                                                    std::span<const Index> all) {
  const Index extra = rows.cols() - std::ssize(own);
  Eigen::MatrixXd spread = Eigen::MatrixXd::Zero(rows.rows(), std::ssize(all) + extra);
  for (Index k = 0; k < rows.cols(); ++k) {
    const Index place = k < std::ssize(own) ? std::ranges::lower_bound(all, own[k]) - all.begin()
                                            : k - std::ssize(own) + std::ssize(all);
    std::copy_n(column_data(rows, k), rows.rows(), column_data(spread, place));
  }
  return spread;
}

/// The data's part of the quadratic model; priors are not in it.
/// @throws EvaluationError if the model does. A model that gives NaN makes it not finite().
[[nodiscard]] inline Linearisation linearise(const Objective& objective,
                                             const Eigen::VectorXd& values,
                                             const Eigen::VectorXd& noise_sd, const Loss& loss = {},
                                             const AnyExecutor& executor = {}) {
  const auto one = [&](Index experiment) {
    return linearise_experiment(objective, values, experiment, noise_sd, loss);
  };
  const std::vector<Index> free = free_indices(objective.parameters());
  std::vector<Linearisation> parts;
  if (objective.experiment_count() > 1) {
    parts = run_batch(executor, objective.experiment_count(), one);
  } else if (parts.push_back(one(0)); ObjectiveAccess::free_in(objective, 0) == free) {
    return std::move(parts.front());
  }
  Linearisation result;
  StreamingQr qr(std::ssize(free) + 1);
  for (Index experiment = 0; experiment < std::ssize(parts); ++experiment) {
    Linearisation& part = parts[experiment];
    qr.add(spread_columns(part.factor, ObjectiveAccess::free_in(objective, experiment), free));
    result.cost += part.cost;
    result.residuals.push_back(std::move(part.residuals.front()));
  }
  result.factor = qr.factor();
  return result;
}

[[nodiscard]] inline bool has_prior_row(const Parameter& parameter) {
  const Prior::Kind kind = parameter.prior.kind();
  return !parameter.fixed && (kind == Prior::Kind::normal || kind == Prior::Kind::log_normal);
}

/// A row of [J r] for each normal or log-normal prior: half the square of its
/// residual is minus the log density, up to a constant.
[[nodiscard]] inline Eigen::MatrixXd prior_rows(std::span<const Parameter> parameters,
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

inline void add_priors(Linearisation& model, std::span<const Parameter> parameters,
                       const Eigen::VectorXd& values) {
  if (std::ranges::any_of(parameters, has_prior_row)) {
    const Eigen::MatrixXd rows = prior_rows(parameters, values);
    StreamingQr qr(model.factor.cols());
    qr.add(model.factor);
    qr.add(rows);
    model.factor = qr.factor();
    const double* residuals = column_data(rows, model.unknowns());
    model.cost += dot(residuals, residuals, rows.rows());
  }
}

/// Says which residual or derivative is not finite at `values`.
[[noreturn]] inline void explain_failure(const Objective& objective,
                                         const Eigen::VectorXd& values) {
  const std::vector<Parameter>& parameters = objective.parameters();
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    const Observed& data = ObjectiveAccess::observed(objective, experiment);
    const std::vector<Index> free = ObjectiveAccess::free_in(objective, experiment);
    const Index last = std::ssize(free);
    ObjectiveAccess::stream(objective, values, experiment, [&](const JacobianBlock& block) {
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
