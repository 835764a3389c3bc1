// The fit on the README's first page: your own equation, on a file of time and displacement.
//
//     first_fit DECAY.csv
#include <iostream>

#include "greyfit/estimate/system_fit.hpp"
#include "greyfit/io/read.hpp"
#include "greyfit/ode/ode_model.hpp"
#include "greyfit/report/text.hpp"

struct Duffing {
  static constexpr int states = 2;
  static auto parameters() {
    return std::to_array<greyfit::Parameter>({{.name = "damping", .unit = "1/s", .lower = 0.0},
                                              {.name = "stiffness", .unit = "1/s^2"},
                                              {.name = "hardening", .unit = "1/(m^2 s^2)"}});
  }
  void derivative(const auto& at, auto& rate) const {
    const auto& [c, k, k3] = at.parameters;
    const auto& [q, v] = at.state;
    rate = {v, -c * v - k * q - k3 * q * q * q};
  }
  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

void fit_decay(const char* file) {
  const greyfit::Experiment run = greyfit::to_experiment(greyfit::read_record(file));
  const greyfit::Problem problem{greyfit::OdeModel{Duffing{}}, run};
  std::cout << greyfit::SystemFit{}.estimate(problem);
}

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: first_fit DECAY.csv\n";
    return 2;
  }
  fit_decay(argv[1]);
} catch (const greyfit::Error& error) {
  std::cerr << "first_fit: " << error.what() << '\n';
  return 2;
}
