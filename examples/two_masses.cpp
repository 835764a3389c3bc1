// Two masses in a chain, both measured, in two runs: least squares, Metropolis, Sobol indices, an
// envelope and a report.
//
//     two_masses [REPORT.html]
#include <iostream>

#include "greyfit/estimate/metropolis.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/ode/ode_model.hpp"
#include "greyfit/report/analysis_plots.hpp"
#include "greyfit/report/fit_report.hpp"

using namespace greyfit;

// ground --k1,c-- 2 kg --k2,c-- m2, with a force on the first mass.
struct TwoMasses {
  static constexpr int states = 4;
  static constexpr int outputs = 2;

  static auto parameters() {
    return std::to_array<Parameter>({
        {.name = "k1", .unit = "N/m", .value = 90.0, .lower = 70.0, .upper = 130.0},
        {.name = "k2", .unit = "N/m", .value = 45.0, .lower = 25.0, .upper = 55.0},
        {.name = "m2", .unit = "kg", .value = 1.1, .lower = 0.7, .upper = 1.3},
        {.name = "c", .unit = "N s/m", .value = 1.0, .lower = 0.2, .upper = 2.0},
    });
  }

  // Both runs start at rest. Without `fixed`, each run's own state would be estimated.
  static auto initial_state() {
    return std::to_array<Parameter>({{.name = "q1", .unit = "m", .fixed = true},
                                     {.name = "q2", .unit = "m", .fixed = true},
                                     {.name = "v1", .unit = "m/s", .fixed = true},
                                     {.name = "v2", .unit = "m/s", .fixed = true}});
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [k1, k2, m2, c] = at.parameters;
    const auto& [q1, q2, v1, v2] = at.state;
    const auto coupling = k2 * (q2 - q1) + c * (v2 - v1);
    rate = {v1, v2, (at.input[0] - k1 * q1 - c * v1 + coupling) / 2.0, -coupling / m2};
  }

  void output(const auto& at, auto& measured) const { measured = {at.state[0], at.state[1]}; }
};

// Stands in for a measurement, with k1 = 100, k2 = 40, m2 = 1, c = 0.8 and 3 mm of noise.
Experiment shake(double frequency, Random& random) {
  Experiment run{.axis = Eigen::VectorXd::LinSpaced(121, 0, 4)};
  run.inputs = (frequency * run.axis).array().sin();
  Eigen::VectorXd truth = Eigen::VectorXd::Zero(8);
  truth.head(4) << 100, 40, 1, 0.8;
  run.outputs = predict(OdeModel{TwoMasses{}}, truth, run);
  run.outputs += 3e-3 * random.normals(run.outputs.size()).reshaped(run.samples(), 2);
  return run;
}

int main(int argc, char** argv) {
  Random random(1);
  const Problem problem{OdeModel{TwoMasses{}, {.steps_per_sample = 2}},
                        {shake(4.0, random), shake(9.0, random)}};
  const Estimate fit = LeastSquares{}.estimate(problem);
  const Posterior posterior = Metropolis{.draws = 4000, .seed = 1}.estimate(problem);
  std::cout << fit << '\n' << posterior << '\n';

  const Sensitivity sensitivity = Sobol{.samples = 4096}.analyse(problem);
  for (const SobolIndex& index : sensitivity.indices) {
    std::cout << "total Sobol index of " << index.name << ": " << index.total << '\n';
  }

  const Prediction before = MonteCarlo{}.propagate(problem, draw_prior(problem.parameters()));
  const Prediction after =
      MonteCarlo{}.propagate(problem, draw_parameters(problem.parameters(), posterior));
  const Experiment& run = problem.experiments()[0];
  const double reduction = 1 - after.envelope.area(run.axis) / before.envelope.area(run.axis);
  std::cout << "envelope area reduction: " << reduction << '\n';

  const Labels labels{.axis = "time [s]", .outputs = {"first mass [m]", "second mass [m]"}};
  Report report = fit_report(problem, posterior, labels, "Two masses");
  report.heading("What matters within the bounds").add(sobol_plot(sensitivity));
  report.heading("Before the measurement").add(envelope_plot(run, before, labels, 1));
  report.heading("After it").add(envelope_plot(run, after, labels, 1));
  report.save(argc > 1 ? argv[1] : "two_masses.html");
  return posterior.status == Status::converged ? 0 : 1;
}
