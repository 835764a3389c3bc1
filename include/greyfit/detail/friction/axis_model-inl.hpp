/// @file
/// The bodies of friction/axis_model.hpp.
#pragma once

#include <cmath>
#include <numbers>
#include <string>

#include "greyfit/detail/friction/axis_equations.hpp"
#include "greyfit/detail/friction/drive_log.hpp"
#include "greyfit/friction/axis_model.hpp"

namespace greyfit {

GREYFIT_LAZY DriveModel axis_model(const DriveOptions& options, const DriveUnits& units) {
  const auto regressor = [](const DriveState& at, Eigen::MatrixXd& rows) {
    rows(0, 0) = at.acceleration[0];
    rows(0, 1) = 1;
  };
  return DriveModel({.drives = {units},
                     .parameters = {{.name = "mass", .unit = units.mass()},
                                    {.name = "offset", .unit = units.force}},
                     .regressor = regressor,
                     .conditions = {not_negative(0, "the mass is negative")},
                     .essential = {"mass"},
                     .offsets = {"offset"}},
                    options);
}

GREYFIT_LAZY std::string model_text(const DriveModel& model, const Estimate& estimate,
                                    const Experiment& log) {
  namespace driving = detail::driving;
  constexpr double resting = 0.03;  // Of the peak speed; a filter rings by nearly as much.
  constexpr double creep = 1e-3;    // Of the rms speed; the root then has a finite slope.
  detail::require(model.outputs() == 1 && model.mechanism().parameters.size() == 2,
                  "only a model from axis_model() can be written as equations");
  const std::string& length = model.mechanism().drives.front().position;
  const std::string& force = model.mechanism().drives.front().force;
  const auto processed = driving::processed(model, log);
  const DriveMotion& motion = processed->motion();
  std::string text = "# Written by greyfit\n# One axis, as a " + estimate.method + " found it.\n";
  for (const Parameter& parameter : with_loads(model, estimate).parameters()) {
    const ParameterEstimate& one = estimate[parameter.name];
    const bool fixed = one.fixed || std::isinf(one.sd);
    if (one.name == "load_frequency_hz") {  // The equations need rad/s.
      text += driving::statement_of("parameter load_frequency", 2 * std::numbers::pi * one.value,
                                    "1/s", fixed);
    } else if (one.name != "delay") {
      text += driving::statement_of("parameter " + one.name, one.value, one.unit, fixed);
    }
  }
  const bool rests = std::abs(motion.velocity(0)) < resting * motion.velocity.cwiseAbs().maxCoeff();
  text += driving::statement_of("state q", motion.position(0), length) +
          driving::statement_of("state v", rests ? 0 : motion.velocity(0), length + "/s", rests);
  const double delay = estimate["delay"].value;
  if (delay > 0) {
    text += detail::concat("# The force was logged ", detail::rounded(delay, 3),
                           " s late, so a simulation from it lags the log by as much.\n");
  }
  text += detail::concat("input force",
                         delay < 0 ? detail::concat(" delay ", detail::rounded(-delay, 6)) : "",
                         driving::bracketed(force), "\n\n");
  return text +
         driving::friction_equations(model.options().friction, length,
                                     creep * driving::rms_of(motion.velocity)) +
         driving::motion_equations(driving::loads_in(model.mechanism(), estimate), length) +
         "output position = q" + driving::bracketed(length) + "\n";
}

}  // namespace greyfit
