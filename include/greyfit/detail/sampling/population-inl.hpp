/// @file
/// The bodies of estimate/population.hpp.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "greyfit/detail/sampling/bounded_normal.hpp"
#include "greyfit/detail/sampling/specimen_fits.hpp"
#include "greyfit/estimate/population.hpp"

namespace greyfit {

GREYFIT_LAZY Population SeparateFits::estimate(const std::vector<Objective>& specimens) const {
  return estimate_by(specimens, nullptr);
}

GREYFIT_LAZY Population SeparateFits::estimate_by(
    const std::vector<Objective>& specimens, const std::function<Estimate(Index)>& other) const {
  detail::require(draws > 0, "the number of draws must be positive, not ", draws);
  std::vector<Parameter> parameters = detail::population_parameters(specimens);
  Population population = detail::summarise_fits(
      parameters, detail::fit_specimens(specimens, fit, other, executor, progress));
  population.method = independent ? "separate fits, independent" : "separate fits";
  const std::vector<Index> free = detail::free_indices(parameters);
  if (independent) {
    population.covariance = Eigen::MatrixXd(population.covariance.diagonal().asDiagonal());
  }
  constexpr std::size_t enough = 10;  // With fewer, a 95% range covers under 90% of new specimens.
  if (specimens.size() < std::max<std::size_t>(enough, independent ? 0 : 2 * free.size())) {
    population.warnings.push_back(
        {"few_specimens", detail::concat("a normal fitted to only ", specimens.size(),
                                         " specimens covers fewer new ",
                                         "ones than it claims; Hierarchical allows for that")});
  }
  if (population.covariance.allFinite()) {
    std::vector<Interval> bounds(parameters.size());
    for (const Index i : free) {
      bounds[i] = {parameters[i].lower, parameters[i].upper};
    }
    const Eigen::VectorXd mean = population.values();
    const Eigen::MatrixXd root = detail::covariance_root(population.covariance);
    Random random(seed);
    population.draws.resize(draws, mean.size());
    for (Index row = 0; row < draws; ++row) {
      population.draws.row(row) = detail::bounded_normal(mean, root, bounds, random);
    }
  }
  for (const Index i : free) {
    // Fits leave an undetermined parameter where it started, which would pass for agreement.
    if (detail::count_undetermined(population, i) > 0) {
      detail::mark_undetermined(population, i);
      population.standard_error[i] = infinity;
    }
  }
  detail::judge_population(population, false);
  return population;
}

}  // namespace greyfit
