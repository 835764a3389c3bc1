/// @file
/// The bodies of analysis/derived.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "greyfit/analysis/derived.hpp"

namespace greyfit {

GREYFIT_LAZY Uncertain derive(const Estimate& estimate, const ParameterFunction& function) {
  const Index count = std::ssize(estimate.parameters);
  detail::require(estimate.covariance.rows() == count && estimate.covariance.cols() == count,
                  "the estimate has no covariance of its ", count, " parameters");
  Eigen::VectorXd values = estimate.values();
  const double centre = function({estimate, values});
  std::vector<Index> used;
  std::vector<double> slopes;
  for (Index i = 0; i < count && !std::isnan(centre); ++i) {
    const ParameterEstimate& parameter = estimate.parameters[i];
    // Far within the error bar, but far above the value's rounding error.
    const double size = std::abs(parameter.value);
    const double step = std::isfinite(parameter.sd) ? std::max(1e-3 * parameter.sd, 1e-7 * size)
                                                    : 1e-5 * (size > 0 ? size : 1);
    if (parameter.sd == 0) {
      continue;
    }
    values[i] = parameter.value + step;
    const double rise = function({estimate, values}) - centre;
    values[i] = parameter.value - step;
    const double fall = centre - function({estimate, values});
    values[i] = parameter.value;
    // On the edge of the function's domain, one side must do.
    const double change = std::isnan(rise) ? fall : std::isnan(fall) ? rise : (rise + fall) / 2;
    if (change != 0) {
      used.push_back(i);
      slopes.push_back(change / step);
    }
  }
  double variance = std::isnan(centre) ? missing : 0;
  for (std::size_t j = 0; j < used.size(); ++j) {
    for (std::size_t k = 0; k < used.size(); ++k) {
      variance += slopes[j] * estimate.covariance(used[j], used[k]) * slopes[k];
    }
  }
  return {centre, std::sqrt(std::abs(variance))};
}

GREYFIT_LAZY Uncertain derive(const Posterior& posterior, const ParameterFunction& function) {
  const Index draws = posterior.draws.rows();
  if (draws < 2) {
    return derive(static_cast<const Estimate&>(posterior), function);
  }
  Eigen::ArrayXd results(draws);
  for (Index draw = 0; draw < draws; ++draw) {
    const Eigen::VectorXd values = posterior.draws.row(draw);
    results[draw] = function({posterior, values});
  }
  const double mean = results.mean();
  return {mean, std::sqrt((results - mean).square().sum() / static_cast<double>(draws - 1))};
}

}  // namespace greyfit
