// Mechanisms of one's own, and the faults of their logs, as of release 0.2.
#include <greyfit/greyfit.hpp>

#include "expect.hpp"

namespace mechanism_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::ArrayXd;

// A slide of 2 kg, with 3 N of friction and 4 N s/m of drag.
Experiment logged() {
  Experiment log{.axis = time_range(0, 0.004, 4)};
  const ArrayXd slow = 3 * log.axis;
  const ArrayXd fast = 8 * log.axis;
  const ArrayXd velocity = 0.3 * slow.cos() + 0.16 * fast.cos();
  log.inputs = 0.1 * slow.sin() + 0.02 * fast.sin();
  log.outputs = -2 * (0.9 * slow.sin() + 1.28 * fast.sin()) + 3 * velocity.sign() + 4 * velocity +
                0.05 * Random(1).normals(log.samples()).array();
  return log;
}

DriveModel slide() {
  return DriveModel{Mechanism{
      .drives = {DriveUnits{.position = "m", .force = "N"}},
      .parameters = {{.name = "mass", .unit = "kg"}},
      .regressor = [](const DriveState& at, Eigen::MatrixXd& rows) { rows << at.acceleration[0]; },
      .conditions = {not_negative(0, "the mass is negative")},
      .essential = {"mass"},
      .offsets = {},
      .drive_noun = "slide",
      .position_noun = "travel"}};
}

void identify_a_slide() {
  const Problem problem = with_friction(Problem{slide(), logged()}, FrictionLaw::coulomb_viscous);
  const LogInspection seen = inspect_logs(problem);
  expect(seen.wiring.empty() && std::abs(seen.delay) < 0.004 && seen.delay_sd < 0.004);
  expect(seen.offsets.size() == seen.offset_covariance.rows() && seen.noise < 0.1);
  expect_close(seen.rigid.at(0).value, 2, 0.05);
  const DriveFit fit = JointFit{.fit_stops_if_needed = true}.identify(problem, seen);
  expect_close(fit.estimate["mass"].value, 2, 0.05);
  expect(fit.rmse_whole < 1 && fit.base_parameters.empty());
  expect(force_error(problem.model(), fit.estimate, logged()).whole.rmse < 1);
  const FrictionChoice choice = choose_friction(problem, JointFit{});
  const FrictionChoice::Trial& first = choice.trials.at(0);
  expect(to_string(first.law) == "coulomb_viscous" && first.verdict != Verdict::unreliable);
  expect(choice.fit.rmse_whole <= first.rmse_whole &&
         choice.model.options().friction != FrictionLaw::none);
}

void find_a_flipped_sign() {
  std::vector<Warning> warnings;
  Experiment log = evenly_sampled(logged(), warnings);
  log.outputs *= -1;
  const DriveModel model =
      axis_model({}, DriveUnits{"rad", "N m"}).with_friction(FrictionLaw::dahl);
  const WiringFault fault = check_wiring(model, {log}).at(0);
  expect(fault.kind == WiringFault::Kind::flipped_sign && fault.drives.size() == 1);
  expect(!fault.message.empty() && warnings.empty());
  const PhysicalCondition body = real_body(0, "no body");
  expect(body.fault == "no body" && body.matrix(Eigen::VectorXd::Ones(10)).rows() == 4);
}

void compare_methods() {
  const StewartRig rig = symmetric_rig({});
  const Experiment log = simulate_log({.rig = rig,
                                       .friction = {.sliding = {.coulomb = 20}, .stiffness = 1e5},
                                       .control_rate_hz = 1000,
                                       .log_rate_hz = 100},
                                      published_trajectory(1, rig.home), 1);
  const StewartComparison study =
      compare_stewart_methods(Problem{stewart_model(rig, {}, Legs::identical), log}, {},
                              StewartComparisonOptions{.methods = {StewartMethod::tm},
                                                       .fixed = {},
                                                       .gate = missing,
                                                       .mirrors = {},
                                                       .stop_margin = 0.1,
                                                       .scoring = {},
                                                       .executor = {}});
  const StewartComparison::Result& result = study.results.at(0);
  expect(result.method == stewart_methods[0] && to_string(StewartMethod::sm_gated) == "sm_gated");
  expect(result.friction == FrictionLaw::coulomb_viscous && result.moving.size() == 1);
  expect(result.rmse > 0 && result.rmse_moving > 0 && study.logs.at(0).top_speed > 0);
  expect(study.best.has_value() == (study.verdict != Verdict::unreliable));
  expect(study.inspection.wiring.empty() && !study.reason.empty() && !study.advice.empty());
}

const bool listed = enlist("mechanisms", {identify_a_slide, find_a_flipped_sign, compare_methods});

}  // namespace mechanism_programs
