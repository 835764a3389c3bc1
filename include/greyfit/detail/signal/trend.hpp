/// @file
/// Integration of a measured signal, without the drift that offsets and noise cause.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "greyfit/detail/signal/local_polynomial.hpp"
#include "greyfit/signal/derivative.hpp"

namespace greyfit::detail {

/// The slow part of a signal: parabolas fitted under a bell `width` samples long, blended.
/// The bell never reaches past an end, so an oscillation of a few cycles to the width stays
/// out of the trend there too, which no filter with padded ends achieves.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd slow_trend(const Eigen::VectorXd& signal,
                                                             Index width) {
  width = std::min(width, signal.size());
  const Eigen::VectorXd position = Eigen::VectorXd::LinSpaced(width, 1, static_cast<double>(width));
  Eigen::VectorXd bell(width);
  for (Index i = 0; i < width; ++i) {
    bell[i] =
        std::pow(std::sin(std::numbers::pi * position[i] / static_cast<double>(width + 1)), 2);
  }
  Eigen::VectorXd trend = Eigen::VectorXd::Zero(signal.size());
  Eigen::VectorXd total = trend;
  const Index last = signal.size() - width;
  for (Index start = 0; start < last + 1 + width / 4; start += 1 + width / 4) {
    const Index first = std::min(start, last);
    const LocalPolynomial parabola(position, signal.segment(first, width), 2, bell);
    for (Index i = 0; i < width; ++i) {
      trend[first + i] += bell[i] * parabola(position[i]);
      total[first + i] += bell[i];
    }
  }
  return trend.cwiseQuotient(total);
}

/// The running integral, to fourth order (Euler-Maclaurin), less its slow_trend().
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd integrate_without_drift(
    const Eigen::VectorXd& signal, double interval, Index width) {
  Eigen::VectorXd sum = Eigen::VectorXd::Zero(signal.size());
  for (Index i = 1; i < signal.size(); ++i) {
    sum[i] = sum[i - 1] + interval * (signal[i - 1] + signal[i]) / 2;
  }
  sum -= interval * interval / 12 * first_derivative(signal, interval).col(0);
  return sum - slow_trend(sum, width);
}

}  // namespace greyfit::detail
