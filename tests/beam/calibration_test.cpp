#include "beam/beams.hpp"
#include "greyfit/beam/beam_column.hpp"
#include "greyfit/beam/state_space.hpp"
#include "greyfit/estimate/function_models.hpp"
#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/numeric/random.hpp"
#include "greyfit/signal/frf.hpp"
#include "support/conformance.hpp"

namespace calibration_test {
using namespace greyfit;
using testing::Rod;
using testing::two_pi;

ComplexExperiment column_lines(const BeamModel& model, const Eigen::VectorXd& values) {
  ComplexExperiment lines{.axis = Eigen::VectorXd::LinSpaced(40, 10, 400).replicate(3, 1),
                          .inputs = Eigen::VectorXd::Constant(120, 337)};
  lines.inputs.bottomRows(80).setConstant(1500);
  lines.inputs.bottomRows(40).setConstant(2500);
  lines.outputs = predict(model, values, lines);
  return lines;
}

TEST_CASE("The beam models conform whether full or reduced") {
  const BeamModel full = BeamColumn{}.model();
  const Eigen::VectorXd values = detail::values_of(full.parameters());
  for (const BeamModel& model : {full, full.reduced({.highest_hz = 400, .loads = {0, 2500}})}) {
    testing::check_model(model, column_lines(full, values));
    testing::check_model(BeamFeatureModel{model},
                         {.axis = BeamColumn::loads(), .outputs = Eigen::MatrixXd::Ones(6, 3)});
  }
  testing::check_model(BeamModeModel{full},
                       {.axis = Eigen::Vector2d(1, 3), .outputs = Eigen::Vector2d(1, 1)});
}

TEST_CASE("A fit of the reduced model recovers the full model's parameters") {
  const BeamModel full = BeamColumn{}.model();
  const Eigen::VectorXd truth{{210, -0.02, 2.8, 0.006, 2.2e-3, 7}};
  Problem problem{full.reduced({.highest_hz = 400, .loads = {337, 2500}}),
                  column_lines(full, truth)};
  problem.set_residual(Residual::log_ratio);
  const Estimate fit = testing::check_estimator(LeastSquares{}, problem);
  for (Index k = 0; k < truth.size(); ++k) {
    const Parameter& prior = full.parameters()[k];
    CHECK_THAT(fit.parameters[k].value, WithinAbs(truth[k], 5e-3 * (prior.upper - prior.lower)));
  }
}

TEST_CASE("A beam that buckles or has a negative length is a rejected point") {
  const BeamModeModel model{
      {{{.name = "length", .unit = "m", .value = 0.1}}, [](std::span<const double> p) {
         Beam beam = Rod::pinned();
         beam.segments[0].length = beam.supports[1].position = p[0];
         return beam;
       }}};
  const double hz = Rod::hertz(std::numbers::pi) * std::sqrt(1 - 935 / Rod::euler_load);
  const Problem problem{model, Experiment{.axis = Eigen::VectorXd{{1}},
                                          .inputs = Eigen::VectorXd{{935}},
                                          .outputs = Eigen::VectorXd{{hz}}}};
  CHECK(problem.log_density(Eigen::VectorXd{{0.41}}) == -infinity);
  CHECK(problem.log_density(Eigen::VectorXd{{-0.1}}) == -infinity);
  CHECK_THAT(LeastSquares{}.estimate(problem)["length"].value, WithinRel(0.4, 1e-6));
}

TEST_CASE("White noise then H1 then a fit recovers the first mode", "[slow]") {
  constexpr double interval = 1 / 4096.0;
  constexpr Index samples = 1 << 18;
  const BeamModel model = BeamColumn{}.model();
  const Eigen::VectorXd truth{{290, -0.04, 2.2, 0.007, 1e-3, 15}};
  Random random(7);
  const Eigen::VectorXd voltage = random.normals(samples);
  const Eigen::VectorXd strain = time_response(model.beam(truth), voltage, interval, 1000);
  const MeasuredFrf frf =
      estimate_frf({.axis = Eigen::VectorXd::LinSpaced(samples, 0, (samples - 1) * interval),
                    .inputs = voltage,
                    .outputs = strain + 2e-8 * random.normals(samples)},
                   {.welch = {.segment_length = 16384}});
  ComplexExperiment lines = frf.experiment().segment(Interval{50, 300});
  lines.inputs.setConstant(lines.samples(), 1, 1000);
  for (Index row = 0; row < lines.samples(); ++row) {  // Holding the input delays it half a step.
    lines.outputs(row) *= std::polar(1.0, two_pi * lines.axis[row] * interval / 2);
  }
  Problem problem{model.reduced({.highest_hz = 300, .loads = {1000, 1000}}), lines};
  problem.set_residual(Residual::log_ratio);
  const Estimate fit = LeastSquares{}.estimate(problem);
  CHECK_THAT(natural_modes(model.beam(fit.values()), 1, 1000).frequency_hz[0],
             WithinRel(natural_modes(model.beam(truth), 1, 1000).frequency_hz[0], 1e-3));
  CHECK_THAT(fit["zeta_1"].value, WithinRel(0.007, 0.1));
}

TEST_CASE("Hard case 14: receptance and mobility and accelerance give one oscillator") {
  const ResponseKind kind =
      GENERATE(ResponseKind::receptance, ResponseKind::mobility, ResponseKind::accelerance);
  FrequencyResponse response{.frequency_hz = Eigen::VectorXd::LinSpaced(41, 0, 20), .kind = kind};
  response.values = response.frequency_hz.unaryExpr([&](double hz) {
    const std::complex<double> s(0, two_pi * hz);
    const std::array<std::complex<double>, 3> numerators{1, s, s * s};
    return numerators[static_cast<int>(kind)] / (2.0 * s * s + 9.0 * s + 5000.0);
  });
  const CurveModel oscillator{
      {{.name = "m", .value = 1.8}, {.name = "c", .value = 15}, {.name = "k", .value = 4800}},
      [kind](double hz, std::span<const double> p) {
        const std::complex<double> s(0, two_pi * hz);
        return factor_from_receptance(kind, hz) / (p[0] * s * s + p[1] * s + p[2]);
      }};
  Problem problem{oscillator, response.experiment()};
  const Residual residual = GENERATE(Residual::difference, Residual::log_ratio);
  CAPTURE(kind, residual);
  problem.set_residual(residual);
  const Estimate fit = LeastSquares{}.estimate(problem);
  CHECK(fit.values().cwiseQuotient(Eigen::Vector3d(2, 9, 5000)).isApproxToConstant(1, 1e-8));
}

// Frequencies read from the spectrum of P. Chowdhury, A. Downey, J. D. Bakos and P. Conrad.
TEST_CASE("A measured cantilever's first four modes predict its next two") {
  const Eigen::VectorXd measured{{6.571, 41.472, 117.931, 229.973, 380.331, 569.173}};
  const BeamModel model{
      {{.name = "modulus", .unit = "Pa", .value = 210e9, .lower = 0},
       {.name = "root_compliance", .unit = "rad/(N m)", .value = 1e-5, .lower = 0}},
      [](std::span<const double> p) {
        return Beam{.segments = {{.length = 0.759,
                                  .section = CrossSection::rectangle(50.66e-3, 5.14e-3),
                                  .material = {.youngs_modulus = p[0], .density = 7850}}},
                    .supports = {{.position = 0, .lateral = infinity, .rotational = 1 / p[1]}}};
      }};
  Problem problem{BeamModeModel{model},
                  Experiment{.axis = Eigen::Vector4d(1, 2, 3, 4), .outputs = measured.head(4)}};
  problem.set_residual(Residual::log_ratio);
  const Estimate fit = LeastSquares{}.estimate(problem);
  const BeamModes modes = natural_modes(model.beam(fit.values()), 6);
  CAPTURE(fit.values(), modes.frequency_hz);
  CHECK(fit.status == Status::converged);
  CHECK_THAT(fit["modulus"].value, WithinRel(190e9, 0.02));
  CHECK_THAT(modes.frequency_hz[4], WithinRel(measured[4], 0.015));
  CHECK_THAT(modes.frequency_hz[5], WithinRel(measured[5], 0.015));
}

}  // namespace calibration_test
