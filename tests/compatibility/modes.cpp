// Modal fits, and beams that are calibrated from them, as of release 0.2.
#include <greyfit/greyfit.hpp>

#include "expect.hpp"

namespace mode_programs {

using namespace greyfit;
using namespace compatibility;

// A pinned steel strip, whose first mode is at 22.9 Hz for 200 GPa.
Beam strip(std::span<const double> modulus) {
  return {.segments = {{.length = 1,
                        .section = CrossSection::rectangle(0.06, 0.01),
                        .material = {.youngs_modulus = modulus[0], .density = 7850},
                        .elements = 6}},
          .supports = {BeamSupport::pinned(0), BeamSupport::pinned(1)},
          .actuators = {{.position = 1.0 / 3, .kind = BeamActuator::Kind::force}},
          .sensors = {{.position = 1.0 / 3, .kind = BeamSensor::Kind::displacement}},
          .damping = RayleighRatios{.first = 0.02, .second = 0.02}};
}

BeamModel model() {
  return {{{.name = "modulus", .value = 190e9, .lower = 150e9, .upper = 250e9}}, strip};
}

MeasuredFrf measured(double modulus) {
  MeasuredFrf frf{{.frequency_hz = time_range(5, 1, 120), .kind = ResponseKind::receptance}};
  frf.values = frequency_response(strip({&modulus, 1}), frf.frequency_hz).col(0);
  frf.values.array() *= 1 + 0.005 * Random(1).normals(frf.values.size()).array();
  return frf;
}

void find_modes() {
  const std::vector<MeasuredFrf> responses{measured(200e9)};
  const ModalFit estimator{.band_hz = {5, 120}, .modes = 2};
  const ModalEstimate fit = estimator.estimate(responses);
  const Mode& first = fit.modes.at(0);
  expect_close(first.frequency_hz, 22.9, 0.01);
  expect_close(first.damping_ratio, 0.02, 0.05);
  expect(first.frequency_sd_hz < 0.1 && first.damping_sd < 0.01 && first.spread_hz == 0);
  expect_close(mac(first.shape, first.shape) * mac(fit.modes, fit.modes)(1, 1), 1);
  expect_close(real_shape(first.shape)[0], 1);
  const FittedResponse& fitted = fit.responses.at(0);
  expect(fitted.frac > 0.99 && !fitted.conjugated && fitted.band_hz.contains(50));
  expect(fitted.poles.size() == fitted.residues.size() && fitted.powers.size() == 5);
  expect(fitted.synthesise(responses[0].frequency_hz).isApprox(responses[0].values, 0.05));
  const std::vector<StabilisationPole> poles = estimator.stabilisation(responses, 4);
  expect(
      std::ranges::any_of(poles, [](const auto& pole) { return pole.stable && pole.order > 1; }));
  Report("modes")
      .add(mode_table(fit.modes))
      .add(mac_table(fit.modes))
      .add(shape_plots(fit.modes))
      .add(synthesis_plot(responses[0], fitted))
      .add(stabilisation_plot(poles, fit));
}

void update_a_beam() {
  const UpdatedBeam fit =
      BeamUpdate{.modal = {}, .load = 0, .fit_responses = false, .seed = 0, .executor = {}}
          .estimate(model(), {measured(200e9)});
  expect_close(fit.beam.segments[0].material.youngs_modulus, 200e9, 0.01);
  const ModePair& pair = fit.pairs.at(0);
  expect_close(pair.frequency_hz, fit.measured.modes.at(pair.measured).frequency_hz, 0.01);
  expect(pair.number == 1 && pair.mac > 0.9 && pair.damping_ratio > 0 && pair.shape.size() == 1);
  expect(fit.frac[0] > 0.9 && !fit.fitted_responses);
  expect_close(fit.scale, 1, 0.1);
}

void calibrate_a_batch() {
  std::vector<BeamSpecimen> specimens;
  for (const double modulus : {195e9, 205e9}) {
    const std::string name = std::to_string(modulus);
    specimens.push_back({.name = name,
                         .system = name,
                         .curves = {BeamCurve{.load = 0, .response = measured(modulus)}}});
  }
  expect(specimens[0].lines().samples() == 116 && specimens[0].relative_noise() < 0.02);
  const BatchCalibration forward{.method = BatchCalibration::Method::forward,
                                 .draws = 100,
                                 .feature_sd = {},
                                 .seed = 0,
                                 .executor = {},
                                 .progress = {}};
  expect_close(forward.estimate(model(), specimens)["modulus"].value, 200e9, 0.01);
  const BandCoverage coverage = forward.cross_validate(model(), specimens);
  expect(std::isnan(coverage.plain) && std::isnan(coverage.with_noise) && coverage.folds == 0);
}

const bool listed = enlist("modes", {find_modes, update_a_beam, calibrate_a_batch});

}  // namespace mode_programs
