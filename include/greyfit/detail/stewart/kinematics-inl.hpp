/// @file
/// The bodies of stewart/kinematics.hpp.
#pragma once

#include <cmath>

#include "greyfit/detail/stewart/scaled_condition.hpp"
#include "greyfit/stewart/kinematics.hpp"

namespace greyfit {

GREYFIT_LAZY double jacobian_condition(const StewartRig& rig, const PlatformPose<>& pose) {
  const double radius = detail::platform_radius(rig);
  return radius > 0 ? detail::scaled_condition(leg_jacobian(rig, pose),
                                               Vector6<>{1, 1, 1, radius, radius, radius})
                    : infinity;
}

GREYFIT_LAZY void check_rig(const StewartRig& rig) {
  detail::require(std::isfinite(rig.base_joints.sum() + rig.platform_joints.sum() + rig.home.sum() +
                                rig.gravity.sum()),
                  "the rig's joints, home and gravity must be finite");
  detail::require(jacobian_condition(rig, platform_pose(rig.home)) < detail::singular_condition,
                  "the rig's home pose is singular: the legs cannot hold the platform in every "
                  "direction; check the home pose and the joints' coordinates and order");
}

}  // namespace greyfit
