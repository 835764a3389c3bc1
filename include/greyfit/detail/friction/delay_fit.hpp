/// @file
/// The delay at which forces suit a regression.
///
/// The least sum of squares finds it only roughly, since each delay picks other samples of the
/// noise, and that ripples the sum. But a small error in the delay adds the force's rate to the
/// residuals. So the delay is where they hold none of the *fitted* force's rate, which has no
/// noise. How much they hold at any other delay is then a plain normal test of that one.
#pragma once

#include <algorithm>
#include <cmath>

#include "greyfit/detail/friction/sliding_rows.hpp"
#include "greyfit/detail/numeric/inflation.hpp"

namespace greyfit::detail::driving {

class DelayFit {
 public:
  double delay = 0;
  double sd = infinity;
  double squares = infinity;  ///< Of the residuals at that delay,
  double held_squares = 0;    ///< and at the start.
  double variance = 0;        ///< Of a residual, times inflation_of().
  bool white = false;         ///< The residuals are nearly noise.

  /// The delay is sought as far from `start` as the rows keep from the ends of the
  /// logs.
  GREYFIT_LAZY DelayFit(const SlidingRows& logs, const SlidingRegression& regression, double start)
      : delay(start) {
    constexpr int steps = 8;        // To each side; a quarter of a period apart, they miss no dip.
    constexpr int refinements = 4;  // Of Newton's method on a function that is nearly straight.
    constexpr double probe = 0.1;   // Of a step, for the slope.
    const double step = RowFilter::end_margin * logs.period / steps;
    const Parameter& parameter = logs.parameters.back();
    const auto allowed = [&](double lag) {
      return std::clamp(lag, parameter.lower, parameter.upper);
    };
    for (int place = -steps; place <= steps; ++place) {
      const double lag = allowed(start + place * step);
      const double sum = regression.solve(logs.forces(lag)).residuals.squaredNorm();
      held_squares = place == 0 ? sum : held_squares;
      delay = sum < squares ? lag : delay;
      squares = std::min(sum, squares);
    }
    for (int round = 0; round <= refinements; ++round) {
      const Eigen::MatrixXd rows = logs.forces(delay);
      assess(regression, rows);
      const double slope =
          (score(logs.forces(delay + probe * step)) - score(logs.forces(delay - probe * step))) /
          (2 * probe * step);
      sd = slope > 0 ? 1 / slope : infinity;
      if (round < refinements && slope > 0) {
        delay = allowed(delay - std::clamp(score(rows) / slope, -step, step));
      }
    }
  }

  /// How far the rows of forces at another delay are from suiting the regression.
  GREYFIT_LAZY [[nodiscard]] double sds_from(const Eigen::MatrixXd& rows) const {
    return std::abs(score(rows));
  }

 private:
  GREYFIT_LAZY [[nodiscard]] double score(const Eigen::MatrixXd& rows) const {
    return instrument_.cwiseProduct(rows).sum();
  }

  GREYFIT_LAZY void assess(const SlidingRegression& regression, const Eigen::MatrixXd& rows) {
    constexpr double nearly_white = 1.5;  // An inflation; the correlation is then 0.2.
    const SlidingRegression::Solution fit = regression.solve(rows);
    const double inflation = inflation_of(fit.residuals);
    squares = fit.residuals.squaredNorm();
    variance = regression.variance_of(fit.residuals);
    white = inflation < nearly_white;

    const Index inner = rows.rows() - 2;
    Eigen::MatrixXd rate = Eigen::MatrixXd::Zero(rows.rows(), rows.cols());
    rate.middleRows(1, inner) = fit.fitted.bottomRows(inner) - fit.fitted.topRows(inner);
    const Eigen::MatrixXd own = regression.solve(rate).residuals;  // What no column can mimic.
    // Residuals are often largest at the reversals, just where the rate is.
    const double spread = std::sqrt(std::max(
        variance * own.squaredNorm(), inflation * own.cwiseProduct(fit.residuals).squaredNorm()));
    instrument_ = (spread > 0 ? 1 / spread : 0) * own.cwiseProduct(regression.weights());
  }

  Eigen::MatrixXd instrument_;
};

}  // namespace greyfit::detail::driving
