/// @file
/// The bodies of estimate/background.hpp.
#pragma once

#include <cmath>
#include <numbers>

#include "greyfit/detail/numeric/sine_cosine.hpp"
#include "greyfit/estimate/background.hpp"

namespace greyfit {

GREYFIT_INLINE std::vector<Parameter> Background::parameters() const {
  std::vector<Parameter> all;
  for (Index degree = 0; degree <= drift_degree; ++degree) {
    all.push_back(
        {.name = "drift_" + std::to_string(degree), .unit = unit, .per_experiment = true});
  }
  for (Index number = 1; const BackgroundTone& tone : tones) {
    const std::string name = "tone_" + std::to_string(number++);
    const bool level = tone.frequency_hz == 0;
    all.push_back(
        {.name = name + "_frequency_hz", .unit = "Hz", .value = tone.frequency_hz, .fixed = level});
    all.push_back({.name = name + "_decay_rate",
                   .unit = "1/s",
                   .value = tone.decay_rate,
                   .fixed = tone.decay_rate == 0});
    all.push_back({.name = name + "_cosine", .unit = unit, .per_experiment = true});
    all.push_back({.name = name + "_sine", .unit = unit, .fixed = level, .per_experiment = true});
  }
  return all;
}

GREYFIT_LAZY double Background::at(std::span<const double> values, const Interval& extent,
                                   double time, std::span<double> slopes) const {
  const double elapsed = time - extent.lower;
  const double place =
      extent.upper > extent.lower ? 2 * elapsed / (extent.upper - extent.lower) - 1 : 0;
  double sum = 0;
  Index k = 0;
  for (double polynomial = 1, earlier = 0; k <= drift_degree; ++k) {
    slopes[k] = polynomial;
    sum += values[k] * polynomial;
    const auto n = static_cast<double>(k);
    earlier = std::exchange(polynomial, ((2 * n + 1) * place * polynomial - n * earlier) / (n + 1));
  }
  for (; k < std::ssize(values); k += 4) {
    const double turn = 2 * std::numbers::pi * elapsed;
    const auto [sine, cosine] = detail::sine_cosine(values[k] * turn);
    const double height = std::exp(-values[k + 1] * elapsed);
    const double tone = height * (values[k + 2] * cosine + values[k + 3] * sine);
    slopes[k] = turn * height * (values[k + 3] * cosine - values[k + 2] * sine);
    slopes[k + 1] = -elapsed * tone;
    slopes[k + 2] = height * cosine;
    slopes[k + 3] = height * sine;
    sum += tone;
  }
  return sum;
}

}  // namespace greyfit
