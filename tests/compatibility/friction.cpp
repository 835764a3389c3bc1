// Friction laws, and the identification of one drive.
#include <greyfit/greyfit.hpp>
#include <numbers>

#include "expect.hpp"

namespace friction_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::MatrixXd;
using Eigen::VectorXd;

void evaluate_laws() {
  expect(smooth_sign(-2.0, 0) == -1 && coulomb_friction(2.0, 5.0, 0) == 5);
  const CoulombViscous<> simple{.coulomb = 5, .viscous = 2, .smoothing = 1e-3};
  expect_close(simple.force(-1), -7);
  expect_close(AsymmetricFriction<>{.forward = simple, .backward = {.coulomb = 3}}.force(-1), -3);
  const StribeckFriction<> sliding{.coulomb = 5,
                                   .stiction = 2,
                                   .stribeck_velocity = 0.01,
                                   .viscous = 2,
                                   .root = 1,
                                   .smoothing = 0};
  expect(sliding.level(0) == 7 && sliding.drag(4) == 10 && sliding.force(4) == 15);
  const PreslidingFriction<> lag{
      .odd = 3, .even = 1, .distance = 0.5, .smoothing = 0, .acceleration_smoothing = 0};
  expect_close(lag.nearness(1, 1), std::exp(-1.0));
  expect_close(lag.force(1, -1), -2 * std::exp(-1.0));
  const DahlFriction<> dahl{.sliding = sliding, .distance = 0.5};
  expect(dahl.rate(0, 1) == 2 && dahl.force(1, 4) == 15);
  expect_close(dahl.advance(0, 0.5, 1), 1 - std::exp(-1.0));
  const LuGreFriction<> lugre{.sliding = sliding, .stiffness = 1e3, .damping = 1};
  expect_close(lugre.rate(0, 4), 4);
  expect_close(lugre.force(lugre.advance(0, 4, 1), 4), 15);
}

// 10 kg against 5 N, 20 N s/m and a weight of 3 N, on a path that is mirrored about 2 s.
Experiment slide_log() {
  Experiment log{.axis = time_range(0, 0.01, 4), .inputs = MatrixXd(401, 1)};
  log.outputs = 0.01 * Random(1).normals(401);
  const CoulombViscous<> friction{.coulomb = 5, .viscous = 20, .smoothing = 1e-3};
  for (Index i = 0; i < log.samples(); ++i) {
    constexpr double w = std::numbers::pi / 2;
    const double angle = w * log.axis[i];
    log.inputs(i, 0) = -0.2 * std::cos(angle) - 0.05 * std::cos(3 * angle);
    const double velocity = w * (0.2 * std::sin(angle) + 0.15 * std::sin(3 * angle));
    const double acceleration = w * w * (0.2 * std::cos(angle) + 0.45 * std::cos(3 * angle));
    log.outputs(i, 0) += 10 * acceleration + 3 + friction.force(velocity);
  }
  return log;
}

void identify_a_slide() {
  const Experiment log = slide_log();
  const LogFilters filters{.force_cutoff_hz = 8, .position_cutoff_hz = 24};
  const DriveMotion motion = drive_motion(log, filters);
  expect_close(motion.interval, 0.01);
  expect(motion.filters.force_cutoff_hz == 8);
  expect_close(motion.position(200, 0), 0.25, 0.01);
  expect_close(motion.velocity(100, 0), 0.025 * std::numbers::pi, 0.01);
  expect_close(motion.acceleration(200, 0), -0.1625 * std::numbers::pi * std::numbers::pi, 0.01);
  const Symmetry symmetry = find_symmetry(motion);
  expect_near(symmetry.mirror, 2, 0.01);
  expect(symmetry.usable() && symmetry.good() && symmetry.mismatch < 0.02 &&
         symmetry.coverage > 0.9);

  const DriveModel model = axis_model(DriveOptions{
      .friction = FrictionLaw::coulomb_viscous, .filters = filters, .smoothing = 1e-3});
  const Problem problem{model, log};
  const JointFit joint{.stop_margin = 0.1, .fit = {.tolerance = 1e-3}};
  const SymmetricFit symmetric{
      .gate = 0, .mirrors = {2.0}, .stop_margin = 0.1, .fit = {.tolerance = 1e-3}};
  for (const Estimate& fit : {joint.estimate(problem), symmetric.estimate(problem)}) {
    expect_close(fit["mass"].value, 10, 0.03);
    expect_close(fit["offset"].value, 3, 0.05);
    expect_close(fit["coulomb"].value, 5, 0.05);
    expect_close(fit["viscous"].value, 20, 0.05);
    const ForceError error = force_error(log, predict(model, fit, log),
                                         ForceScoring{.cutoff_hz = 8, .stop_margin = 0.1});
    expect(error.all.fit_percent > 90 && error.moving.rmse < 0.3);
    expect_near(error.predicted(100, 0), error.measured(100, 0), 0.5);
  }
}

void choose_a_law() {
  const auto has = [](FrictionLaw law, const std::string& name) {
    return std::ranges::count(axis_model({.friction = law}).parameters(), name, &Parameter::name) >
           0;
  };
  expect(!has(FrictionLaw::none, "coulomb") && has(FrictionLaw::asymmetric, "coulomb_backward"));
  expect(has(FrictionLaw::stribeck, "stiction") && has(FrictionLaw::presliding, "presliding_odd"));
  expect(has(FrictionLaw::dahl, "presliding_distance") &&
         has(FrictionLaw::lugre, "bristle_damping"));
}

const bool listed = enlist("friction", {evaluate_laws, identify_a_slide, choose_a_law});

}  // namespace friction_programs
