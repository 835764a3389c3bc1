/// @file
/// The bodies of estimate/background.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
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
    if (tone.driven) {
      for (const char* gain : {"_direct", "_real", "_imaginary"}) {
        all.push_back({.name = name + gain, .per_experiment = true});
      }
    }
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
  for (const BackgroundTone& one : tones) {
    const double turn = 2 * std::numbers::pi * elapsed;
    const auto [sine, cosine] = detail::sine_cosine(values[k] * turn);
    const double height = std::exp(-values[k + 1] * elapsed);
    const double tone = height * (values[k + 2] * cosine + values[k + 3] * sine);
    slopes[k] = turn * height * (values[k + 3] * cosine - values[k + 2] * sine);
    slopes[k + 1] = -elapsed * tone;
    slopes[k + 2] = height * cosine;
    slopes[k + 3] = height * sine;
    std::fill(slopes.begin() + k + 4, slopes.begin() + k + one.size(), 0);
    sum += tone;
    k += one.size();
  }
  return sum;
}

// A mode's response solves w' = pole w + u, here by the trapezoidal rule. With its three gains that
// is any filter of second order, so they also take up how the input moves between the samples.
GREYFIT_LAZY Eigen::MatrixXd Background::forced(std::span<const double> values,
                                                const Experiment& run) const {
  if (std::ranges::none_of(tones, &BackgroundTone::driven)) {
    return {};
  }
  detail::require(run.inputs.size() > 0, "a driven tone needs an experiment with an input");
  const Index last = std::ssize(values);
  Eigen::MatrixXd rows = Eigen::MatrixXd::Zero(run.samples(), last + 1);
  for (Index k = drift_degree + 1; const BackgroundTone& tone : tones) {
    std::complex<double> response = 0;
    std::complex<double> by_pole = 0;
    for (Index i = 1; tone.driven && i < run.samples(); ++i) {
      const std::complex<double> pole(-values[k + 1], 2 * std::numbers::pi * values[k]);
      const std::complex<double> gain(values[k + 5], -values[k + 6]);
      const double step = run.axis[i] - run.axis[i - 1];
      const double input = run.inputs(i, 0) - run.inputs(0, 0);
      const std::complex<double> turn = std::exp(pole * step);
      response = turn * (response + step / 2 * (run.inputs(i - 1, 0) - run.inputs(0, 0)));
      by_pole = turn * by_pole + step * response;
      response += step / 2 * input;
      rows(i, k) = -2 * std::numbers::pi * (gain * by_pole).imag();
      rows(i, k + 1) = -(gain * by_pole).real();
      rows(i, k + 4) = input;
      rows(i, k + 5) = response.real();
      rows(i, k + 6) = response.imag();
      rows(i, last) += values[k + 4] * input + (gain * response).real();
    }
    k += tone.size();
  }
  return rows;
}

}  // namespace greyfit
