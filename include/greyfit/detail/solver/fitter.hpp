/// @file
/// One descent of an Objective from one start: the trust region, wrapped in the
/// loops that project out linear parameters and that estimate the noise.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "greyfit/detail/assess/residual_series.hpp"
#include "greyfit/detail/solver/trust_region.hpp"

namespace greyfit::detail {

/// Gives each experiment's block at some values of all parameters, in units of some noise.
using BlockSource = std::function<std::vector<ExperimentBlock>(const Eigen::VectorXd& values,
                                                               const Eigen::VectorXd& noise_sd)>;

struct FitSettings {
  double tolerance = 1e-8;
  double precision = 0.01;  ///< See TrustRegionOptions.
  Index max_iterations = 1000;
  Loss loss{};
  std::vector<Index> linear{};  ///< Positions of the parameters to project out.
  AnyExecutor executor{};
  std::function<bool()> go_on{};
  BlockSource blocks{};    ///< In place of one unbroken pass over each experiment.
  bool foresight = false;  ///< See TrustRegionOptions,
  bool rounded = false;    ///< and likewise
  Trust trust{};           ///< for these.
};

struct Fit {
  Eigen::VectorXd values;    ///< Of all parameters.
  QuadraticModel model;      ///< With the priors.
  Eigen::VectorXd noise_sd;  ///< What the residuals in `model` were divided by.
  Outcome outcome = Outcome::out_of_iterations;
  Index iterations = 0;
  double merit = infinity;  ///< Orders fits of one problem; less is better.
  double first_cost = 0;    ///< Before the last round of reweighting, or else at the start.
  Trust trust{};
};

auto fields(MaybeConst<Fit> auto& item) {
  return std::tie(item.values, item.model, item.noise_sd, item.outcome, item.iterations, item.merit,
                  item.first_cost, item.trust.reach, item.trust.length);
}

/// Whether the minimum depends on a noise level that has yet to be estimated.
[[nodiscard]] bool needs_reweighting(const Objective& objective, const Loss& loss);

GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd gather(const Eigen::VectorXd& all,
                                                  std::span<const Index> at);

[[nodiscard]] Eigen::VectorXd scatter(Eigen::VectorXd all, std::span<const Index> at,
                                      const Eigen::VectorXd& some);

/// Options that hold the bounds and scales of the parameters at `free`.
[[nodiscard]] TrustRegionOptions bounds_of(std::span<const Parameter> parameters,
                                           std::span<const Index> free);

class Fitter {
 public:
  GREYFIT_LAZY Fitter(const Objective& objective, const FitSettings& settings);

  /// @throws EvaluationError if the model fails at the start.
  GREYFIT_LAZY [[nodiscard]] Fit descend(const Eigen::VectorXd& start);

 private:
  /// An output that is fitted exactly must not get an infinite weight, so its noise is taken to be
  /// at least the rounding error of its signal.
  static constexpr double least_noise_share = 1e-13;
  static constexpr double least_noise = 1e-60;  ///< For a signal of 0; its square is still finite.
  static constexpr int undamped_rounds = 10;    ///< Noise that settles at all has done so by then.
  static constexpr int most_rounds = 100;

  /// Alternates between parameters and noise, which maximises their joint likelihood.
  GREYFIT_LAZY void reweight();

  GREYFIT_LAZY [[nodiscard]] QuadraticModel model_at(const Eigen::VectorXd& point) const;

  GREYFIT_LAZY [[nodiscard]] std::optional<QuadraticModel> trial_at(
      const Eigen::VectorXd& point) const;

  GREYFIT_LAZY [[nodiscard]] Descent run(Descent from, const Lineariser& lineariser);

  GREYFIT_LAZY void minimise();

  [[nodiscard]] bool is_linear(Index k) const { return linear_[k] != 0; }

  /// Moves the linear parameters to their best values for the others.
  GREYFIT_LAZY [[nodiscard]] Descent solve_linear(Descent at) const;

  /// The model in the other parameters once the linear ones follow them: what the linear
  /// columns can reach is projected out of the rest (Kaufman's Jacobian). Shared ones would then
  /// couple all blocks of an ArrowFactor, so there they stay, which gives the same undamped step.
  GREYFIT_LAZY [[nodiscard]] QuadraticModel project(const Descent& at) const;

  /// Variable projection: every trial of the other parameters gets its best linear ones.
  GREYFIT_LAZY [[nodiscard]] Descent descend_projected(Descent start);

  const Objective& objective_;
  const FitSettings& settings_;
  std::vector<Index> free_;
  TrustRegionOptions options_;
  Eigen::VectorXd linear_;  ///< 1 for each free parameter that is projected out, and otherwise 0.
  Fit fit_;
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/solver/fitter-inl.hpp"
#endif
