/// @file
/// The bodies of detail/solver/fitter.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/solver/fitter.hpp"

namespace greyfit::detail {

GREYFIT_INLINE bool needs_reweighting(const Objective& objective, const Loss& loss) {
  return objective.noise().size() == 0 &&
         (objective.outputs() > 1 || loss.kind != Loss::Kind::squared ||
          std::ranges::any_of(objective.parameters(), has_prior_row));
}

GREYFIT_LAZY Eigen::VectorXd gather(const Eigen::VectorXd& all, std::span<const Index> at) {
  Eigen::VectorXd some(std::ssize(at));
  std::ranges::transform(at, some.begin(), [&](Index i) { return all[i]; });
  return some;
}

GREYFIT_INLINE Eigen::VectorXd scatter(Eigen::VectorXd all, std::span<const Index> at,
                                       const Eigen::VectorXd& some) {
  for (Index k = 0; k < some.size(); ++k) {
    all[at[k]] = some[k];
  }
  return all;
}

GREYFIT_INLINE TrustRegionOptions bounds_of(std::span<const Parameter> parameters,
                                            std::span<const Index> free) {
  TrustRegionOptions options{Eigen::VectorXd(std::ssize(free)), Eigen::VectorXd(std::ssize(free))};
  for (Index k = 0; k < std::ssize(free); ++k) {
    options.lower[k] = parameters[free[k]].lower;
    options.upper[k] = parameters[free[k]].upper;
    options.logarithmic.push_back(parameters[free[k]].log_scale);
  }
  return options;
}

GREYFIT_LAZY Fitter::Fitter(const Objective& objective, const FitSettings& settings)
    : objective_(objective),
      settings_(settings),
      free_(objective.free_parameters()),
      options_(bounds_of(objective.parameters(), free_)) {
  options_.tolerance = settings.tolerance;
  options_.precision = settings.precision;
  options_.rank_tolerance = rank_tolerance(objective);
  options_.degrees_of_freedom = objective.observations().sum() - static_cast<double>(free_.size());
  options_.go_on = settings.go_on;
  options_.foresight = settings.foresight && settings.linear.empty();
  options_.rounded = settings.rounded;
  Eigen::VectorXd linear = Eigen::VectorXd::Zero(std::ssize(objective.parameters()));
  for (const Index i : settings.linear) {
    linear[i] = objective.parameters()[i].log_scale ? 0 : 1;
  }
  linear_ = gather(linear, free_);
}

GREYFIT_LAZY Fit Fitter::descend(const Eigen::VectorXd& start) {
  fit_ = Fit();
  fit_.values = start;
  fit_.trust = settings_.trust;
  fit_.noise_sd = objective_.noise();
  if (needs_reweighting(objective_, settings_.loss)) {
    reweight();
  } else {
    if (fit_.noise_sd.size() == 0) {
      fit_.noise_sd = Eigen::VectorXd::Ones(1);
    }
    minimise();
    fit_.merit = fit_.model.cost;
  }
  return std::move(fit_);
}

GREYFIT_LAZY void Fitter::reweight() {
  const Eigen::VectorXd& counts = objective_.observations();
  const Eigen::VectorXd signal = signal_squares(objective_);
  const auto noise_in = [&](const std::vector<Eigen::VectorXd>& residuals) {
    Eigen::VectorXd sd = estimate_noise(objective_, residuals, settings_.loss, std::ssize(free_));

    for (Index k = 0; k < sd.size(); ++k) {
      sd[k] = std::max(
          {sd[k], least_noise_share * std::sqrt(signal[k] / (1 + counts[k])), least_noise});
    }
    return sd;
  };
  std::vector<Eigen::VectorXd> residuals;
  for (Index experiment = 0; experiment < objective_.experiment_count(); ++experiment) {
    const Eigen::VectorXd& own =
        residuals.emplace_back(objective_.residuals(fit_.values, experiment));
    if (!all_finite(own.data(), own.size())) {
      explain_failure(objective_, fit_.values);
    }
  }
  Eigen::VectorXd noise_sd = noise_in(std::exchange(residuals, {}));
  // Weights that are out by a share move a fit by a few times that share of an sd.
  const double settled_noise = std::clamp(settings_.precision / 10, 1e-3, 0.02);
  bool settled = false;
  for (int round = 0; round < most_rounds && !settled; ++round) {
    fit_.noise_sd = noise_sd;
    minimise();
    if (fit_.outcome == Outcome::cancelled) {
      break;
    }
    noise_sd = noise_in(fit_.model.residuals);
    settled = true;
    for (Index k = 0; k < noise_sd.size(); ++k) {
      settled = settled && std::abs(noise_sd[k] / fit_.noise_sd[k] - 1) < settled_noise;
      // A median can jump to and fro between two samples; halving the change stops that.
      noise_sd[k] = round < undamped_rounds ? noise_sd[k] : (noise_sd[k] + fit_.noise_sd[k]) / 2;
    }
    if (fit_.iterations >= settings_.max_iterations) {
      break;
    }
  }
  if (!settled && fit_.outcome == Outcome::converged) {
    fit_.outcome = Outcome::out_of_iterations;
  }
  fit_.merit = fit_.model.cost;
  for (Index k = 0; k < counts.size(); ++k) {
    fit_.merit += 2 * counts[k] * std::log(fit_.noise_sd[k]);
  }
}

GREYFIT_LAZY QuadraticModel Fitter::model_at(const Eigen::VectorXd& point) const {
  const Eigen::VectorXd values = scatter(fit_.values, free_, point);
  QuadraticModel model =
      settings_.blocks
          ? join_blocks(objective_, settings_.blocks(values, fit_.noise_sd))
          : quadratic_model(objective_, values, fit_.noise_sd, settings_.loss, settings_.executor);
  add_priors(model, objective_.parameters(), values);
  return model;
}

GREYFIT_LAZY std::optional<QuadraticModel> Fitter::trial_at(const Eigen::VectorXd& point) const {
  try {
    QuadraticModel model = model_at(point);
    return model.finite() ? std::optional(std::move(model)) : std::nullopt;
  } catch (const EvaluationError&) {
    return std::nullopt;
  }
}

GREYFIT_LAZY Descent Fitter::run(Descent from, const Lineariser& lineariser) {
  options_.max_iterations = settings_.max_iterations - fit_.iterations;
  options_.trust = fit_.trust;
  Descent to =
      TrustRegion(options_, std::move(from.point), std::move(from.model)).minimise(lineariser);
  fit_.iterations += to.iterations;
  fit_.trust = to.trust;
  return to;
}

GREYFIT_LAZY void Fitter::minimise() {
  Descent descent{.point = gather(fit_.values, free_), .model = {}};
  fit_.model = {};
  descent.model = model_at(descent.point);
  if (!descent.model.finite()) {
    explain_failure(objective_, fit_.values);
  }
  fit_.first_cost = descent.model.cost;
  if (!settings_.linear.empty()) {
    descent = descend_projected(std::move(descent));
  }
  if (descent.outcome != Outcome::cancelled) {
    descent = run(std::move(descent), [&](const Eigen::VectorXd& at) { return trial_at(at); });
  }
  fit_.values = scatter(fit_.values, free_, descent.point);
  fit_.model = std::move(descent.model);
  fit_.outcome = descent.outcome;
  for (auto k = std::ssize(fit_.model.residuals); k < objective_.experiment_count(); ++k) {
    fit_.model.residuals.push_back(objective_.residuals(fit_.values, k));
  }
}

GREYFIT_LAZY Descent Fitter::solve_linear(Descent at) const {
  ArrowFactor factor = at.model.factor;
  factor.scale_columns(linear_);
  Eigen::VectorXd point = solve_quadratic(factor, at.point, options_).point;
  if (std::optional<QuadraticModel> model = trial_at(point);
      model && model->cost <= at.model.cost) {
    return {std::move(point), std::move(*model)};
  }
  return at;
}

GREYFIT_LAZY QuadraticModel Fitter::project(const Descent& at) const {
  ArrowFactor factor = at.model.factor;
  const Index shared = factor.shared_unknowns();
  Eigen::VectorXd scales = factor.column_norms();
  Eigen::VectorXd kept(scales.size());
  for (Index k = 0; k < scales.size(); ++k) {
    const bool inside = options_.lower[k] < at.point[k] && at.point[k] < options_.upper[k];
    scales[k] *= is_linear(k) && inside ? 1 : 0;
    kept[k] = !is_linear(k) || (inside && k < shared && !factor.own.empty()) ? 1 : 0;
  }
  const auto project_out = [&](Eigen::MatrixXd& block, Index first, Index size) {
    const ScaledSvd svd(block.topLeftCorner(size, size), scales.segment(first, size),
                        options_.rank_tolerance);
    block.topRows(size) -=
        product(svd.range(), product(svd.range().transpose(), block.topRows(size)));
  };
  if (factor.own.empty()) {
    project_out(factor.shared, 0, shared);
  }
  Index first = shared;
  for (Eigen::MatrixXd& block : factor.own) {
    project_out(block, first, block.rows());
    first += block.rows();
  }
  factor.scale_columns(kept);
  return {.factor = std::move(factor), .cost = at.model.cost, .residuals = {}};
}

GREYFIT_LAZY Descent Fitter::descend_projected(Descent start) {
  Descent best = solve_linear(std::move(start));
  const auto projected_at = [&](Eigen::VectorXd point) -> std::optional<QuadraticModel> {
    for (Index k = 0; k < point.size(); ++k) {
      point[k] = is_linear(k) ? best.point[k] : point[k];
    }
    std::optional<QuadraticModel> model = trial_at(point);
    if (!model) {
      return std::nullopt;
    }
    Descent solved = solve_linear({std::move(point), std::move(*model)});
    QuadraticModel projected = project(solved);
    if (solved.model.cost < best.model.cost) {
      best = std::move(solved);
    }
    return projected;
  };
  // Far from the minimum a linear parameter may be near zero by chance. The columns that it
  // multiplies are then small, and a step scaled by them would throw their parameters far away.
  options_.relative_start = true;
  best.outcome = run({best.point, project(best)}, projected_at).outcome;
  options_.relative_start = false;
  return best;
}

}  // namespace greyfit::detail
