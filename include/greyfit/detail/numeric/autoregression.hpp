/// @file
/// Whether a series is white noise and, if not, a model of its colour. A long series is shared
/// out over an executor in fixed chunks, so the results do not depend on it.
#pragma once

#include <cmath>
#include <vector>

#include "greyfit/core/executor.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit::detail {

using SeriesView = Eigen::Ref<const Eigen::VectorXd>;

/// What a chi-squared variable exceeds once in a thousand times; 0 with no degrees of freedom.
GREYFIT_LAZY [[nodiscard]] double chi_squared_limit(double degrees);

/// A portmanteau test of whiteness, pooled over any number of series. Each lag's
/// sum of products is divided by its own variance (Diebold's form of the Box-Pierce
/// statistic), so noise that only varies in size is not mistaken for correlation.
class WhitenessTest {
 public:
  GREYFIT_LAZY void add(const SeriesView& series, const AnyExecutor& executor = {});

  /// White noise fails one time in a thousand.
  GREYFIT_LAZY [[nodiscard]] bool passed() const;

  /// The largest autocorrelation met, in magnitude.
  [[nodiscard]] double strongest() const { return strongest_; }

 private:
  double statistic_ = 0;
  double degrees_ = 0;
  double strongest_ = 0;
};

/// A fit takes its own directions out of the noise, which gives the residuals a colour. This says
/// whether so many fitted values can fail the test. Residuals at a draw from the fit's covariance
/// have those directions back, and are then the ones to test.
[[nodiscard]] inline bool fit_colours_noise(double fitted, double values, Index series) {
  // Each lag moves by up to fitted / sqrt(values) sds, which is shared out among the series.
  return 2 * fitted * fitted > values * std::sqrt(static_cast<double>(series));
}

/// x[t] = coefficients[0] x[t - 1] + coefficients[1] x[t - 2] + ... + white noise.
struct Autoregression {
  std::vector<double> coefficients;
  double innovation_sd = 0;
};

/// Solves the Yule-Walker equations by Levinson's recursion, which gives a stable
/// model, and takes the order with the least BIC.
GREYFIT_LAZY [[nodiscard]] Autoregression fit_autoregression(const SeriesView& series,
                                                             const AnyExecutor& executor = {});

/// The white noise in a series, from the first sample that has all the earlier ones it needs.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd innovations(const Autoregression& colour,
                                                       const SeriesView& series);

/// The same times a factor, into a place with room for them. Returns where they end.
GREYFIT_LAZY double* write_innovations(const Autoregression& colour, const SeriesView& series,
                                       double factor, double* news);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/numeric/autoregression-inl.hpp"
#endif
