// Oscillators from records as they come, as of release 0.2.
#include <greyfit/greyfit.hpp>
#include <numbers>

#include "expect.hpp"

namespace ring_down_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::ArrayXd;

// 1 Hz with a damping ratio of 0.02, tapped after 3 s.
Experiment tapped() {
  Experiment run{.axis = time_range(0, 0.05, 20)};
  const ArrayXd phase = 2 * std::numbers::pi * (run.axis.array() - 3).max(0);
  run.outputs = (-0.02 * phase).exp() * phase.sin() + 0.002 * Random(1).normals(401).array();
  return run;
}

void look_at_a_record() {
  Experiment run = tapped();
  const FreeDecays found = find_free_decays(run);
  expect_close(found.frequency_hz, 1, 0.05);
  const FreeDecay& decay = found.decays.at(0);
  expect(found.oscillates && decay.span.contains(10) && decay.share > 0.9);
  const SensorFaults faults =
      find_sensor_faults(run.outputs.col(0).cwiseMin(0.4), run.outputs.col(0));
  expect(!faults.clipped.empty() && faults.outliers.empty() && faults.dropouts.empty());
  expect(faults.range.upper == 0.4 && faults.weights(401).minCoeff() == 0);
  run.inputs = run.axis;
  expect_close(with_delayed_inputs(run, 0.5, Interpolation::linear).inputs(20, 0), 0.5);
}

void fit_a_decay() {
  const Problem problem{OscillatorModel{Oscillator{}}, tapped()};
  const OscillatorEstimate fit = OscillatorFit{
      .find_decays = true,
      .choose_terms = true,
      .check_sensor = true,
      .delay = missing,
      .fit = {}}.estimate(problem);
  expect_close(fit.typical.frequency_hz.value, 1, 0.01);
  const EquivalentLinear at = equivalent_linear(fit.oscillator, fit, fit.backbone.at(0).amplitude);
  expect_close(at.damping_ratio.value, 0.02, 0.05);
  const MeasuredCycle& cycle = fit.cycles.at(0);
  expect(cycle.amplitude > 0.1 && cycle.frequency_hz > 0.9 && cycle.damping_ratio < 0.05);
  const FittedSpan& span = fit.spans.at(0);
  expect(span.record == 0 && span.first > 50 && span.time.contains(10));
  expect(span.predicted.size() == span.samples && fit.faults.size() == 1);
  expect(fit.other_modes.empty() && fit.oscillator.terms.at(0).is_linear());
  expect_text(summary(fit), "damping ratio");
  expect(!backbone_plot(fit, "m").plots.empty());
  oscillator_report(problem.experiments(), fit).add(record_plot(problem.experiments(), 0, fit));

  Problem cut{OscillatorModel{fit.oscillator, fit.integration},
              fitted_runs(problem.experiments(), fit)};
  expect_close(describe(cut, fit).typical.frequency_hz.value, 1, 0.01);
  const ProcessNoiseFit disturbed{.max_iterations = 30, .executor = {}, .progress = {}};
  expect(disturbed.estimator_for(fit.oscillator).disturbances.at(0).state == 1);
  expect_close(describe(cut, disturbed.estimate(cut)).typical.frequency_hz.value, 1, 0.01);
}

void fit_a_resonance_curve() {
  const ArrayXd ratio = ArrayXd::LinSpaced(30, 0.5, 1.5);
  const ArrayXd amplitude = ((1 - ratio.square()).square() + (0.2 * ratio).square()).rsqrt();
  const ResonanceCurveEstimate fit =
      ResonanceCurveFit{.measured = Measured::displacement, .fit = {}}.estimate(ResonanceCurve{
          .frequency_hz = 50 * ratio, .amplitude = amplitude, .phase = {}, .name = "sweep"});
  expect_close(fit.natural_frequency_hz.value, 50, 1e-3);
  expect_close(fit.damping_ratio.value, 0.1, 1e-3);
  expect(fit.measured == Measured::displacement &&
         fit.model.amplitude.size() > fit.curve.amplitude.size());
  expect_text(summary(fit), "natural frequency");
  oscillator_report(fit, "amplitude [m]").text("A sweep.");
}

const bool listed = enlist("ring-downs", {look_at_a_record, fit_a_decay, fit_a_resonance_curve});

}  // namespace ring_down_programs
