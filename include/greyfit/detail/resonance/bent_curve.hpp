/// @file
/// One resonance curve of an oscillator, by the balance of its first harmonic.
///
/// The curve is drawn by its detuning d = K(X) - w^2. However it is bent, one amplitude belongs to
/// each detuning: the root of X |d + j w C| = force. So no fold needs any care.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <utility>
#include <vector>

#include "greyfit/oscillator/curve_drive.hpp"
#include "greyfit/oscillator/oscillator.hpp"

namespace greyfit::detail::resonance {

inline constexpr double turn = 2 * std::numbers::pi;

/// The values are a coefficient for each built-in TermKind, then these two, and each curve's gain.
inline constexpr Index offset_at = std::ssize(term_table);
inline constexpr Index delay_at = offset_at + 1;
inline constexpr Index gains_at = delay_at + 1;

[[nodiscard]] constexpr Index place_of(TermKind kind) { return static_cast<Index>(kind); }

/// How a curve was driven and measured.
struct Rig {
  Measured measured = Measured::displacement;
  CurveDrive drive = CurveDrive::force;

  bool operator==(const Rig&) const = default;

  /// The measured amplitude over the displacement's, at a frequency in rad/s.
  [[nodiscard]] double sensed(double rate) const {
    return measured == Measured::displacement
               ? 1
               : (measured == Measured::velocity ? rate : rate * rate);
  }

  /// The force over the gain.
  [[nodiscard]] double driven(double rate) const {
    return drive == CurveDrive::force
               ? 1
               : rate * rate / (drive == CurveDrive::base ? 1 : sensed(rate));
  }
};

/// K(X), with what the mean and the second and third harmonics add to it at resonance.
[[nodiscard]] inline double stiffness_at(const Eigen::VectorXd& values, double height) {
  using enum TermKind;
  const double linear = values[place_of(linear_stiffness)];
  const double even = values[place_of(quadratic_stiffness)] * height;
  const double cubic = values[place_of(cubic_stiffness)] * height * height;
  return linear + 0.75 * cubic - 5.0 / 6 * even * even / linear +
         3.0 / 16 * cubic * cubic / std::max(8 * linear + 5.25 * cubic, linear);
}

/// C(X, w) w X.
[[nodiscard]] inline double damping_force(const Eigen::VectorXd& values, double height,
                                          double rate) {
  using enum TermKind;
  const double speed = height * rate;
  return 4 / std::numbers::pi * values[place_of(coulomb_friction)] +
         speed * (values[place_of(linear_damping)] +
                  8 / (3 * std::numbers::pi) * values[place_of(quadratic_damping)] * speed +
                  0.75 * values[place_of(cubic_damping)] * speed * speed +
                  0.25 * values[place_of(van_der_pol_damping)] * height * height);
}

/// A place on a curve.
struct Place {
  double detuning = 0;       ///< 1/s^2
  double height = missing;   ///< X
  double squared = missing;  ///< w^2
  double amplitude = missing;
  double phase = missing;  ///< As the curve's own phases are counted.
};

class BentCurve {
 public:
  /// Refers to the values. `lag` is 1 if phases are given as lags, and -1 if as leads.
  BentCurve(const Eigen::VectorXd& values, const Rig& rig, double lag, Index curve)
      : values_(values), rig_(rig), lag_(lag), gain_(values[gains_at + curve]) {}

  [[nodiscard]] double force(double rate) const { return gain_ * rig_.driven(rate); }

  /// By the secant method from a guess of the height. All is NaN if there is no such place.
  [[nodiscard]] Place at(double detuning, double height) const {
    constexpr int most_steps = 30;
    const double slowest = 1e-12 * values_[place_of(TermKind::linear_stiffness)];
    double earlier = 0;
    double earlier_excess = -1;
    for (int step = 0; step < most_steps; ++step) {
      const double squared = stiffness_at(values_, height) - detuning;
      const double rate = std::sqrt(std::max(squared, slowest));
      const std::complex<double> resisted(height * detuning, damping_force(values_, height, rate));
      const double excess = std::sqrt(std::norm(resisted)) / force(rate) - 1;
      if (std::abs(excess) < 1e-13) {
        std::complex<double> read = resisted * (height * rig_.sensed(rate) / force(rate));
        read += rig_.drive == CurveDrive::transmitted ? gain_ : 0;
        return {detuning, height, squared, std::sqrt(std::norm(read)),
                values_[offset_at] + lag_ * (std::arg(read) + rate * values_[delay_at])};
      }
      const double slope = (excess - std::exchange(earlier_excess, excess)) / (height - earlier);
      earlier = height;
      height = std::clamp(slope > 0 ? height - excess / slope : height / (1 + excess),
                          1e-3 * height, 10 * height);
    }
    return {detuning};
  }

  /// Places by falling detuning, that reach beyond a band of w^2. They crowd within `width` of 0.
  [[nodiscard]] std::vector<Place> arc(const Interval& band, double height, double width,
                                       int count) const {
    const double linear = values_[place_of(TermKind::linear_stiffness)];
    const double bend = std::abs(stiffness_at(values_, height) - linear) + 2 * width;
    const double first = std::asinh((std::max(linear - band.lower, 0.0) + bend) / width);
    const double last = std::asinh((std::min(linear - band.upper, 0.0) - bend) / width);
    std::vector<Place> places;
    for (int k = 0; k < count; ++k) {
      places.push_back(at(width * std::sinh(std::lerp(first, last, k / (count - 1.0))), height));
      height = std::isnan(places.back().height) ? height : places.back().height;
    }
    return places;
  }

 private:
  const Eigen::VectorXd& values_;
  Rig rig_;
  double lag_;
  double gain_;
};

}  // namespace greyfit::detail::resonance
