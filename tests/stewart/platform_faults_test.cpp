#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "greyfit/friction/joint_fit.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/stewart/comparison.hpp"
#include "greyfit/stewart/trajectory.hpp"
#include "support/conformance.hpp"

namespace platform_faults_test {

using namespace greyfit;
using Kind = WiringFault::Kind;

const StewartRig rig = symmetric_rig();

// Exact rigid forces, Coulomb and viscous friction, and 0.5 N of noise, at 200 Hz.
Experiment platform_log(double delay = 0, const StewartInertia<>& inertia = base_inertia(rig, {})) {
  FourierTrajectory path = published_trajectory(1, rig.home);
  path.period = 5;
  path.a *= 2;
  path.b *= 2;
  path = mirrored(path);
  Experiment log{Eigen::VectorXd::LinSpaced(2001, 0, 10), Eigen::MatrixXd(2001, 6),
                 Eigen::MatrixXd(2001, 6)};
  Random random(1);
  for (Index i = 0; i < log.samples(); ++i) {
    const PlatformState<> then = path.state(log.axis[i] - delay);
    const Vector6<> speeds = inverse_kinematics(rig, then).speed;
    log.inputs.row(i) = inverse_kinematics(rig, path.state(log.axis[i]).pose);
    log.outputs.row(i) = inverse_dynamics(rig, inertia, then) + 0.5 * random.normals(6);
    for (Index leg = 0; leg < 6; ++leg) {
      log.outputs(i, leg) += CoulombViscous<>{20, 90, 0.02}.force(speeds[leg]);
    }
  }
  return log;
}

const DriveModel& model() {
  static const DriveModel platform = stewart_model(rig, {.smoothing = 0.02});
  return platform;
}

TEST_CASE("each wiring fault of a platform is named", "[slow]") {
  const Experiment sound = platform_log(0.01);
  CHECK(check_wiring(model(), {sound}).empty());
  const auto check = [&](const Experiment& log, Kind kind, const std::vector<Index>& legs) {
    const std::vector<WiringFault> faults = check_wiring(model(), {log});
    REQUIRE(faults.size() == 1);
    INFO(faults[0].message);
    CHECK((faults[0].kind == kind && faults[0].drives == legs));
  };
  for (Index first = 0; first < 6; ++first) {
    const Index second = (first + 1 + first % 3) % 6;
    const std::vector<Index> pair{std::min(first, second), std::max(first, second)};
    Experiment log = sound;
    log.outputs.col(first) *= -1;
    check(log, Kind::flipped_sign, {first});
    log = sound;
    log.outputs.col(first).swap(log.outputs.col(second));
    check(log, Kind::swapped_forces, pair);
    log.inputs.col(first).swap(log.inputs.col(second));
    check(log, Kind::swapped_drives, pair);
    log.outputs = sound.outputs;
    check(log, Kind::swapped_positions, pair);
  }
  Experiment log = sound;
  log.outputs.col(0).swap(log.outputs.col(2));
  log.outputs.col(2).swap(log.outputs.col(4));
  check(log, Kind::swapped_forces, {0, 4, 2});
  log.outputs = -sound.outputs;
  check(log, Kind::flipped_sign, {0, 1, 2, 3, 4, 5});

  const StewartComparison study = compare_stewart_methods(
      Problem{model(), log}, {}, {.methods = {StewartMethod::tm, StewartMethod::sm_gated}});
  CHECK((!study.best && !study.best_inertia && study.verdict == Verdict::unreliable));
  CHECK_THAT(study.reason, Says("flipped on all legs"));
}

TEST_CASE("every method allows for a platform's offsets and delay", "[slow]") {
  const Vector6<> offsets{9, -4, 7, 2, 6, -1};
  Experiment log = platform_log(-0.012);
  log.outputs.rowwise() += offsets.transpose();
  const StewartComparison clean = compare_stewart_methods(Problem{model(), platform_log()});
  const StewartComparison faulty = compare_stewart_methods(Problem{model(), log});
  REQUIRE(faulty.results.size() == 5);
  for (std::size_t k = 0; k < 5; ++k) {
    const Estimate& plain = clean.results[k].fit.estimate;
    const Estimate& fit = faulty.results[k].fit.estimate;
    INFO(to_string(faulty.results[k].method));
    testing::check_estimate(fit);
    CHECK((plain["delay"].fixed && plain["force_offset_1"].fixed));
    CHECK_THAT(fit["delay"].value, WithinAbs(-0.012, 2e-4));
    for (Index leg = 0; leg < 6; ++leg) {
      const ParameterEstimate& offset = fit["force_offset_" + std::to_string(leg + 1)];
      CHECK_THAT(offset.value, WithinAbs(offsets[leg], 4 * offset.sd));
    }
    CHECK_THAT(fit["mass"].value, WithinAbs(30.4, 4 * fit["mass"].sd));
    CHECK((fit["mass"].sd > 2 * plain["mass"].sd && fit["mass"].sd < 0.3));
    CHECK((fit.has_warning("force_offsets") && fit.verdict != Verdict::unreliable));
  }
}

TEST_CASE("a platform's fit allows for loads and for the faults of its logger", "[slow]") {
  Experiment log = platform_log();
  log.outputs.col(1) += 200 * log.inputs.col(1);
  log.outputs.col(1).array() -= 200 * log.inputs(0, 1);
  log.outputs.col(3).array() += 3 * (log.inputs.col(3).array() * 150).sin();
  for (Index i = log.samples() - 1; i >= 0; --i) {
    log.inputs(i, 5) = log.inputs(i - i % 2, 5);
    log.outputs(i, 0) += i % 97 == 50 ? 300 : 0;
  }
  const Estimate fit = JointFit{}.estimate(Problem{model(), log});
  CHECK(fit.verdict != Verdict::unreliable);
  CHECK((fit.has_warning("stale_position") && fit.has_warning("outliers")));
  CHECK_THAT(fit["spring_stiffness[2]"].value, WithinRel(200, 0.05));
  CHECK_THAT(fit["cogging_period[4]"].value, WithinRel(2 * std::numbers::pi / 150, 0.01));
  CHECK_THAT(fit["mass"].value, WithinRel(30.4, 0.02));
}

TEST_CASE("a platform's inertia is made physical unless the logs contradict that") {
  StewartInertia<> inertia = base_inertia(rig, {});
  inertia.leg_inertia.setConstant(-0.08);
  const Estimate slightly = JointFit{}.estimate(Problem{model(), platform_log(0, inertia)});
  CHECK((slightly.has_warning("made_physical") && !slightly.has_warning("unphysical")));
  CHECK(physical_faults(stewart_inertia(Legs::identical, slightly.values())).empty());

  inertia.inertia(2, 2) = 25;
  const Estimate grossly = JointFit{}.estimate(Problem{model(), platform_log(0, inertia)});
  CHECK((grossly.has_warning("unphysical") && grossly.verdict == Verdict::unreliable));
  CHECK_THAT(grossly["inertia_zz"].value, WithinRel(25, 0.01));
}

}  // namespace platform_faults_test
