/// @file
/// The bodies of stewart/trajectory.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <numbers>

#include "greyfit/stewart/trajectory.hpp"

namespace greyfit {

GREYFIT_LAZY Eigen::Matrix<double, 6, 3> FourierTrajectory::coordinates(double time) const {
  detail::require(period > 0 && a.cols() == b.cols(),
                  "a trajectory needs a positive period, and as many harmonics in a as in b");
  const double held = std::clamp(time, 0.0, duration());
  const bool returning = held > period;
  const double fundamental = 2 * std::numbers::pi / period;
  const std::complex<double> turn = std::polar(1.0, (returning ? -held : held) * fundamental);
  std::complex<double> phase = 1;
  Eigen::Matrix<double, 6, 3> result = Eigen::Matrix<double, 6, 3>::Zero();
  result.col(0) = centre;
  const double direction = held != time ? 0 : (returning ? -1 : 1);
  for (Index k = 0; k < a.cols(); ++k) {
    phase *= turn;
    const double frequency = static_cast<double>(k + 1) * fundamental;
    for (Index i = 0; i < 6; ++i) {
      const double swing = a(i, k) * phase.imag() - b(i, k) * phase.real();
      result(i, 0) += swing / frequency;
      result(i, 1) += direction * (a(i, k) * phase.real() + b(i, k) * phase.imag());
      result(i, 2) -= direction * direction * swing * frequency;
    }
  }
  return result;
}

GREYFIT_LAZY PlatformState<> FourierTrajectory::state(double time) const {
  const Eigen::Matrix<double, 6, 3> all = coordinates(time);
  return platform_state<double>(all.col(0), all.col(1), all.col(2));
}

GREYFIT_LAZY FourierTrajectory mirrored(FourierTrajectory trajectory) {
  const double speed = Vector6<>(trajectory.coordinates(0).col(1)).norm();
  constexpr double at_rest = 1e-4;  // Allows for coefficients that were printed to few digits.
  const double size = trajectory.a.norm() + trajectory.b.norm();
  detail::require(
      speed <= at_rest * size,
      "only a trajectory that ends at rest can be mirrored: each row of a must sum to 0");
  trajectory.symmetric = true;
  return trajectory;
}

GREYFIT_INLINE FourierTrajectory published_trajectory(int number, const Vector6<>& centre) {
  detail::require(number >= 1 && number <= 3, "the paper has trajectories 1 to 3, not ", number);
  static constexpr std::array<std::array<double, 5>, 36> thousandths{{
      // S1: a, then b
      {1.049, 2.066, 0.692, -4.296, 0.489},
      {0.036, 1.226, 0.831, 5.863, -7.956},
      {-2.24, -9.559, -11.217, -59.974, 82.99},
      {2.426, -19.403, -72.245, 57.12, 32.102},
      {-7.298, -3.106, 12.935, -4.227, 1.695},
      {3.444, 5.996, -45.783, -11.371, 47.714},
      {-0.692, -0.899, 1.847, 7.196, -6.366},
      {0.091, -1.017, 5.756, -9.873, 4.833},
      {-13.363, 37.725, -19.755, 13.317, -11.218},
      {3.521, -25.813, -13.796, 115.605, -74.585},
      {10.032, -30.001, -66.107, 189.692, -102.095},
      {3.924, 4.425, 36.202, -148.313, 94.375},
      // S2: a, then b
      {-0.074, -2.097, 0.753, -1.557, 2.976},
      {-0.222, 0.618, -1.201, 0.047, 0.758},
      {5.832, -26.593, 9.476, -11.087, 22.371},
      {6.807, -19.542, -36.893, -5.058, 54.686},
      {0.41, -15.493, -12.091, 106.989, -79.816},
      {13.178, -8.695, -64.457, 9.248, 50.725},
      {0.15, 0.311, 4.392, -13.461, 7.979},
      {-0.612, 0.901, -4.36, 12.662, -7.751},
      {1.669, 27.299, -24.375, -87.416, 73.305},
      {-5.242, 27.762, -74.773, 103.593, -48.067},
      {1.658, -8.953, 60.478, -119.257, 62.369},
      {-25.785, 8.812, 56.707, 99.507, -111.997},
      // S3: a, then b
      {-0.48, -0.015, 1.199, 3.046, -3.751},
      {0.198, -0.05, -0.264, -0.62, 0.737},
      {4.808, -2.556, 1.539, 63.499, -67.29},
      {9.172, 6.122, 15.399, -57.871, 27.179},
      {-0.433, -21.87, 6.677, -18.875, 34.501},
      {-1.737, 12.78, 34.642, -1.949, -43.737},
      {-0.616, -1.048, -1.318, 14.589, -10.338},
      {1.173, 0.587, -1.265, -12.252, 10.091},
      {-10.006, 28.794, 6.641, -43.38, 21.203},
      {-22.781, 10.125, 21.725, 144.248, -127.927},
      {-0.783, 22.299, 24.338, -153.400, 99.354},
      {1.861, 58.009, -57.457, -154.361, 134.387},
  }};
  FourierTrajectory trajectory{.centre = centre,
                               .a = FourierTrajectory::Coefficients(6, 5),
                               .b = FourierTrajectory::Coefficients(6, 5)};
  const Index first = 12 * Index{number - 1};
  for (Index row = 0; row < 6; ++row) {
    for (Index k = 0; k < 5; ++k) {
      trajectory.a(row, k) = 1e-3 * thousandths[first + row][k];
      trajectory.b(row, k) = 1e-3 * thousandths[first + 6 + row][k];
    }
  }
  return trajectory;
}

}  // namespace greyfit
