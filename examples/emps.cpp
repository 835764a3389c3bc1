// One ball-screw axis: mass, friction and offset from measured position and force.
//
//     emps DATA_EMPS.csv [DATA_EMPS_PULSES.csv]
//
// The data are the EMPS benchmark of A. Janot, M. Gautier and M. Brunot (2019), who published
// a mass of 95.1089 kg, friction of 20.3935 N and 203.5034 N s/m, and an offset of -3.1648 N.
#include <iostream>

#include "greyfit/friction/axis_model.hpp"
#include "greyfit/friction/force_error.hpp"
#include "greyfit/friction/joint_fit.hpp"
#include "greyfit/io/read.hpp"
#include "greyfit/report/text.hpp"

int main(int argc, char** argv) try {
  using namespace greyfit;
  if (argc != 2 && argc != 3) {
    std::cerr << "usage: emps DATA_EMPS.csv [DATA_EMPS_PULSES.csv]\n";
    return 2;
  }
  const auto read_log = [](const char* path) {
    return to_experiment(read_record(path), {.outputs = {"force"}, .inputs = {"qm"}});
  };

  // The benchmark's own choices: its two cutoffs, an exact sign, no load, and every sample.
  const DriveModel model = axis_model(
      {.filters = {.force_cutoff_hz = 40, .position_cutoff_hz = 100}, .smoothing = 0, .loads = {}});
  Estimate fit = JointFit{.stop_margin = 0}.estimate(Problem{model, read_log(argv[1])});

  if (argc == 3) {
    const Experiment other = read_log(argv[2]);
    fit.validation = {force_error(other, predict(model, fit, other), {.cutoff_hz = 40}).all};
  }
  std::cout << summary(fit, {.output_unit = "N"}) << "\nWith the digits that were published:\n";
  for (const ParameterEstimate& parameter : fit.parameters) {
    std::cout << parameter.name << ' ' << parameter.value << ' ' << parameter.unit << '\n';
  }
  return fit.status == Status::converged ? 0 : 1;
} catch (const greyfit::Error& error) {
  std::cerr << "emps: " << error.what() << '\n';
  return 2;
}
