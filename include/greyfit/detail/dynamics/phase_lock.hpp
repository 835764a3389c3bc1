/// @file
/// Periodic solutions whose output has a given phase, as a phase-locked loop would find them. The
/// logarithm of the frequency is a further unknown, and the drive's own frequency is not used.
#pragma once

#include <cmath>
#include <complex>

#include "greyfit/detail/dynamics/continuation.hpp"

namespace greyfit::detail::dynamics {

template <int...>
class PhaseLock final : public PeriodicEquations {
 public:
  /// Refers to `inner`.
  PhaseLock(PeriodicEquations& inner, double phase)
      : PeriodicEquations(inner.error, inner.smooth),
        inner_(inner),
        turn_(std::polar(1.0, -phase)) {}

  [[nodiscard]] Eigen::VectorXd residual(const Unknowns& z, const SineDrive& drive) override {
    Eigen::VectorXd all(z.size());
    all << inner_.residual(z.head(z.size() - 1), locked(z, drive)), phase_error(z, drive);
    return all;
  }

  [[nodiscard]] Slopes slopes(const Unknowns& z, const SineDrive& drive) override {
    const Index last = z.size() - 1;
    const Slopes inner = inner_.slopes(z.head(last), locked(z, drive));
    Slopes all{Eigen::MatrixXd(z.size(), z.size()), Eigen::VectorXd(z.size()), inner.stable};
    all.jacobian.topLeftCorner(last, last) = inner.jacobian;
    all.scales << inner.scales, 1;
    const Eigen::VectorXd centre = residual(z, drive);
    for (Index k = 0; k <= last; ++k) {
      const double shift = std::sqrt(error) * all.scales[k];
      Eigen::VectorXd moved = z;
      moved[k] += shift;
      if (k < last) {
        all.jacobian(last, k) = (phase_error(moved, drive) - centre[last]) / shift;
      } else {
        all.jacobian.col(last) = (residual(moved, drive) - centre) / shift;
      }
    }
    return all;
  }

  [[nodiscard]] Harmonic first_harmonic(const Unknowns& z, const SineDrive& drive) override {
    return inner_.first_harmonic(z.head(z.size() - 1), locked(z, drive));
  }

 private:
  [[nodiscard]] static SineDrive locked(const Unknowns& z, const SineDrive& drive) {
    return {std::exp(z[z.size() - 1]), drive.amplitude};
  }

  [[nodiscard]] double phase_error(const Unknowns& z, const SineDrive& drive) {
    return std::arg(first_harmonic(z, drive).value * turn_);
  }

  PeriodicEquations& inner_;
  std::complex<double> turn_;
};

}  // namespace greyfit::detail::dynamics
