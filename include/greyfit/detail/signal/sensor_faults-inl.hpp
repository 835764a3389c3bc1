/// @file
/// The bodies of signal/sensor_faults.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/detail/numeric/median.hpp"
#include "greyfit/signal/sensor_faults.hpp"

namespace greyfit {
namespace detail {

/// The sd of normal noise whose median size is that of the values; 0 if all are NaN.
GREYFIT_LAZY [[nodiscard]] inline double robust_sd(
    const Eigen::Ref<const Eigen::VectorXd>& values) {
  constexpr double median_size_of_unit_noise = 0.6745;
  constexpr Index enough = 100'000;
  std::vector<double> sizes;
  for (Index i = 0; i < values.size(); i += 1 + values.size() / enough) {
    if (!std::isnan(values[i])) {
      sizes.push_back(std::abs(values[i]));
    }
  }
  return sizes.empty() ? 0 : middle_value(as_vector(sizes)) / median_size_of_unit_noise;
}

GREYFIT_INLINE double resolution_of(const Eigen::VectorXd& measured) {
  double least = infinity;
  for (Index i = 1; i < measured.size(); ++i) {
    const double step = std::abs(measured[i] - measured[i - 1]);
    least = step > 0 ? std::min(least, step) : least;
  }
  return std::isfinite(least) ? least : 0;
}

/// Runs of one value that end in a jump. A signal that is merely slow leaves a run by single steps.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Index> held_rows(const Eigen::VectorXd& measured,
                                                               double resolution) {
  constexpr Index shortest_run = 3;  // Two equal readings straddle many a peak.
  constexpr double least_jump = 6;  // In steps of the resolution, into and out of the run together.
  const Interval extremes{measured.minCoeff<Eigen::PropagateNumbers>(),
                          measured.maxCoeff<Eigen::PropagateNumbers>()};
  std::vector<Index> rows;
  for (Index first = 1, end = 0; first < measured.size(); first = end) {
    const double value = measured[first];
    for (end = first + 1; end < measured.size() && measured[end] == value;) {
      ++end;
    }
    if (end - first >= shortest_run && end < measured.size() && value > extremes.lower &&
        value < extremes.upper &&
        std::abs(measured[first - 1] - value) + std::abs(measured[end] - value) >
            least_jump * resolution) {
      for (Index row = first; row < end; ++row) {
        rows.push_back(row);
      }
    }
  }
  return rows;
}

/// Rows that stray from the median of their neighbours by far more than others do nearby, and by
/// more than `least`.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Index> wild_rows(const Eigen::VectorXd& series,
                                                               double least) {
  constexpr Index side = 3;     // Bursts up to this long are seen.
  constexpr Index block = 48;   // The samples that give the local scale.
  constexpr double wild = 5.5;  // In sds; noise gets there once in ten million samples.
  const Index count = series.size();
  Eigen::VectorXd strays = Eigen::VectorXd::Constant(count, missing);
  std::vector<double> around;
  for (Index i = 0; i < count; ++i) {
    around.clear();
    for (Index k = std::max<Index>(0, i - side); k <= std::min(count - 1, i + side); ++k) {
      if (k != i && !std::isnan(series[k])) {
        around.push_back(series[k]);
      }
    }
    if (const Index size = std::ssize(around); size >= side) {
      std::ranges::sort(around);
      strays[i] = series[i] - (around[size / 2] + around[(size - 1) / 2]) / 2;
    }
  }
  std::vector<double> scales;
  for (Index first = 0; first < count; first += block) {
    const Index length = std::min(block, count);
    scales.push_back(robust_sd(strays.segment(std::min(first, count - length), length)));
  }
  std::vector<Index> rows;
  for (Index i = 0; i < count; ++i) {
    const auto own = scales.begin() + i / block;
    const double scale =
        *std::max_element(own - (i >= block ? 1 : 0), own + std::min<Index>(2, scales.end() - own));
    if (std::abs(strays[i]) > std::max(least, wild * scale)) {
      rows.push_back(i);
    }
  }
  return rows;
}

/// The level of a flat top that several peaks share, less `band`; infinite if there is none. Round
/// peaks spend at most half as long within a band of their top as within four.
GREYFIT_LAZY [[nodiscard]] inline double flat_top(const Eigen::VectorXd& values, double band) {
  const double highest = values.maxCoeff<Eigen::PropagateNumbers>();
  std::vector<double> near;
  std::ranges::copy_if(values, std::back_inserter(near),
                       [&](double one) { return one >= highest - 2 * band; });
  const double top = middle_value(as_vector(near));
  Index peaks = 0;
  bool within = false;
  for (const double value : values) {
    peaks += !within && value >= top - band ? 1 : 0;
    within = value >= top - (within ? 4 : 1) * band;
  }
  const auto inner = static_cast<double>((values.array() >= top - band).count());
  const auto outer = static_cast<double>((values.array() >= top - 4 * band).count());
  return peaks > 1 && inner >= 4 && inner > 0.6 * outer + 0.5 * std::sqrt(outer) ? top - band
                                                                                 : infinity;
}

/// As flat_top(), whether the noise was clipped too or came after.
GREYFIT_LAZY [[nodiscard]] inline double suspected_limit(const Eigen::VectorXd& values,
                                                         double resolution) {
  const double range =
      values.maxCoeff<Eigen::PropagateNumbers>() - values.minCoeff<Eigen::PropagateNumbers>();
  const Index count = values.size() - 4;
  const double noise =
      robust_sd(values.head(count) - 4 * values.segment(1, count) + 6 * values.segment(2, count) -
                4 * values.segment(3, count) + values.tail(count)) /
      std::sqrt(70.0);
  for (const double band : {resolution / 2, 2.5 * noise}) {
    if (const double limit = band < range / 16 ? flat_top(values, band) : infinity;
        limit < infinity) {
      return limit;
    }
  }
  return infinity;
}

/// The upper limit L for which min(predicted, L) fits best, if it removes most of the misfit above
/// it and far more than chance would, or if readings pile up on it; otherwise infinite.
GREYFIT_LAZY [[nodiscard]] inline double confirmed_limit(const Eigen::VectorXd& measured,
                                                         const Eigen::VectorXd& predicted,
                                                         double noise, double resolution) {
  const double highest = predicted.maxCoeff<Eigen::PropagateNumbers>();
  const double lowest = predicted.minCoeff<Eigen::PropagateNumbers>();
  const double reached = measured.maxCoeff<Eigen::PropagateNumbers>();
  // Noise that spans many steps of the sensor ties with its extreme once in so many times.
  const double odds_of_tie = noise / (3 * resolution);
  const auto ties = static_cast<double>((measured.array() == reached).count() - 1);
  if (constexpr double sure = 1000; highest > reached && std::pow(odds_of_tie, ties) > sure) {
    return reached;
  }
  // No limit lies much below what was read.
  constexpr double widest_noise = 5;
  std::vector<std::pair<double, double>> high;
  for (Index i = 0; i < measured.size(); ++i) {
    if (predicted[i] > reached - widest_noise * noise && !std::isnan(measured[i])) {
      high.emplace_back(predicted[i], measured[i] - reached);
    }
  }
  std::ranges::sort(high, std::greater{});
  constexpr double significant = 30;     // In noise variances.
  constexpr double least_excess = 0.01;  // Of the range. A model may overshoot a peak by as much.
  double best_gain = significant * noise * noise;
  double limit = infinity;
  double count = 0;
  double sum = 0;
  double squares = 0;
  double misfit = 0;
  for (const auto& [prediction, reading] : high) {
    ++count;
    sum += reading;
    squares += reading * reading;
    misfit += std::pow(prediction - reached - reading, 2);
    const double level = reached + sum / count;
    const double left = squares - sum * sum / count;
    const bool flat = left < std::max(0.1 * misfit, 0.0) ||
                      left < std::min(0.5 * misfit, 1.5 * count * noise * noise);
    if (count >= 3 && level <= prediction + noise && level - lowest > 2 * widest_noise * noise &&
        flat && misfit - left > best_gain && highest - level > least_excess * (highest - lowest)) {
      best_gain = misfit - left;
      limit = level;
    }
  }
  return limit;
}

inline void blank(Eigen::VectorXd& values, const std::vector<Index>& rows) {
  for (const Index row : rows) {
    values[row] = missing;
  }
}

/// Below this share of a signal's range an outlier does no harm, and may be the model's fault.
inline constexpr double harmless_outlier = 0.01;

/// A shorter record has no statistics to find a fault by.
inline constexpr Index fewest_to_screen = 16;

GREYFIT_LAZY [[nodiscard]] inline double range_of(const Eigen::VectorXd& values) {
  return values.maxCoeff<Eigen::PropagateNumbers>() - values.minCoeff<Eigen::PropagateNumbers>();
}

}  // namespace detail

GREYFIT_LAZY Eigen::VectorXd SensorFaults::weights(Index samples) const {
  Eigen::VectorXd all = Eigen::VectorXd::Ones(samples);
  for (const std::vector<Index>* rows : {&clipped, &dropouts, &outliers}) {
    for (const Index row : *rows) {
      detail::require(row >= 0 && row < samples, "there is no row ", row, " among ", samples,
                      " samples");
      all[row] = 0;
    }
  }
  return all;
}

GREYFIT_LAZY SensorFaults find_sensor_faults(const Eigen::VectorXd& measured) {
  SensorFaults faults;
  if (measured.array().isFinite().count() < detail::fewest_to_screen) {
    return faults;
  }
  const double resolution = detail::resolution_of(measured);
  Eigen::VectorXd sound = measured;
  faults.dropouts = detail::held_rows(measured, resolution);
  detail::blank(sound, faults.dropouts);
  faults.outliers = detail::wild_rows(
      sound,
      std::max(4 * resolution,
               detail::harmless_outlier *
                   detail::robust_sd(measured.array() -
                                     measured.array().isNaN().select(0, measured.array()).mean())));
  detail::blank(sound, faults.outliers);

  if (sound.array().isFinite().count() < detail::fewest_to_screen) {
    return {};
  }
  faults.range = {-detail::suspected_limit(-sound, resolution),
                  detail::suspected_limit(sound, resolution)};
  for (Index row = 0; row < sound.size(); ++row) {
    if (sound[row] <= faults.range.lower || sound[row] >= faults.range.upper) {
      faults.clipped.push_back(row);
    }
  }
  return faults;
}

GREYFIT_LAZY SensorFaults find_sensor_faults(const Eigen::VectorXd& measured,
                                             const Eigen::VectorXd& predicted) {
  detail::require(measured.size() == predicted.size(), "there are ", predicted.size(),
                  " predictions for ", measured.size(), " samples");
  SensorFaults faults;
  Eigen::VectorXd sound = predicted.array().isNaN().select(missing, measured);
  if (sound.array().isFinite().count() < detail::fewest_to_screen) {
    return faults;
  }
  const double resolution = detail::resolution_of(measured);
  const SensorFaults suspects = find_sensor_faults(measured);
  Eigen::VectorXd trusted = sound;
  for (const std::vector<Index>* rows : {&suspects.dropouts, &suspects.outliers}) {
    detail::blank(trusted, *rows);
  }
  Eigen::VectorXd errors = trusted - predicted;
  detail::blank(errors, suspects.clipped);
  const double noise = std::max(detail::robust_sd(errors), resolution / std::sqrt(12.0));

  // A reading that the signal itself kept, as when it sticks, fits as well as any other.
  double squares = 0;
  for (const Index row : suspects.dropouts) {
    if (!std::isnan(sound[row])) {
      faults.dropouts.push_back(row);
      squares += std::pow(sound[row] - predicted[row], 2);
    }
  }
  if (squares <= 2 * noise * noise * static_cast<double>(faults.dropouts.size())) {
    faults.dropouts.clear();
  }
  detail::blank(sound, faults.dropouts);

  const double least =
      std::max(detail::harmless_outlier * detail::range_of(predicted), 2 * resolution);
  const auto limited = [&](const Interval& range) -> Eigen::VectorXd {
    return sound - predicted.cwiseMax(range.lower).cwiseMin(range.upper);
  };
  detail::blank(trusted, detail::wild_rows(limited(suspects.range), least));
  faults.range = {-detail::confirmed_limit(-trusted, -predicted, noise, resolution),
                  detail::confirmed_limit(trusted, predicted, noise, resolution)};
  // Going by the prediction leaves the noise of the other samples unbiased.
  const Interval clear{faults.range.lower + 2 * noise, faults.range.upper - 2 * noise};
  for (Index row = 0; row < sound.size(); ++row) {
    if (!std::isnan(sound[row]) && !clear.contains(predicted[row])) {
      faults.clipped.push_back(row);
    }
  }
  detail::blank(sound, faults.clipped);
  faults.outliers = detail::wild_rows(limited(faults.range), least);
  return faults;
}

}  // namespace greyfit
