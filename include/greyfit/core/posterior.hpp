/// @file
/// What a sampler returns: an Estimate, with the draws behind it.
#pragma once

#include <string_view>

#include "greyfit/core/error.hpp"
#include "greyfit/core/estimate.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

namespace detail {

/// The quantile of sorted values, interpolated linearly (Hyndman and Fan's type 7).
[[nodiscard]] double sorted_quantile(const Eigen::Ref<const Eigen::VectorXd>& sorted,
                                     double probability);

}  // namespace detail

/// `value`, `sd` and `covariance` are the moments of the draws.
struct Posterior : Estimate {
  Eigen::MatrixXd draws{};     ///< A row for each draw, chain after chain; a column a parameter.
  Index chains = 0;            ///< How many chains of equal length `draws` holds.
  Eigen::VectorXd r_hat{};     ///< Rank-normalised split R-hat of each parameter; NaN if fixed.
  Eigen::VectorXd bulk_ess{};  ///< Effective sample size for the centre; NaN if fixed.
  Eigen::VectorXd tail_ess{};  ///< Effective sample size for the 5% and 95% quantiles.
  double acceptance_rate = missing;  ///< The share of proposals accepted after warm-up.

  /// The value below which a share `probability` of a parameter's draws lie.
  /// @throws InvalidArgument for an unknown name or a probability outside [0, 1].
  GREYFIT_LAZY [[nodiscard]] double quantile(std::string_view name, double probability) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/core/posterior-inl.hpp"
#endif
