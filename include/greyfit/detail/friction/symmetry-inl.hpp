/// @file
/// The bodies of friction/symmetry.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>

#include "greyfit/detail/signal/fourier_plan.hpp"
#include "greyfit/friction/symmetry.hpp"
#include "greyfit/signal/fft.hpp"

namespace greyfit {
namespace detail::driving {

/// Calls `visit(i, sum - i, axis)` wherever both samples lie in the log.
void for_mirrored_pairs(const DriveMotion& motion, Index sum,
                        const std::invocable<Index, Index, Index> auto& visit) {
  const Index first = std::max<Index>(0, sum - motion.velocity.rows() + 1);
  for (Index axis = 0; axis < motion.velocity.cols(); ++axis) {
    for (Index i = first; i <= sum - first; ++i) {
      visit(i, sum - i, axis);
    }
  }
}

/// Twice the sample at which the velocities' self-convolution is least. A motion is far slower
/// than its force cutoff, so a few samples in each period of that are enough.
GREYFIT_LAZY [[nodiscard]] inline Index rough_mirror(const DriveMotion& motion) {
  constexpr double per_period = 8;
  const double cutoff = motion.filters.force_cutoff_hz * motion.interval;
  const Index stride = cutoff > 0 ? std::max<Index>(1, std::lround(1 / (per_period * cutoff))) : 1;
  const Index count = (motion.velocity.rows() - 1) / stride + 1;
  const Index length = fast_fft_length(2 * count);
  FourierPlan plan(length);
  Eigen::VectorXd padded = Eigen::VectorXd::Zero(length);
  Eigen::VectorXcd spectrum = Eigen::VectorXcd::Zero(length / 2 + 1);
  for (Index axis = 0; axis < motion.velocity.cols(); ++axis) {
    for (Index i = 0; i < count; ++i) {
      padded[i] = motion.velocity(stride * i, axis);
    }
    spectrum += plan.forward_real(padded).array().square().matrix();
  }
  const Eigen::VectorXd products = inverse_real_fft(spectrum, length);
  return stride *
         (std::min_element(products.data(), products.data() + 2 * count - 1) - products.data());
}

/// The Gauss-Newton step, in samples, on twice the mirror instant.
GREYFIT_LAZY [[nodiscard]] inline double mirror_step(const DriveMotion& motion, Index sum) {
  double pull = 0;
  double curvature = 0;
  for_mirrored_pairs(motion, sum, [&](Index own, Index image, Index axis) {
    const double slope = motion.velocity(image, axis) * motion.interval;
    pull += slope * (motion.position(own, axis) - motion.position(image, axis));
    curvature += slope * slope;
  });
  return curvature > 0 ? pull / curvature : 0;
}

/// The symmetry about sample `twice` / 2, which need not be whole.
GREYFIT_LAZY [[nodiscard]] inline Symmetry symmetry_about(const DriveMotion& motion, double twice) {
  const Index sum = std::lround(twice);
  const double shift = (twice - static_cast<double>(sum)) * motion.interval;
  double gaps = 0;
  double squares = 0;
  for_mirrored_pairs(motion, sum, [&](Index own, Index image, Index axis) {
    const double speed = motion.velocity(own, axis);
    const double gap =
        speed + motion.velocity(image, axis) + shift * motion.acceleration(image, axis);
    gaps += gap * gap;
    squares += speed * speed;
  });
  Symmetry symmetry{.mirror = motion.start + 0.5 * twice * motion.interval};
  if (squares > 0) {
    symmetry.mismatch = std::sqrt(gaps / squares);
    symmetry.coverage = squares / motion.velocity.squaredNorm();
  }
  return symmetry;
}

}  // namespace detail::driving

GREYFIT_LAZY Symmetry find_symmetry(const DriveMotion& motion) {
  const Index count = motion.velocity.rows();
  detail::require(count > 0, "there is no motion to find a symmetry in");
  Index sum = detail::driving::rough_mirror(motion);
  constexpr double farthest = 0.6;  // Samples; a longer step starts better from the next one.
  constexpr int most_rounds = 10;
  double step = detail::driving::mirror_step(motion, sum);
  for (int round = 0; round < most_rounds && std::abs(step) > farthest; ++round) {
    sum = std::clamp<Index>(sum + std::lround(step), 0, 2 * count - 2);
    step = detail::driving::mirror_step(motion, sum);
  }
  const double twice = static_cast<double>(sum) + std::clamp(step, -farthest, farthest);
  return detail::driving::symmetry_about(
      motion, std::clamp(twice, 0.0, static_cast<double>(2 * count - 2)));
}

GREYFIT_LAZY Symmetry symmetry_about(const DriveMotion& motion, double mirror) {
  const double twice = 2 * (mirror - motion.start) / motion.interval;
  detail::require(twice >= 0 && twice <= static_cast<double>(2 * motion.velocity.rows() - 2),
                  "the mirror instant ", mirror, " s lies outside the log");
  return detail::driving::symmetry_about(motion, twice);
}

}  // namespace greyfit
