/// @file
/// What a trajectory asks of a platform, and how much it can reveal.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/stewart/kinematics.hpp"
#include "greyfit/stewart/regressor.hpp"
#include "greyfit/stewart/trajectory.hpp"

namespace greyfit {

namespace detail {
inline constexpr Index speed_bins = 10;
}

/// The speed-span index: how evenly the worst leg visits the speeds up to `top_speed`.
/// With p the shares of a column's samples whose size falls in each of 10 equal bins, it is
/// the least exp(-sum p ln p) / 10 of any column: 0.1 for one speed, 1 for all alike.
/// Faster samples count in the last bin. Xu et al. name such an index; this formula is ours.
/// @throws InvalidArgument unless there are finite speeds and `top_speed` is positive.
[[nodiscard]] inline double speed_span(const Eigen::MatrixXd& speeds, double top_speed) {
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

/// The extremes of a trajectory over all legs, and its worth for identification.
struct Excitation {
  Interval length{};              ///< m; of a leg, from joint to joint.
  double speed = 0;               ///< m/s; of a leg.
  double acceleration = 0;        ///< m/s^2; of a leg.
  double translation = 0;         ///< m; of x, y or z from the trajectory's centre.
  double angle = 0;               ///< rad; of roll, pitch or yaw from it.
  double jacobian_condition = 0;  ///< See jacobian_condition(); infinite past a singularity.
  double condition = infinity;    ///< Of the base regressor with its columns scaled to unit norm.
  double speed_span = missing;    ///< See speed_span().
};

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

/// One period at evenly spaced instants: a row for each.
struct TrajectorySamples {
  std::vector<PlatformState<>> states;
  Eigen::MatrixXd offsets, lengths, speeds, accelerations;

  TrajectorySamples(const StewartRig& rig, const FourierTrajectory& trajectory, Index count)
      : offsets(count, 6), lengths(count, 6), speeds(count, 6), accelerations(count, 6) {
    states.reserve(count);
    for (Index i = 0; i < count; ++i) {
      const Eigen::Matrix<double, 6, 3> all = trajectory.coordinates(
          trajectory.period * static_cast<double>(i) / static_cast<double>(count));
      states.push_back(platform_state<double>(all.col(0), all.col(1), all.col(2)));
      const LegMotion<> legs = inverse_kinematics(rig, states.back());
      for (Index k = 0; k < 6; ++k) {
        offsets(i, k) = all(k, 0) - trajectory.centre[k];
        lengths(i, k) = legs.length[k];
        speeds(i, k) = legs.speed[k];
        accelerations(i, k) = legs.acceleration[k];
      }
    }
  }

  /// The triangular factor of the stacked regressor.
  /// @throws EvaluationError if a pose is singular.
  [[nodiscard]] Eigen::MatrixXd regressor_factor(const StewartRig& rig, Legs legs) const {
    Eigen::MatrixXd stacked(6 * std::ssize(states), base_parameter_count(legs));
    Eigen::MatrixXd rows;
    for (Index i = 0; i < std::ssize(states); ++i) {
      fill_stewart_regressor(rig, legs, states[i], rows);
      stacked.middleRows(6 * i, 6) = rows;
    }
    return triangular_factor(stacked);
  }
};

/// Whether J turns round between two neighbouring poses, as it does across a singularity:
/// inverse(J before) J after then has an eigenvalue below 0, and its trace falls short of 6.
[[nodiscard]] inline bool crosses_singularity(const StewartRig& rig, const PlatformPose<>& before,
                                              const PlatformPose<>& after) {
  const LegMatrix<double> map = force_map(rig, LegGeometry<double>(rig, before));
  const LegMatrix<double> next = LegGeometry<double>(rig, after).jacobian();
  return (dot(map.linear(), next.linear()) + dot(map.angular(), next.angular())).sum() < 5.1;
}

}  // namespace detail

/// Measures a trajectory, at 200 instants for each harmonic and with each peak interpolated
/// between them. `top_speed`, in m/s, is that of speed_span().
/// @throws InvalidArgument if the rig or the trajectory is malformed.
[[nodiscard]] inline Excitation measure_excitation(const StewartRig& rig,
                                                   const FourierTrajectory& trajectory,
                                                   double top_speed, Legs legs = Legs::identical) {
  check_rig(rig);
  const detail::TrajectorySamples samples(rig, trajectory,
                                          200 * std::max<Index>(1, trajectory.a.cols()));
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
    if (conditions(i, 0) > 1e6 ||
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
