// Modal tests from time records, beams from files, and the uses of a fitted model, as of release
// 0.3.
#include <greyfit/greyfit.hpp>

#include "expect.hpp"

namespace modal_test_programs {

using namespace greyfit;
using namespace compatibility;

// Two sensors on a mode at 80 Hz with 2% damping, after one hit.
ModalTest hit() {
  constexpr Index samples = 600;
  Experiment run{.axis = Eigen::VectorXd::LinSpaced(samples, 0, (samples - 1) / 1000.0),
                 .inputs = Eigen::MatrixXd(samples, 1),
                 .outputs = 1e-3 * Random(1).normals(2 * samples).reshaped(samples, 2)};
  std::complex<double> state = 0;
  for (Index n = 0; n < samples; ++n) {
    run.inputs(n) = std::exp(-std::pow(static_cast<double>(n - 50), 2) / 4);
    state = std::exp(std::complex(-0.02, 1.0) * 0.50265) * state + run.inputs(n);
    run.outputs.row(n) += state.imag() * Eigen::RowVector2d(1, 2);
  }
  const ModalRecord record{
      .runs = {run},
      .outputs = {{.name = "a", .kind = ResponseKind::receptance, .point = {}, .unit = ""}, {"b"}},
      .inputs = {ModalChannel{"force"}},
      .excitation = ForceKind::hammer};
  return {.responses = {}, .records = {record}, .warnings = {}};
}

void fit_records_and_draw_them() {
  const ModalTest test = hit();
  expect(test.records[0].excitation != ForceKind::continuous);
  const ModalEstimate fit =
      ModalFit{.band_hz = {40, 120}, .keep_hz = {80}, .drop_hz = {}, .references = 1}.estimate_test(
          test);
  expect_close(fit.modes.at(0).frequency_hz, 80, 0.01);
  expect(fit.driven && !fit.modes[0].doubtful);
  expect(fit.modes[0].shape_sd.size() == 2 && fit.measured.size() == 2);
  expect(fit.responses[0].delay < 0.01 && fit.responses[0].point == fit.responses[0].reference);

  write_file(written_folder / "nodes.csv", "node,x\n7,0\n8,1\n");
  const Geometry geometry = read_geometry(written_folder / "nodes.csv");
  expect(geometry.coordinates.rows() == 2 && geometry.lines.size() == 1 &&
         geometry.points.size() == 2);
  const NodalShape shape = nodal_shape(fit, 0, geometry);
  expect(shape.nodes == geometry.nodes);
  expect_close(shape.motion(0, 2), 0.5, 0.05);
  save_modes(written_folder / "modes.unv", fit, geometry);

  const std::vector<MeasuredFrf> classical = frequency_responses(test.records[0], {.period = 0});
  expect(classical.at(0).blur_hz >= 0);
  save_responses(written_folder / "responses.csv", classical);
  const ModalColumns columns{.columns = {},
                             .responses = {},
                             .coherences = {},
                             .by = "",
                             .inputs = {},
                             .outputs = {},
                             .excitation = ForceKind::automatic,
                             .repeats = 1};
  expect(
      to_modal_test({read_records(written_folder / "responses.csv")}, columns).responses.size() ==
      2);
  Report("modes")
      .add(summed_response_plot(fit))
      .add(coherence_plot(classical))
      .add(force_spectrum_plot(test.records))
      .add(shape_drawings(fit, geometry));
  expect_text(shape_animation(fit, geometry), "<svg");
}

// A pinned steel strip, whose first mode is at 22.9 Hz for 200 GPa.
void update_a_beam_file() {
  const BeamModel model = parse_beam(
      R"({"parameters": {"E": {"value": 180, "lower": 100, "upper": 300, "unit": "GPa"}, "rho": 1},
          "segments": [{"length": 1, "elements": 6, "section": {"width": 0.06, "height": 0.01},
                        "material": {"youngs_modulus": "E", "density": "rho"}}],
          "supports": [{"position": 0, "kind": "pinned"}, {"share": 1, "kind": "pinned"}],
          "actuators": [{"share": 0.3, "node": 4}],
          "sensors": [{"share": 0.3, "node": 5, "kind": "velocity"}]})",
      "strip", {{"rho", 7850}});
  const BeamUpdate update{.first_mode = 1};
  const UpdatedBeam fit = update.estimate_frequencies(model, {22.89, 91.56});
  expect_close(fit["E"].value, 200, 0.01);
  expect(fit.other_solutions.rows() == 0);
  expect(fit.beam.actuators[0].node + 1 == fit.beam.sensors[0].node);
  expect(refined_for(fit.beam, 10).elements() > 6);
  expect_error<InvalidArgument>([&] { static_cast<void>(update.estimate_test(model, {})); });
}

// q'' + 0.2 q' + k q = u
void use_a_fitted_model() {
  FittedModel model =
      fitted_model(TextModel("parameter k = 1\nparameter c = 1\ninput u\nstate q = 0\nstate v = 0\n"
                             "q' = v\nv' = u - c*v - k*q\noutput q"));
  Estimate estimate;
  estimate.parameters = {{.name = "k", .value = 4, .sd = 0.1}};
  estimate.covariance = Eigen::MatrixXd::Constant(1, 1, 0.01);
  static_cast<void>(model.use(estimate, 0));
  model.set("c", 0.2);
  expect(model.values().size() == std::ssize(model.parameters()) && model.draws().size() == 0);
  expect(model.covariance().size() > 0 && model.initial_state().isZero());

  const Experiment plan{.axis = Eigen::VectorXd::LinSpaced(201, 0, 60),
                        .inputs = Eigen::VectorXd::Ones(201)};
  const Forecast step = forecast(model, plan);
  expect_close(step.value(200), 0.25, 0.01);
  expect(step.sd(200) > 0 && step.band.upper(200) > 0.25 && step.warnings.empty());

  const LinearForm small =
      linear_form(model, OperatingPoint{.inputs = Eigen::VectorXd::Ones(1), .state = {}});
  expect_close(small.equilibrium[0] * small.inputs[0] + small.delays[0], small.outputs[0]);
  const UncertainPole& pole = small.poles.at(0);
  expect_close(pole.real.value * pole.time_constant.value, -1);
  expect(pole.imaginary.value > 1 && pole.frequency_hz.sd > 0 && pole.damping_ratio.value < 0.1);
  const LinearResponse& bode = small.responses.at(0).at(0);
  expect_close(bode.gain.value, std::abs(transfer_matrix(small.system, 0)(0)));
  expect(bode.magnitude.size() == small.frequency_hz.size() && bode.magnitude_sd[0] > 0);
  expect(bode.phase[0] < 0 && bode.phase_sd[0] > 0 && small.warnings.empty());
  const StateSpace sampled = discretised(small.system, 0.5);
  expect_close(std::abs(poles(sampled)[0]), std::exp(-0.1 * sampled.interval));

  const ForcedResponse curve = forced_response(model, SineSweep{.hz = {0.1, 0.2},
                                                                .amplitude = 1,
                                                                .input = 0,
                                                                .output = 0,
                                                                .at = {},
                                                                .points = 20,
                                                                .backbone = false});
  const SteadyPoint& point = curve.points.at(0);
  expect_close(point.amplitude, std::abs(transfer_matrix(small.system, point.frequency_hz)(0)),
               1e-3);
  expect(point.stable && point.branch == 0 && point.phase < 0 && point.frequency_hz_sd == 0);
  expect(point.amplitude_sd > 0 && point.phase_sd > 0 && curve.harmonics > 0);
  Report("model")
      .add(pole_table(small))
      .add(bode_plot(small))
      .add(forced_response_plot(curve))
      .add(forecast_plot(plan, step));
  expect(curve.folds.empty() && curve.backbone.empty() && curve.warnings.empty());
}

const bool listed =
    enlist("modal tests", {fit_records_and_draw_them, update_a_beam_file, use_a_fitted_model});

}  // namespace modal_test_programs
