// A mechanism of your own: a two-link arm in a vertical plane, from its regressor alone.
//
// The log is simulated, with friction, an offset on each torque, and torques that are 6 ms late.
// Of the six rigid parameters, the log can determine only five combinations.
#include <cmath>
#include <iostream>

#include "greyfit/friction/joint_fit.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/report/text.hpp"

using namespace greyfit;

// Angles are from the horizontal and from the upper arm; inertias are about each link's joint.
void arm_regressor(const DriveState& at, Eigen::MatrixXd& rows) {
  constexpr double length = 0.4;  // Of the upper arm.
  constexpr double g = 9.81;
  const auto& [q, v, a] = at;
  const double lift = g * std::cos(q[0]);
  const double elbow =
      length * (std::cos(q[1]) * a[0] + std::sin(q[1]) * v[0] * v[0]) + g * std::cos(q[0] + q[1]);
  const double reaction =
      length * (std::cos(q[1]) * (a[0] + a[1]) - std::sin(q[1]) * (v[0] + v[1]) * (v[0] + v[1]));
  rows.row(0) << a[0], lift, a[0] + a[1], elbow + reaction, length * (length * a[0] + lift), 0;
  rows.row(1) << 0, 0, a[0] + a[1], elbow, 0, a[1];
}

Experiment simulate_arm() {
  const Eigen::Vector<double, 6> truth{0.25, 0.8, 0.06, 0.22, 1.5, 0.03};
  const auto state_at = [](double time) {
    const Eigen::Array22d rate{{1.3, 5.1}, {2.1, 7.7}};  // Two tones for each joint.
    const Eigen::Array22d sine = 2 / rate * (rate * time).sin();
    return DriveState{sine.rowwise().sum(), 2 * (rate * time).cos().rowwise().sum(),
                      -(rate * rate * sine).rowwise().sum()};
  };
  Experiment log{Eigen::VectorXd::LinSpaced(10001, 0, 10), Eigen::MatrixXd(10001, 2),
                 Eigen::MatrixXd(10001, 2)};
  Random random(1);
  Eigen::MatrixXd rows(2, 6);
  for (Index i = 0; i < log.samples(); ++i) {
    const DriveState late = state_at(log.axis[i] - 0.006);
    arm_regressor(late, rows);
    log.inputs.row(i) = state_at(log.axis[i]).position;
    log.outputs.row(i) = rows * truth + 1.2 * late.velocity.cwiseSign() + 0.5 * late.velocity +
                         Eigen::Vector2d(0.4, -0.3) + 0.3 * random.normals(2);
  }
  return log;
}

int main() {
  const Mechanism arm{.drives = {{"rad", "N m"}, {"rad", "N m"}},
                      .parameters = {{.name = "upper_inertia", .unit = "kg m^2"},
                                     {.name = "upper_moment", .unit = "kg m"},
                                     {.name = "lower_inertia", .unit = "kg m^2"},
                                     {.name = "lower_moment", .unit = "kg m"},
                                     {.name = "lower_mass", .unit = "kg"},
                                     {.name = "elbow_rotor", .unit = "kg m^2"}},
                      .regressor = arm_regressor,
                      .conditions = {not_negative(5, "the rotor's inertia is negative")}};
  const DriveFit fit = JointFit{}.identify(Problem{DriveModel{arm}, simulate_arm()});

  Table base{.header = {"base parameter", "value", "unit"}};
  for (const ParameterEstimate& one : fit.base_parameters) {
    base.rows.push_back({one.name, format_with_sd(one.value, one.sd), one.unit});
  }
  std::cout << summary(fit.estimate, {.output_unit = "N m"}) << '\n' << base;
  return fit.estimate.verdict == Verdict::unreliable ? 1 : 0;
}
