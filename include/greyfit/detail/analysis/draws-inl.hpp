/// @file
/// The bodies of analysis/draws.hpp.
#pragma once

#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "greyfit/analysis/draws.hpp"
#include "greyfit/detail/analysis/prior_quantile.hpp"
#include "greyfit/detail/sampling/bounded_normal.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit {

namespace detail {

/// Which of a list of parameters an estimate speaks of.
struct MatchedParameters {
  std::vector<Index> own;     ///< Positions in the list.
  std::vector<Index> theirs;  ///< Positions in the estimate.
  Eigen::MatrixXd draws;      ///< The list's own values, in every row.

  GREYFIT_LAZY MatchedParameters(const std::vector<Parameter>& parameters, const Estimate& estimate,
                                 Index count) {
    require(count > 0, "the number of draws must be positive, not ", count);
    check_parameters(parameters);
    draws = values_of(parameters).transpose().replicate(count, 1);
    for (const Index i : free_indices(parameters)) {
      const Parameter& parameter = parameters[i];
      if (parameter.per_experiment && find_all(estimate.parameters, parameter.name).empty()) {
        continue;  // A population says nothing about a run's own initial state.
      }
      own.push_back(i);
      theirs.push_back(estimate.index_of(parameter.name));
    }
  }
};

}  // namespace detail

GREYFIT_LAZY Eigen::MatrixXd draw_prior(const std::vector<Parameter>& parameters, Index count,
                                        std::uint64_t seed) {
  detail::require(count > 0, "the number of draws must be positive, not ", count);
  detail::check_parameters(parameters);
  Eigen::MatrixXd draws = detail::values_of(parameters).transpose().replicate(count, 1);
  for (const Index i : detail::free_indices(parameters)) {
    const detail::PriorQuantile quantile(parameters[i]);
    Random random(seed, i);
    for (double& value : draws.col(i)) {
      value = quantile(random.uniform());
    }
  }
  return draws;
}

GREYFIT_LAZY Eigen::MatrixXd draw_parameters(const std::vector<Parameter>& parameters,
                                             const Estimate& estimate, Index count,
                                             std::uint64_t seed) {
  detail::MatchedParameters matched(parameters, estimate, count);
  std::vector<Interval> bounds;
  for (Index k = 0; k < std::ssize(matched.own); ++k) {
    const ParameterEstimate& found = estimate.parameters[matched.theirs[k]];
    detail::require(std::isfinite(found.sd), "the estimate gives '", found.name,
                    "' no finite error to draw from; fix it, or give it a prior, and fit again");
    bounds.push_back({parameters[matched.own[k]].lower, parameters[matched.own[k]].upper});
    detail::require(bounds.back().contains(found.value), "the estimate of '", found.name, "', ",
                    found.value, ", is outside that parameter's bounds");
  }
  const Index size = std::ssize(estimate.parameters);
  detail::require(estimate.covariance.rows() == size && estimate.covariance.cols() == size,
                  "the estimate has no covariance to draw from");
  Eigen::VectorXd mean(std::ssize(bounds));
  Eigen::MatrixXd covariance(mean.size(), mean.size());
  for (Index k = 0; k < mean.size(); ++k) {
    mean[k] = estimate.parameters[matched.theirs[k]].value;
    for (Index j = 0; j < mean.size(); ++j) {
      covariance(j, k) = estimate.covariance(matched.theirs[j], matched.theirs[k]);
    }
  }
  const Eigen::MatrixXd root = detail::covariance_root(covariance);
  Random random(seed);
  for (Index row = 0; row < count; ++row) {
    const Eigen::VectorXd drawn = detail::bounded_normal(mean, root, bounds, random);
    for (Index k = 0; k < mean.size(); ++k) {
      matched.draws(row, matched.own[k]) = drawn[k];
    }
  }
  return std::move(matched.draws);
}

GREYFIT_LAZY Eigen::MatrixXd draw_parameters(const std::vector<Parameter>& parameters,
                                             const Posterior& posterior, Index count,
                                             std::uint64_t seed) {
  detail::MatchedParameters matched(parameters, posterior, count);
  detail::require(posterior.draws.cols() == std::ssize(posterior.parameters),
                  "the posterior needs a column of draws for each parameter");
  std::vector<Index> rows(posterior.draws.rows());
  std::iota(rows.begin(), rows.end(), 0);
  for (Index k = 0; k < std::ssize(matched.own); ++k) {
    const Interval bounds{parameters[matched.own[k]].lower, parameters[matched.own[k]].upper};
    std::erase_if(
        rows, [&](Index row) { return !bounds.contains(posterior.draws(row, matched.theirs[k])); });
  }
  detail::require(!rows.empty(), "the posterior has no draws within the parameters' bounds");
  Random random(seed);
  for (Index row = 0; row < count; ++row) {
    const std::size_t next = row % rows.size();
    std::swap(rows[next], rows[next + random() % (rows.size() - next)]);
    for (Index k = 0; k < std::ssize(matched.own); ++k) {
      matched.draws(row, matched.own[k]) = posterior.draws(rows[next], matched.theirs[k]);
    }
  }
  return std::move(matched.draws);
}

}  // namespace greyfit
