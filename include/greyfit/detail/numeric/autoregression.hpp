/// @file
/// Whether a series is white noise and, if not, a model of its colour.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/dense.hpp"

namespace greyfit::detail {

/// The sums of x[t] x[t + lag] for lags 0 to `last`.
[[nodiscard]] inline Eigen::VectorXd lagged_products(const Eigen::VectorXd& series, Index last) {
  Eigen::VectorXd sums(last + 1);
  for (Index lag = 0; lag <= last; ++lag) {
    sums[lag] = dot(series.data(), series.data() + lag, series.size() - lag);
  }
  return sums;
}

/// What a chi-squared variable exceeds once in a thousand times (Wilson and Hilferty).
[[nodiscard]] inline double chi_squared_limit(double degrees) {
  const double variance = 2 / (9 * degrees);
  return degrees * std::pow(1 - variance + 3.09 * std::sqrt(variance), 3);
}

/// A portmanteau test of whiteness, pooled over any number of series. Each lag's
/// sum of products is divided by its own variance (Diebold's form of the Box-Pierce
/// statistic), so noise that only varies in size is not mistaken for correlation.
class WhitenessTest {
 public:
  void add(Eigen::VectorXd series) {
    const Index lags = std::min<Index>(10, series.size() / 10);
    const double size = length_of(series);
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

  /// White noise fails one time in a thousand.
  [[nodiscard]] bool passed() const {
    return degrees_ == 0 || statistic_ <= chi_squared_limit(degrees_);
  }

  /// The largest autocorrelation met, in magnitude.
  [[nodiscard]] double strongest() const { return strongest_; }

 private:
  double statistic_ = 0;
  double degrees_ = 0;
  double strongest_ = 0;
};

/// x[t] = coefficients[0] x[t - 1] + coefficients[1] x[t - 2] + ... + white noise.
struct Autoregression {
  std::vector<double> coefficients;
  double innovation_sd = 0;
};

/// Solves the Yule-Walker equations by Levinson's recursion, which gives a stable
/// model, and takes the order with the least BIC.
[[nodiscard]] inline Autoregression fit_autoregression(const Eigen::VectorXd& series) {
  if (series.size() == 0) {
    return {};
  }
  const auto count = static_cast<double>(series.size());
  const Index most = std::min<Index>(64, series.size() / 10);
  const Eigen::VectorXd sums = lagged_products(series, most);
  std::vector<double> coefficients;
  double variance = sums[0] / count;
  Autoregression best{.coefficients = {}, .innovation_sd = std::sqrt(variance)};
  double best_criterion = count * std::log(variance);
  for (Index order = 1; order <= most && variance > 0; ++order) {
    const std::vector<double> reversed(coefficients.rbegin(), coefficients.rend());
    const double reflection =
        (sums[order] - dot(reversed.data(), &sums[1], order - 1)) / (count * variance);
    add_scaled(coefficients.data(), -reflection, reversed.data(), order - 1);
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
