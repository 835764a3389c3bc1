/// @file
/// One descent of an Objective from one start: the trust region, wrapped in the
/// loops that project out linear parameters and that estimate the noise.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/residual_series.hpp"
#include "greyfit/detail/solver/trust_region.hpp"

namespace greyfit::detail {

struct FitSettings {
  double tolerance = 1e-8;
  double precision = 0.01;  ///< See TrustRegionOptions.
  Index max_iterations = 1000;
  Loss loss{};
  std::vector<Index> linear{};  ///< Positions of the parameters to project out.
  AnyExecutor executor{};
  std::function<bool()> go_on{};
};

struct Fit {
  Eigen::VectorXd values;    ///< Of all parameters.
  Linearisation model;       ///< With the priors.
  Eigen::VectorXd noise_sd;  ///< What the residuals in `model` were divided by.
  Outcome outcome = Outcome::out_of_iterations;
  Index iterations = 0;
  double merit = infinity;  ///< Orders fits of one problem; less is better.
  double first_cost = 0;    ///< Before the last round of reweighting, or else at the start.
};

auto fields(MaybeConst<Fit> auto& item) {
  return std::tie(item.values, item.model, item.noise_sd, item.outcome, item.iterations, item.merit,
                  item.first_cost);
}

/// Whether the minimum depends on a noise level that has yet to be estimated.
[[nodiscard]] inline bool needs_reweighting(const Objective& objective, const Loss& loss) {
  return objective.noise().size() == 0 &&
         (objective.outputs() > 1 || loss.kind != Loss::Kind::squared ||
          std::ranges::any_of(objective.parameters(), has_prior_row));
}

[[nodiscard]] inline Eigen::VectorXd gather(const Eigen::VectorXd& all, std::span<const Index> at) {
  Eigen::VectorXd some(std::ssize(at));
  std::ranges::transform(at, some.begin(), [&](Index i) { return all[i]; });
  return some;
}

[[nodiscard]] inline Eigen::VectorXd scatter(Eigen::VectorXd all, std::span<const Index> at,
                                             const Eigen::VectorXd& some) {
  for (Index k = 0; k < some.size(); ++k) {
    all[at[k]] = some[k];
  }
  return all;
}

/// Options that hold the bounds of the parameters at `free`.
[[nodiscard]] inline TrustRegionOptions bounds_of(std::span<const Parameter> parameters,
                                                  std::span<const Index> free) {
  TrustRegionOptions options{Eigen::VectorXd(std::ssize(free)), Eigen::VectorXd(std::ssize(free))};
  for (Index k = 0; k < std::ssize(free); ++k) {
    options.lower[k] = parameters[free[k]].lower;
    options.upper[k] = parameters[free[k]].upper;
  }
  return options;
}

class Fitter {
 public:
  Fitter(const Objective& objective, const FitSettings& settings)
      : objective_(objective),
        settings_(settings),
        free_(free_indices(objective.parameters())),
        options_(bounds_of(objective.parameters(), free_)) {
    options_.tolerance = settings.tolerance;
    options_.precision = settings.precision;
    options_.rank_tolerance = ObjectiveAccess::rank_tolerance(objective);
    options_.degrees_of_freedom =
        ObjectiveAccess::counts(objective).sum() - static_cast<double>(free_.size());
    options_.go_on = settings.go_on;
  }

  /// @throws EvaluationError if the model fails at the start.
  [[nodiscard]] Fit descend(const Eigen::VectorXd& start) {
    fit_ = Fit();
    fit_.values = start;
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

 private:
  /// Alternates between parameters and noise, which maximises their joint likelihood.
  void reweight() {
    const Eigen::VectorXd& counts = ObjectiveAccess::counts(objective_);
    const Eigen::VectorXd signal = signal_squares(objective_);
    const auto noise_in = [&](const std::vector<Eigen::VectorXd>& residuals) {
      Eigen::VectorXd sd = estimate_noise(objective_, residuals, settings_.loss, std::ssize(free_));
      // An output that is fitted exactly must not get an infinite weight.
      for (Index k = 0; k < sd.size(); ++k) {
        sd[k] = std::max({sd[k], 1e-13 * std::sqrt(signal[k] / (1 + counts[k])), 1e-60});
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
    bool settled = false;
    for (int round = 0; round < 100 && !settled; ++round) {
      fit_.noise_sd = noise_sd;
      minimise();
      if (fit_.outcome == Outcome::cancelled || fit_.iterations >= settings_.max_iterations) {
        break;
      }
      noise_sd = noise_in(fit_.model.residuals);
      settled = true;
      for (Index k = 0; k < noise_sd.size(); ++k) {
        settled = settled && std::abs(noise_sd[k] / fit_.noise_sd[k] - 1) < 1e-3;
        // A median can jump to and fro between two samples; halving the change stops that.
        noise_sd[k] = round < 10 ? noise_sd[k] : (noise_sd[k] + fit_.noise_sd[k]) / 2;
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

  [[nodiscard]] Linearisation model_at(const Eigen::VectorXd& point) const {
    const Eigen::VectorXd values = scatter(fit_.values, free_, point);
    Linearisation model =
        linearise(objective_, values, fit_.noise_sd, settings_.loss, settings_.executor);
    add_priors(model, objective_.parameters(), values);
    return model;
  }

  [[nodiscard]] std::optional<Linearisation> trial_at(const Eigen::VectorXd& point) const {
    try {
      Linearisation model = model_at(point);
      return model.finite() ? std::optional(std::move(model)) : std::nullopt;
    } catch (const EvaluationError&) {
      return std::nullopt;
    }
  }

  [[nodiscard]] Descent run(Descent from, const Lineariser& lineariser) {
    options_.max_iterations = settings_.max_iterations - fit_.iterations;
    Descent to =
        TrustRegion(options_, std::move(from.point), std::move(from.model)).minimise(lineariser);
    fit_.iterations += to.iterations;
    return to;
  }

  void minimise() {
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
  }

  [[nodiscard]] bool is_linear(Index k) const {
    return std::ranges::find(settings_.linear, free_[k]) != settings_.linear.end();
  }

  /// Moves the linear parameters to their best values for the others.
  [[nodiscard]] Descent solve_linear(Descent at) const {
    Eigen::MatrixXd factor = at.model.factor;
    for (Index k = 0; k < at.point.size(); ++k) {
      std::fill_n(column_data(factor, k), is_linear(k) ? 0 : factor.rows(), 0.0);
    }
    Eigen::VectorXd point = solve_quadratic(factor, at.point, options_).point;
    if (std::optional<Linearisation> model = trial_at(point);
        model && model->cost <= at.model.cost) {
      return {std::move(point), std::move(*model)};
    }
    return at;
  }

  /// The model in the other parameters once the linear ones follow them: what the linear
  /// columns can reach is projected out of the rest (Kaufman's Jacobian).
  [[nodiscard]] Linearisation project(const Descent& at) const {
    Eigen::VectorXd scales = at.model.column_norms();
    Eigen::MatrixXd rest = at.model.factor;
    for (Index k = 0; k < scales.size(); ++k) {
      const bool inside = options_.lower[k] < at.point[k] && at.point[k] < options_.upper[k];
      scales[k] *= is_linear(k) && inside ? 1 : 0;
      std::fill_n(column_data(rest, k), is_linear(k) ? rest.rows() : 0, 0.0);
    }
    const ScaledSvd svd(at.model.triangle(), scales, options_.rank_tolerance);
    for (Index direction = 0; direction < svd.rank(); ++direction) {
      const double* unit = column_data(svd.range(), direction);
      for (Index k = 0; k < rest.cols(); ++k) {
        double* column = column_data(rest, k);
        add_scaled(column, -dot(unit, column, scales.size()), unit, scales.size());
      }
    }
    return {.factor = triangular_factor(rest), .cost = at.model.cost, .residuals = {}};
  }

  /// Variable projection: every trial of the other parameters gets its best linear ones.
  [[nodiscard]] Descent descend_projected(Descent start) {
    Descent best = solve_linear(std::move(start));
    const auto projected_at = [&](Eigen::VectorXd point) -> std::optional<Linearisation> {
      for (Index k = 0; k < point.size(); ++k) {
        point[k] = is_linear(k) ? best.point[k] : point[k];
      }
      std::optional<Linearisation> model = trial_at(point);
      if (!model) {
        return std::nullopt;
      }
      Descent solved = solve_linear({std::move(point), std::move(*model)});
      Linearisation projected = project(solved);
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

  const Objective& objective_;
  const FitSettings& settings_;
  std::vector<Index> free_;
  TrustRegionOptions options_;
  Fit fit_;
};

}  // namespace greyfit::detail
