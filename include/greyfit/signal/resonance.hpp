/// @file
/// Resonances and the static gain, read from a noisy frequency response without a model of the
/// structure. Around each peak, the receptance is fitted by one pole and a smooth background,
///
///     H(w) = residue / (w - pole) + c0 + c1 w + c2 w^2,
///     pole = w_n (sqrt(1 - ratio^2) + j ratio),
///
/// which uses many lines, and finds a peak that falls between two of them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <numeric>
#include <optional>
#include <vector>

#include "greyfit/core/frequency_response.hpp"
#include "greyfit/detail/numeric/streaming_qr.hpp"

namespace greyfit {

/// One mode as a peak shows it. The sds come from the scatter of the lines about the fit.
struct Resonance {
  double frequency_hz = missing;     ///< Undamped.
  double frequency_sd_hz = missing;  ///< Its standard deviation.
  double damping_ratio = missing;    ///< A share of critical damping.
  double peak = missing;     ///< |H| at that frequency; a mobility or accelerance as a receptance.
  double peak_sd = missing;  ///< Its standard deviation.
};

/// The static gain and the peak at the first resonance, both as Resonance::peak is, and the
/// frequency of that resonance in rad/s, not Hz.
struct FrfFeatures {
  std::array<double, 3> values{missing, missing, missing};  ///< In that order.
  std::array<double, 3> sd{missing, missing, missing};      ///< Their standard deviations.
};

namespace detail {

/// A linear fit whose covariance comes from each residual's own size (the sandwich estimate, with
/// leverage allowed for), so that it holds whether the noise is constant or a share of the signal.
struct SandwichFit {
  std::vector<double> solution;
  std::vector<std::vector<double>> influences;  ///< How each row's noise moves the solution.

  /// @param rows The right-hand side is the last column.
  explicit SandwichFit(const Eigen::MatrixXd& rows) {
    const Index size = rows.cols() - 1;
    const Eigen::MatrixXd factor = triangular_factor(rows);
    const auto back_substitute = [&](std::vector<double>& x) {
      for (Index i = size - 1; i >= 0; --i) {
        for (Index k = i + 1; k < size; ++k) {
          x[i] -= factor(i, k) * x[k];
        }
        x[i] /= factor(i, i);
      }
    };
    solution.assign(&factor(0, size), &factor(size, size));
    back_substitute(solution);
    for (Index row = 0; row < rows.rows(); ++row) {
      std::vector<double>& pull = influences.emplace_back(size);
      double residual = rows(row, size);
      double leverage = 0;
      for (Index i = 0; i < size; ++i) {
        residual -= rows(row, i) * solution[i];
        pull[i] =
            (rows(row, i) - std::inner_product(&factor(0, i), &factor(i, i), pull.data(), 0.0)) /
            factor(i, i);
        leverage += pull[i] * pull[i];
      }
      back_substitute(pull);
      // The power 1/2 is right for even noise, and 1 is safe; a sharp peak needs something between.
      const double noise = residual / std::pow(std::max(1 - leverage, 0.01), 0.75);
      for (double& value : pull) {
        value *= noise;
      }
    }
  }

  /// The sd of gradient' solution; the gradient may stop short.
  [[nodiscard]] double sd(const std::vector<double>& gradient) const {
    double variance = 0;
    for (const std::vector<double>& pull : influences) {
      variance +=
          std::pow(std::inner_product(gradient.begin(), gradient.end(), pull.begin(), 0.0), 2);
    }
    return std::sqrt(variance);
  }
};

/// The usable lines of a response, as a receptance.
struct ReceptanceLines {
  std::vector<double> hz;
  std::vector<std::complex<double>> values;
  std::vector<double> level;  ///< The median magnitude of three lines, which ignores one spike.

  ReceptanceLines(const FrequencyResponse& response, const Interval& band_hz) {
    require(response.values.size() == response.frequency_hz.size(), "the response has ",
            response.values.size(), " values for ", response.frequency_hz.size(), " frequencies");
    for (Index line = 0; line < response.values.size(); ++line) {
      const double at = response.frequency_hz[line];
      require(line == 0 || at > response.frequency_hz[line - 1], "the frequencies of a response ",
              "must rise, but ", at, " Hz in row ", line + 1, " does not");
      if (at > 0 && band_hz.contains(at) && std::isfinite(std::abs(response.values[line]))) {
        hz.push_back(at);
        values.push_back(response.kind == ResponseKind::other
                             ? response.values[line]
                             : response.values[line] / factor_from_receptance(response.kind, at));
      }
    }
    for (Index i = 0; i < size(); ++i) {
      const double before = std::abs(values[std::max<Index>(i - 1, 0)]);
      const double after = std::abs(values[std::min(i + 1, size() - 1)]);
      level.push_back(
          std::clamp(std::abs(values[i]), std::min(before, after), std::max(before, after)));
    }
  }

  [[nodiscard]] Index size() const { return std::ssize(hz); }

  /// Where the flank of a peak ends in the direction `step`: at a tenth of its height, or at the
  /// lowest line before a higher one. Nothing if it does not first fall to half.
  [[nodiscard]] std::optional<Index> foot(Index peak, Index step) const {
    Index lowest = peak;
    for (Index i = peak + step; i >= 0 && i < size(); i += step) {
      if (level[i] > level[peak] || (step < 0 && level[i] == level[peak])) {
        break;
      }
      lowest = level[i] < level[lowest] ? i : lowest;
      if (level[i] < 0.1 * level[peak] && std::abs(i - peak) >= 8) {
        break;
      }
    }
    return level[lowest] < 0.5 * level[peak] ? std::optional(lowest) : std::nullopt;
  }
};

/// One pole and a background, fitted to the lines `first` to `last`. The frequency is scaled to
/// [-1, 1] and the response to a peak of about 1.
class PoleFit {
 public:
  PoleFit(const ReceptanceLines& lines, Index first, Index peak, Index last)
      : middle_((lines.hz[first] + lines.hz[last]) / 2),
        half_span_((lines.hz[last] - lines.hz[first]) / 2),
        height_(lines.level[peak]) {
    for (Index i = first; i <= last; ++i) {
      places_.push_back((lines.hz[i] - middle_) / half_span_);
      values_.push_back(lines.values[i] / height_);
    }
  }

  /// Nothing unless a pole among the lines stands well clear of the noise.
  [[nodiscard]] std::optional<Resonance> run() {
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
    for (int iteration = 0; iteration < 30; ++iteration) {
      // The weight is halfway between those for constant and for proportional noise.
      const SandwichFit step = solve([&](double u, Value h) {
        return Equation{slopes(u), h - value(u), 1 / std::sqrt(std::abs(value(u)))};
      });
      pole_ += unknown(step, 0);
      residue_ += unknown(step, 1);
      for (Index k = 0; k < 3; ++k) {
        background_[k] += unknown(step, 2 + k);
      }
      if (std::abs(unknown(step, 0)) < 1e-7 * std::abs(pole_.imag())) {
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
  [[nodiscard]] SandwichFit solve(const std::function<Equation(double, Value)>& equation) const {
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
  [[nodiscard]] static double size_sd(const SandwichFit& fit, Value quantity,
                                      const Slopes& slopes) {
    std::vector<double> gradient;
    for (const Value& slope : slopes) {
      const Value along = slope * std::conj(quantity) / std::abs(quantity);
      gradient.insert(gradient.end(), {along.real(), -along.imag()});
    }
    return fit.sd(gradient);
  }

  [[nodiscard]] std::optional<Resonance> resonance(const SandwichFit& fit) const {
    const Value pole = middle_ + half_span_ * pole_;
    const double place = (std::abs(pole) - middle_) / half_span_;
    if (!(std::abs(place) < 1 && std::abs(pole.imag()) < 0.5 * pole.real() &&
          size_sd(fit, residue_, {0.0, 1.0}) < 0.2 * std::abs(residue_))) {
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

[[nodiscard]] inline std::vector<Resonance> resonances_of(const ReceptanceLines& lines) {
  constexpr Index least_lines = 9;
  std::vector<Resonance> found;
  for (Index peak = 1; peak + 1 < lines.size() && lines.size() >= least_lines; ++peak) {
    const std::optional<Index> left = lines.foot(peak, -1);
    const std::optional<Index> right = left ? lines.foot(peak, 1) : std::nullopt;
    if (!right) {
      continue;
    }
    const Index first = std::max<Index>(std::min(*left, peak - least_lines / 2), 0);
    const Index last = std::min(std::max(*right, first + least_lines - 1), lines.size() - 1);
    const std::optional<Resonance> mode = PoleFit(lines, first, peak, last).run();
    if (mode && mode->frequency_hz > lines.hz[*left] && mode->frequency_hz < lines.hz[*right] &&
        (found.empty() ||
         mode->frequency_hz > (1 + std::abs(mode->damping_ratio)) * found.back().frequency_hz)) {
      found.push_back(*mode);
    }
  }
  return found;
}

/// With the first mode divided out, the response is nearly a line in the squared frequency.
[[nodiscard]] inline SandwichFit fit_static_gain(const ReceptanceLines& lines,
                                                 const Resonance& mode) {
  const auto below = [&](double share) -> Index {
    return std::ranges::lower_bound(lines.hz, share * mode.frequency_hz) - lines.hz.begin();
  };
  const Index count = std::min(std::max<Index>(below(0.8), 6), lines.size());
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

/// The peaks in a band that stand at least twice as high as their surroundings, from the lowest.
/// Modes that merge into one peak are not told apart. A negative damping ratio means that the
/// response follows the opposite sign convention: take its conjugate.
/// @throws InvalidArgument unless the frequencies rise and each has a value.
[[nodiscard]] inline std::vector<Resonance> find_resonances(const FrequencyResponse& response,
                                                            const Interval& band_hz = {}) {
  return detail::resonances_of(detail::ReceptanceLines(response, band_hz));
}

/// The features of the first resonance in a band. The static gain is extrapolated from the lines
/// below it, so a line at 0 Hz is neither needed nor used.
/// @throws EvaluationError if the band holds no peak; InvalidArgument as find_resonances().
[[nodiscard]] inline FrfFeatures frf_features(const FrequencyResponse& response,
                                              const Interval& band_hz = {}) {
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
  const detail::SandwichFit gain = detail::fit_static_gain(lines, mode);
  constexpr double turn = 2 * std::numbers::pi;
  return {.values = {mode.peak * gain.solution[0], mode.peak, turn * mode.frequency_hz},
          .sd = {mode.peak * gain.sd({1}), mode.peak_sd, turn * mode.frequency_sd_hz}};
}

}  // namespace greyfit
