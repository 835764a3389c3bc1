// A model that calls existing code for `double` only, and so gets finite differences: least
// squares, Metropolis, Sobol indices, an envelope and a report.
//
//     plain_double [REPORT.html]
#include <cmath>
#include <iostream>

#include "greyfit/estimate/metropolis.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/report/analysis_plots.hpp"
#include "greyfit/report/fit_report.hpp"

using namespace greyfit;

// The existing code: how far a rubber mount has sunk under a constant load of 500 N, in mm.
double creep(double seconds, double instant, double delayed, double time_constant) {
  return 500 / instant - 500 / delayed * std::expm1(-seconds / time_constant);
}

struct Mount {
  static std::vector<Parameter> parameters() {
    return {
        {.name = "instant_stiffness", .unit = "N/mm", .value = 300, .lower = 200, .upper = 400},
        {.name = "delayed_stiffness", .unit = "N/mm", .value = 500, .lower = 300, .upper = 900},
        {.name = "time_constant", .unit = "s", .value = 20, .prior = Prior::log_normal(3, 0.7)}};
  }

  static void predict(std::span<const double> p, const Experiment& run, Eigen::MatrixXd& sunk) {
    for (Index i = 0; i < run.samples(); ++i) {
      sunk(i, 0) = creep(run.axis[i], p[0], p[1], p[2]);
    }
  }
};

int main(int argc, char** argv) {
  // Stands in for a measurement, with 250 N/mm, 600 N/mm, 35 s and 0.03 mm of noise.
  Experiment run{.axis = Eigen::VectorXd::LinSpaced(41, 0, 80)};
  run.outputs = predict(Mount{}, Eigen::Vector3d(250, 600, 35), run) + 0.03 * Random(1).normals(41);

  const Problem problem{Mount{}, run};
  const Estimate fit = LeastSquares{}.estimate(problem);
  const Posterior posterior = Metropolis{}.estimate(problem);
  std::cout << fit << '\n' << posterior << '\n';

  const Sensitivity sensitivity = Sobol{}.analyse(problem);
  for (const SobolIndex& index : sensitivity.indices) {
    std::cout << "total Sobol index of " << index.name << ": " << index.total << '\n';
  }

  // Any function of the parameters has an envelope: here, a forecast beyond the measurement.
  const Experiment later{.axis = Eigen::VectorXd::LinSpaced(101, 0, 300)};
  const Prediction forecast = MonteCarlo{}.propagate(
      [&](const Eigen::VectorXd& values) { return predict(Mount{}, values, later); },
      draw_parameters(problem.parameters(), posterior));
  std::cout << "95% band after 300 s: " << forecast.band.lower(100) << " to "
            << forecast.band.upper(100) << " mm\n";

  const Labels labels{.axis = "time [s]", .outputs = {"sag [mm]"}};
  Report report = fit_report(problem, posterior, labels, "Creep of a rubber mount");
  report.heading("What matters within the priors").add(sobol_plot(sensitivity));
  report.heading("Forecast").add(envelope_plot(later, forecast, labels));
  report.save(argc > 1 ? argv[1] : "plain_double.html");
  return posterior.status == Status::converged ? 0 : 1;
}
