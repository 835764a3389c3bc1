#include <algorithm>
#include <cmath>
#include <functional>

#include "greyfit/friction/axis_model.hpp"
#include "greyfit/friction/force_error.hpp"
#include "greyfit/friction/joint_fit.hpp"
#include "greyfit/friction/symmetric_fit.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/conformance.hpp"

namespace drive_fit_test {

using namespace greyfit;

// Gives the friction for a velocity and an acceleration, once for each millisecond.
using Friction = std::function<double(double, double)>;

double plain(double speed, double /*acceleration*/) { return (speed > 0 ? 9 : -9) + 40 * speed; }

// A slide of 12 kg with an offset of 3 N, on a path that is even about `mirror`.
Experiment slide(const Friction& friction, double noise = 0.2, double mirror = 3.2173,
                 std::uint64_t seed = 1) {
  constexpr Index count = 6000;
  Experiment log{Eigen::VectorXd(count), Eigen::MatrixXd(count, 1), Eigen::MatrixXd(count, 1)};
  Random random(seed);
  for (Index i = 0; i < count; ++i) {
    log.axis[i] = 1e-3 * static_cast<double>(i);
    const double t = log.axis[i] - mirror;
    const double speed = -0.1 * std::sin(2 * t) - 0.106 * std::sin(5.3 * t);
    const double acceleration = -0.2 * std::cos(2 * t) - 0.5618 * std::cos(5.3 * t);
    log.inputs(i) = 0.05 * std::cos(2 * t) + 0.02 * std::cos(5.3 * t) + 1e-7 * random.normal();
    log.outputs(i) =
        12 * acceleration + 3 + friction(speed, acceleration) + noise * random.normal();
  }
  return log;
}

Estimate fit_jointly(const Experiment& log, FrictionLaw law = FrictionLaw::coulomb_viscous) {
  return JointFit{}.estimate(Problem{axis_model({.friction = law}), log});
}

bool says(const Estimate& fit, const std::string& words) {
  return std::ranges::any_of(fit.warnings, [&](const Warning& warning) {
    return warning.message.find(words) != std::string::npos;
  });
}

TEST_CASE("drive models conform with every friction law") {
  const Experiment log = slide(plain).segment(2900, 500);
  for (int law = 0; law <= static_cast<int>(FrictionLaw::lugre); ++law) {
    const DriveModel model = axis_model({.friction = static_cast<FrictionLaw>(law)});
    testing::check_model(model, log);
    Problem problem{model, log};  // The shapes have no effect while the amplitudes are 0.
    for (const Parameter& parameter : model.parameters()) {
      problem.parameter(parameter.name).value = parameter.value == 0 ? 2 : parameter.value;
    }
    CHECK(check_jacobian(problem).error < 1e-5);
  }
}

TEST_CASE("both drive estimators conform and find a slide's parameters") {
  Problem problem{axis_model(), slide(plain)};
  problem.fix("offset", 3);
  for (const Estimate& fit : {testing::check_estimator(JointFit{}, problem),
                              testing::check_estimator(SymmetricFit{}, problem)}) {
    CHECK_THAT(fit["mass"].value, WithinRel(12, 0.003));
    CHECK_THAT(fit["coulomb"].value, WithinRel(9, 0.01));
    CHECK_THAT(fit["viscous"].value, WithinRel(40, 0.01));
  }
}

TEST_CASE("a drive fit's error bars match the scatter of its estimates") {
  double squares = 0;
  int correlated = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const Estimate fit = fit_jointly(slide(plain, 3, 3.2173, seed));
    squares += std::pow((fit["mass"].value - 12) / fit["mass"].sd, 2);
    correlated += fit.has_warning("correlated_residuals") ? 1 : 0;
  }
  CHECK_THAT(std::sqrt(squares / 40), WithinAbs(1, 0.3));
  CHECK(correlated < 8);
}

TEST_CASE("the joint fit finds each friction law without starting values") {
  const StribeckFriction<> sliding{9, 5, 0.02, 30, 10};
  double state = 0;
  SECTION("asymmetric") {
    const AsymmetricFriction<> law{{9, 40}, {14, 25}};
    const Estimate fit =
        fit_jointly(slide([&](double v, double) { return law.force(v); }), FrictionLaw::asymmetric);
    CHECK_THAT(fit["coulomb"].value, WithinRel(9 + 3, 0.01));
    CHECK_THAT(fit["coulomb_backward"].value, WithinRel(14 - 3, 0.01));
    CHECK_THAT(fit["viscous_backward"].value, WithinRel(25, 0.03));
  }
  SECTION("Dahl") {
    const DahlFriction<> law{sliding, 2e-4};
    const auto friction = [&](double v, double a) {
      return law.force(state = law.advance(state, v - 5e-4 * a, 1e-3), v);
    };
    const Estimate fit = fit_jointly(slide(friction), FrictionLaw::dahl);
    CHECK_THAT(fit["presliding_distance"].value, WithinRel(2e-4, 0.02));
    CHECK_THAT(fit["stribeck_velocity"].value, WithinRel(0.02, 0.05));
    CHECK_THAT(fit["mass"].value, WithinRel(12, 0.005));
  }
  SECTION("LuGre") {
    const LuGreFriction<> law{sliding, 9 / 1e-4, 60};
    const auto friction = [&](double v, double a) {
      return law.force(state = law.advance(state, v - 5e-4 * a, 1e-3), v);
    };
    const Estimate fit = fit_jointly(slide(friction, 0.05), FrictionLaw::lugre);
    CHECK_THAT(fit["presliding_distance"].value, WithinRel(1e-4, 0.05));
    CHECK_THAT(fit["stiction_ratio"].value, WithinRel(5.0 / 9, 0.05));
    CHECK_THAT(fit["bristle_damping"].value, WithinRel(60, 0.1));
  }
}

TEST_CASE("the search for the Stribeck velocity ends at least as low as the truth") {
  for (const double velocity : {0.004, 0.007, 0.013, 0.023, 0.04}) {
    const StribeckFriction<> law{9, 5, velocity, 30, 10};
    Problem problem{axis_model({.friction = FrictionLaw::stribeck}),
                    slide([&](double v, double) { return law.force(v); })};
    const JointFit joint{.fit_stops_if_needed = false};  // Both fits are of the same rows.
    const double found = joint.estimate(problem).rmse;
    problem.fix("stribeck_velocity", velocity);
    CHECK(found <= 1.0001 * joint.estimate(problem).rmse);
  }
}

TEST_CASE("symmetry gives the mass whatever odd friction there is") {
  const Experiment log = slide(
      [](double v, double a) { return std::copysign(9 + 20 * std::abs(a) + 300 * v * v, v); });
  const Problem problem{axis_model({.friction = FrictionLaw::none}), log};
  const Estimate gated = SymmetricFit{}.estimate(problem);
  CHECK_THAT(gated["mass"].value, WithinRel(12, 0.003));
  CHECK_FALSE(gated.has_warning("poor_symmetry"));
}

TEST_CASE("the mirror instant is found to a fraction of a sample") {
  Random random(4);
  for (int trial = 0; trial < 5; ++trial) {
    const double mirror = random.uniform(2.4, 3.6);
    const double start = random.uniform(-50, 50);
    Experiment log = slide(plain, 0, mirror);
    log.axis.array() += start;
    const Symmetry found = find_symmetry(drive_motion(log));
    CHECK_THAT(found.mirror, WithinAbs(start + mirror, 2e-5));
    CHECK(found.good());
  }
}

TEST_CASE("a symmetric fit refuses a log or a law that has no symmetry") {
  Experiment log = slide(plain);
  CHECK_THROWS_WITH(SymmetricFit{.mirrors = {2.5}}.estimate(Problem{axis_model(), log}),
                    Says("not symmetric"));
  CHECK_THROWS_WITH(SymmetricFit{}.estimate(Problem{axis_model({FrictionLaw::dahl}), log}),
                    Says("JointFit"));
  CHECK_THROWS_WITH(SymmetricFit{.gate = 5}.estimate(Problem{axis_model(), log}), Says("gate"));
  for (Index i = 0; i < log.samples(); ++i) {
    log.inputs(i) = 0.05 * std::sin(log.axis[i] * log.axis[i]);
  }
  CHECK_THROWS_WITH(SymmetricFit{}.estimate(Problem{axis_model(), log}), Says("not symmetric"));
}

TEST_CASE("a motor log at constant speed says that inertia is not excited") {
  const double noise = GENERATE(0.0, 1e-6, 1e-3);
  const double resolution = GENERATE(1e-12, 1e-3);
  Experiment log = slide(plain);
  Random random(5);
  for (Index i = 0; i < log.samples(); ++i) {
    const double angle = 10.003 * log.axis[i] + noise * random.normal();
    log.inputs(i) = resolution * std::round(angle / resolution);
    log.outputs(i) = 2 + 0.1 * random.normal();
  }
  const Estimate fit = fit_jointly(log);
  CHECK(says(fit, "inertia is not excited"));
  CHECK(fit["mass"].value >= 0);
  CHECK(std::isinf(fit["mass"].sd));
}

TEST_CASE("a drive fit reports a wrong sign and a log that stands still") {
  Experiment log = slide(plain);
  log.outputs *= -1;
  CHECK(fit_jointly(log).has_warning("unphysical"));
  log.inputs.setConstant(0.3);
  CHECK_THROWS_WITH(fit_jointly(log), Says("no motion"));
  CHECK_THROWS_WITH(fit_jointly(log.segment(0, 20)), Says("at least 64"));
}

TEST_CASE("missing and gated forces do not reach a drive fit") {
  Experiment log = slide(plain);
  log.weights.setOnes(log.samples(), 1);
  for (Index i = 0; i < 500; ++i) {
    log.outputs(1000 + i) = log.outputs(7 * i + 1) = missing;
    log.outputs(4500 + i) = 1e9;
    log.weights(4500 + i) = 0;
  }
  const Estimate fit = fit_jointly(log);
  CHECK(fit.has_warning("missing_samples"));
  CHECK_THAT(fit["mass"].value, WithinRel(12, 0.005));
  CHECK(force_error(log, predict(axis_model(), fit, log)).all.rmse < 0.15);
}

TEST_CASE("the force cutoff falls where noisy positions would shrink the mass") {
  Experiment log = slide(plain);
  Random random(6);
  for (Index i = 0; i < log.samples(); ++i) {
    log.inputs(i) += 1e-4 * random.normal();
  }
  CHECK_THAT(fit_jointly(log)["mass"].value, WithinRel(12, 0.02));
  const Problem fixed{axis_model({.filters = {.force_cutoff_hz = 20}}), log};
  CHECK(JointFit{}.estimate(fixed)["mass"].value < 11.3);
}

TEST_CASE("the force error is the rms of what the filter passes") {
  const Experiment log = slide(plain, 0);
  Eigen::MatrixXd predicted = log.outputs;
  for (Index i = 0; i < log.samples(); ++i) {
    predicted(i) += 2 + 5 * std::sin(2 * std::numbers::pi * 1000 / 5.999 * log.axis[i]);
  }
  CHECK_THAT(force_error(log, predicted).all.rmse, WithinRel(2, 1e-3));
  CHECK_THROWS_WITH(force_error(log, Eigen::MatrixXd(3, 1)), Says("shape"));
}

}  // namespace drive_fit_test
