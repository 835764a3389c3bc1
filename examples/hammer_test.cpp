// From one hammer hit on a free-free beam to a calibrated finite-element model.
//
//     hammer_test free_free_beam.lvm
//
// The record is that of K. Zaletelj, D. Gorjup and J. Slavič, with an acceleration in g and a force
// in N. It does not give the beam's size, so we assume steel and fit that too.
#include <iostream>

#include "greyfit/beam/model.hpp"
#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/io/read.hpp"
#include "greyfit/report/text.hpp"
#include "greyfit/signal/frf.hpp"
#include "greyfit/signal/resonance.hpp"

using namespace greyfit;

namespace {

BeamModel free_beam() {
  const std::vector<Parameter> parameters{
      {.name = "length", .unit = "m", .value = 0.3, .lower = 0.05},
      {.name = "height", .unit = "m", .value = 0.012, .lower = 0.001},
      {.name = "width", .unit = "m", .value = 0.03, .lower = 0.001},
      {.name = "hammer_place", .value = 0.17, .lower = 0, .upper = 1},
      {.name = "sensor_place", .value = 0.67, .lower = 0, .upper = 1},
      {.name = "sensor_mass", .unit = "kg", .value = 0.002, .lower = 0},
      {.name = "damping_1", .value = 0.005, .lower = 0},
      {.name = "damping_2", .value = 0.003, .lower = 0},
      {.name = "damping_3", .value = 0.003, .lower = 0},
      {.name = "damping_4", .value = 0.003, .lower = 0}};
  const auto describe = [](std::span<const double> p) {
    const double length = p[0];
    return Beam{.segments = {{.length = length,
                              .section = CrossSection::rectangle(p[2], p[1]),
                              .material = {.youngs_modulus = 210e9, .density = 7850}}},
                .masses = {{.position = p[4] * length, .mass = p[5]}},
                .actuators = {{.position = p[3] * length}},
                .sensors = {{.position = p[4] * length,
                             .kind = BeamSensor::Kind::acceleration,
                             .gain = -1 / 9.80665}},  // In g, and with the sign of this record.
                .damping = ModalDamping{.ratios = {p[6], p[7], p[8], p[9]}, .modes = 6},
                .rotary_inertia = true,
                .shear = true};
  };
  return {parameters, describe};
}

int calibrate(const char* path) {
  const Experiment hit =
      to_experiment(read_record(path), {.outputs = {"Acceleration"}, .inputs = {"Force"}});
  // The response has died away after 0.2 s; the rest of the record would add only noise.
  const MeasuredFrf frf =
      impact_frf({hit.segment(Interval{0, 0.2})}, {.kind = ResponseKind::accelerance});
  const Interval band_hz{300, 6500};
  const ComplexExperiment lines = frf.experiment().segment(band_hz);

  const BeamModel model = free_beam();
  Problem problem{model, lines};
  problem.set_residual(Residual::log_ratio);
  // A robust loss, because the record also shows modes that a plane beam does not have.
  const Estimate fit = LeastSquares{.loss = {Loss::Kind::soft_l1}}.estimate(problem);
  const BeamModes modes = natural_modes(model.beam(fit.values()), 4);

  for (const Warning& warning : frf.warnings) {
    std::cerr << "warning: " << warning.message << '\n';
  }
  std::cout << fit << "\nFRAC " << frac(lines.outputs, problem.predict(fit.values()))
            << "\nmodes of the model [Hz] " << modes.frequency_hz.transpose()
            << "\npeaks of the record [Hz]";
  for (const Resonance& peak : find_resonances(frf, band_hz)) {
    std::cout << ' ' << peak.frequency_hz;
  }
  std::cout << '\n';
  return fit.status == Status::converged ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || argv[1][0] == '-') {
    std::cerr << "usage: hammer_test RECORD.lvm\n";
    return 2;
  }
  try {
    return calibrate(argv[1]);
  } catch (const Error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
}
