/// @file
/// A Stewart platform as a Model: leg lengths in, leg forces out.
///
///     const Problem problem{stewart_model(rig, {.friction = FrictionLaw::dahl}), logs};
///     const Estimate fit = JointFit{}.estimate(problem);
///
/// | Method | Estimator | FrictionLaw |
/// |---|---|---|
/// | TM | JointFit | `coulomb_viscous` |
/// | SM | SymmetricFit | `coulomb_viscous` |
/// | Gated SM | SymmetricFit | `none` |
/// | SM_Non | SymmetricFit | `presliding` |
/// | Joint | JointFit | `dahl` |
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/friction/drive_model.hpp"
#include "greyfit/stewart/kinematics.hpp"
#include "greyfit/stewart/regressor.hpp"

namespace greyfit {

namespace detail {

class StewartMechanism final : public Mechanism {
 public:
  StewartMechanism(StewartRig rig, Legs legs) : rig_(std::move(rig)), legs_(legs) {
    check_rig(rig_);
  }

  [[nodiscard]] Index axes() const override { return 6; }

  [[nodiscard]] std::vector<Parameter> parameters() const override {
    std::vector<Parameter> list = stewart_parameters(legs_);
    for (const Index k : find_all(list, "cylinder_moment")) {
      list[k].fixed = rig_.gravity.norm() == 0;  // It acts through its weight alone.
    }
    return list;
  }

  [[nodiscard]] RigidRegressor follow(const DriveMotion& motion,
                                      const std::string& label) const override {
    std::vector<PlatformState<>> states;
    states.reserve(motion.position.rows());
    PlatformPose<> guess = platform_pose(rig_.home);
    for (Index i = 0; i < motion.position.rows(); ++i) {
      LegMotion<> legs;
      for (Index leg = 0; leg < 6; ++leg) {
        legs.length[leg] = motion.position(i, leg);
        legs.speed[leg] = motion.velocity(i, leg);
        legs.acceleration[leg] = motion.acceleration(i, leg);
      }
      try {
        states.push_back(forward_kinematics(rig_, legs, guess));
        guess = states.back().pose;
        require_regular(guess);
      } catch (const EvaluationError& error) {
        fail(label, ", row ", i + 1, ": ", error.what());
      }
    }
    return [rig = rig_, legs = legs_, states = std::move(states)](Index sample,
                                                                  Eigen::MatrixXd& rows) {
      fill_stewart_regressor(rig, legs, states[sample], rows);
    };
  }

  [[nodiscard]] std::vector<std::string> faults(const Estimate& estimate) const override {
    std::vector<std::string> found = physical_faults(stewart_inertia(legs_, estimate.values()));
    // A flat platform and a light leg lie near the edge of what is possible.
    Eigen::VectorXd lenient = estimate.values();
    for (Index k = 0; k < base_parameter_count(legs_); ++k) {
      const ParameterEstimate& parameter = estimate.parameters[k];
      const bool helps = k >= 10 || k == 4 || k == 7 || k == 9;  // The legs'; xx, yy and zz.
      const double bonus =
          k < 10 ? estimate["inertia_xx"].sd + estimate["inertia_yy"].sd + estimate["inertia_zz"].sd
                 : parameter.sd;
      lenient[k] += helps ? 2 * bonus : 0;
    }
    if (std::isfinite(lenient.sum()) && physical_faults(stewart_inertia(legs_, lenient)).empty()) {
      for (std::string& fault : found) {
        fault += " (though by less than two sd)";
      }
    }
    return found;
  }

 private:
  /// Where a run crosses a singularity, its lengths no longer say which way the platform went.
  void require_regular(const PlatformPose<>& pose) const {
    const LegMatrix<double> map = force_map(rig_, LegGeometry<double>(rig_, pose));
    const double gain = std::sqrt(dot(map.linear(), map.linear()).sum()) +
                        platform_radius(rig_) * std::sqrt(dot(map.angular(), map.angular()).sum());
    require<EvaluationError>(
        gain < 1e3,
        "the pose is all but singular: a load would need a thousand times "
        "its size in the legs; check the rig's joints, or keep closer to home");
  }

  StewartRig rig_;
  Legs legs_;
};

}  // namespace detail

/// The model of a platform, with stewart_parameters() and those of the friction in each leg.
/// A log's inputs are the six lengths in m, from joint to joint, and its outputs the six
/// forces in N, positive to extend. Without gravity, `cylinder_moment` is fixed at 0.
/// @throws InvalidArgument as check_rig() does. A Problem throws it for a log with an
/// unreachable or singular pose, and names the row.
[[nodiscard]] inline DriveModel stewart_model(const StewartRig& rig,
                                              const DriveOptions& options = {},
                                              Legs legs = Legs::identical) {
  return {std::make_shared<detail::StewartMechanism>(rig, legs), options};
}

}  // namespace greyfit
