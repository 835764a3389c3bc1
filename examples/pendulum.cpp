// A model of your own, fitted to files of time and angle: a pendulum at large angles.
//
//     pendulum FIT.csv... [--validate OTHER.csv...]
#include <iostream>

#include "greyfit/analysis/validation.hpp"
#include "greyfit/io/read.hpp"
#include "greyfit/ode/ode_model.hpp"
#include "greyfit/report/text.hpp"

struct Pendulum {
  static constexpr int states = 2;

  static auto parameters() {
    return std::to_array<greyfit::Parameter>({
        {.name = "frequency_squared", .unit = "1/s^2", .value = 40.0, .lower = 0.0},
        {.name = "damping", .unit = "1/s", .value = 0.1, .lower = 0.0},
        {.name = "rest_angle", .unit = "rad", .value = 3.0},
    });
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [frequency_squared, damping, rest_angle] = at.parameters;
    const auto& [angle, speed] = at.state;
    rate = {speed, -frequency_squared * sin(angle) - damping * speed};
  }

  void output(const auto& at, auto& measured) const {
    measured[0] = at.state[0] + at.parameters[2];
  }
};

int main(int argc, char** argv) try {
  std::vector<greyfit::Experiment> fitted;
  std::vector<greyfit::Experiment> held_out;
  auto* runs = &fitted;
  for (const std::string_view word : std::span(argv + 1, argc - 1)) {
    if (word == "--validate") {
      runs = &held_out;
    } else {
      runs->push_back(greyfit::to_experiment(greyfit::read_record(word)));
    }
  }
  if (fitted.empty()) {
    std::cerr << "usage: pendulum FIT.csv... [--validate OTHER.csv...]\n";
    return 2;
  }

  const greyfit::Problem problem{greyfit::OdeModel{Pendulum{}}, fitted};
  greyfit::Estimate fit = greyfit::LeastSquares{}.estimate(problem);
  for (const greyfit::Experiment& run : held_out) {
    fit.validation.push_back(validate(problem.model(), fit, run));
  }
  std::cout << fit;
  if (held_out.size() > 1) {
    std::cout << "all held-out runs: rmse " << pooled(fit.validation).rmse << " rad\n";
  }
  return fit.status == greyfit::Status::converged ? 0 : 1;
} catch (const greyfit::Error& error) {
  std::cerr << "pendulum: " << error.what() << '\n';
  return 2;
}
