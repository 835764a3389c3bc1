/// @file
/// The bodies of signal/spectrum.hpp.
#pragma once

#include <algorithm>
#include <bit>

#include "greyfit/signal/spectrum.hpp"

namespace greyfit {

namespace detail {

GREYFIT_LAZY SpectrumAverage::SpectrumAverage(Index length, double interval, double energy)
    : plan_(length), scale_(Eigen::VectorXd::Constant(length / 2 + 1, 2 * interval / energy)) {
  const Index lines = scale_.size();
  scale_[0] /= 2;
  scale_[lines - 1] /= length % 2 == 0 ? 2 : 1;
  sums_.frequency_hz = Eigen::VectorXd::LinSpaced(lines, 0, static_cast<double>(lines - 1)) /
                       (static_cast<double>(length) * interval);
  sums_.input_power = sums_.output_power = Eigen::VectorXd::Zero(lines);
  sums_.cross = Eigen::VectorXcd::Zero(lines);
}

GREYFIT_LAZY void SpectrumAverage::add(const Eigen::VectorXd& input,
                                       const Eigen::VectorXd& output) {
  const Eigen::VectorXcd x = plan_.forward_real(input);
  const Eigen::VectorXcd y = plan_.forward_real(output);
  for (Index line = 0; line < scale_.size(); ++line) {
    sums_.input_power[line] += scale_[line] * std::norm(x[line]);
    sums_.output_power[line] += scale_[line] * std::norm(y[line]);
    sums_.cross[line] += scale_[line] * std::conj(x[line]) * y[line];
  }
  ++sums_.averages;
}

GREYFIT_LAZY CrossSpectra SpectrumAverage::mean() const {
  const auto count = static_cast<double>(sums_.averages);
  return {sums_.frequency_hz, sums_.input_power / count, sums_.output_power / count,
          sums_.cross / count, sums_.averages};
}

}  // namespace detail

GREYFIT_LAZY CrossSpectra cross_spectra(const Eigen::VectorXd& input, const Eigen::VectorXd& output,
                                        double interval, const Welch& options) {
  const Index samples = input.size();
  detail::require(output.size() == samples, "the input has ", samples,
                  " samples, but the output has ", output.size());
  detail::require_sample_interval(interval);
  detail::require_gapless(input, "take the spectrum of");
  detail::require_gapless(output, "take the spectrum of");
  detail::require(options.overlap >= 0 && options.overlap < 1,
                  "the overlap is a share from 0 up to but not 1, not ", options.overlap);
  Index length = options.segment_length;
  if (length == 0) {
    const double longest = static_cast<double>(samples) / (8 - 7 * options.overlap);
    length = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(longest)));
  }
  detail::require(length >= 2 && length <= samples, "cannot cut segments of ", length,
                  " samples from a record of ", samples, "; set segment_length from 2 to that");
  const Eigen::VectorXd window = window_weights(options.window, length);
  const auto segment = [&](const Eigen::VectorXd& signal, Index first) -> Eigen::VectorXd {
    const auto part = signal.segment(first, length).array();
    return (part - (options.remove_mean ? part.mean() : 0.0)) * window.array();
  };
  const auto shared = static_cast<Index>(options.overlap * static_cast<double>(length) + 1e-9);
  detail::SpectrumAverage average(length, interval, window.squaredNorm());
  for (Index first = 0; first + length <= samples; first += std::max<Index>(length - shared, 1)) {
    average.add(segment(input, first), segment(output, first));
  }
  return average.mean();
}

}  // namespace greyfit
