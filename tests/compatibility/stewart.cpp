// A Stewart platform: kinematics, dynamics, excitation and identification.
#include <greyfit/greyfit.hpp>

#include "expect.hpp"

namespace stewart_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::MatrixXd;
using Eigen::VectorXd;

StewartRig bench() {
  const StewartRig usual = symmetric_rig(SymmetricLayout{.base_radius = 0.65,
                                                         .platform_radius = 0.55,
                                                         .base_half_angle = 0.1,
                                                         .platform_half_angle = 0.9,
                                                         .height = 0.55});
  const StewartRig::Joints joints = usual.base_joints;
  return {.base_joints = joints,
          .platform_joints = usual.platform_joints,
          .home = usual.home,
          .gravity = {0, 0, -9.81}};
}

StewartBodies parts() {
  StewartBodies bodies{
      .mass = 25, .centre = {0, 0, 0.05}, .inertia = 4 * Eigen::Matrix3d::Identity()};
  bodies.legs.fill(LegBodies{.cylinder_mass = 2.5,
                             .cylinder_centre = 0.2,
                             .cylinder_inertia = 0.04,
                             .rod_mass = 1,
                             .rod_centre = 0.15,
                             .rod_inertia = 0.01,
                             .rotor_mass = 40});
  return bodies;
}

const double home_length =
    std::sqrt(0.65 * 0.65 + 2 * 0.55 * 0.55 - 2 * 0.65 * 0.55 * std::cos(0.8));

void move_the_legs() {
  const StewartRig rig = bench();
  check_rig(rig);
  expect_error<InvalidArgument>([] { check_rig(StewartRig{}); });
  const PlatformPose<> home = platform_pose(rig.home);
  expect_close(inverse_kinematics(rig, home)[0], home_length);
  const Matrix6<> jacobian = leg_jacobian(rig, home);
  expect_close(jacobian(0, 2), 0.55 / home_length);
  expect_near(jacobian_condition(rig, home), 3, 2);

  const Vector6<> up{0, 0, 1, 0, 0, 0};
  const PlatformState<> state = platform_state(rig.home, up, up);
  const LegMotion<> legs = inverse_kinematics(rig, state);
  expect_close(legs.speed[0], jacobian(0, 2));
  const PlatformPose<> guess{.position = {0.01, 0, 0.5}, .rotation = Eigen::Matrix3d::Identity()};
  expect_close(forward_kinematics(rig, legs.length, guess).position[2], 0.55);
  const LegMotion<> seen{
      .length = legs.length, .speed = legs.speed, .acceleration = legs.acceleration};
  expect_close(forward_kinematics(rig, seen, guess).acceleration[2], 1);
}

void compute_forces() {
  const StewartRig rig = bench();
  const Vector6<> none = Vector6<>::Zero();
  const StewartInertia<> plate{.mass = 30,
                               .first_moment = {0, 0, 0},
                               .inertia = Eigen::Matrix3d::Identity(),
                               .cylinder_moment = none,
                               .leg_inertia = none,
                               .rod_moment = none,
                               .rotor_mass = none};
  const PlatformState<> state{
      .pose = platform_pose(rig.home), .twist = none, .acceleration = {0, 0, 1, 0, 0, 0}};
  const Vector6<> forces = inverse_dynamics(rig, plate, state);
  expect_close(forces[0], 5 * 10.81 * home_length / 0.55);
  expect_close(forward_dynamics(rig, plate, state, forces)[2], 1);
  const PlatformDynamics<> terms = platform_dynamics(rig, plate, state);
  expect_close(terms.mass(2, 2), 30);
  expect_close(terms.gravity[2], 30 * 9.81);
  expect_near(terms.coriolis(3, 4), 0, 1e-9);
  const StewartRegressor<Legs::identical> rows = stewart_regressor<Legs::identical>(rig, state);
  expect_close(30 * rows(0, 0), forces[0]);

  const StewartInertia<> base = base_inertia(rig, parts());
  expect_close(base.mass, 31);
  expect(physical_faults(base).empty() && !physical_faults({.mass = -1}).empty());
  const std::vector<Parameter> parameters = stewart_parameters(Legs::distinct, base);
  VectorXd values(34);
  for (Index k = 0; k < 34; ++k) {
    values[k] = parameters.at(k).value;
  }
  expect_close(stewart_inertia(Legs::distinct, values).cylinder_moment[5], 0.5);
}

void measure_trajectories() {
  const StewartRig rig = bench();
  FourierTrajectory heave{.centre = rig.home,
                          .period = 2,
                          .a = FourierTrajectory::Coefficients::Zero(6, 1),
                          .b = FourierTrajectory::Coefficients::Zero(6, 1),
                          .symmetric = false};
  heave.a(2, 0) = 0.1;
  expect_close(heave.coordinates(1)(2, 1), -0.1);
  expect_close(heave.state(1).twist[2], -0.1);
  expect(mirrored(published_trajectory(1, rig.home)).duration() == 20);
  const Excitation used = measure_excitation(rig, heave, 0.1, Legs::identical);
  expect_close(used.translation, 0.1 / 3.14159, 0.01);
  expect_close(used.speed, 0.055 / home_length, 0.02);
  expect(used.length.contains(home_length) && used.acceleration > 0.2 && used.angle < 1e-9);
  expect(used.jacobian_condition < 10 && used.condition > 1e3 && used.speed_span > 0.1);
  expect_close(speed_span(time_range(0.05, 0.1, 0.96), 1), 1);
}

void identify_the_platform() {
  const StewartRig rig = bench();
  const MotionLimits limits{.length = {0.58, 0.88},
                            .speed = 0.5,
                            .acceleration = 4,
                            .translation = 0.2,
                            .angle = 0.4,
                            .jacobian_condition = 10};
  const DesignOptions brief{.period = 3,
                            .harmonics = 3,
                            .legs = Legs::identical,
                            .span_weight = 2,
                            .starts = 1,
                            .max_iterations = 1,
                            .seed = 1,
                            .executor = {},
                            .progress = {}};
  const FourierTrajectory path = design_trajectory(rig, limits, brief);
  const StewartPlant plant{.rig = rig,
                           .bodies = parts(),
                           .friction = {.sliding = {.coulomb = 5}, .stiffness = 1e5},
                           .drag = 20,
                           .drag_exponent = 1,
                           .friction_scale = Vector6<>::Ones(),
                           .bandwidth = 30,
                           .control_rate_hz = 500,
                           .log_rate_hz = 100,
                           .rest = 0.1,
                           .force_noise = 0.1,
                           .length_resolution = 0};
  const Experiment log = simulate_log(plant, path, 1);
  expect(log.inputs.minCoeff() > 0.57 && log.inputs.maxCoeff() < 0.89);
  const Problem problem{
      stewart_model(rig, {.friction = FrictionLaw::coulomb_viscous}, Legs::identical), log};
  const Estimate fit = JointFit{.stop_margin = 0.1}.estimate(problem);
  expect_close(fit["mass"].value, 31, 0.2);
  expect_close(fit["rotor_mass"].value, 40, 0.2);
  expect_close(fit["coulomb[1]"].value, 5, 0.3);
}

const bool listed =
    enlist("stewart", {move_the_legs, compute_forces, measure_trajectories, identify_the_platform});

}  // namespace stewart_programs
