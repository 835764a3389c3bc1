// A simulated carriage with all that makes a machine awkward: friction that sticks, an end stop,
// a command that arrives late, and a current loop so fast that the equations are stiff.
#include <iostream>

#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/ode/ode_model.hpp"
#include "greyfit/report/text.hpp"

struct Carriage {
  static constexpr int states = 3;
  static constexpr int events = 2;

  static auto parameters() {
    return std::to_array<greyfit::Parameter>({
        {.name = "stiffness", .unit = "N/m", .value = 22, .lower = 0},
        {.name = "friction", .unit = "N", .value = 0.6, .lower = 0},
        {.name = "stop", .unit = "m", .value = 0.11, .lower = 0},
        {.name = "restitution", .value = 0.4, .lower = 0, .upper = 1},
        {.name = "lag", .unit = "s", .lower = 0},
    });
  }

  static auto initial_state() {
    return std::to_array<greyfit::Parameter>({{.name = "position", .fixed = true},
                                              {.name = "velocity", .fixed = true},
                                              {.name = "force", .fixed = true}});
  }

  void delays(const auto& parameters, auto& delay) const { delay[0] = parameters[4]; }

  void conditions(const auto& at, auto& value) const {
    value = {at.state[1], at.parameters[2] - at.state[0]};
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [stiffness, friction, stop, restitution, lag] = at.parameters;
    const auto& [q, v, force] = at.state;
    rate = {v, force - stiffness * q - friction * at.side[0], 1e5 * (at.input[0] - force)};
  }

  void reset(greyfit::Index event, const auto& at, auto& state) const {
    if (event == 1) {
      state[1] *= -at.parameters[3];
    }
  }

  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

int main() {
  const greyfit::OdeModel model{Carriage{}};
  greyfit::Experiment run{.axis = greyfit::time_range(0, 0.02, 8)};
  run.inputs = 3 * (1.5 * run.axis).array().sin() + (4.1 * run.axis).array().sin();
  Eigen::VectorXd truth(8);
  truth << 25, 0.8, 0.1, 0.5, 0.033, 0, 0, 0;
  run.outputs = predict(model, truth, run) + 5e-4 * greyfit::Random(1).normals(run.samples());

  std::cout << greyfit::LeastSquares{}.estimate(greyfit::Problem{model, run});
}
