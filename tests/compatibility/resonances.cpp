// Resonance curves at several levels, oscillators as model files, and the paper's crossings, as of
// release 0.3.
#include <greyfit/greyfit.hpp>

#include "expect.hpp"

namespace resonance_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::ArrayXd;

// Of a mode at 50 Hz with 10% damping.
ResonanceCurve swept(double level) {
  const ArrayXd ratio = ArrayXd::LinSpaced(20, 0.5, 1.5);
  return {.frequency_hz = 50 * ratio,
          .amplitude = level * ((1 - ratio.square()).square() + (0.2 * ratio).square()).rsqrt()};
}

void fit_two_levels() {
  const ResonanceCurveFit estimator{.measured = Measured::displacement,
                                    .drive = CurveDrive::force,
                                    .terms = {"linear_damping", "linear_stiffness"},
                                    .displacement_unit = "mm"};
  const ResonanceCurveEstimate fit = estimator.estimate({swept(1), swept(3)}, {});
  expect_close(fit["input_gain[2]"].value / fit["input_gain[1]"].value, 3, 0.01);
  expect(fit.drive != CurveDrive::base && fit.drive != CurveDrive::transmitted);
  expect(fit.curves.size() == 2 && fit.models.size() == 2);
  expect(fit.backbone.empty() && std::isnan(fit.at_amplitude));
  expect(TextModel(model_text(fit, "tip")).output_signals().at(0).name == "tip");
}

void write_a_decay() {
  Experiment run{.axis = time_range(0, 0.1, 12)};
  run.outputs = (-0.2 * run.axis.array()).exp() * (4 * run.axis.array()).cos() +
                0.001 * Random(1).normals(run.samples()).array();
  const Problem problem{OscillatorModel{{.terms = {"linear_damping", "linear_stiffness"}}}, run};
  const OscillatorEstimate fit = OscillatorFit{}.estimate(problem);
  FittedModel model = fitted_model(TextModel(model_text(fit)));
  static_cast<void>(model.use(fit));
  expect_close(linear_form(model).poles.at(0).imaginary.value, 4, 0.01);
}

// q'' + 4 q' + 40 q = amplitude cos 4 t, from rest.
void find_the_crossings() {
  const OscillatorModel model{{.forcing = Forcing::harmonic}};
  const TextModel truth(
      "parameter amplitude = 1\nstate q = 0\nstate v = 0\n"
      "q' = v\nv' = amplitude*cos(4*t) - 4*v - 40*q\noutput q");
  std::vector<Experiment> runs(2, {.axis = time_range(0, 0.01, 4)});
  for (double amplitude = 1; Experiment & run : runs) {
    run.outputs = predict(truth, Eigen::Vector3d(amplitude++, 0, 0), run);
  }
  Problem problem{model, runs};
  problem.fix("linear_stiffness", 40);
  problem.fix("cubic_stiffness", 0);
  problem.fix("frequency", 4);
  problem.fix("phase", 0);
  const RunCrossings first = ZeroCrossing{.steady_from = {2, 3}}.find(problem)[0];
  expect_near(first.used.force_zero_time, 2.4, 0.4);
  expect_near(first.used.acceleration_zero_time, 3.4, 0.4);
  expect(first.force.size() == first.time.size() && first.acceleration.size() == first.time.size());
  expect_text(to_svg(crossing_plot(first)), "<svg");
}

const bool listed = enlist("resonances", {fit_two_levels, write_a_decay, find_the_crossings});

}  // namespace resonance_programs
