/// @file
/// The rival of a delay between the channels. Between its peaks, the response of a lightly damped
/// structure is nearly real or nearly imaginary, so the phase of its square stands still.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "greyfit/detail/modal/artefacts.hpp"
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

GREYFIT_LAZY inline void remove_delay(Curve& curve, double delay) {
  curve.multiply((Pole(0, delay) * curve.x.array()).exp());
  curve.delay += delay;
}

/// The greatest turn_of() among the poles that make peaks.
GREYFIT_LAZY [[nodiscard]] inline double greatest_turn(const Projection& fit, const Poles& poles,
                                                       const Poles& peaks) {
  double turn = -infinity;
  for (Index m = 0; m < std::ssize(poles); ++m) {
    if (explains_any(poles[m], peaks)) {
      turn = std::max(turn, turn_of(poles[m], residue_of(fit.coefficients(), m)));
    }
  }
  return turn;
}

/// The apparent delays that the fits with and without them bear out, and 0 for the others. Poles
/// can follow a delay of a few radians, at the price of turning each residue. So one is also
/// believed if it fits as well, stills the phase, and is far too short to be the fall of the phase
/// through a peak. None is if the modes were real without it: the phase then falls through a broad
/// mode.
/// @param start Gives the first poles of some curves; `poles` are those of the `plain` ones.
GREYFIT_LAZY [[nodiscard]] inline std::vector<double> true_delays(
    std::span<const Curve> plain, const Poles& poles, const Poles& peaks,
    const std::function<Poles(std::span<const Curve>)>& start) {
  constexpr double far_better = 0.5;  // Of chi-squared.
  constexpr double as_well = 1.2;
  constexpr double still = 0.6;
  constexpr double short_beside_peak = 0.15;  // The delay times a half-width.
  std::vector<double> tried = apparent_delays(plain);
  if (std::ranges::count(tried, 0.0) == std::ssize(tried)) {
    return tried;
  }
  std::vector<Curve> undelayed(plain.begin(), plain.end());
  for (std::size_t k = 0; k < tried.size(); ++k) {
    remove_delay(undelayed[k], tried[k]);
  }
  const Poles moved = start(undelayed);
  const std::vector<Projection> before = project(WeightedLines(plain, false), poles);
  const std::vector<Projection> after = project(WeightedLines(undelayed, false), moved);
  Eigen::VectorXd widths = Eigen::VectorXd::Ones(std::max<Index>(std::ssize(peaks), 1));
  std::ranges::transform(peaks, widths.begin(), half_width_of);
  std::map<double, Eigen::Array<double, 5, 1>> scores;  // Summed over the curves with one delay.
  for (std::size_t k = 0; k < tried.size(); ++k) {
    const double turn = greatest_turn(before[k], poles, peaks);
    const bool real = turn < std::min(slight_turn, greatest_turn(after[k], moved, peaks));
    const double stilled = stillness(undelayed[k]);
    scores.try_emplace(tried[k], Eigen::Array<double, 5, 1>::Zero()).first->second +=
        Eigen::Array<double, 5, 1>(before[k].model({}).cost, after[k].model({}).cost,
                                   stilled - still, stilled - stillness(plain[k]), real ? 1 : -1);
  }
  for (double& delay : tried) {
    const auto& sum = scores.at(delay);
    const bool stills =
        sum[2] > 0 && sum[3] > 0 && std::abs(delay) * middle_value(widths) < short_beside_peak;
    delay = sum[4] <= 0 && sum[1] < (stills ? as_well : far_better) * sum[0] ? delay : 0;
  }
  return tried;
}

}  // namespace greyfit::detail
