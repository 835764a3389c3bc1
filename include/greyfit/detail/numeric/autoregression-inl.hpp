/// @file
/// The bodies of detail/numeric/autoregression.hpp.
#pragma once

#include <algorithm>
#include <boost/math/distributions/chi_squared.hpp>
#include <cmath>
#include <vector>

#include "greyfit/detail/numeric/autoregression.hpp"

namespace greyfit::detail {

/// Autocorrelations at lags beyond a tenth of a series are too poorly known to use.
inline constexpr Index samples_for_each_lag = 10;

/// The sums of x[t] x[t + lag] for lags 0 to `last`.
[[nodiscard]] inline Eigen::VectorXd lagged_products(const Eigen::VectorXd& series, Index last) {
  Eigen::VectorXd sums(last + 1);
  for (Index lag = 0; lag <= last; ++lag) {
    sums[lag] = series.head(series.size() - lag).dot(series.tail(series.size() - lag));
  }
  return sums;
}

GREYFIT_INLINE double chi_squared_limit(double degrees) {
  constexpr double false_alarms = 1e-3;
  using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  using ChiSquared = boost::math::chi_squared_distribution<double, InDouble>;
  return degrees > 0 ? quantile(complement(ChiSquared(degrees), false_alarms)) : 0;
}

GREYFIT_INLINE void WhitenessTest::add(Eigen::VectorXd series) {
  constexpr Index most_lags = 10;  // More would dilute a correlation between neighbours.
  const Index lags = std::min(most_lags, series.size() / samples_for_each_lag);
  const double size = series.norm();
  if (lags == 0 || size == 0) {
    return;
  }
  series *= 1 / size;
  const Eigen::VectorXd products = lagged_products(series, lags);
  series = series.cwiseProduct(series);
  const Eigen::VectorXd variances = lagged_products(series, lags);
  for (Index lag = 1; lag <= lags; ++lag) {
    statistic_ += variances[lag] > 0 ? products[lag] * products[lag] / variances[lag] : 0;
    strongest_ = std::max(strongest_, std::abs(products[lag]) / products[0]);
  }
  degrees_ += static_cast<double>(lags);
}

GREYFIT_INLINE bool WhitenessTest::passed() const {
  return degrees_ == 0 || statistic_ <= chi_squared_limit(degrees_);
}

GREYFIT_INLINE Autoregression fit_autoregression(const Eigen::VectorXd& series) {
  if (series.size() == 0) {
    return {};
  }
  const auto count = static_cast<double>(series.size());
  constexpr Index highest_order = 64;  // Bounds the cost of filtering a Jacobian.
  const Index most = std::min(highest_order, series.size() / samples_for_each_lag);
  const Eigen::VectorXd sums = lagged_products(series, most);
  std::vector<double> coefficients;
  double variance = sums[0] / count;
  Autoregression best{.coefficients = {}, .innovation_sd = std::sqrt(variance)};
  double best_criterion = count * std::log(variance);
  for (Index order = 1; order <= most && variance > 0; ++order) {
    const std::vector<double> reversed(coefficients.rbegin(), coefficients.rend());
    const double reflection =
        (sums[order] - as_vector(reversed).dot(sums.segment(1, order - 1))) / (count * variance);
    Eigen::VectorXd::Map(coefficients.data(), order - 1) -= reflection * as_vector(reversed);
    coefficients.push_back(reflection);
    variance *= 1 - reflection * reflection;
    const double criterion =
        count * std::log(variance) + static_cast<double>(order) * std::log(count);
    if (criterion < best_criterion) {
      best_criterion = criterion;
      best = {.coefficients = coefficients, .innovation_sd = std::sqrt(variance)};
    }
  }
  return best;
}

}  // namespace greyfit::detail
