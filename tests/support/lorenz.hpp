// Lorenz's system with its third state hidden, for the tests and the benchmark of multiple
// shooting.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "greyfit/estimate/problem.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/ode/ode_model.hpp"

namespace lorenz {

inline constexpr std::array truth{10.0, 28.0, 8.0 / 3};

struct System {
  static constexpr int states = 3;
  static constexpr int outputs = 2;

  static auto parameters() {
    return std::to_array<greyfit::Parameter>(
        {{.name = "sigma"}, {.name = "rho"}, {.name = "beta"}});
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [sigma, rho, beta] = at.parameters;
    const auto& [x, y, z] = at.state;
    rate = {sigma * (y - x), x * (rho - z) - y, x * y - beta * z};
  }

  void output(const auto& at, auto& measured) const { measured = {at.state[0], at.state[1]}; }
};

// Forty Lyapunov times on the attractor at 50 Hz, with 2% noise. Each parameter starts 40% off, and
// the state at its first readings and 0.
inline greyfit::Problem<greyfit::OdeModel<System>> problem(std::uint64_t seed) {
  constexpr double lyapunov_time = 1 / 0.9056;
  constexpr greyfit::Index settling = 250;
  const greyfit::OdeModel model{System{}};
  greyfit::Random random(seed);
  Eigen::VectorXd values(6);
  values << truth[0], truth[1], truth[2], 5 * random.normals(3);
  greyfit::Experiment run{.axis = greyfit::time_range(-0.02 * settling, 0.02, 40 * lyapunov_time)};
  run.outputs = predict(model, values, run);
  run = run.segment(settling, run.samples() - settling);
  for (auto output : run.outputs.colwise()) {
    output += 0.02 * std::sqrt(output.array().square().mean()) * random.normals(run.samples());
  }
  for (double& value : values.head(3)) {
    value *= random.normal() < 0 ? 0.6 : 1.4;
  }
  values.tail(3) << run.outputs(0, 0), run.outputs(0, 1), 0;
  greyfit::Problem result{model, run};
  result.set_values(values);
  return result;
}

}  // namespace lorenz
