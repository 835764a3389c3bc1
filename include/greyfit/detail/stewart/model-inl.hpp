/// @file
/// The bodies of stewart/model.hpp.
#pragma once

#include <cmath>
#include <string>
#include <utility>

#include "greyfit/detail/stewart/trajectory_samples.hpp"
#include "greyfit/stewart/model.hpp"

namespace greyfit {
namespace detail {

/// Where a run crosses a singularity, its lengths no longer say which way the platform went.
GREYFIT_LAZY inline void require_regular(const StewartRig& rig, const PlatformPose<>& pose) {
  constexpr double largest_gain = 1e3;  // Of leg forces over a load; no drive is built for it.
  const LegMatrix<double> map = force_map(rig, LegGeometry<double>(rig, pose));
  const double gain = std::sqrt(dot(map.linear(), map.linear()).sum()) +
                      platform_radius(rig) * std::sqrt(dot(map.angular(), map.angular()).sum());
  require<EvaluationError>(gain < largest_gain,
                           "the pose is all but singular: a load would need a thousand times "
                           "its size in the legs; check the rig's joints, or keep closer to home");
}

}  // namespace detail

GREYFIT_LAZY DriveModel stewart_model(const StewartRig& rig, const DriveOptions& options,
                                      Legs legs) {
  check_rig(rig);
  const auto regressor = [rig, legs, pose = platform_pose(rig.home)](
                             const DriveState& at, Eigen::MatrixXd& rows) mutable {
    const PlatformState<> state =
        forward_kinematics(rig, LegMotion<>{at.position, at.velocity, at.acceleration}, pose);
    pose = state.pose;
    detail::require_regular(rig, pose);
    detail::fill_stewart_regressor(rig, legs, state, rows);
  };
  Mechanism platform{
      .drives = std::vector<DriveUnits>(6),
      .parameters = stewart_parameters(legs),
      .regressor = regressor,
      .conditions = {real_body(0, "the platform's mass and inertia are those of no real body")},
      .drive_noun = "leg",
      .position_noun = "length"};
  platform.essential = {platform.parameters.front().name};
  // Each leg's parameters are its cylinder's moment, its inertia, its rod's moment and its rotor.
  for (Index first = 10; first < detail::base_parameter_count(legs); first += 4) {
    platform.parameters[first].fixed = rig.gravity.norm() == 0;  // It acts by its weight alone.
    for (const Index k : {first + 1, first + 3}) {
      platform.conditions.push_back(
          not_negative(k, "'" + platform.parameters[k].name + "' is negative"));
    }
  }
  return DriveModel(std::move(platform), options);
}

}  // namespace greyfit
