/// @file
/// What a fit's residuals suggest for its background.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <optional>
#include <vector>

#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/detail/signal/periodogram.hpp"
#include "greyfit/estimate/background.hpp"

namespace greyfit::detail {

/// One more part for a background.
struct BackgroundLead {
  std::optional<BackgroundTone> tone{};
  Index drift_degree = -1;
  double gain = 0;  ///< What it promises to take off the sum of squares.
};

/// The mean power around a frequency, without the tones there.
GREYFIT_LAZY [[nodiscard]] inline double floor_near(const Periodogram& spectrum, double frequency) {
  const double reach = 20 * spectrum.resolution;
  return std::max(spectrum.floor(), spectrum.floor({frequency - reach, frequency + reach}));
}

/// The decaying sine that explains most of the residuals, if it stands out from the spectrum around
/// it. `allowed(frequency, decay_rate)` can rule some out; both are in 1/s.
GREYFIT_LAZY [[nodiscard]] inline BackgroundLead strongest_tone(
    const Samples& time, const Samples& residuals,
    const std::function<bool(double, double)>& allowed) {
  constexpr double fewest_samples = 12;      // In the time constant of the fastest decay tried.
  constexpr double heaviest_damping = 0.15;  // A tone with more is a bump, not a mode.
  constexpr double margin = 3;               // For trying several rates.
  const EvenSeries series(time, residuals);
  const double duration = time[time.size() - 1] - time[0];
  BackgroundLead best;
  for (int step = 0;; ++step) {
    const double rate = step == 0 ? 0 : std::pow(3, step) / duration;
    if (rate * series.interval * fewest_samples > 1) {
      return best;
    }
    const Periodogram spectrum(series, rate);
    const Eigen::VectorXd& power = spectrum.power;
    const Index lowest =
        spectrum.line_from(std::max(rate / heaviest_damping, 3 * spectrum.resolution));
    // Line 0 is a level that settles, which has one amplitude where a tone has two.
    Index top = 0;
    double gain = rate > 0 && allowed(0, rate) ? power[0] : 0;
    for (Index line = std::max<Index>(1, lowest); line + 1 < power.size(); ++line) {
      if (2 * power[line] > gain && power[line] >= std::max(power[line - 1], power[line + 1]) &&
          allowed(static_cast<double>(line) * spectrum.line, rate)) {
        top = line;
        gain = 2 * power[line];
      }
    }
    const double frequency = static_cast<double>(top) * spectrum.line;
    if (gain > best.gain &&
        gain > 2 * (spectrum.highest_by_chance() + margin) * floor_near(spectrum, frequency)) {
      // A rate that starts at 0 would be held there.
      best = {.tone = {{frequency / (2 * std::numbers::pi), std::max(rate, 0.1 / duration)}},
              .gain = gain};
    }
  }
}

/// What each of Legendre's polynomials takes off a run's sum of squares, after those before it.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd drift_gains(const Samples& time,
                                                              const Samples& residuals,
                                                              Index degree) {
  const Background drift{.drift_degree = degree};
  const std::vector<double> zeros(degree + 1);
  std::vector<double> shapes(degree + 1);
  StreamingQr qr(degree + 2);
  Eigen::MatrixXd rows(JacobianBlock::capacity, degree + 2);
  Index size = 0;
  for (Index i = 0; i < time.size(); ++i) {
    if (!std::isnan(residuals[i])) {
      drift.at(zeros, {time[0], time[time.size() - 1]}, time[i], shapes);
      rows.row(size++) << as_vector(shapes).transpose(), residuals[i];
    }
    if (size == rows.rows() || i + 1 == time.size()) {
      qr.absorb(rows, std::exchange(size, 0));
    }
  }
  return qr.factor().col(degree + 1).head(degree + 1).cwiseAbs2();
}

/// The degree of drift, up to `highest`, that best pays for its parameters.
GREYFIT_LAZY [[nodiscard]] inline BackgroundLead likeliest_drift(
    const std::vector<Experiment>& runs, const std::vector<Eigen::VectorXd>& residuals,
    Index present, Index highest) {
  constexpr double first_price =
      12;                      // In noise variances, so that noise buys none in 1000 records.
  constexpr double price = 4;  // For each coefficient.
  Eigen::VectorXd gains = Eigen::VectorXd::Zero(highest + 1);
  Eigen::VectorXd scores = gains;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const Eigen::VectorXd own = drift_gains(runs[run].axis, residuals[run], highest);
    const double floor = floor_near(
        Periodogram(EvenSeries(runs[run].axis, detrended(runs[run].axis, residuals[run]))), 0);
    gains += own;
    scores += (own.array() / std::max(floor, 1e-300) - price).matrix();
  }
  BackgroundLead best;
  double best_score = first_price;
  for (Index degree = present + 1; degree <= highest; ++degree) {
    if (const double score = scores.segment(present + 1, degree - present).sum();
        score > best_score) {
      best_score = score;
      best = {.drift_degree = degree, .gain = gains.head(degree + 1).sum()};
    }
  }
  return best;
}

}  // namespace greyfit::detail
