/// @file
/// The bodies of stewart/excitation.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "greyfit/detail/stewart/scaled_condition.hpp"
#include "greyfit/detail/stewart/trajectory_samples.hpp"
#include "greyfit/stewart/excitation.hpp"

namespace greyfit {
namespace detail {

/// The greatest value of a smooth periodic function, from a parabola through each peak.
[[nodiscard]] inline double periodic_peak(const Eigen::MatrixXd& columns) {
  const Index count = columns.rows();
  double peak = -infinity;
  for (Index k = 0; k < columns.cols(); ++k) {
    for (Index i = 0; i < count; ++i) {
      const double here = columns(i, k);
      const double before = here - columns((i + count - 1) % count, k);
      const double after = here - columns((i + 1) % count, k);
      const bool summit = before > 0 && after >= 0;
      peak = std::max(peak,
                      here + (summit ? std::pow(before - after, 2) / (8 * (before + after)) : 0));
    }
  }
  return peak;
}

/// Whether J turns round between two neighbouring poses, as it does across a singularity:
/// inverse(J before) J after then has an eigenvalue below 0, and its trace falls short of 6.
GREYFIT_LAZY [[nodiscard]] inline bool crosses_singularity(const StewartRig& rig,
                                                           const PlatformPose<>& before,
                                                           const PlatformPose<>& after) {
  constexpr double turned = 5.1;  // The trace is near 6 between regular poses, and below 5 if not.
  const LegMatrix<double> map = force_map(rig, LegGeometry<double>(rig, before));
  const LegMatrix<double> next = LegGeometry<double>(rig, after).jacobian();
  return (dot(map.linear(), next.linear()) + dot(map.angular(), next.angular())).sum() < turned;
}

}  // namespace detail

GREYFIT_LAZY double speed_span(const Eigen::MatrixXd& speeds, double top_speed) {
  detail::require(top_speed > 0 && speeds.size() > 0 && std::isfinite(speeds.sum()),
                  "the speed span needs finite speeds and a positive top speed");
  constexpr auto bins = static_cast<double>(detail::speed_bins);
  double least = 1;
  for (Index leg = 0; leg < speeds.cols(); ++leg) {
    std::array<double, detail::speed_bins> shares{};
    for (const double speed : speeds.col(leg)) {
      const double bin = std::min(bins - 1, std::abs(speed) / top_speed * bins);
      shares[static_cast<std::size_t>(bin)] += 1 / static_cast<double>(speeds.rows());
    }
    double entropy = 0;
    for (const double share : shares) {
      entropy -= share > 0 ? share * std::log(share) : 0;
    }
    least = std::min(least, std::exp(entropy) / bins);
  }
  return least;
}

GREYFIT_LAZY Excitation measure_excitation(const StewartRig& rig,
                                           const FourierTrajectory& trajectory, double top_speed,
                                           Legs legs) {
  check_rig(rig);
  constexpr Index instants_per_harmonic = 200;  // Interpolated peaks are then right to 1e-6.
  const detail::TrajectorySamples samples(
      rig, trajectory, instants_per_harmonic * std::max<Index>(1, trajectory.a.cols()));
  const auto largest = [](const Eigen::MatrixXd& columns) {
    return std::max(detail::periodic_peak(columns), detail::periodic_peak(-columns));
  };
  Excitation figures{
      .length = {-detail::periodic_peak(-samples.lengths), detail::periodic_peak(samples.lengths)},
      .speed = largest(samples.speeds),
      .acceleration = largest(samples.accelerations),
      .translation = largest(samples.offsets.leftCols(3)),
      .angle = largest(samples.offsets.rightCols(3)),
      .jacobian_condition = infinity,
      .speed_span = speed_span(samples.speeds, top_speed)};
  Eigen::MatrixXd conditions(samples.states.size(), 1);
  for (Index i = 0; i < conditions.rows(); ++i) {
    const PlatformPose<>& pose = samples.states[i].pose;
    conditions(i, 0) = jacobian_condition(rig, pose);
    if (conditions(i, 0) > detail::singular_condition ||
        detail::crosses_singularity(rig, pose, samples.states[(i + 1) % conditions.rows()].pose)) {
      return figures;
    }
  }
  figures.jacobian_condition = detail::periodic_peak(conditions);
  const Eigen::MatrixXd factor = samples.regressor_factor(rig, legs);
  const Eigen::VectorXd norms = factor.colwise().norm();
  // Without gravity the cylinders' moments are no base parameters, and their columns are zero.
  const Index absent = rig.gravity.norm() == 0 ? (legs == Legs::identical ? 1 : 6) : 0;
  if ((norms.array() > 0).count() + absent == norms.size()) {
    figures.condition = detail::scaled_condition(factor, norms);
  }
  return figures;
}

}  // namespace greyfit
