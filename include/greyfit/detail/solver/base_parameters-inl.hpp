/// @file
/// The bodies of estimate/base_parameters.hpp.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "greyfit/detail/solver/quadratic_model.hpp"
#include "greyfit/estimate/base_parameters.hpp"

namespace greyfit {

GREYFIT_LAZY BaseParameters base_parameters(const Objective& objective, double tolerance) {
  constexpr double rounding = 1e-13;  // What long sums of products leave of a zero column.
  const std::vector<Parameter>& parameters = objective.parameters();
  const std::vector<Index> free = detail::free_indices(parameters);
  const detail::QuadraticModel model = detail::quadratic_model(
      objective, objective.values(), Eigen::VectorXd::Ones(objective.outputs()));
  if (!model.finite()) {
    detail::explain_failure(objective, objective.values());
  }
  const Eigen::MatrixXd columns =
      model.factor.dense().topLeftCorner(std::ssize(free), std::ssize(free));
  const Eigen::VectorXd norms = model.factor.column_norms();

  // Gram-Schmidt: the leading columns times `recipes` are the orthonormal `basis`.
  Eigen::MatrixXd basis = Eigen::MatrixXd::Zero(norms.size(), norms.size());
  Eigen::MatrixXd recipes = basis;
  std::vector<Index> leaders;
  BaseParameters base{.combinations = Eigen::MatrixXd::Zero(norms.size(), std::ssize(parameters))};
  for (Index k = 0; k < norms.size(); ++k) {
    if (norms[k] <= rounding * norms.maxCoeff()) {
      continue;
    }
    const Index rank = std::ssize(leaders);
    Eigen::VectorXd rest = columns.col(k);
    Eigen::VectorXd shares = Eigen::VectorXd::Zero(norms.size());
    for (Index pass = 0; pass < 2 * rank; ++pass) {  // Twice is enough against rounding.
      const double overlap = basis.col(pass % rank).dot(rest);
      rest -= overlap * basis.col(pass % rank);
      shares += overlap * recipes.col(pass % rank);
    }
    const std::string& name = parameters[free[k]].name;
    if (rest.norm() > tolerance * norms[k]) {
      shares[rank] = -1;
      basis.col(rank) = rest / rest.norm();
      recipes.col(rank) = -shares / rest.norm();
      leaders.push_back(k);
      base.names.push_back(name);
      base.formulas.push_back(name);
      base.combinations(rank, free[k]) = 1;
      continue;
    }
    for (Index i = 0; i < rank; ++i) {
      if (std::abs(shares[i]) * norms[leaders[i]] > tolerance * norms[k]) {
        const std::string size = detail::rounded(std::abs(shares[i]), 6);
        base.formulas[i] += shares[i] < 0 ? " - " : " + ";
        base.formulas[i] += size == "1" ? "" : size + " ";
        base.formulas[i] += name;
        base.combinations(i, free[k]) = shares[i];
      }
    }
  }
  base.combinations.conservativeResize(std::ssize(leaders), Eigen::NoChange);
  return base;
}

}  // namespace greyfit
