/// @file
/// The bodies of signal/fft.hpp.
#pragma once

#include <complex>
#include <numbers>

#include "greyfit/signal/fft.hpp"

namespace greyfit {

namespace detail {

/// Whether `length` has no prime factor above `limit`.
[[nodiscard]] inline bool has_small_factors(Index length, Index limit) {
  for (Index factor = 2; factor <= limit && length > 1; ++factor) {
    while (length % factor == 0) {
      length /= factor;
    }
  }
  return length == 1;
}

GREYFIT_INLINE Index fast_fft_length(Index least) {
  Index quarter = least > 4 ? (least + 3) / 4 : 1;
  while (!has_small_factors(quarter, 5)) {
    ++quarter;
  }
  return 4 * quarter;
}

GREYFIT_LAZY FourierPlan::FourierPlan(Index length) : length_(length) {
  require(length > 0, "a Fourier transform needs at least one sample");
  require(length < (Index{1} << 29), "cannot transform ", length, " samples at once");
  engine_.SetFlag(Eigen::FFT<double>::HalfSpectrum);
  if (!has_small_factors(length, 31)) {
    prepare_chirp();
  }
}

GREYFIT_LAZY Eigen::VectorXcd FourierPlan::forward(const Eigen::VectorXcd& signal) {
  if (chirp_.size() == 0) {
    return direct(signal);
  }
  Eigen::VectorXcd padded = Eigen::VectorXcd::Zero(kernel_.size());
  padded.head(length_) = signal.cwiseProduct(chirp_);
  padded = direct(padded).cwiseProduct(kernel_).conjugate();
  return direct(padded).head(length_).conjugate().cwiseProduct(chirp_);
}

GREYFIT_LAZY Eigen::VectorXcd FourierPlan::inverse(const Eigen::VectorXcd& spectrum) {
  return forward(spectrum.conjugate()).conjugate() / static_cast<double>(length_);
}

GREYFIT_LAZY Eigen::VectorXcd FourierPlan::forward_real(const Eigen::VectorXd& signal) {
  if (chirp_.size() > 0 || length_ % 4 != 0 || length_ < 8) {
    return forward(signal.cast<std::complex<double>>()).head(length_ / 2 + 1);
  }
  Eigen::VectorXcd spectrum(length_ / 2 + 1);
  engine_.fwd(spectrum.data(), signal.data(), length_);
  return spectrum;
}

GREYFIT_LAZY Eigen::VectorXcd FourierPlan::direct(const Eigen::VectorXcd& signal) {
  Eigen::VectorXcd spectrum = signal;
  if (signal.size() > 1) {
    engine_.fwd(spectrum.data(), signal.data(), signal.size());
  }
  return spectrum;
}

GREYFIT_LAZY void FourierPlan::prepare_chirp() {
  const Index padded = fast_fft_length(2 * length_ - 1);
  chirp_.resize(length_);
  kernel_ = Eigen::VectorXcd::Zero(padded);
  for (Index m = 0; m < length_; ++m) {
    // Whole turns are taken off in integers, so that the angle keeps its digits.
    const auto square = static_cast<double>(m * m % (2 * length_));
    chirp_[m] = std::polar(1.0, -std::numbers::pi * square / static_cast<double>(length_));
    kernel_[m] = kernel_[(padded - m) % padded] = std::conj(chirp_[m]);
  }
  kernel_ = direct(kernel_) / static_cast<double>(padded);
}

}  // namespace detail

GREYFIT_LAZY Eigen::VectorXcd fft(const Eigen::VectorXcd& signal) {
  return detail::FourierPlan(signal.size()).forward(signal);
}

GREYFIT_LAZY Eigen::VectorXcd inverse_fft(const Eigen::VectorXcd& spectrum) {
  return detail::FourierPlan(spectrum.size()).inverse(spectrum);
}

GREYFIT_LAZY Eigen::VectorXcd real_fft(const Eigen::VectorXd& signal) {
  return detail::FourierPlan(signal.size()).forward_real(signal);
}

GREYFIT_LAZY Eigen::VectorXd inverse_real_fft(const Eigen::VectorXcd& spectrum, Index length) {
  detail::require(length > 0 && spectrum.size() == length / 2 + 1, "a real signal of ", length,
                  " samples has ", length / 2 + 1, " spectral lines, not ", spectrum.size());
  const Index mirrored = length - spectrum.size();
  Eigen::VectorXcd whole(length);
  whole.head(spectrum.size()) = spectrum;
  whole.tail(mirrored) = spectrum.segment(1, mirrored).reverse().conjugate();
  return inverse_fft(whole).real();
}

}  // namespace greyfit
