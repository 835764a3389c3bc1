// The paper's example as printed: forcing and damping from four zero crossings, on clean data
// and then with a little noise, beside the default estimator.
#include <iostream>

#include "greyfit/numeric/random.hpp"
#include "greyfit/oscillator/output_error.hpp"
#include "greyfit/oscillator/zero_crossing.hpp"
#include "greyfit/report/format.hpp"
#include "greyfit/report/table.hpp"

using namespace greyfit;

// q'' + 4 v + 2 |v| v + 40 q + 10 q^3 = amplitude cos(4 t) from rest, sampled at 100 Hz.
Problem<OscillatorModel> paper_problem(double noise) {
  const Oscillator oscillator{.forcing = Forcing::harmonic};
  std::vector<Experiment> runs;
  Random random(1);
  for (const double amplitude : {1.0, 2.0}) {
    Eigen::VectorXd truth(11);  // mass, terms, frequency, amplitude, phase, offset, initial state
    truth << 1, 4, 2, 40, 10, 4, amplitude, 0, 0, 0, 0;
    Experiment run{.axis = time_range(0, 0.01, 10)};
    run.outputs = predict(OscillatorModel{oscillator, {.tolerance = 1e-13}}, truth, run);
    run.outputs += noise * std::sqrt(run.outputs.squaredNorm() / 1001) * random.normals(1001);
    runs.push_back(run);
  }
  Problem problem{OscillatorModel{oscillator}, runs};
  problem.fix("linear_stiffness", 40);
  problem.fix("cubic_stiffness", 10);
  problem.fix("frequency", 4);
  problem.fix("phase", 0);
  return problem;
}

int main() {
  Table table{.header = {"", "amplitude[1]", "amplitude[2]", "linear_damping", "quadratic_damping"},
              .rows = {{"truth", "1", "2", "4", "2"}}};
  const auto show = [&](const std::string& label, const Estimate& fit) {
    auto& row = table.rows.emplace_back(1, label);
    for (std::size_t column = 1; column < table.header.size(); ++column) {
      row.push_back(format_number(fit[table.header[column]].value, 8));
    }
  };
  const auto clean = paper_problem(0);
  show("steady crossings", ZeroCrossing{CrossingChoice::steady}.estimate(clean));
  show("transient crossings", ZeroCrossing{CrossingChoice::transient}.estimate(clean));
  show("mixed crossings", ZeroCrossing{CrossingChoice::mixed}.estimate(clean));
  const auto noisy = paper_problem(0.001);
  show("0.1% noise, steady crossings", ZeroCrossing{}.estimate(noisy));
  show("0.1% noise, output error", OutputError{}.estimate(noisy));
  std::cout << table;
}
