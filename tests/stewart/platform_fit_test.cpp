#include <cmath>
#include <vector>

#include "greyfit/friction/force_error.hpp"
#include "greyfit/friction/joint_fit.hpp"
#include "greyfit/friction/symmetric_fit.hpp"
#include "greyfit/stewart/design.hpp"
#include "greyfit/stewart/model.hpp"
#include "greyfit/stewart/plant.hpp"
#include "support/conformance.hpp"

namespace platform_fit_test {

using namespace greyfit;

// At many more instants than the design saw, and with no interpolation.
void check_limits(const StewartRig& rig, const FourierTrajectory& path,
                  const MotionLimits& limits) {
  Index breaches = 0;
  for (int i = 0; i <= 7001; ++i) {
    const double time = path.duration() * i / 7001;
    const LegMotion<> legs = inverse_kinematics(rig, path.state(time));
    for (Index k = 0; k < 6; ++k) {
      const double offset = std::abs(path.coordinates(time)(k, 0) - rig.home[k]);
      const bool kept = limits.length.contains(legs.length[k]) &&
                        std::abs(legs.speed[k]) <= limits.speed &&
                        std::abs(legs.acceleration[k]) <= limits.acceleration &&
                        offset <= (k < 3 ? limits.translation : limits.angle);
      breaches += kept ? 0 : 1;
    }
    breaches += jacobian_condition(rig, path.state(time).pose) <= limits.jacobian_condition ? 0 : 1;
  }
  CHECK(breaches == 0);
  for (const double end : {0.0, path.period}) {
    CHECK(path.state(end).twist.norm() + path.state(end).acceleration.norm() < 1e-12);
    CHECK_THAT(path.state(end).pose.position[2], WithinAbs(rig.home[2], 1e-12));
  }
}

TEST_CASE("the speed span runs from a tenth for one speed to one for all") {
  CHECK_THAT(speed_span(Eigen::MatrixXd::Ones(50, 2), 3), WithinRel(0.1, 1e-12));
  CHECK_THAT(speed_span(Eigen::VectorXd::LinSpaced(2000, -3, 3), 3), WithinRel(1, 1e-4));
  const StewartRig rig = symmetric_rig();
  for (const auto& [number, span] : {std::pair(1, 0.45), std::pair(2, 0.39), std::pair(3, 0.43)}) {
    CHECK_THAT(measure_excitation(rig, published_trajectory(number, rig.home), 0.3).speed_span,
               WithinAbs(span, 0.02));
  }
}

TEST_CASE("a trajectory through a singularity is measured as singular") {
  const StewartRig rig = symmetric_rig();
  FourierTrajectory turn{.centre = rig.home};
  turn.a = turn.b = FourierTrajectory::Coefficients::Zero(6, 1);
  turn.a(5, 0) = 1.1;  // Yaw reaches 100 degrees.
  CHECK(std::isinf(measure_excitation(rig, turn, 1).jacobian_condition));
}

TEST_CASE("a design beats the published trajectories within what they use", "[slow]") {
  const StewartRig rig = symmetric_rig();
  MotionLimits limits{.length = {infinity, 0}};
  for (const int number : {1, 2, 3}) {
    const Excitation used = measure_excitation(rig, published_trajectory(number, rig.home), 0.3);
    limits.length = {std::min(limits.length.lower, used.length.lower),
                     std::max(limits.length.upper, used.length.upper)};
    limits.speed = std::max(limits.speed, used.speed);
    limits.acceleration = std::max(limits.acceleration, used.acceleration);
    limits.jacobian_condition = std::max(limits.jacobian_condition, used.jacobian_condition);
  }
  const FourierTrajectory path = design_trajectory(rig, limits, {.period = 10, .starts = 1});
  check_limits(rig, path, limits);
  const Excitation ours = measure_excitation(rig, path, 0.3);
  for (const int number : {1, 2, 3}) {
    const Excitation theirs = measure_excitation(rig, published_trajectory(number, rig.home), 0.3);
    INFO("S" << number << " has " << theirs.condition << ", " << theirs.speed_span << " at "
             << limits.acceleration << " m/s^2");
    INFO("the design has " << ours.condition << ", " << ours.speed_span);
    CHECK(ours.condition < theirs.condition / 2);
    CHECK(ours.speed_span > 1.5 * theirs.speed_span);
  }
}

TEST_CASE("a design that is cut short still keeps every limit") {
  StewartRig rig = symmetric_rig({.base_radius = 0.1, .platform_radius = 0.06, .height = 0.12});
  rig.gravity.setZero();
  MotionLimits limits{{0.125, 0.15}, 0.02, 0.1, 0.008, 0.1, 3.5};
  const DesignOptions brief{.harmonics = 3, .starts = 1, .max_iterations = 2};
  check_limits(rig, design_trajectory(rig, limits, brief), limits);
  limits.jacobian_condition = 1.01;
  CHECK_THROWS_WITH(design_trajectory(rig, limits), Says("cannot be kept below"));
  limits.length.lower = 0.145;
  CHECK_THROWS_WITH(design_trajectory(rig, limits), Says("at home the legs are"));
  CHECK_THROWS_WITH(design_trajectory(rig, {}), Says("finite limits"));
}

TEST_CASE("a platform is designed for and then identified from its logs", "[slow]") {
  const StewartRig rig = symmetric_rig({.base_radius = 0.9, .platform_radius = 0.5, .height = 0.9});
  const MotionLimits limits{.length = {0.95, 1.25}, .speed = 0.4, .acceleration = 2};
  const FourierTrajectory run =
      mirrored(design_trajectory(rig, limits, {.starts = 1, .max_iterations = 8}));

  StewartPlant plant{.rig = rig, .control_rate_hz = 5000, .log_rate_hz = 500, .rest = 1};
  plant.friction.stiffness = 4e5;
  const Experiment whole = simulate_log(plant, run);
  const Experiment log = whole.segment(333, whole.samples() - 333);  // With unequal rests.
  const Experiment other = simulate_log(plant, published_trajectory(3, rig.home), 2);

  const auto error_with = [&](FrictionLaw friction) {
    const DriveModel model = stewart_model(rig, {.friction = friction});
    const Estimate fit = JointFit{}.estimate(Problem{model, log});
    return force_error(other, predict(model, fit, other)).all.rmse;
  };

  const DriveModel rigid = stewart_model(rig, {.friction = FrictionLaw::none});
  const Estimate gated = SymmetricFit{}.estimate(Problem{rigid, log});

  // The other run reverses more slowly than the fitted one. Only the plant's own kind of law
  // carries over to it in full; the noise alone leaves 0.54 N.
  CHECK(error_with(FrictionLaw::lugre) < 1.0);
  CHECK(error_with(FrictionLaw::dahl) < 0.5 * error_with(FrictionLaw::coulomb_viscous));
  for (const Parameter& truth :
       stewart_parameters(Legs::identical, base_inertia(rig, plant.bodies))) {
    INFO(truth.name);
    CHECK_THAT(gated[truth.name].value, WithinAbs(truth.value, 4 * gated[truth.name].sd));
  }
  CHECK(gated["mass"].sd < 0.1);
}

// Exact rigid forces plus Coulomb and viscous friction, at 200 Hz.
Experiment ideal_log(const StewartRig& rig, const StewartInertia<>& inertia) {
  FourierTrajectory path = published_trajectory(1, rig.home);
  path.period = 5;
  path.a *= 2;
  path.b *= 2;
  path = mirrored(path);
  Experiment log{Eigen::VectorXd(2001), Eigen::MatrixXd(2001, 6), Eigen::MatrixXd(2001, 6)};
  for (Index i = 0; i < log.samples(); ++i) {
    const PlatformState<> state = path.state(log.axis[i] = 0.005 * static_cast<double>(i));
    const LegMotion<> legs = inverse_kinematics(rig, state);
    const Vector6<> forces = inverse_dynamics(rig, inertia, state);
    for (Index leg = 0; leg < 6; ++leg) {
      log.inputs(i, leg) = legs.length[leg];
      log.outputs(i, leg) = forces[leg] + CoulombViscous<>{20, 90, 0.05}.force(legs.speed[leg]);
    }
  }
  return log;
}

TEST_CASE("the platform's model and estimators conform and tell legs apart") {
  const StewartRig rig = symmetric_rig();
  StewartBodies bodies;
  bodies.legs[2].rotor_mass = 47;
  const Experiment log = ideal_log(rig, base_inertia(rig, bodies));
  testing::check_model(stewart_model(rig), log.segment(300, 80));
  const Problem problem{stewart_model(rig, {.smoothing = 0.05}, Legs::distinct), log};
  for (const Estimate& fit : {testing::check_estimator(JointFit{}, problem),
                              testing::check_estimator(SymmetricFit{}, problem)}) {
    CHECK_THAT(fit["rotor_mass[3]"].value, WithinRel(47, 0.001));
    CHECK_THAT(fit["rotor_mass[4]"].value, WithinRel(40, 0.001));
    CHECK_THAT(fit["coulomb[6]"].value, WithinRel(20, 0.001));
  }
}

TEST_CASE("a log that the platform cannot have made is refused by row") {
  const StewartRig rig = symmetric_rig();
  Experiment log = ideal_log(rig, base_inertia(rig, {}));
  log.inputs *= 1000;
  CHECK_THROWS_WITH(Problem(stewart_model(rig), log), Says("row 1: the leg lengths"));
  log.inputs.resize(log.samples(), 5);
  log.inputs.setOnes();
  CHECK_THROWS_WITH(Problem(stewart_model(rig), log), Says("6 drives"));
}

}  // namespace platform_fit_test
