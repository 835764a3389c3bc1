/// @file
/// What an input was, where its log has noise or spikes that the system did not feel.
#pragma once

#include <algorithm>
#include <cmath>

#include "greyfit/detail/challenge/records.hpp"
#include "greyfit/signal/fft.hpp"

namespace greyfit::detail::challenge {

GREYFIT_LAZY [[nodiscard]] inline double spread_of(const Eigen::VectorXd& signal) {
  return std::sqrt((signal.array() - signal.mean()).square().mean());
}

/// Sets a part of a signal to its mean wherever it idles for at least `fewest` samples, with only
/// noise of this sd. Returns how many do. A part that moves is cut where its means differ most.
GREYFIT_LAZY inline Index level_idling(Eigen::Ref<Eigen::VectorXd> part, double noise,
                                       Index fewest) {
  constexpr double moved = 5;  // In sds: noise gets there in one of a million samples.
  const Index count = part.size();
  if (count < fewest) {
    return 0;
  }
  const double mean = part.mean();
  Index cut = 0;
  double most = (part.array() - mean).square().maxCoeff(&cut);
  double sum = 0;
  for (Index k = 1; k < count; ++k) {
    sum += part[k - 1] - mean;
    const double variance = static_cast<double>(k * (count - k)) / static_cast<double>(count);
    if (sum * sum > most * variance) {
      most = sum * sum / variance;
      cut = k;
    }
  }
  if (std::sqrt(most) < moved * noise) {
    part.setConstant(mean);
    return count;
  }
  const Index margin = 1 + fewest / 64;  // So that every cut makes headway.
  cut = std::clamp(cut, margin, count - margin);
  return level_idling(part.head(cut), noise, fewest) +
         level_idling(part.tail(count - cut), noise, fewest);
}

/// A signal less its white noise, by Wiener's filter. The noise is what the top of the band holds.
/// What is then left of the error does not correlate with the result, so it biases no fit.
/// Where it idles, as around a hit or a step, all of its noise can go.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd denoised(Eigen::VectorXd signal) {
  constexpr Index shortest_rest = 16;  // Samples; and a tenth of them all.
  constexpr double quiet = 0.25;       // Of its spread. More noise may be a quick signal.
  const Index count = signal.size();
  const double noise = white_noise(signal);
  const Index idle = noise < quiet * spread_of(signal)
                         ? level_idling(signal, noise, std::max(shortest_rest, count / 10))
                         : 0;
  Eigen::VectorXd mirrored(2 * count);  // So that the ends meet.
  mirrored << signal, signal.reverse();
  Eigen::VectorXcd spectrum = real_fft(mirrored);
  const Eigen::VectorXd power = spectrum.cwiseAbs2();
  const double floor =
      std::min(power.tail(1 + count / 4).mean(),
               idle > 0 ? 2 * static_cast<double>(count - idle) * noise * noise : infinity);
  constexpr Index reach = 12;  // Lines on each side: enough to know their mean power to 30%.
  for (Index line = 1; line < power.size(); ++line) {
    const Index first = std::max<Index>(1, line - reach);
    const double level = power.segment(first, std::min(line + reach, count) - first + 1).mean();
    spectrum[line] *= level > 2 * floor ? 1 - floor / level : 0;
  }
  return inverse_real_fft(spectrum, 2 * count).head(count);
}

/// A signal with its single wild samples interpolated. Such a one lies far beyond both of its
/// neighbours, which a step does not, and far from a cubic through them, which a peak does not.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd without_spikes(Eigen::VectorXd signal) {
  constexpr double wild = 6;        // In sds of the noise.
  constexpr double harmless = 0.3;  // Of the signal's sd: as much as its own curvature may give.
  const Index last = signal.size() - 1;
  const double least = std::max(wild * white_noise(signal), harmless * spread_of(signal));
  // Mirrored at the ends.
  const auto at = [&](Index i) { return signal[last - std::abs(last - std::abs(i))]; };
  const auto excess = [&](Index i) {
    return std::abs(
        at(i) - std::clamp(at(i), std::min(at(i - 1), at(i + 1)), std::max(at(i - 1), at(i + 1))));
  };
  for (Index i = 0; i <= last && last > 2; ++i) {
    if (excess(i) > least && excess(i) >= excess(i + 1)) {
      const double cubic = (4 * (at(i - 1) + at(i + 1)) - at(i - 2) - at(i + 2)) / 6;
      const double level = at(i - 1) == at(i - 2)   ? at(i - 1)
                           : at(i + 1) == at(i + 2) ? at(i + 1)
                                                    : cubic;
      signal[i] = std::abs(signal[i] - cubic) > least ? level : signal[i];
    }
  }
  return signal;
}

}  // namespace greyfit::detail::challenge
