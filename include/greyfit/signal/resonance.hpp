/// @file
/// Resonances and the static gain, read from a noisy frequency response without a model of the
/// structure. Around each peak, the receptance is fitted by one pole and a smooth background,
///
///     H(w) = residue / (w - pole) + c0 + c1 w + c2 w^2,    pole = w_n (sqrt(1 - ratio^2) + j
///     ratio)
///
/// which uses many lines, and finds a peak that falls between two of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <optional>
#include <vector>

#include "greyfit/core/frequency_response.hpp"
#include "greyfit/numeric/streaming_qr.hpp"

namespace greyfit {

/// One mode as a peak shows it. The sds come from the scatter of the lines about the fit.
struct Resonance {
  double frequency_hz = missing;     ///< Undamped.
  double frequency_sd_hz = missing;  ///< Its standard deviation.
  double damping_ratio = missing;    ///< A share of critical damping.
  double peak = missing;     ///< |H| at that frequency; a mobility or accelerance as a receptance.
  double peak_sd = missing;  ///< Its standard deviation.
};

/// The static gain, the peak at the first resonance, and its frequency in rad/s.
struct FrfFeatures {
  Eigen::Vector3d values = Eigen::Vector3d::Constant(missing);  ///< In that order.
  Eigen::Vector3d sd = Eigen::Vector3d::Constant(missing);      ///< Their standard deviations.
};

namespace detail {

/// A linear fit whose covariance comes from each residual's own size (the sandwich estimate, with
/// leverage allowed for), so that it holds whether the noise is constant or a share of the signal.
struct SandwichFit {
  Eigen::VectorXd solution;
  Eigen::MatrixXd influence;  ///< The covariance is influence influence'.

  /// @param rows The right-hand side is the last column.
  explicit SandwichFit(const Eigen::MatrixXd& rows) {
    const Index size = rows.cols() - 1;
    const Eigen::MatrixXd factor = triangular_factor(rows);
    const Eigen::MatrixXd square = factor.topLeftCorner(size, size);
    const auto upper = square.triangularView<Eigen::Upper>();
    solution = factor.col(size).head(size);
    upper.solveInPlace(solution);
    influence.resize(size, rows.rows());
    for (Index i = 0; i < rows.rows(); ++i) {
      Eigen::VectorXd pull = rows.row(i).head(size);
      const double residual = rows(i, size) - pull.dot(solution);
      upper.transpose().solveInPlace(pull);
      const double leverage = std::min(pull.squaredNorm(), 0.99);
      upper.solveInPlace(pull);
      // The power 1/2 is right for even noise, and 1 is safe; a sharp peak needs something between.
      influence.col(i) = pull * (residual / std::pow(1 - leverage, 0.75));
    }
  }

  /// The sd of gradient' solution.
  [[nodiscard]] double sd(const Eigen::VectorXd& gradient) const {
    return influence.transpose().lazyProduct(gradient).norm();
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
    unknowns_[0] = complex_of(solve([](double u, Value h) {
      return Row(Row{h, 1.0, u, u * u, u * u * u, h * u} * std::abs(h));
    }))[0];
    unknowns_.tail<4>() =
        complex_of(
            solve([&](double u,
                      Value h) { return Row{0.0, 1.0 / (u - unknowns_[0]), 1.0, u, u * u, h}; },
                  1))
            .tail<4>();
    for (int iteration = 0; iteration < 30; ++iteration) {
      const SandwichFit step = solve([&](double u, Value h) {
        Row row;
        row << slopes(u).transpose(), h - value(u);
        return Row(row / std::sqrt(std::abs(value(u))));
      });
      unknowns_ += complex_of(step);
      if (std::abs(complex_of(step)[0]) < 1e-7 * std::abs(unknowns_[0].imag())) {
        return resonance(step);
      }
    }
    return std::nullopt;
  }

 private:
  using Value = std::complex<double>;
  using Unknowns = Eigen::Matrix<Value, 5, 1>;  ///< The pole, the residue and the background.
  using Row = Eigen::Matrix<Value, 1, 6>;

  [[nodiscard]] Value value(double u) const {
    return unknowns_[1] / (u - unknowns_[0]) + unknowns_[2] + u * (unknowns_[3] + u * unknowns_[4]);
  }

  [[nodiscard]] Unknowns slopes(double u) const {
    const Value inverse = 1.0 / (u - unknowns_[0]);
    return {unknowns_[1] * inverse * inverse, inverse, 1.0, u, u * u};
  }

  /// Complex least squares as real, for the unknowns from `skipped` on.
  [[nodiscard]] SandwichFit solve(const std::function<Row(double, Value)>& equation,
                                  Index skipped = 0) const {
    Eigen::MatrixXd rows(2 * places_.size(), 12);
    for (Index i = 0; i < std::ssize(places_); ++i) {
      const Row row = equation(places_[i], values_[i]);
      for (Index k = 0; k < row.size(); ++k) {
        rows.block<2, 2>(2 * i, 2 * k) << row[k].real(), -row[k].imag(), row[k].imag(),
            row[k].real();
      }
    }
    return SandwichFit(rows.middleCols(2 * skipped, 11 - 2 * skipped));
  }

  [[nodiscard]] static Unknowns complex_of(const SandwichFit& fit) {
    Unknowns all = Unknowns::Zero();
    const Index count = fit.solution.size() / 2;
    for (Index k = 0; k < count; ++k) {
      all[all.size() - count + k] = {fit.solution[2 * k], fit.solution[2 * k + 1]};
    }
    return all;
  }

  /// The sd of the real part of slopes' unknowns.
  [[nodiscard]] static double sd_of(const SandwichFit& fit, const Unknowns& slopes) {
    Eigen::VectorXd gradient(2 * slopes.size());
    for (Index k = 0; k < slopes.size(); ++k) {
      gradient.segment<2>(2 * k) << slopes[k].real(), -slopes[k].imag();
    }
    return fit.sd(gradient);
  }

  [[nodiscard]] std::optional<Resonance> resonance(const SandwichFit& fit) const {
    const Value pole = middle_ + half_span_ * unknowns_[0];
    const double place = (std::abs(pole) - middle_) / half_span_;
    const Value residue = unknowns_[1];
    const double doubt = sd_of(fit, Unknowns::Unit(1) * std::conj(residue)) / std::norm(residue);
    if (!(std::abs(place) < 1 && doubt < 0.2 && std::abs(pole.imag()) < 0.5 * pole.real())) {
      return std::nullopt;
    }
    const Unknowns moves = Unknowns::Unit(0) * (std::conj(pole) / std::abs(pole));
    const Value top = value(place);
    const Value turn = std::conj(top) / std::abs(top);
    const Unknowns rises = turn * slopes(place) - (turn * slopes(place)[0]).real() * moves;
    return Resonance{.frequency_hz = std::abs(pole),
                     .frequency_sd_hz = half_span_ * sd_of(fit, moves),
                     .damping_ratio = pole.imag() / std::abs(pole),
                     .peak = height_ * std::abs(top),
                     .peak_sd = height_ * sd_of(fit, rises)};
  }

  double middle_;
  double half_span_;
  double height_;
  std::vector<double> places_;
  std::vector<Value> values_;
  Unknowns unknowns_ = Unknowns::Zero();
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
    rows.row(i) << 1, x * x, (lines.values[i] * stiffness).real() / mode.peak;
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
  return {
      .values = {mode.peak * gain.solution[0], mode.peak, turn * mode.frequency_hz},
      .sd = {mode.peak * gain.influence.row(0).norm(), mode.peak_sd, turn * mode.frequency_sd_hz}};
}

}  // namespace greyfit
