/// @file
/// The spectrum of a record as it comes, with gaps and uneven stamps, and the tone that rules it.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/median.hpp"
#include "greyfit/detail/signal/typical_interval.hpp"
#include "greyfit/signal/fft.hpp"

namespace greyfit::detail {

using Samples = Eigen::Ref<const Eigen::VectorXd>;

/// Samples moved to the nearest points of an even grid, with 0 where there is none.
struct EvenSeries {
  Eigen::VectorXd values;
  double interval = 0;

  /// `time` increases. A value that is NaN is missing.
  GREYFIT_LAZY EvenSeries(const Samples& time, const Samples& samples) {
    const Index last = time.size() - 1;
    const double usual = typical_interval(time);
    double slots = 0;
    for (Index i = 0; i < last; ++i) {
      slots += std::max(1.0, std::round((time[i + 1] - time[i]) / usual));
    }
    constexpr double most_slots_a_sample = 4;  // Bounds the memory that long gaps can take.
    slots = std::min(slots, most_slots_a_sample * static_cast<double>(last));
    interval = (time[last] - time[0]) / slots;
    values = Eigen::VectorXd::Zero(static_cast<Index>(slots) + 1);
    for (Index i = 0; i <= last; ++i) {
      values[std::lround((time[i] - time[0]) / interval)] = std::isnan(samples[i]) ? 0 : samples[i];
    }
  }
};

/// The samples less their straight line. A gap keeps the value before it: zeros in place of clipped
/// peaks would make the third harmonic the strongest tone.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd detrended(const Samples& time,
                                                            const Samples& samples) {
  const auto known = !samples.array().isNaN();
  const auto count = static_cast<double>(std::max<Index>(1, known.count()));
  Eigen::ArrayXd centred = time.array() - known.select(time.array(), 0).sum() / count;
  const Eigen::ArrayXd level = samples.array() - known.select(samples.array(), 0).sum() / count;
  const double spread = known.select(centred.square(), 0).sum();
  centred *= spread > 0 ? known.select(centred * level, 0).sum() / spread : 0;
  Eigen::VectorXd rest = level - centred;
  for (double earlier = 0; double& value : rest) {
    earlier = value = std::isnan(value) ? earlier : value;
  }
  return rest;
}

/// |sum of w x exp(-j frequency t)|^2 / sum of w^2, for the window w = exp(-decay_rate t). White
/// noise gives its variance on average, and a sine that decays at that rate gives the most.
struct Periodogram {
  Eigen::VectorXd power;
  double line = 0;        ///< The distance between lines, in rad/s.
  double resolution = 0;  ///< That between independent lines.

  GREYFIT_LAZY explicit Periodogram(const EvenSeries& series, double decay_rate = 0) {
    constexpr double faded = 6;  // After so many time constants the window is as good as 0.
    constexpr Index longest_to_pad = Index{1} << 18;
    const auto count = static_cast<Index>(std::min(static_cast<double>(series.values.size()),
                                                   faded / (decay_rate * series.interval) + 1));
    Eigen::VectorXd padded =
        Eigen::VectorXd::Zero(fast_fft_length(count < longest_to_pad ? 3 * count : count));
    const double fading = std::exp(-decay_rate * series.interval);
    double weight = 1;
    double squares = 0;
    for (Index i = 0; i < count; ++i, weight *= fading) {
      padded[i] = weight * series.values[i];
      squares += weight * weight;
    }
    power = real_fft(padded).cwiseAbs2() / squares;
    line = 2 * std::numbers::pi / (static_cast<double>(padded.size()) * series.interval);
    resolution = 2 * std::numbers::pi / (squares * series.interval);
  }

  /// The first line at or above a frequency, or else the number of lines.
  [[nodiscard]] Index line_from(double frequency) const {
    return static_cast<Index>(
        std::clamp(std::ceil(frequency / line), 0.0, static_cast<double>(power.size())));
  }

  /// The mean power of the noise in a band, from the median, which a few tones do not move.
  GREYFIT_LAZY [[nodiscard]] double floor(const Interval& band = {}) const {
    const Index first = std::min(line_from(band.lower), power.size() - 1);
    const Index count = std::max<Index>(1, line_from(band.upper) - first);
    return middle_value(power.segment(first, count)) / std::numbers::ln2;
  }

  /// How many times its mean the power of noise exceeds at some line once in a thousand records.
  [[nodiscard]] double highest_by_chance() const {
    return std::log(1e3 * static_cast<double>(power.size()));
  }
};

/// A band of a spectrum that stands above the noise.
struct Tone {
  double frequency = 0;   ///< Of its strongest line, in rad/s.
  double share = 0;       ///< Its part of the record's variance.
  bool resonant = false;  ///< It stands above its flanks too, as an oscillation does.
};

/// The tones of a record, strongest first; none if it is noise.
///
/// Steps and ramps have most of their energy at the lowest frequencies, but the same energy times
/// frequency in every half octave. So that product is what must peak. If it never does, the one
/// tone returned is not resonant, and gives only the time scale of the record.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Tone> find_tones(const Samples& time,
                                                               const Samples& samples) {
  constexpr Index steps_an_octave = 8;
  constexpr double prominence = 1.5;  // Over both flanks; that of a damping ratio of 0.8.
  const Periodogram spectrum(EvenSeries(time, detrended(time, samples)));
  const double floor = spectrum.floor();
  const double total = spectrum.power.sum();
  std::vector<Tone> bands;
  std::vector<double> heights;
  const double nyquist = spectrum.line * static_cast<double>(spectrum.power.size());
  for (Index step = 0;; ++step) {
    const double centre =
        spectrum.resolution / 2 * std::exp2(static_cast<double>(step) / steps_an_octave);
    if (centre >= nyquist) {
      break;
    }
    const double half_width = std::max(0.17 * centre, spectrum.resolution / 2);
    const Index first = std::max<Index>(1, spectrum.line_from(centre - half_width));
    const auto band = spectrum.power.segment(
        first, std::max<Index>(1, spectrum.line_from(centre + half_width) - first));
    Index top = 0;
    const double highest = band.maxCoeff(&top);
    const double excess = band.mean() - floor;
    const double independent = std::max(1.0, 2 * half_width / spectrum.resolution);
    const bool seen = highest > floor * spectrum.highest_by_chance() ||
                      excess > floor * (6 / std::sqrt(independent) + 8 / independent);
    bands.push_back({static_cast<double>(first + top) * spectrum.line,
                     seen ? excess * static_cast<double>(band.size()) / total : 0});
    heights.push_back(seen ? std::max(0.0, excess) * centre * centre : 0);
  }

  // A peak is the highest within half an octave, and must fall off on each side before any higher.
  const auto falls_off = [&](Index peak, Index direction) {
    for (Index k = peak + direction; k >= 0 && k < std::ssize(heights); k += direction) {
      if (heights[k] > heights[peak] || prominence * heights[k] < heights[peak]) {
        return heights[k] < heights[peak];
      }
    }
    return direction > 0;
  };
  // A hold of some length makes a broad peak of its own, far lower than that of the oscillation.
  const auto is_plateau = [&](Index peak) {
    const bool broad = heights[std::max<Index>(0, peak - steps_an_octave / 2)] > heights[peak] / 4;
    return broad &&
           as_vector(heights).tail(std::ssize(heights) - peak).maxCoeff() > 2 * heights[peak];
  };
  std::vector<Tone> tones;
  for (Index k = 0; k < std::ssize(bands); ++k) {
    const bool known = !tones.empty() && tones.back().frequency == bands[k].frequency;
    if (heights[k] > 0 && !known && falls_off(k, -1) && falls_off(k, 1) && !is_plateau(k)) {
      tones.push_back({bands[k].frequency, bands[k].share, true});
    }
  }
  std::ranges::sort(tones, std::greater{}, &Tone::share);
  const auto highest = std::ranges::max_element(heights);
  if (tones.empty() && highest != heights.end() && *highest > 0) {
    tones.push_back(bands[highest - heights.begin()]);
  }
  return tones;
}

}  // namespace greyfit::detail
