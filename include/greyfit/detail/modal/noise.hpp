/// @file
/// The noise of a curve, from its residuals. A line's variance is taken as
///
///     (constant + share |H|^2) * incoherence * (a level that changes slowly along the axis)
///
/// so what the modes do not explain counts as noise, and disturbs only its own part of the band.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "greyfit/detail/modal/curve.hpp"
#include "greyfit/detail/numeric/median.hpp"

namespace greyfit::detail {

/// No line is trusted beyond this share of its size: the normal equations have no digits for more.
inline constexpr double least_relative_noise = 1e-3;

/// A line whose squared residual is more than this many times its expectation is an outlier: under
/// Gaussian noise, 1 in 3000 is.
inline constexpr double outlier_ratio = 8;

/// The first two factors, fitted to `squares` by the multiplicative updates of Fevotte and Idier.
GREYFIT_LAZY [[nodiscard]] inline Eigen::ArrayXd two_part_variance(const Eigen::ArrayXd& squares,
                                                                   const Eigen::ArrayXd& power) {
  constexpr int updates = 6;
  constexpr double tiny = 1e-30;
  double constant = middle_value(squares) + tiny;
  double share = std::min(middle_value(squares / power), squares.sum() / power.sum()) + tiny;
  Eigen::ArrayXd inverse(squares.size());
  Eigen::ArrayXd excess(squares.size());
  for (int update = 0; update < updates; ++update) {
    inverse = 1 / (constant + share * power);
    excess = (squares * inverse).min(outlier_ratio) * inverse;
    constant = constant * excess.sum() / inverse.sum() + tiny;
    share = share * (excess * power).sum() / (inverse * power).sum() + tiny;
  }
  return constant + share * power;
}

/// The medians of so many blocks of values, joined by straight lines.
GREYFIT_LAZY [[nodiscard]] inline Eigen::ArrayXd joined_medians(const Eigen::ArrayXd& values,
                                                                Index blocks) {
  const double length = static_cast<double>(values.size()) / static_cast<double>(blocks);
  Eigen::ArrayXd medians(blocks);
  for (Index b = 0; b < blocks; ++b) {
    const Index first = b * values.size() / blocks;
    medians[b] = middle_value(values.segment(first, (b + 1) * values.size() / blocks - first));
  }
  Eigen::ArrayXd level(values.size());
  for (Index line = 0; line < level.size(); ++line) {
    const double place = std::max(static_cast<double>(line) / length - 0.5, 0.0);
    const auto before = static_cast<Index>(place);
    level[line] =
        medians[before] + (place - static_cast<double>(before)) *
                              (medians[std::min(before + 1, blocks - 1)] - medians[before]);
  }
  return level;
}

/// The mean of each value and those within `reach` of it.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd running_mean(const Eigen::VectorXd& values,
                                                               Index reach) {
  Eigen::VectorXd sums = Eigen::VectorXd::Zero(values.size() + 1);
  for (Index n = 0; n < values.size(); ++n) {
    sums[n + 1] = sums[n] + values[n];
  }
  Eigen::VectorXd means(values.size());
  for (Index n = 0; n < values.size(); ++n) {
    const Index first = std::max<Index>(n - reach, 0);
    const Index end = std::min(n + reach + 1, values.size());
    means[n] = (sums[end] - sums[first]) / static_cast<double>(end - first);
  }
  return means;
}

/// The local mean of `ratios` that scatter as the power of noise does.
GREYFIT_LAZY [[nodiscard]] inline Eigen::ArrayXd slow_level(const Eigen::ArrayXd& ratios) {
  constexpr Index block = 96;  // The level of each is then known to 15%.
  return joined_medians(ratios, std::max<Index>(ratios.size() / block, 1)) / std::numbers::ln2;
}

GREYFIT_LAZY [[nodiscard]] inline double chi_squared_of(const Curve& curve) {
  return curve.weights.dot(curve.residuals.cwiseAbs2());
}

/// How closely the weights follow the residuals.
enum class Weighing : std::uint8_t {
  broad,  ///< By the size and roughness of the response, so that a missing mode still shows.
  close,  ///< By the slow level too, and outliers count for less.
  peaks,  ///< And the peaks count for more, since a distortion spoils the flanks first.
};

/// Sets the weights from the residuals.
GREYFIT_LAZY inline void reweigh(Curve& curve, Weighing weighing,
                                 double least_share = least_relative_noise) {
  constexpr double deepest_notch = 0.01;  // In power; noise and misfit fill an antiresonance.
  constexpr double peak_power = 100;  // A line so far above the median is a peak, not an outlier.
  Eigen::ArrayXd power = (curve.response() - curve.residuals).cwiseAbs2();
  const double typical = middle_value(power) + deepest_notch;
  power += deepest_notch * typical;
  const Eigen::ArrayXd squares = curve.residuals.cwiseAbs2() / 2;
  Eigen::ArrayXd variance =
      two_part_variance(squares / curve.incoherence.array(), power) * curve.incoherence.array();
  // The steps from line to line show where the noise is greater, and little of a missing mode.
  // Each is measured against the noise of both its lines.
  const auto roughness = [&, steps = curve.size() - 1] {
    Eigen::ArrayXd ratios = squares / variance;
    ratios.tail(steps) =
        (curve.residuals.tail(steps) - curve.residuals.head(steps)).array().abs2() /
        (2 * (variance.tail(steps) + variance.head(steps)));
    return ratios;
  };
  variance *= weighing == Weighing::broad ? slow_level(roughness()).max(1).eval()
                                          : slow_level(squares / variance);
  // Forces that were not measured make noise with peaks of its own, as sharp as the modes'.
  constexpr Index reach = 8;
  constexpr double chance = 2;  // Three sds of a mean over so many lines.
  for (int pass = 0; curve.terms() > 1 && pass < 2; ++pass) {
    const Eigen::ArrayXd level = running_mean(roughness().min(outlier_ratio), reach);
    variance *= running_mean((level > chance).select(level, 1), reach / 2).array();
  }
  if (weighing != Weighing::broad) {
    variance =
        (power < peak_power * typical).select(variance.max(squares / outlier_ratio), variance);
  }
  if (weighing == Weighing::peaks) {
    variance /= (power / (peak_power * typical)).max(1).sqrt();
  }
  curve.weights = 1 / variance.max(least_share * least_share * power);
}

/// Sets weights before there is a model: a line's residual is what its neighbours do not predict.
GREYFIT_LAZY inline void weigh_by_roughness(Curve& curve) {
  constexpr double early_misfit = 0.03;  // The first poles are not expected to fit more closely.
  const Index inner = curve.size() - 2;
  curve.further.resize(0);
  curve.residuals = Eigen::VectorXcd::Zero(curve.size());
  curve.residuals.segment(1, inner) =
      (2 * curve.values.segment(1, inner) - curve.values.head(inner) - curve.values.tail(inner)) /
      3;
  reweigh(curve, Weighing::broad, early_misfit);
}

/// By how much a pattern in the residuals near a pole multiplies the variance of what is fitted
/// there: the power of their sums over blocks of the pole's bandwidth, against that of white noise.
[[nodiscard]] inline double inflation_near(const Curve& curve, Pole pole) {
  constexpr Index blocks_each_side = 8;
  constexpr double chance = 0.5;  // Two sds of a mean over that many blocks.
  const double width = half_width_of(pole);
  const Index length = std::clamp<Index>(
      curve.lines_below(pole.imag() + width) - curve.lines_below(pole.imag() - width), 1,
      std::max<Index>(curve.size() / blocks_each_side, 1));
  const Index middle = curve.nearest_line(pole.imag());
  const Index first = std::max<Index>(middle - blocks_each_side * length, 0);
  const Index end = std::min(middle + blocks_each_side * length + 1, curve.size());
  double power = 0;
  double expected = 0;
  for (Index start = first; start + length <= end; start += length) {
    std::complex<double> sum = 0;
    for (Index line = start; line < start + length; ++line) {
      sum += std::sqrt(curve.weights[line]) * curve.residuals[line];
    }
    power += std::norm(sum);
    expected += 2 * static_cast<double>(length);
  }
  return std::max(1.0, power / expected - chance);
}

/// Whether the residuals of a time record are far greater around one of the peaks than elsewhere.
GREYFIT_LAZY [[nodiscard]] inline bool has_noisy_peak(const Curve& curve, const Poles& peaks) {
  constexpr Index reach = 5;
  constexpr double far_greater = 10;
  const Eigen::ArrayXd squares = curve.residuals.array().abs2() / curve.incoherence.array();
  const double usual = middle_value(squares);
  return std::ranges::any_of(peaks, [&](Pole peak) {
    const Index first = std::max<Index>(curve.nearest_line(peak.imag()) - reach, 0);
    return middle_value(squares.segment(first, std::min(2 * reach + 1, curve.size() - first))) >
           far_greater * usual;
  });
}

/// Whether each line's weighted residual says something of the next one's.
GREYFIT_LAZY [[nodiscard]] inline bool has_pattern(const Curve& curve) {
  constexpr double chance = 3.5;      // In sds; one white curve in 200,000 is more correlated.
  constexpr double negligible = 0.1;  // A correlation that widens no error bar by over 10%.
  constexpr double exact = 0.1;       // A chi-squared per line far below the least noise admitted.
  const Eigen::VectorXcd white = curve.residuals.cwiseProduct(curve.weights.cwiseSqrt());
  const Index pairs = curve.size() - 1;
  const auto lines = static_cast<double>(curve.size());
  return white.squaredNorm() > exact * lines &&
         std::abs(white.head(pairs).dot(white.tail(pairs))) >
             std::max(chance / std::sqrt(lines), negligible) * white.squaredNorm();
}

/// The chi-squared with so many degrees of freedom that chance exceeds with a probability below
/// exp(-surprise) (Laurent and Massart, 2000).
[[nodiscard]] inline double chi_squared_bound(double degrees, double surprise) {
  return degrees + 2 * std::sqrt(degrees * surprise) + 2 * surprise;
}

}  // namespace greyfit::detail
