/// @file
/// Where all the drives of a log stand still.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/column_sizes.hpp"
#include "greyfit/friction/drive_motion.hpp"

namespace greyfit::detail::driving {

/// Runs of samples, first and last included.
using SampleRuns = std::vector<std::pair<Index, Index>>;

/// A stop is found where every speed is low, and then narrowed for as long as the speed keeps
/// falling. A brisk reversal, through which the acceleration lasts, is not one.
GREYFIT_LAZY [[nodiscard]] inline SampleRuns find_stops(const DriveMotion& motion) {
  constexpr double slow_share = 0.03;   // Of the peak speed; above the ripple of a drive at rest.
  constexpr double gentle_share = 0.4;  // Of the rms acceleration; a sine reverses at 1.4.
  const Index end = motion.velocity.rows() - 1;
  const Eigen::VectorXd speed = motion.velocity.cwiseAbs().rowwise().maxCoeff();
  const Eigen::VectorXd push = motion.acceleration.cwiseAbs().rowwise().maxCoeff();
  const double slow = slow_share * speed.maxCoeff();
  const double gentle = gentle_share * rms_of(motion.acceleration);
  SampleRuns stops;
  for (Index at = 0; at <= end; ++at) {
    if (speed[at] > slow) {
      continue;
    }
    Index first = at;
    while (at < end && speed[at + 1] <= slow) {
      ++at;
    }
    Index last = at;
    if (first > 0 && last < end && push.segment(first, last - first + 1).minCoeff() > gentle) {
      continue;
    }
    while (first > 0 && first < last && speed[first + 1] < speed[first]) {
      ++first;
    }
    while (last < end && last > first && speed[last - 1] < speed[last]) {
      --last;
    }
    stops.emplace_back(first, last);
  }
  return stops;
}

/// 1 for each sample that is over `margin` seconds from every stop, else 0. Where stops are
/// frequent, the margin is halved until it leaves `share` of the moving samples' `worth`.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd clear_of_stops(const DriveMotion& motion,
                                                                 double margin,
                                                                 const Eigen::VectorXd& worth,
                                                                 double share) {
  require(margin >= 0 && margin < infinity, "the margin around stops cannot be ", margin, " s");
  const SampleRuns stops = find_stops(motion);
  const Index count = motion.velocity.rows();
  Eigen::VectorXd clear(count);
  const auto worth_clear_by = [&](Index samples) {
    clear.setOnes();
    for (const auto& [first, last] : stops) {
      const Index from = std::max<Index>(0, first - samples);
      clear.segment(from, std::min(count, last + samples + 1) - from).setZero();
    }
    return clear.dot(worth);
  };
  const double needed = share * worth_clear_by(0);
  Index samples = std::lround(std::min(margin / motion.interval, static_cast<double>(count)));
  while (worth_clear_by(samples) < needed) {
    samples /= 2;
  }
  return clear;
}

}  // namespace greyfit::detail::driving
