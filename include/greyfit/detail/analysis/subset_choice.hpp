/// @file
/// Which of some optional parameters the data need, judged from one linearisation.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <vector>

#include "greyfit/estimate/linearisation.hpp"

namespace greyfit::detail {

/// A free parameter that may be held instead.
struct OptionalParameter {
  Index position = 0;
  double held_at = 0;
};

/// The best fit with some of the optional parameters, as the linearisation predicts it.
struct Subset {
  std::vector<bool> kept;
  Eigen::VectorXd values;
  double cost = 0;
  bool within_bounds = true;  ///< Those of the optional parameters.
};

/// Every subset, from none kept to all. `problem` has all of them free.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Subset> all_subsets(
    const Objective& problem, const Linearisation& model,
    const std::vector<OptionalParameter>& optional) {
  constexpr double ridge = 1e-13;  // Leaves alone what the data do not determine.
  const Eigen::MatrixXd information = model.information();
  const Eigen::VectorXd gradient = model.gradient();
  const Eigen::VectorXd scales =
      (information.diagonal().array() > 0).select(information.diagonal().array().rsqrt(), 0);
  std::vector<Subset> subsets(std::size_t{1} << optional.size());
  for (std::size_t mask = 0; mask < subsets.size(); ++mask) {
    Subset& subset = subsets[mask];
    subset.values = problem.values();
    Eigen::VectorXd moving = scales;
    for (std::size_t k = 0; k < optional.size(); ++k) {
      subset.kept.push_back((mask >> k) % 2 == 1);
      if (!subset.kept.back()) {
        moving[optional[k].position] = 0;
        subset.values[optional[k].position] = optional[k].held_at;
      }
    }
    Eigen::MatrixXd scaled = moving.asDiagonal() * information * moving.asDiagonal();
    scaled.diagonal().setConstant(1 + ridge);
    const Eigen::VectorXd pull = gradient + information * (subset.values - problem.values());
    subset.values -= moving.cwiseProduct(scaled.ldlt().solve(moving.cwiseProduct(pull)));
    subset.cost = model.cost_at(subset.values);
    for (const OptionalParameter& one : optional) {
      const Parameter& parameter = problem.parameters()[one.position];
      subset.within_bounds =
          subset.within_bounds &&
          Interval{parameter.lower, parameter.upper}.contains(subset.values[one.position]);
    }
  }
  return subsets;
}

/// What the doubt about a choice adds to the covariance of the chosen subset: the spread of the
/// rivals about it, each weighed by exp(-criterion / 2) (Buckland, Burnham and Augustin).
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd covariance_of_choice(
    const std::vector<Subset>& subsets, const std::vector<double>& criteria, std::size_t chosen) {
  const Subset& best = subsets[chosen];
  Eigen::MatrixXd sum = Eigen::MatrixXd::Zero(best.values.size(), best.values.size());
  double total = 0;
  for (std::size_t k = 0; k < subsets.size(); ++k) {
    const double weight = std::exp(std::min(0.0, criteria[chosen] - criteria[k]) / 2);
    if (weight > 0) {
      const Eigen::VectorXd gap = subsets[k].values - best.values;
      sum += weight * gap * gap.transpose();
      total += weight;
    }
  }
  return sum / total;
}

}  // namespace greyfit::detail
