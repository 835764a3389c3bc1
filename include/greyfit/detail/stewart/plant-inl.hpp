/// @file
/// The bodies of stewart/plant.hpp.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "greyfit/stewart/plant.hpp"

namespace greyfit {

namespace detail {

class PlantSimulation {
 public:
  GREYFIT_LAZY PlantSimulation(const StewartPlant& plant, const PlatformPose<>& start, double step)
      : plant_(plant), inertia_(base_inertia(plant.rig, plant.bodies)), step_(step) {
    state_.pose = start;
    integral_ = inverse_dynamics(plant.rig, inertia_, state_);
    const LegGeometry<double> legs(plant.rig, start);
    const LegMatrix<double> map = force_map(plant.rig, legs);
    const LegMatrix<double> mass = platform_mass_matrix(inertia_, legs, start);
    for (Index leg = 0; leg < 6; ++leg) {
      const Vector6<> alone = Vector6<>::Unit(leg);
      mass_[leg] = map.times(mass.times(map.transposed_times(PerLeg(alone.data()))).vector())[leg];
    }
  }

  /// Takes one step, and returns the lengths at its start and the forces held over it.
  GREYFIT_LAZY std::array<Vector6<>, 2> follow(const PlatformState<>& target) {
    const LegMotion<> wanted = inverse_kinematics(plant_.rig, target);
    const LegMotion<> actual = inverse_kinematics(plant_.rig, state_);
    constexpr double lost = 0.2;  // Of a leg's length; no stable loop lags so far.
    const double pole = plant_.bandwidth;
    Vector6<> forces;
    Vector6<> net;
    for (Index leg = 0; leg < 6; ++leg) {
      const double error = wanted.length[leg] - actual.length[leg];
      require<EvaluationError>(std::abs(error) < lost * wanted.length[leg],
                               "the simulated platform lost its trajectory; check that the "
                               "bandwidth suits the control rate, and that no pose is singular");
      const double lag = pole * error + wanted.speed[leg] - actual.speed[leg];
      forces[leg] = integral_[leg] + 3 * pole * mass_[leg] * lag;
      integral_[leg] += step_ * pole * pole * pole * mass_[leg] * error;
      net[leg] = forces[leg] - friction(leg, actual.speed[leg]);
    }
    state_.twist += step_ * forward_dynamics(plant_.rig, inertia_, state_, net);
    displace<double>(state_.pose, step_ * state_.twist);
    return {actual.length, forces};
  }

 private:
  GREYFIT_LAZY double friction(Index leg, double speed) {
    bristles_[leg] = plant_.friction.advance(bristles_[leg], speed, step_);
    const double drag = plant_.drag * std::pow(std::abs(speed), plant_.drag_exponent);
    return plant_.friction_scale[leg] *
           (plant_.friction.force(bristles_[leg], speed) + std::copysign(drag, speed));
  }

  StewartPlant plant_;
  StewartInertia<> inertia_;
  double step_;
  PlatformState<> state_;
  Vector6<> mass_;  ///< What each leg feels when the others are held.
  Vector6<> integral_;
  Vector6<> bristles_ = Vector6<>::Zero();
};

}  // namespace detail

GREYFIT_LAZY Experiment simulate_log(const StewartPlant& plant, const FourierTrajectory& trajectory,
                                     std::uint64_t seed) {
  check_rig(plant.rig);
  detail::require(plant.log_rate_hz > 0 && plant.control_rate_hz > 0 && plant.bandwidth > 0 &&
                      plant.drag_exponent > 0 && plant.friction.sliding.coulomb > 0 &&
                      plant.friction.stiffness > 0,
                  "the plant's rates, bandwidth, drag exponent, Coulomb friction and bristle "
                  "stiffness must be positive");
  detail::require(plant.rest >= 0 && plant.force_noise >= 0 && plant.length_resolution >= 0,
                  "the plant's rest, noise and resolution must not be negative");
  const auto substeps = static_cast<Index>(std::ceil(plant.control_rate_hz / plant.log_rate_hz));
  const double step = 1 / (plant.log_rate_hz * static_cast<double>(substeps));
  detail::PlantSimulation simulation(plant, trajectory.state(0).pose, step);
  const Index samples =
      std::lround((trajectory.duration() + 2 * plant.rest) * plant.log_rate_hz) + 1;
  Experiment log{.axis = Eigen::VectorXd(samples),
                 .inputs = Eigen::MatrixXd(samples, 6),
                 .outputs = Eigen::MatrixXd(samples, 6)};
  Random random(seed);
  for (Index tick = 0; tick <= (samples - 1) * substeps; ++tick) {
    const double time = static_cast<double>(tick) * step;
    const auto [lengths, forces] = simulation.follow(trajectory.state(time - plant.rest));
    if (tick % substeps != 0) {
      continue;
    }
    const Index row = tick / substeps;
    const double unit = plant.length_resolution;
    log.axis[row] = time;
    for (Index leg = 0; leg < 6; ++leg) {
      log.inputs(row, leg) = unit > 0 ? unit * std::round(lengths[leg] / unit) : lengths[leg];
      log.outputs(row, leg) = forces[leg] + plant.force_noise * random.normal();
    }
  }
  return log;
}

}  // namespace greyfit
