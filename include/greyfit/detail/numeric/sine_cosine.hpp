/// @file
/// Sine and cosine together, inline. A dual number needs both, and the library
/// call would otherwise be most of the cost of a harmonically forced model.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace greyfit::detail {

struct SineCosine {
  double sine;
  double cosine;
};

/// The sum of (-z)^k / (2 k + First)! for k = 0 to 7, by Estrin's scheme.
template <int First>
[[nodiscard, gnu::always_inline]] inline double alternating_series(double z) {
  constexpr auto c = [] {
    std::array<double, 8> coefficients{};
    double term = 1;
    for (int n = 2; n <= First; ++n) {
      term /= n;
    }
    for (int k = 0; k < 8; ++k) {
      coefficients[k] = term;
      term /= -(2 * k + First + 1) * (2 * k + First + 2);
    }
    return coefficients;
  }();
  const double z2 = z * z;
  return (c[0] + c[1] * z) + z2 * (c[2] + c[3] * z) +
         z2 * z2 * ((c[4] + c[5] * z) + z2 * (c[6] + c[7] * z));
}

/// The same direction within [-pi, pi], by the library's exact reduction.
[[nodiscard, gnu::noinline, gnu::const]] inline double principal_angle(double angle) {
  return std::atan2(std::sin(angle), std::cos(angle));
}

/// Within 4e-16 of the exact values. The angle is reduced to [-pi/4, pi/4] with pi/2 split in
/// two (Cody and Waite), where the Taylor series need nine terms. The rest has no branch, so
/// that the compiler shares the work between sin(x) and cos(x).
[[nodiscard, gnu::always_inline]] inline SineCosine sine_cosine(double angle) {
  if (!(std::abs(angle) < 1e6)) [[unlikely]] {
    angle = principal_angle(angle);
  }
  constexpr double half_pi_head = 0x1.921fb544p0;  // 33 bits, so its multiples are exact
  constexpr double half_pi_tail = 0x1.0b4611a626331p-34;
  // Adding 1.5 * 2^52 rounds to a whole number and leaves it in the low bits.
  const auto quadrant = std::bit_cast<std::uint64_t>(angle * (2 / std::numbers::pi) + 0x1.8p52);
  const auto turns = static_cast<double>(static_cast<std::int32_t>(quadrant));
  const double x = (angle - turns * half_pi_head) - turns * half_pi_tail;
  const double z = x * x;
  const double sine = x - x * z * alternating_series<3>(z);
  const double cosine = 1 - z * alternating_series<2>(z);
  // Turn the result by whole quarters.
  static constexpr std::array<double, 5> quarter{0, 1, 0, -1, 0};
  const double across = quarter[quadrant % 4];
  const double along = quarter[quadrant % 4 + 1];
  return {sine * along + cosine * across, cosine * along - sine * across};
}

}  // namespace greyfit::detail
