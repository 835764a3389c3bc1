/// @file
/// One frequency response as the modal fit holds it, and the function that is fitted to it:
///
///     H(s) = sum of c_n s^n for n = -2 to 2  +  sum over poles p of r / (s - p) + r* / (s - p*)
///
/// at s = j x, where x is the frequency over the highest one. The powers stand for the modes
/// far outside the band. The form is the same for a receptance, a mobility and an accelerance.
///
/// A curve from time records is the ratio Y / U of their whole spectra. It has further terms of
/// that form, with the same poles, each times a known driver: U' / U for another force U', and
/// 1 / U for the transient, which is all that leakage is (Pintelon and Schoukens).
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// -half_width + j place, on the scaled axis.
using Pole = std::complex<double>;
using Poles = std::vector<Pole>;

inline constexpr int lowest_power = -2;
inline constexpr int power_count = 5;

/// How far a frequency that the user names may be from its mode, as a share.
inline constexpr double named_within = 0.02;

/// What lies within so many lines of 0 Hz may be a sensor's drift.
inline constexpr Index drift_lines = 10;

/// The time of a fit grows as the cube of their number.
inline constexpr Index most_modes_at_once = 150;

[[nodiscard]] inline double half_width_of(Pole pole) { return -pole.real(); }
[[nodiscard]] inline double damping_ratio_of(Pole pole) { return -pole.real() / std::abs(pole); }

/// Coefficients are the c_n, and then each residue's real and imaginary part.
[[nodiscard]] inline Index residue_position(Index pole) { return power_count + 2 * pole; }

[[nodiscard]] inline std::complex<double> residue_of(const Eigen::VectorXd& coefficients,
                                                     Index pole) {
  return {coefficients[residue_position(pole)], coefficients[residue_position(pole) + 1]};
}

/// The angle by which a residue is farther from both axes than a normal mode's can be. Each of up
/// to two derivatives in time turns one by its pole's damping ratio.
[[nodiscard]] inline double turn_of(Pole pole, std::complex<double> residue) {
  return std::abs(std::remainder(std::arg(residue), std::numbers::pi / 2)) -
         2 * damping_ratio_of(pole);
}

/// Noise, and poles that have not settled, turn a residue by less, in rad.
inline constexpr double slight_turn = 0.1;

/// The factor (1 + size exp(-j x delay))^power on a response. The power is -1 if it is in the
/// force.
struct Echo {
  double size = 0;
  double delay = 0;
  int power = 1;
};

/// The usable lines of a response, scaled to a typical size of 1.
struct Curve {
  Eigen::VectorXd x{};        ///< Positive and rising.
  Eigen::VectorXcd values{};  ///< The response over `scale`.
  Eigen::VectorXd
      incoherence{};             ///< The factor on each line's variance that its coherence implies.
  Eigen::VectorXd weights{};     ///< 1 / the variance of the real or the imaginary part.
  Eigen::VectorXcd residuals{};  ///< Measured less fitted.
  double scale = 1;

  std::vector<Eigen::VectorXcd> drivers{};  ///< The other forces', and then the transient's.
  Eigen::VectorXcd further{};               ///< The fitted sum of their terms, if there are any.
  double settled = infinity;  ///< A pole of a greater half-width has no part in the transient.
  Index block = 1;            ///< So many lines together show the response without a model.
  bool restless = false;      ///< There was some motion before the hit.
  double delay = 0;           ///< The values have been multiplied by exp(j x delay).
  Echo echo{};                ///< They have been divided by this.

  [[nodiscard]] Index size() const { return x.size(); }
  [[nodiscard]] Index terms() const { return 1 + std::ssize(drivers); }
  [[nodiscard]] Index forces() const { return std::max<Index>(std::ssize(drivers), 1); }

  /// The values without the further terms.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXcd response() const {
    return further.size() == 0 ? values : Eigen::VectorXcd(values - further);
  }

  /// Undoes what a channel did. The transient had no share in that, so its driver changes too.
  GREYFIT_LAZY void multiply(const Eigen::ArrayXcd& factor) {
    values.array() *= factor;
    if (!drivers.empty()) {
      drivers.back().array() *= factor;
    }
  }

  /// The number of lines below a place.
  [[nodiscard]] Index lines_below(double place) const {
    return std::lower_bound(x.data(), x.data() + size(), place) - x.data();
  }

  [[nodiscard]] Index nearest_line(double place) const {
    const Index next = std::clamp<Index>(lines_below(place), 1, size() - 1);
    return place - x[next - 1] < x[next] - place ? next - 1 : next;
  }

  [[nodiscard]] double spacing_at(double place) const {
    const Index next = std::clamp<Index>(lines_below(place), 1, size() - 1);
    return x[next] - x[next - 1];
  }
};

/// The function above at each of `x`.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXcd evaluate_poles(
    const Poles& poles, const Eigen::VectorXd& coefficients, const Eigen::VectorXd& x) {
  const Eigen::VectorXd& c = coefficients;
  const Eigen::ArrayXd square = x.array().square();
  Eigen::ArrayXd real = c[2] - c[0] / square - c[4] * square;
  Eigen::ArrayXd imaginary = c[3] - c[1] / square;  // Over x.
  Eigen::ArrayXd gap(x.size());
  Eigen::ArrayXd inverse(x.size());
  for (Index m = 0; m < std::ssize(poles); ++m) {
    // A pole and its mirror image make (a + b s) / (|p|^2 + d s + s^2).
    const double a = -2 * std::real(residue_of(c, m) * std::conj(poles[m]));
    const double b = 2 * residue_of(c, m).real();
    const double d = 2 * half_width_of(poles[m]);
    gap = std::norm(poles[m]) - square;
    inverse = 1 / (gap.square() + d * d * square);
    real += (a * gap + b * d * square) * inverse;
    imaginary += (b * gap - a * d) * inverse;
  }
  Eigen::VectorXcd values(x.size());
  values.real() = real;
  values.imag() = imaginary * x.array();
  return values;
}

}  // namespace greyfit::detail
