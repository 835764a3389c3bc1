#include "report.hpp"

#include <algorithm>

#include "greyfit/report/fit_report.hpp"
#include "greyfit/signal/zero_crossings.hpp"

namespace oscillator {
namespace {

using greyfit::Index;

// The fitted model's displacement or velocity in one run, without the sensor's offset.
Eigen::VectorXd fitted_motion(const greyfit::Problem<greyfit::OscillatorModel>& problem,
                              const greyfit::Estimate& fit, Index run, greyfit::Measured kind) {
  greyfit::Oscillator sensor = problem.model().system();
  sensor.measured = kind;
  const greyfit::OscillatorModel model(sensor, problem.model().integration());
  return predict(model, model_values(model, fit, run), problem.experiments()[run]).array() -
         fit["output_offset"].value;
}

greyfit::Plot crossing_plot(const greyfit::Experiment& whole, const greyfit::Estimate& fit,
                            const greyfit::Labels& labels) {
  const double level = fit["output_offset"].value;
  auto crossings = greyfit::zero_crossings(whole.axis, whole.outputs.col(0).array() - level,
                                           {.hysteresis = std::fmin(4 * fit.rmse, 1e300)});
  constexpr std::size_t most = 24;
  const greyfit::Experiment shown =
      crossings.size() > most ? whole.segment({.upper = crossings[most].time}) : whole;
  crossings.resize(std::min(most, crossings.size()));
  return zero_crossing_plot(shown.axis, shown.outputs.col(0), crossings, labels, level);
}

}  // namespace

greyfit::Report make_report(const Study& study,
                            const greyfit::Problem<greyfit::OscillatorModel>& problem,
                            const greyfit::Estimate& fit) {
  const greyfit::Labels labels{"time [s]",
                               {greyfit::with_unit(study.output_name, study.output_unit)}};
  greyfit::Report report("Oscillator");
  report.text(study.truth.empty()
                  ? "mass · q″ + the sum of the terms = forcing, where q is the displacement."
                  : "The paper's example, simulated: q″ + 4 v + 2 |v| v + 40 q + 10 q³ = Γ cos 4t "
                    "from rest, for Γ = 1 and 2. The sampling and the noise are our choice.");
  report.add(fit, {.truth = study.truth, .output_unit = study.output_unit});
  add_fit(report, problem, fit, labels);
  const std::string& unit = study.oscillator.displacement_unit;
  for (Index run = 0; run < problem.experiment_count() && std::isfinite(fit.rmse); ++run) {
    report.heading("Motion in " + problem.experiments()[run].name);
    report.add(
        greyfit::phase_portrait(fitted_motion(problem, fit, run, greyfit::Measured::displacement),
                                fitted_motion(problem, fit, run, greyfit::Measured::velocity),
                                greyfit::with_unit("fitted displacement", unit),
                                greyfit::with_unit("fitted velocity", unit + "/s")));
    report.add(crossing_plot(problem.experiments()[run], fit, labels));
  }
  return report;
}

}  // namespace oscillator
