#include "report.hpp"

#include <cmath>

#include "greyfit/report/oscillator_report.hpp"
#include "greyfit/report/signal_plots.hpp"

namespace oscillator {
namespace {

using greyfit::Index;

// The fitted model's displacement or velocity in one run, without the sensor's offset.
Eigen::VectorXd fitted_motion(const greyfit::OscillatorEstimate& fit,
                              const greyfit::Experiment& run, Index number,
                              greyfit::Measured kind) {
  greyfit::Oscillator sensor = fit.oscillator;
  sensor.measured = kind;
  const greyfit::OscillatorModel model(sensor, fit.integration);
  return predict(model, model_values(model, fit, number), as_the_model_sees(run, fit)).array() -
         fit["output_offset"].value;
}

}  // namespace

greyfit::Report make_report(const Study& study,
                            const greyfit::Problem<greyfit::OscillatorModel>& problem,
                            const greyfit::OscillatorEstimate& fit, bool simulated,
                            const std::vector<greyfit::RunCrossings>& crossings) {
  const greyfit::Labels labels{"time [s]",
                               {greyfit::with_unit(study.output_name, study.output_unit)}};
  greyfit::Report report = oscillator_report(
      problem.experiments(), fit, labels, {.truth = study.truth, .output_unit = study.output_unit});
  const std::string& unit = study.oscillator.displacement_unit;
  const std::vector<greyfit::Experiment> runs = fitted_runs(problem.experiments(), fit);
  for (Index run = 0; run < std::ssize(runs) && simulated && std::isfinite(fit.rmse); ++run) {
    report.heading("Motion in " + runs[run].name);
    report.add(
        greyfit::phase_portrait(fitted_motion(fit, runs[run], run, greyfit::Measured::displacement),
                                fitted_motion(fit, runs[run], run, greyfit::Measured::velocity),
                                greyfit::with_unit("fitted displacement", unit),
                                greyfit::with_unit("fitted velocity", unit + "/s")));
  }
  for (int run = 0; const greyfit::RunCrossings& found : crossings) {
    report.heading("The zeros that are used in run " + std::to_string(++run))
        .add(crossing_plot(found));
  }
  report.heading("The model")
      .text(study.truth.empty()
                ? "mass q'' + the sum of the terms = forcing, where q is the displacement."
                : "The paper's example, simulated: q'' + 4 v + 2 |v| v + 40 q + 10 q^3 = G cos 4t "
                  "from rest, for G = 1 and 2. The sampling and the noise are our choice.");
  return report;
}

}  // namespace oscillator
