/// @file
/// The bodies of core/posterior.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>

#include "greyfit/core/posterior.hpp"

namespace greyfit {

namespace detail {

GREYFIT_INLINE double sorted_quantile(const Eigen::Ref<const Eigen::VectorXd>& sorted,
                                      double probability) {
  require(probability >= 0 && probability <= 1, "a probability lies in [0, 1], not at ",
          probability);
  require(sorted.size() > 0, "there are no draws to take a quantile of");
  const double position = probability * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<Index>(position);
  const Index above = std::min(below + 1, sorted.size() - 1);
  return std::lerp(sorted[below], sorted[above], position - static_cast<double>(below));
}

}  // namespace detail

GREYFIT_LAZY double Posterior::quantile(std::string_view name, double probability) const {
  Eigen::VectorXd sorted = draws.col(index_of(name));
  std::sort(sorted.begin(), sorted.end());
  return detail::sorted_quantile(sorted, probability);
}

}  // namespace greyfit
