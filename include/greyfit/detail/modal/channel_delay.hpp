/// @file
/// The rival of a delay between the channels. Between its peaks, the response of a lightly damped
/// structure is nearly real or nearly imaginary, so the phase of its square stands still.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <span>
#include <vector>

#include "greyfit/detail/modal/projection.hpp"
#include "greyfit/detail/numeric/median.hpp"

namespace greyfit::detail {

/// The delay that best explains how that phase turns, from ever more distant pairs of lines.
GREYFIT_LAZY [[nodiscard]] inline double apparent_delay(const Curve& curve) {
  const Eigen::ArrayXcd phases =
      curve.values.array().square() / (curve.values.array().abs2() + 1e-300);
  double delay = 0;
  for (Index lag = std::max<Index>(curve.size() / 256, 1); 2 * lag <= curve.size(); lag *= 2) {
    std::complex<double> sum = 0;
    double distance = 0;
    const Index stride = 1 + curve.size() / 1024;
    double pairs = 0;
    for (Index line = lag; line < curve.size(); line += stride, ++pairs) {
      const double apart = curve.x[line] - curve.x[line - lag];
      sum += phases[line] * std::conj(phases[line - lag]) * std::polar(1.0, 2 * delay * apart);
      distance += apart;
    }
    delay -= std::arg(sum) / 2 * pairs / distance;
  }
  return delay;
}

/// Each curve's apparent delay. Those that agree get the same one, which leaves their shapes real,
/// and one that the powers can make up for is 0.
GREYFIT_LAZY [[nodiscard]] inline std::vector<double> apparent_delays(
    std::span<const Curve> curves) {
  constexpr double absorbed = 0.5;  // Radians at the end of the band.
  std::vector<double> delays(curves.size());
  std::ranges::transform(curves, delays.begin(),
                         [](const Curve& curve) { return apparent_delay(curve); });
  const double usual = middle_value(as_vector(delays));
  for (double& delay : delays) {
    delay = std::abs(delay - usual) < absorbed ? usual : delay;
    delay = std::abs(delay) < absorbed ? 0 : delay;
  }
  return delays;
}

/// 1 if the phase of the square stands still, and near 0 if it turns.
GREYFIT_LAZY [[nodiscard]] inline double stillness(const Curve& curve) {
  return std::abs((curve.values.array().square() / (curve.values.array().abs2() + 1e-300)).mean());
}

/// The transient does not share the delay, so its driver turns with the values.
GREYFIT_LAZY inline void remove_delay(Curve& curve, double delay) {
  const Eigen::VectorXcd turn = (Pole(0, delay) * curve.x.array()).exp();
  curve.values.array() *= turn.array();
  if (!curve.drivers.empty()) {
    curve.drivers.back().array() *= turn.array();
  }
  curve.delay += delay;
}

/// Sets to 0 the delays that the fits with and without them do not bear out. Poles can follow a
/// delay of a few radians, at the price of turning each residue. So one is also believed if it fits
/// as well, stills the phase, and is far too short to be the fall of the phase through a peak.
GREYFIT_LAZY inline void keep_true_delays(std::vector<double>& delays, std::span<const Curve> plain,
                                          const Poles& plain_poles,
                                          std::span<const Curve> undelayed, const Poles& poles,
                                          const Poles& peaks) {
  constexpr double far_better = 0.5;  // Of chi-squared.
  constexpr double as_well = 1.2;
  constexpr double still = 0.6;
  constexpr double short_beside_peak = 0.15;  // The delay times a half-width.
  const std::vector<Projection> before = project(WeightedLines(plain, false), plain_poles);
  const std::vector<Projection> after = project(WeightedLines(undelayed, false), poles);
  Eigen::VectorXd widths = Eigen::VectorXd::Ones(std::max<Index>(std::ssize(peaks), 1));
  std::ranges::transform(peaks, widths.begin(), half_width_of);
  const std::vector<double> tried = delays;
  std::vector<Eigen::Array4d> scores;
  scores.reserve(tried.size());
  for (std::size_t k = 0; k < tried.size(); ++k) {
    scores.emplace_back(before[k].model({}).cost, after[k].model({}).cost,
                        stillness(undelayed[k]) - still,
                        stillness(undelayed[k]) - stillness(plain[k]));
  }
  for (double& delay : delays) {
    Eigen::Array4d sum = Eigen::Array4d::Zero();
    for (std::size_t k = 0; k < tried.size(); ++k) {
      sum += (tried[k] == delay ? 1 : 0) * scores[k];
    }
    const bool stills =
        sum[2] > 0 && sum[3] > 0 && std::abs(delay) * middle_value(widths) < short_beside_peak;
    delay = sum[1] < (stills ? as_well : far_better) * sum[0] ? delay : 0;
  }
}

}  // namespace greyfit::detail
