// What is timed against integrate.cpp: the same oscillator, simulated and then fitted.
#include <iostream>

#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/ode/ode_model.hpp"

struct Duffing {
  static constexpr int states = 2;

  static auto parameters() {
    return std::to_array<greyfit::Parameter>({{.name = "damping", .value = 0.4},
                                              {.name = "stiffness", .value = 32},
                                              {.name = "hardening"}});
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [c, k, k3] = at.parameters;
    const auto& [q, v] = at.state;
    rate = {v, -c * v - k * q - k3 * q * q * q};
  }

  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

int main() {
  const greyfit::OdeModel model{Duffing{}};
  greyfit::Experiment run{.axis = greyfit::time_range(0, 0.01, 5)};
  Eigen::VectorXd truth(5);
  truth << 0.5, 30, 5, 1, 0;
  run.outputs = predict(model, truth, run);
  std::cout << greyfit::LeastSquares{}.estimate(greyfit::Problem{model, run})["damping"].value
            << '\n';
}
