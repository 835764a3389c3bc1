// From one hammer hit on a free-free beam to a calibrated finite-element model.
//
//     hammer_test free_free_beam.lvm
//
// The record is that of K. Zaletelj, D. Gorjup and J. Slavič, with an acceleration in g and a force
// in N. It gives neither the beam's size nor the places of hammer and sensor, so we assume steel
// and fit all of those.
#include <iostream>

#include "greyfit/beam/update.hpp"
#include "greyfit/io/read.hpp"
#include "greyfit/report/text.hpp"
#include "greyfit/signal/frf.hpp"

using namespace greyfit;

namespace {

BeamModel free_beam() {
  const std::vector<Parameter> parameters{
      {.name = "length", .unit = "m", .value = 0.3, .lower = 0.05},
      {.name = "height", .unit = "m", .value = 0.012, .lower = 0.001},
      {.name = "width", .unit = "m", .value = 0.03, .lower = 0.001},
      {.name = "hammer_place", .value = 0.5, .lower = 0, .upper = 1},
      {.name = "sensor_place", .value = 0.5, .lower = 0, .upper = 1},
      {.name = "sensor_mass", .unit = "kg", .value = 0.002, .lower = 0}};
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
  const UpdatedBeam fit =
      BeamUpdate{.modal = {.band_hz = {300, 6500}}}.estimate(free_beam(), {frf});

  std::cout << fit << "\nFRAC " << fit.frac[0] << "\nmodes of the model [Hz]";
  for (const ModePair& pair : fit.pairs) {
    std::cout << ' ' << pair.frequency_hz;
  }
  std::cout << "\npeaks of the record [Hz]";
  for (const ModePair& pair : fit.pairs) {
    std::cout << ' ' << fit.measured.modes[pair.measured].frequency_hz;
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
