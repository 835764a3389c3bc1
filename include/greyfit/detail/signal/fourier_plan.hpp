/// @file
/// Repeated Fourier transforms of one length. Include it through signal/fft.hpp, which has the
/// bodies.
#pragma once

#include <unsupported/Eigen/FFT>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// The least length from `least` up that transforms fastest: 4 2^a 3^b 5^c.
[[nodiscard]] Index fast_fft_length(Index least);

/// Transforms of one length. It keeps its tables between calls, so each thread needs its own.
class FourierPlan {
 public:
  GREYFIT_LAZY explicit FourierPlan(Index length);

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXcd forward(const Eigen::VectorXcd& signal);

  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXcd inverse(const Eigen::VectorXcd& spectrum);

  /// Lines 0 to length / 2 of a real signal.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXcd forward_real(const Eigen::VectorXd& signal);

 private:
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXcd direct(const Eigen::VectorXcd& signal);

  GREYFIT_LAZY void prepare_chirp();

  Index length_;
  Eigen::FFT<double> engine_;
  Eigen::VectorXcd chirp_;   ///< exp(-pi j m^2 / n); empty where Eigen's transform will do.
  Eigen::VectorXcd kernel_;  ///< The spectrum of its conjugate, with the inverse's scale.
};

}  // namespace greyfit::detail
