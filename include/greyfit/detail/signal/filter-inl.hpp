/// @file
/// The bodies of signal/filter.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "greyfit/signal/filter.hpp"

namespace greyfit {

namespace detail {

/// (b0 + b1 / z + b2 / z^2) / (1 + a1 / z + a2 / z^2)
struct Biquad {
  double b0, b1, b2, a1, a2;
};

/// The bilinear transform of the analogue poles, a conjugate pair at a time.
[[nodiscard]] inline std::vector<Biquad> butterworth_sections(const Butterworth& filter,
                                                              double interval) {
  require_sample_interval(interval);
  require(filter.order >= 1 && filter.order <= 16, "a filter's order must be from 1 to 16, not ",
          filter.order);
  require(filter.cutoff_hz > 0 && filter.cutoff_hz * interval < 0.5,
          "a filter's cutoff must lie between 0 and half the sample rate, ", 0.5 / interval,
          " Hz, but is ", filter.cutoff_hz, " Hz");
  const double warped = std::tan(std::numbers::pi * filter.cutoff_hz * interval);
  const double squared = warped * warped;
  const double side = filter.high_pass ? -1 : 1;
  std::vector<Biquad> sections;
  for (int pair = 0; pair < filter.order / 2; ++pair) {
    const double damping = 2 * warped * std::sin(std::numbers::pi * (pair + 0.5) / filter.order);
    const double scale = 1 / (1 + damping + squared);
    const double gain = scale * (filter.high_pass ? 1 : squared);
    sections.push_back(
        {gain, 2 * side * gain, gain, 2 * (squared - 1) * scale, (1 - damping + squared) * scale});
  }
  if (filter.order % 2 == 1) {
    const double gain = (filter.high_pass ? 1 : warped) / (1 + warped);
    sections.push_back({gain, side * gain, 0, (warped - 1) / (warped + 1), 0});
  }
  return sections;
}

GREYFIT_INLINE Index settling_samples(const Butterworth& filter, double interval) {
  const double angle = 2 * std::numbers::pi * filter.cutoff_hz * interval;
  const double decay = std::sin(angle) * std::sin(std::numbers::pi / (2 * filter.order));
  return static_cast<Index>(std::min(21 / decay, 1e15)) + 1;
}

/// Four signals side by side: their recursions overlap in the processor.
using FilteredColumns = std::array<double, 4>;

/// One pass in place, from the steady state of the first sample that it meets.
inline void run_biquad(const Biquad& section, bool backwards,
                       std::vector<FilteredColumns>& signals) {
  const auto [b0, b1, b2, a1, a2] = section;
  const double steady_gain = b1 > 0 ? 1 : 0;
  const Index count = std::ssize(signals);
  const FilteredColumns start = backwards ? signals.back() : signals.front();
  FilteredColumns first{};
  FilteredColumns second{};
  for (Index i = 0; i < count; ++i) {
    FilteredColumns& sample = signals[backwards ? count - 1 - i : i];
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < 4; ++lane) {
      const double input = sample[lane] - start[lane];
      const double output = b0 * input + first[lane];
      first[lane] = (b1 * input + second[lane]) - a1 * output;
      second[lane] = b2 * input - a2 * output;
      sample[lane] = output + steady_gain * start[lane];
    }
  }
}

}  // namespace detail

GREYFIT_INLINE Eigen::MatrixXd zero_phase(const Butterworth& filter,
                                          const Eigen::Ref<const Eigen::MatrixXd>& columns,
                                          double interval) {
  const std::vector<detail::Biquad> sections = detail::butterworth_sections(filter, interval);
  const Index count = columns.rows();
  detail::require(count > 0, "there are no samples to filter");
  detail::require_gapless(columns, "filter");
  const Index pad = std::min(count - 1, detail::settling_samples(filter, interval));
  Eigen::MatrixXd filtered(count, columns.cols());
  std::vector<detail::FilteredColumns> signals(count + 2 * pad);
  for (Index first = 0; first < columns.cols(); first += 4) {
    const Index width = std::min<Index>(4, columns.cols() - first);
    for (Index i = -pad; i < count + pad; ++i) {
      const Index end = std::clamp<Index>(i, 0, count - 1);
      for (Index lane = 0; lane < width; ++lane) {
        const double value = columns(end, first + lane);
        signals[pad + i][lane] = i == end ? value : 2 * value - columns(2 * end - i, first + lane);
      }
    }
    for (const bool backwards : {false, true}) {
      for (const detail::Biquad& section : sections) {
        detail::run_biquad(section, backwards, signals);
      }
    }
    for (Index i = 0; i < count; ++i) {
      for (Index lane = 0; lane < width; ++lane) {
        filtered(i, first + lane) = signals[pad + i][lane];
      }
    }
  }
  return filtered;
}

}  // namespace greyfit
