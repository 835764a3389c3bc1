// Beams, against the closed forms of Euler and Bernoulli.
#include <greyfit/greyfit.hpp>
#include <numbers>

#include "expect.hpp"

namespace beam_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double pi = std::numbers::pi;

// A steel strip, 1 m long, with EI = 1000 N m^2 at 200 GPa and 4.71 kg/m.
Beam strip(double modulus) {
  const BeamSegment segment{
      .length = 1,
      .section = CrossSection::rectangle(0.06, 0.01),
      .material = Material{.youngs_modulus = modulus, .density = 7850, .poissons_ratio = 0.3},
      .elements = 6,
      .load_share = 1};
  return {.segments = {segment},
          .supports = {BeamSupport::pinned(0), BeamSupport::pinned(1)},
          .masses = {},
          .actuators = {BeamActuator{
              .position = 0.5, .kind = BeamActuator::Kind::force, .gain = 1, .input = 0}},
          .sensors = {BeamSensor{.position = 0.5, .kind = BeamSensor::Kind::displacement}},
          .damping = RayleighRatios{.first = 0.02, .second = 0.02},
          .rotary_inertia = false,
          .shear = false,
          .allow_mechanism = false};
}

const double first_hz = pi / 2 * std::sqrt(1000 / 4.71);
constexpr double flexibility = 1.0 / 48000;

void find_modes() {
  expect_close(CrossSection::circle(1).area, pi);
  expect_close(CrossSection::tube(2, 1).second_moment, 15 * pi / 4);
  Beam beam = strip(200e9);
  beam.segments[0].section = {
      .area = 6e-4, .second_moment = 5e-9, .fibre_distance = 0.005, .shear_coefficient = 0.85};
  const BeamModes modes = natural_modes(beam, 2);
  expect_close(modes.frequency_hz[0], first_hz, 0.01);
  expect_close(modes.displacement.col(0).maxCoeff(), std::sqrt(2 / 4.71), 0.01);
  expect_close(modes.rotation(0, 0), pi * std::sqrt(2 / 4.71), 0.01);
  expect(modes.rigid_modes == 0 && modes.positions[0] == 0 && beam.length() == 1);
  expect_close(critical_load(beam), 1000 * pi * pi, 0.01);
  expect_close(natural_modes(beam, 1, 750 * pi * pi).frequency_hz[0], first_hz / 2, 0.01);
  expect_error<EvaluationError>([&] { return natural_modes(beam, 1, 2e4); });

  beam.masses = {PointMass{.position = 0.5, .mass = 0.2, .rotary_inertia = 1e-6}};
  beam.rotary_inertia = beam.shear = true;
  expect_close(natural_modes(beam, 1).frequency_hz[0], first_hz / std::sqrt(1 + 0.4 / 4.71), 0.01);
  beam = strip(200e9);
  beam.supports = {BeamSupport::clamped(0), BeamSupport{.position = 1,
                                                        .lateral = 1e12,
                                                        .rotational = infinity,
                                                        .lateral_per_load = 0,
                                                        .rotational_per_load = 0}};
  expect_close(critical_load(beam), 4000 * pi * pi, 0.02);
}

void respond() {
  Beam beam = strip(200e9);
  const VectorXd lines = Eigen::Vector2d(0, first_hz);
  const RayleighDamping rayleigh{.mass = 0, .stiffness = 0.02 / (pi * first_hz)};
  for (const BeamDamping& damping : {beam.damping, BeamDamping{rayleigh},
                                     BeamDamping{ModalDamping{.ratios = {0.02}, .modes = 3}}}) {
    beam.damping = damping;
    const Eigen::MatrixXcd response = frequency_response(beam, lines, 0);
    expect_close(response(0, 0).real(), flexibility, 0.01);
    expect_close(response(1, 0).imag(), -25 * flexibility, 0.05);
  }
  const StateSpace system = state_space(beam, 0);
  expect_close(system.a(0, 1), 2 * pi * first_hz, 0.01);
  expect(system.b.rows() == system.c.cols() && system.d(0, 0) == 0);
  expect_close(time_response(beam, MatrixXd::Ones(40, 1), 0.1, 0)(39, 0), flexibility, 0.01);

  beam.actuators = {{.position = 0, .kind = BeamActuator::Kind::moment}};
  beam.sensors = {
      {.position = 0.5, .kind = BeamSensor::Kind::strain, .gain = 2, .gauge_length = 0.1},
      {.position = 0.5, .kind = BeamSensor::Kind::velocity},
      {.position = 0.5, .kind = BeamSensor::Kind::acceleration}};
  const Eigen::MatrixXcd response = frequency_response(beam, lines);
  expect_close(std::abs(response(0, 0)), 2 * 0.005 * 0.5 / 1000, 0.02);
  expect_close(std::abs(response(1, 2) / response(1, 1)), 2 * pi * first_hz);
}

void identify_a_modulus() {
  const BeamFunction describe = [](std::span<const double> p) { return strip(p[0]); };
  const BeamModel full{{{.name = "modulus", .value = 195e9, .lower = 180e9, .upper = 220e9}},
                       describe};
  const VectorXd truth = VectorXd::Constant(1, 200e9);
  expect(full.beam(truth).segments[0].material.youngs_modulus == 200e9 && full.outputs() == 1);
  const BeamModel fast =
      full.reduced(BeamReduction{.highest_hz = 40, .loads = {0, 100}, .tolerance = 1e-3});
  const ReducedBeamSummary size = fast.reduction();
  expect(!size.vectors.empty() && size.error <= 1e-3);

  ComplexExperiment sweep{.axis = time_range(5, 1, 35)};
  sweep.outputs = predict(full, truth, sweep);
  expect_close(LeastSquares{}.estimate(Problem{fast, sweep})["modulus"].value, 200e9, 0.01);
  const MatrixXd features = predict(BeamFeatureModel{fast}, truth, {.axis = VectorXd::Zero(1)});
  expect_close(features(0, 0), flexibility, 0.01);
  expect_close(features(0, 2), 2 * pi * first_hz, 0.01);
  expect_close(predict(BeamModeModel{full}, truth, {.axis = Eigen::Vector2d(1, 2)})(1, 0),
               4 * first_hz, 0.01);
}

void load_the_beam_column() {
  const BeamColumn rig{.length = 0.4,
                       .radius = 4e-3,
                       .material = {.youngs_modulus = 75.8e9, .density = 2790},
                       .extension_length = 8.1e-3,
                       .extension_width = 12e-3,
                       .extension_material = {.youngs_modulus = 210e9, .density = 7810},
                       .lateral_stiffness = 30e6,
                       .lateral_stiffness_per_load = -1000,
                       .piezo_stiffness = 22e6,
                       .sensor_length = 40e-3,
                       .second_damping_ratio = 0.01,
                       .elements = 8};
  std::vector<double> values;
  for (const Parameter& parameter : BeamColumn::parameters()) {
    values.push_back(parameter.value);
  }
  // Its elastic supports put it between a pinned and a clamped column.
  const double euler = pi * pi * 75.8e9 * (pi / 4 * std::pow(4e-3, 4)) / (0.4 * 0.4);
  expect(Interval{euler, 4 * euler}.contains(critical_load(rig(values))));
  expect(rig.model().parameters().size() == 6 && BeamColumn::loads().size() == 6);
  const Eigen::Matrix2cd transfer =
      rig.transfer_matrix(VectorXd::Map(values.data(), 6), BeamColumn::loads()[0], 0);
  expect(transfer(0, 0).real() > 0 && transfer(1, 1) == transfer(0, 0) && transfer(0, 1) == 0.0);
}

const bool listed = enlist("beam", {find_modes, respond, identify_a_modulus, load_the_beam_column});

}  // namespace beam_programs
