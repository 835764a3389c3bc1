/// @file
/// Finding the instant at which a run turned round to retrace its path, and how well it did.
///
/// About a mirror instant m, v(t) = -v(2 m - t). The sum over t of -v(t).v(2 m - t) is a
/// convolution, so one FFT tries every m. Its peak is then refined on the positions.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>

#include "greyfit/friction/drive_motion.hpp"
#include "greyfit/signal/fft.hpp"

namespace greyfit {

/// How nearly a motion is its own mirror image in time.
struct Symmetry {
  double mirror = missing;  ///< s, on the log's time axis.

  /// rms of v(t) + v(2 mirror - t) over rms of v: 0 if perfect, about 1.4 if unrelated.
  double mismatch = infinity;

  /// The share of the sum of v^2 whose mirror image lies within the log.
  double coverage = 0;

  /// Whether a symmetric method may be used: a mismatch of at most 20%, over half the motion.
  [[nodiscard]] bool usable() const { return mismatch <= 0.2 && coverage >= 0.5; }

  /// Whether it may be trusted too: a mismatch of at most 2%.
  [[nodiscard]] bool good() const { return usable() && mismatch <= 0.02; }
};

namespace detail {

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

/// The Gauss-Newton step, in samples, on twice the mirror instant.
[[nodiscard]] inline double mirror_step(const DriveMotion& motion, Index sum) {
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
[[nodiscard]] inline Symmetry symmetry_about(const DriveMotion& motion, double twice) {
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

}  // namespace detail

/// The best mirror instant of a motion, to a fraction of a sample. The rests before
/// and after the run need not be equal.
[[nodiscard]] inline Symmetry find_symmetry(const DriveMotion& motion) {
  const Index count = motion.velocity.rows();
  detail::require(count > 0, "there is no motion to find a symmetry in");
  const Index length = detail::fast_fft_length(2 * count);
  detail::FourierPlan plan(length);
  Eigen::VectorXd padded = Eigen::VectorXd::Zero(length);
  Eigen::VectorXcd spectrum = Eigen::VectorXcd::Zero(length / 2 + 1);
  for (Index axis = 0; axis < motion.velocity.cols(); ++axis) {
    std::copy_n(&motion.velocity(0, axis), count, padded.data());
    const Eigen::VectorXcd lines = plan.forward_real(padded);
    for (Index k = 0; k < lines.size(); ++k) {
      spectrum[k] += lines[k] * lines[k];
    }
  }
  const Eigen::VectorXd products = inverse_real_fft(spectrum, length);
  Index sum = std::min_element(products.data(), products.data() + 2 * count - 1) - products.data();
  double step = detail::mirror_step(motion, sum);
  for (int round = 0; round < 10 && std::abs(step) > 0.6; ++round) {
    sum = std::clamp<Index>(sum + std::lround(step), 0, 2 * count - 2);
    step = detail::mirror_step(motion, sum);
  }
  const double twice = static_cast<double>(sum) + std::clamp(step, -0.6, 0.6);
  return detail::symmetry_about(motion, std::clamp(twice, 0.0, static_cast<double>(2 * count - 2)));
}

}  // namespace greyfit
