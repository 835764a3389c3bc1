/// @file
/// The bodies of signal/resonance.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <optional>
#include <vector>

#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/detail/signal/peaks.hpp"
#include "greyfit/signal/resonance.hpp"

namespace greyfit {

namespace detail {

/// A linear fit whose covariance comes from each residual's own size (the sandwich estimate, with
/// leverage allowed for), so that it holds whether the noise is constant or a share of the signal.
struct SandwichFit {
  Eigen::VectorXd solution;
  Eigen::MatrixXd influences;  ///< Column by column, how each row's noise moves the solution.

  /// @param rows The right-hand side is the last column.
  GREYFIT_LAZY explicit SandwichFit(const Eigen::MatrixXd& rows) {
    constexpr double least_freedom = 0.01;  // A line that the fit passes through still has noise.
    const Index size = rows.cols() - 1;
    const Eigen::MatrixXd factor = triangular_factor(rows);
    Eigen::MatrixXd inverse = Eigen::MatrixXd::Identity(size, size);
    factor.topLeftCorner(size, size).triangularView<Eigen::Upper>().solveInPlace(inverse);
    solution = inverse * factor.col(size).head(size);
    const Eigen::MatrixXd basis = rows.leftCols(size) * inverse;
    // The power 1/2 is right for even noise, and 1 is safe; a sharp peak needs something between.
    const Eigen::VectorXd noise =
        (rows.col(size) - rows.leftCols(size) * solution).array() /
        (1 - basis.rowwise().squaredNorm().array()).max(least_freedom).pow(0.75);
    influences = inverse * (noise.asDiagonal() * basis).transpose().eval();
  }

  /// The sd of gradient' solution; the gradient may stop short.
  GREYFIT_LAZY [[nodiscard]] double sd(const std::vector<double>& gradient) const {
    return (as_vector(gradient).transpose() * influences.topRows(std::ssize(gradient))).norm();
  }
};

/// The usable lines of a response, as a receptance.
struct ReceptanceLines {
  std::vector<double> hz;
  std::vector<std::complex<double>> values;
  std::vector<Peak> peaks;  ///< Of the response as it was measured, where its noise is most even.

  GREYFIT_LAZY ReceptanceLines(const FrequencyResponse& response, const Interval& band_hz) {
    require(response.values.size() == response.frequency_hz.size(), "the response has ",
            response.values.size(), " values for ", response.frequency_hz.size(), " frequencies");
    std::vector<Index> kept;
    for (Index line = 0; line < response.values.size(); ++line) {
      const double at = response.frequency_hz[line];
      require(line == 0 || at > response.frequency_hz[line - 1], "the frequencies of a response ",
              "must rise, but ", at, " Hz in row ", line + 1, " does not");
      if (at > 0 && band_hz.contains(at) && std::isfinite(std::abs(response.values[line]))) {
        kept.push_back(line);
        hz.push_back(at);
        values.push_back(response.kind == ResponseKind::other
                             ? response.values[line]
                             : response.values[line] / factor_from_receptance(response.kind, at));
      }
    }
    peaks = find_peaks(as_vector(hz), response.values(kept), plain_prominence);
  }

  [[nodiscard]] Index size() const { return std::ssize(hz); }

  /// Where the flank of a peak ends on the side of `foot`: there, or at a tenth of its height.
  [[nodiscard]] Index flank_end(Index top, Index foot) const {
    constexpr double low = 0.1;
    constexpr Index least_lines = 8;  // Or a sharp peak would have too few to show the noise.
    Index line = top;
    while (line != foot && (std::abs(line - top) < least_lines ||
                            std::abs(values[line]) > low * std::abs(values[top]))) {
      line += foot > top ? 1 : -1;
    }
    return line;
  }
};

/// One pole and a background, fitted to the lines `first` to `last`. The frequency is scaled to
/// [-1, 1] and the response to a peak of about 1.
class PoleFit {
 public:
  PoleFit(const ReceptanceLines& lines, Index first, Index peak, Index last)
      : middle_((lines.hz[first] + lines.hz[last]) / 2),
        half_span_((lines.hz[last] - lines.hz[first]) / 2),
        height_(std::abs(lines.values[peak])) {
    for (Index i = first; i <= last; ++i) {
      places_.push_back((lines.hz[i] - middle_) / half_span_);
      values_.push_back(lines.values[i] / height_);
    }
  }

  /// Nothing unless a pole among the lines stands well clear of the noise.
  GREYFIT_LAZY [[nodiscard]] std::optional<Resonance> run() {
    // H u = H pole + a cubic is linear, and near enough to start Gauss-Newton from.
    const SandwichFit start = solve([](double u, Value h) {
      return Equation{{h, 1.0, u, u * u, u * u * u}, h * u, std::abs(h)};
    });
    pole_ = unknown(start, 0);
    // Dividing that cubic by u - pole leaves the residue and the background.
    background_[2] = unknown(start, 4);
    background_[1] = unknown(start, 3) + pole_ * background_[2];
    background_[0] = unknown(start, 2) + pole_ * background_[1];
    residue_ = unknown(start, 1) + pole_ * background_[0];
    constexpr int most_iterations = 60;
    constexpr double settled = 1e-5;  // Of the half-width; far below any error bar.
    for (int iteration = 0; iteration < most_iterations; ++iteration) {
      // The weight is halfway between those for constant and for proportional noise.
      const SandwichFit step = solve([&](double u, Value h) {
        return Equation{slopes(u), h - value(u), 1 / std::sqrt(std::abs(value(u)))};
      });
      pole_ += unknown(step, 0);
      residue_ += unknown(step, 1);
      for (Index k = 0; k < 3; ++k) {
        background_[k] += unknown(step, 2 + k);
      }
      if (std::abs(unknown(step, 0)) < settled * std::abs(pole_.imag())) {
        return resonance(step);
      }
    }
    return std::nullopt;
  }

 private:
  using Value = std::complex<double>;
  using Slopes = std::array<Value, 5>;  ///< By the pole, the residue and the background.

  struct Equation {
    Slopes slopes;
    Value target;
    double weight;
  };

  [[nodiscard]] Value value(double u) const {
    return residue_ / (u - pole_) + background_[0] + u * (background_[1] + u * background_[2]);
  }

  [[nodiscard]] Slopes slopes(double u) const {
    const Value inverse = 1.0 / (u - pole_);
    return {residue_ * inverse * inverse, inverse, 1.0, u, u * u};
  }

  /// Complex least squares, as real.
  GREYFIT_LAZY [[nodiscard]] SandwichFit solve(
      const std::function<Equation(double, Value)>& equation) const {
    Eigen::MatrixXd rows(2 * std::ssize(places_), 11);
    for (Index i = 0; i < std::ssize(places_); ++i) {
      const auto [slopes, target, weight] = equation(places_[i], values_[i]);
      for (Index k = 0; k < 5; ++k) {
        rows(2 * i, 2 * k) = rows(2 * i + 1, 2 * k + 1) = weight * slopes[k].real();
        rows(2 * i + 1, 2 * k) = weight * slopes[k].imag();
        rows(2 * i, 2 * k + 1) = -weight * slopes[k].imag();
      }
      rows(2 * i, 10) = weight * target.real();
      rows(2 * i + 1, 10) = weight * target.imag();
    }
    return SandwichFit(rows);
  }

  [[nodiscard]] static Value unknown(const SandwichFit& fit, Index k) {
    return {fit.solution[2 * k], fit.solution[2 * k + 1]};
  }

  /// The sd of the size of a complex quantity with these slopes.
  GREYFIT_LAZY [[nodiscard]] static double size_sd(const SandwichFit& fit, Value quantity,
                                                   const Slopes& slopes) {
    std::vector<double> gradient;
    for (const Value& slope : slopes) {
      const Value along = slope * std::conj(quantity) / std::abs(quantity);
      gradient.insert(gradient.end(), {along.real(), -along.imag()});
    }
    return fit.sd(gradient);
  }

  GREYFIT_LAZY [[nodiscard]] std::optional<Resonance> resonance(const SandwichFit& fit) const {
    constexpr double greatest_damping = 0.5;  // More makes no peak.
    constexpr double vaguest_residue = 0.2;   // Five sds from zero.
    const Value pole = middle_ + half_span_ * pole_;
    const double place = (std::abs(pole) - middle_) / half_span_;
    if (!(std::abs(place) < 1 && std::abs(pole.imag()) < greatest_damping * pole.real() &&
          size_sd(fit, residue_, {0.0, 1.0}) < vaguest_residue * std::abs(residue_))) {
      return std::nullopt;
    }
    // At its top the peak is level, so that `place` moves with the pole adds no error.
    return Resonance{.frequency_hz = std::abs(pole),
                     .frequency_sd_hz = size_sd(fit, pole, {half_span_}),
                     .damping_ratio = pole.imag() / std::abs(pole),
                     .peak = height_ * std::abs(value(place)),
                     .peak_sd = height_ * size_sd(fit, value(place), slopes(place))};
  }

  double middle_;
  double half_span_;
  double height_;
  std::vector<double> places_;
  std::vector<Value> values_;
  Value pole_;
  Value residue_;
  std::array<Value, 3> background_{};
};

/// The pole of a peak. If its flanks hold something else, fewer of their lines are tried.
GREYFIT_LAZY [[nodiscard]] inline Resonance fit_resonance(const ReceptanceLines& lines,
                                                          const Peak& peak, double direction) {
  constexpr Index least_reach = 4;  // Nine lines, for five complex unknowns.
  const double top_hz = lines.hz[peak.top];
  const Index left = peak.top - lines.flank_end(peak.top, peak.left_foot);
  const Index right = lines.flank_end(peak.top, peak.right_foot) - peak.top;
  for (const Index part : {1, 2, 4}) {
    const Index first = std::max<Index>(peak.top - std::max(left / part, least_reach), 0);
    const Index last =
        std::min(std::max(peak.top + right / part, first + 2 * least_reach), lines.size() - 1);
    const std::optional<Resonance> mode =
        last - first < 2 * least_reach ? std::nullopt : PoleFit(lines, first, peak.top, last).run();
    if (mode && direction * mode->damping_ratio > 0 &&
        std::abs(mode->frequency_hz - top_hz) < 2 * peak.half_width) {
      return *mode;
    }
  }
  return {.frequency_hz = top_hz, .peak = std::abs(lines.values[peak.top]), .fitted = false};
}

GREYFIT_LAZY [[nodiscard]] inline std::vector<Resonance> resonances_of(
    const ReceptanceLines& lines) {
  const double direction = phase_direction(lines.peaks) < 0 ? -1 : 1;
  std::vector<Resonance> found;
  for (const Peak& peak : lines.peaks) {
    if (peak.resonates(direction)) {
      found.push_back(fit_resonance(lines, peak, direction));
    }
  }
  std::ranges::sort(found, {}, &Resonance::frequency_hz);
  return found;
}

/// With the first mode divided out, the response is nearly a line in the squared frequency.
GREYFIT_LAZY [[nodiscard]] inline SandwichFit fit_static_gain(const ReceptanceLines& lines,
                                                              const Resonance& mode) {
  constexpr double near_peak = 0.8;  // Of its frequency; above this an error in it matters.
  constexpr Index least_lines = 6;
  const auto below = [&](double share) -> Index {
    return std::ranges::lower_bound(lines.hz, share * mode.frequency_hz) - lines.hz.begin();
  };
  const Index count = std::min(std::max(below(near_peak), least_lines), lines.size());
  Eigen::MatrixXd rows(count, 3);
  for (Index i = 0; i < count; ++i) {
    const double x = lines.hz[i] / mode.frequency_hz;
    const std::complex<double> stiffness(1 - x * x, 2 * mode.damping_ratio * x);
    rows(i, 0) = 1;
    rows(i, 1) = x * x;
    rows(i, 2) = (lines.values[i] * stiffness).real() / mode.peak;
  }
  return SandwichFit(rows);
}

}  // namespace detail

GREYFIT_LAZY std::vector<Resonance> find_resonances(const FrequencyResponse& response,
                                                    const Interval& band_hz) {
  return detail::resonances_of(detail::ReceptanceLines(response, band_hz));
}

GREYFIT_LAZY FrfFeatures frf_features(const FrequencyResponse& response, const Interval& band_hz) {
  const detail::ReceptanceLines lines(response, band_hz);
  const std::vector<Resonance> modes = detail::resonances_of(lines);
  if (modes.empty()) {
    detail::fail<EvaluationError>(
        response.name.empty() ? "the frequency response" : response.name, " has no peak in its ",
        lines.size(), " lines",
        lines.hz.empty() ? ""
                         : detail::concat(" from ", lines.hz[0], " to ", lines.hz.back(), " Hz"),
        "; widen the band, or refine it, so that it holds both flanks of the first resonance");
  }
  const Resonance& mode = modes.front();
  detail::require<EvaluationError>(mode.fitted, "no pole fits the first peak of ",
                                   response.name.empty() ? "the frequency response" : response.name,
                                   ", at ", mode.frequency_hz,
                                   " Hz; leave it out of the band if it is no mode");
  const detail::SandwichFit gain = detail::fit_static_gain(lines, mode);
  constexpr double turn = 2 * std::numbers::pi;
  return {.values = {mode.peak * gain.solution[0], mode.peak, turn * mode.frequency_hz},
          .sd = {mode.peak * gain.sd({1}), mode.peak_sd, turn * mode.frequency_sd_hz}};
}

}  // namespace greyfit
