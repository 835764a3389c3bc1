// The population that the thread and MPI rows both fit: 48 Duffing oscillators, each from a free
// decay of 2000 samples.
#pragma once

#include <vector>

#include "greyfit/estimate/population.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/ode/ode_model.hpp"

namespace bench {

struct Specimen {
  static constexpr int states = 2;

  static auto parameters() {
    return std::to_array<greyfit::Parameter>({{.name = "damping", .value = 0.4},
                                              {.name = "stiffness", .value = 30.0},
                                              {.name = "hardening", .value = 4.0}});
  }

  static auto initial_state() {
    return std::to_array<greyfit::Parameter>({{.name = "q0", .value = 1.0}, {.name = "v0"}});
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [c, k, k3] = at.parameters;
    const auto& [q, v] = at.state;
    rate = {v, -c * v - k * q - k3 * q * q * q};
  }

  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

inline std::vector<greyfit::Objective> population_specimens() {
  const greyfit::OdeModel model{Specimen{}};
  greyfit::Random random(1);
  std::vector<greyfit::Objective> specimens;
  for (int specimen = 0; specimen < 48; ++specimen) {
    Eigen::VectorXd truth(5);
    truth << 0.3 + 0.03 * random.normal(), 30 + random.normal(), 5 + 0.5 * random.normal(), 1, 0;
    greyfit::Experiment run{.axis = Eigen::VectorXd::LinSpaced(2000, 0, 20)};
    run.outputs = greyfit::predict(model, truth, run) + 0.01 * random.normals(run.samples());
    specimens.push_back(greyfit::Problem{model, run});
  }
  return specimens;
}

// Returns a number that depends on every specimen's fit and every draw.
inline double fit_population(const std::vector<greyfit::Objective>& specimens,
                             const greyfit::AnyExecutor& executor) {
  const greyfit::SeparateFits estimator{.draws = 1000, .executor = executor};
  const greyfit::Population population = estimator.estimate(specimens);
  return population.status == greyfit::Status::converged ? population.draws.sum()
                                                         : greyfit::missing;
}

}  // namespace bench
