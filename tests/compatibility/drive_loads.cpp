// The loads of a drive, speeds for positions and an axis's equations, as of release 0.3.
#include <greyfit/greyfit.hpp>

#include "expect.hpp"

namespace drive_load_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::ArrayXd;

// A slide of 2 kg on a spring of 50 N/m, with 3 N of friction and 4 N s/m of drag.
Experiment logged(bool speeds) {
  Experiment log{.axis = time_range(0, 0.004, 4)};
  const ArrayXd slow = 3 * log.axis;
  const ArrayXd fast = 8 * log.axis;
  const ArrayXd position = 0.1 * slow.sin() + 0.02 * fast.sin();
  const ArrayXd velocity = 0.3 * slow.cos() + 0.16 * fast.cos();
  log.inputs = speeds ? velocity : position;
  log.outputs = -2 * (0.9 * slow.sin() + 1.28 * fast.sin()) + 3 * velocity.sign() + 4 * velocity +
                50 * position + 0.05 * Random(1).normals(log.samples()).array();
  return log;
}

void fit_a_spring() {
  const DriveUnits units{.position = "m", .force = "N", .assumed = false};
  const DriveModel model = axis_model(
      {.loads = {LoadKind::spring, LoadKind::weight, LoadKind::cogging, LoadKind::compliance}},
      units);
  const Experiment log = logged(false);
  const DriveFit fit = JointFit{}.identify(Problem{model, log});
  expect(fit.estimate.has_warning("spring") && !fit.simulated && units.mass() == "kg");
  expect_close(fit.estimate["spring_stiffness"].value, 50, 0.1);
  const DriveModel loaded = with_loads(model, fit.estimate);
  expect(predict(model, fit.estimate, log)
             .isApprox(predict(loaded, model_values(loaded, fit.estimate), log)));
  expect(validate(model, fit.estimate, log, {}).rmse < 1);
  expect_text(model_text(model, fit.estimate, log), "spring_stiffness");
}

void take_speeds() {
  const DriveMotion motion = drive_motion(logged(true), {.speeds = true});
  expect_near(motion.position(500), logged(false).inputs(500), 0.005);
  expect(motion.warnings.empty() && motion.acceleration_noise < 0.1);
}

const bool listed = enlist("drive loads", {fit_a_spring, take_speeds});

}  // namespace drive_load_programs
