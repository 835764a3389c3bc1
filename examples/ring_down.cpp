// The natural frequency and the damping of a ring-down, in one call.
//
//     ring_down decay.csv
#include <iostream>

#include "greyfit/io/read.hpp"
#include "greyfit/io/to_experiment.hpp"
#include "greyfit/oscillator/oscillator_fit.hpp"
#include "greyfit/report/oscillator_report.hpp"

void identify(const char* file) {
  const greyfit::Experiment record = greyfit::to_experiment(greyfit::read_record(file));
  const greyfit::Problem problem{greyfit::OscillatorModel{{}}, record};
  const greyfit::OscillatorEstimate fit = greyfit::OscillatorFit{}.estimate(problem);
  std::cout << fit;

  const greyfit::Uncertain time_constant =
      derive(fit, [](const greyfit::ParameterValues& p) { return 2 / p["linear_damping"]; });
  std::cout << "time constant: " << time_constant.value << " +- " << time_constant.sd << " s\n";
}

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: ring_down FILE\n";
    return 2;
  }
  identify(argv[1]);
} catch (const greyfit::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
