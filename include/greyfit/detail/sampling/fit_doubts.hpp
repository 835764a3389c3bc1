/// @file
/// What a least-squares fit knows that a likelihood for independent noise does not.
#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/estimate/assessment.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit::detail {

/// Whether any option that changes a fit's result, or where it runs, was set.
[[nodiscard]] inline bool has_options(const LeastSquares& fit) {
  const LeastSquares plain;
  return fit.tolerance != plain.tolerance || fit.max_iterations != plain.max_iterations ||
         fit.loss.kind != plain.loss.kind || fit.starts != plain.starts || !fit.check_residuals ||
         !fit.executor.serial() || fit.progress || !fit.noise_per_experiment || !fit.challenge ||
         !fit.search;
}

/// Whether a fit names a rival that it has not repaired.
[[nodiscard]] inline bool has_rival(const Estimate& fit) {
  return fit.verdict != Verdict::good &&
         (!fit.suggestions.empty() || fit.other_solutions.size() > 0 ||
          std::ranges::any_of(Repair::names,
                              [&](std::string_view code) { return fit.has_warning(code); }));
}

/// How many times rivals or correlated residuals multiply the variance of the worst-hit parameter;
/// at least
/// 1. Dividing the log likelihood by it leaves no error bar too narrow.
GREYFIT_LAZY [[nodiscard]] inline double variance_inflation(Objective objective,
                                                            const Estimate& fit, const Loss& loss) {
  if (!(fit.has_warning("correlated_residuals") || has_rival(fit)) ||
      !(fit.noise_sd.array() > 0).all()) {
    return 1;
  }
  objective.start_from(fit);
  objective.set_noise(fit.noise_sd);
  objective.set_noise_factors(fit.noise_factors);
  for (Parameter& parameter : objective.mutable_parameters()) {
    parameter.prior = {};
  }
  const Estimate coloured = assess(objective, objective.values(), {.loss = loss});
  const Estimate white =
      assess(objective, objective.values(), {.loss = loss, .check_residuals = false});
  double ratio = 1;
  for (std::size_t i = 0; i < white.parameters.size(); ++i) {
    ratio = std::fmax(ratio, coloured.parameters[i].sd / white.parameters[i].sd);
    ratio =
        has_rival(fit) ? std::fmax(ratio, fit.parameters[i].sd / white.parameters[i].sd) : ratio;
  }
  return ratio * ratio;
}

/// Walls, far away, for parameters that neither data, priors nor bounds may hold. Draws that reach
/// one show that there is no posterior, while the other parameters can still be sampled.
class Walls {
 public:
  /// Moves the open bounds of each parameter that `fit` leaves undetermined.
  Walls(std::vector<Parameter>& parameters, const Estimate& fit) {
    for (Index i = 0; i < std::ssize(parameters); ++i) {
      Parameter& parameter = parameters[i];
      if (!std::isinf(fit.parameters[i].sd) || parameter.prior.kind() != Prior::Kind::uniform) {
        continue;
      }
      constexpr double remote = 1e3;  // Times the value: nothing that the data hold strays so far.
      const double reach = remote * (parameter.value != 0 ? std::abs(parameter.value) : 1);
      Interval clear;
      if (parameter.lower == -infinity) {
        parameter.lower = parameter.value - reach;
        clear.lower = parameter.value - 0.1 * reach;
      }
      if (parameter.upper == infinity) {
        parameter.upper = parameter.value + reach;
        clear.upper = parameter.value + 0.1 * reach;
      }
      walls_.emplace_back(i, clear);
    }
  }

  /// The parameters whose draws, in rows, came near a wall.
  GREYFIT_LAZY [[nodiscard]] std::vector<Index> reached_by(const Eigen::MatrixXd& draws) const {
    std::vector<Index> reached;
    for (const auto& [i, clear] : walls_) {
      if (draws.col(i).minCoeff() < clear.lower || draws.col(i).maxCoeff() > clear.upper) {
        reached.push_back(i);
      }
    }
    return reached;
  }

 private:
  std::vector<std::pair<Index, Interval>> walls_;
};

}  // namespace greyfit::detail
