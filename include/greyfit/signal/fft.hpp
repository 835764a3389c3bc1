/// @file
/// The discrete Fourier transform, in O(n log n) at every length:
///
///     X[k] = sum over m of x[m] exp(-2 pi j k m / n)
///
/// Eigen's transform takes time in proportion to the largest prime factor of n.
/// Where that is large, Bluestein's identity 2 k m = k^2 + m^2 - (k - m)^2 turns the
/// transform into a convolution, which may be padded to a convenient length.
#pragma once

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"
#include "greyfit/detail/signal/fourier_plan.hpp"

namespace greyfit {

/// The transform of a complex signal, not scaled.
/// @throws InvalidArgument if the signal is empty.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXcd fft(const Eigen::VectorXcd& signal);

/// Undoes fft(). @throws InvalidArgument if the spectrum is empty.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXcd inverse_fft(const Eigen::VectorXcd& spectrum);

/// Lines 0 to n / 2 of the transform of n real samples; line k is at k / (n interval) Hz.
/// @throws InvalidArgument if the signal is empty.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXcd real_fft(const Eigen::VectorXd& signal);

/// Undoes real_fft() of `length` samples.
/// @throws InvalidArgument unless the spectrum has length / 2 + 1 lines.
GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd inverse_real_fft(const Eigen::VectorXcd& spectrum,
                                                            Index length);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/signal/fft-inl.hpp"
#endif
