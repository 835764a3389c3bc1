/// @file
/// Finding the instant at which a run turned round to retrace its path, and how well it did.
///
/// About a mirror instant m, v(t) = -v(2 m - t). The sum over t of -v(t).v(2 m - t) is a
/// convolution, so one FFT tries every m. Its peak is then refined on the positions.
#pragma once

#include <algorithm>
#include <cmath>

#include "greyfit/friction/drive_motion.hpp"
#include "greyfit/signal/fft.hpp"

namespace greyfit {

/// How nearly a motion is its own mirror image in time.
struct Symmetry {
  double mirror = missing;  ///< s after the first sample.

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

/// The samples i and `sum` - i that both lie in a log.
class MirroredPairs {
 public:
  MirroredPairs(Index samples, Index sum)
      : first_(std::max<Index>(0, sum - samples + 1)), count_(sum - 2 * first_ + 1) {}

  [[nodiscard]] Eigen::MatrixXd own(const Eigen::MatrixXd& columns) const {
    return columns.middleRows(first_, count_);
  }
  [[nodiscard]] Eigen::MatrixXd images(const Eigen::MatrixXd& columns) const {
    return columns.middleRows(first_, count_).colwise().reverse();
  }

 private:
  Index first_;
  Index count_;
};

/// The Gauss-Newton step, in samples, on twice the mirror instant.
[[nodiscard]] inline double mirror_step(const DriveMotion& motion, Index sum) {
  const MirroredPairs pairs(motion.position.rows(), sum);
  const Eigen::MatrixXd slope = pairs.images(motion.velocity) * motion.interval;
  const Eigen::MatrixXd gap = pairs.own(motion.position) - pairs.images(motion.position);
  return slope.isZero(0) ? 0 : gap.cwiseProduct(slope).sum() / slope.squaredNorm();
}

/// The symmetry about sample `twice` / 2, which need not be whole.
[[nodiscard]] inline Symmetry symmetry_about(const DriveMotion& motion, double twice) {
  const Index sum = std::lround(twice);
  const MirroredPairs pairs(motion.position.rows(), sum);
  const double shift = (twice - static_cast<double>(sum)) * motion.interval;
  const Eigen::MatrixXd own = pairs.own(motion.velocity);
  const double gap =
      (own + pairs.images(motion.velocity) + shift * pairs.images(motion.acceleration)).norm();
  if (own.isZero(0)) {
    return {.mirror = 0.5 * twice * motion.interval};
  }
  return {.mirror = 0.5 * twice * motion.interval,
          .mismatch = gap / own.norm(),
          .coverage = own.squaredNorm() / motion.velocity.squaredNorm()};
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
    padded.head(count) = motion.velocity.col(axis);
    spectrum += plan.forward_real(padded).array().square().matrix();
  }
  Index sum = 0;
  inverse_real_fft(spectrum, length).head(2 * count - 1).minCoeff(&sum);
  double step = detail::mirror_step(motion, sum);
  for (int round = 0; round < 10 && std::abs(step) > 0.6; ++round) {
    sum = std::clamp<Index>(sum + std::lround(step), 0, 2 * count - 2);
    step = detail::mirror_step(motion, sum);
  }
  const double twice = static_cast<double>(sum) + std::clamp(step, -0.6, 0.6);
  return detail::symmetry_about(motion, std::clamp(twice, 0.0, static_cast<double>(2 * count - 2)));
}

}  // namespace greyfit
