/// @file
/// Welch's estimate of power and cross spectra: the mean over overlapping, windowed segments of
///
///     2 interval conj(X) Y / sum(window^2)
///
/// with the 2 left out at 0 Hz and at half the sample rate.
#pragma once

#include <cstddef>

#include "greyfit/detail/signal/signal_checks.hpp"
#include "greyfit/signal/fft.hpp"
#include "greyfit/signal/window.hpp"

namespace greyfit {

/// How a record is cut up. Samples after the last whole segment are not used.
struct Welch {
  /// Samples in a segment; lines are 1 / (segment_length interval) Hz apart. 0 takes the greatest
  /// power of two that gives eight averages. A resonance needs several lines across its width.
  Index segment_length = 0;
  double overlap = 0.5;          ///< The share of a segment that the next one repeats; below 1.
  Window window = Window::hann;  ///< Applied to each segment.
  bool remove_mean = true;       ///< Of each segment, before the window.
};

/// One-sided densities of an input x and an output y, in the product of their units for each Hz.
struct CrossSpectra {
  Eigen::VectorXd frequency_hz{};  ///< From 0 to half the sample rate.
  Eigen::VectorXd input_power{};   ///< Of x.
  Eigen::VectorXd output_power{};  ///< Of y.
  Eigen::VectorXcd cross{};        ///< The mean of conj(X) Y.
  Index averages = 0;              ///< How many segments went in.
};

namespace detail {

/// Averages the spectra of segments of one length.
class SpectrumAverage {
 public:
  /// @param energy The sum of the squared window.
  GREYFIT_LAZY SpectrumAverage(Index length, double interval, double energy);

  GREYFIT_LAZY void add(const Eigen::VectorXd& input, const Eigen::VectorXd& output);

  GREYFIT_LAZY [[nodiscard]] CrossSpectra mean() const;

 private:
  FourierPlan plan_;
  Eigen::VectorXd scale_;
  CrossSpectra sums_;
};

}  // namespace detail

/// The spectra of two signals sampled every `interval` s. For one signal, pass it twice.
/// @throws InvalidArgument if they differ in length, have a gap or are shorter than a segment, or
/// if an option is out of range.
GREYFIT_LAZY [[nodiscard]] CrossSpectra cross_spectra(const Eigen::VectorXd& input,
                                                      const Eigen::VectorXd& output,
                                                      double interval, const Welch& options = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/signal/spectrum-inl.hpp"
#endif
