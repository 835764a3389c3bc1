#include "greyfit/oscillator/process_noise_fit.hpp"

#include <cmath>
#include <complex>
#include <map>
#include <string>

#include "greyfit/estimate/smoothing.hpp"
#include "greyfit/io/read.hpp"
#include "greyfit/io/to_experiment.hpp"
#include "support/data.hpp"
#include "support/disturbed.hpp"

namespace process_noise_fit_test {

using namespace greyfit;
using testing::ShakenDuffing;

void check_values(const Estimate& fit, const std::map<std::string, double>& truth,
                  Verdict verdict = Verdict::good) {
  INFO(fit.reason);
  CHECK(fit.verdict == verdict);
  for (const auto& [name, value] : truth) {
    INFO(name);
    CHECK_THAT(fit[name].value, WithinAbs(value, 3.5 * fit[name].sd));
  }
  CHECK(fit["linear_stiffness"].sd < 0.1 * truth.at("linear_stiffness"));
}

TEST_CASE("ambient vibration is fitted from any sensor in any unit") {
  const int derivative = GENERATE(0, 1, 2);
  const double unit = GENERATE(1.0, 1e-7);
  const ShakenDuffing rig{.sensor_noise = 0.01 * std::pow(6, derivative), .derivative = derivative};
  Eigen::MatrixXd truth;
  Experiment run = rig.record(derivative, &truth);
  run.outputs = unit * (run.outputs.array() + 3);
  const OscillatorModel model{{.terms = {"linear_damping", "linear_stiffness", "cubic_stiffness"},
                               .measured = static_cast<Measured>(derivative)}};
  const Estimate fit = ProcessNoiseFit{}.estimate(Problem{model, run});
  check_values(fit, {{"linear_damping", rig.damping},
                     {"linear_stiffness", rig.stiffness},
                     {"cubic_stiffness", rig.hardening / (unit * unit)},
                     {"output_offset", 3 * unit},
                     {"process_noise_2", rig.force * unit}});
  const Eigen::VectorXd speed =
      smooth_states(model, filter_values(model, fit), run).states.mean.col(1);
  CHECK((speed / unit - truth.col(1)).norm() < 0.25 * truth.col(1).norm());
}

TEST_CASE("a disturbed linear oscillator has its input offset held") {
  const ShakenDuffing rig{.hardening = 0, .gain = 2, .samples = 600};
  const OscillatorModel model{{.forcing = Forcing::input}};
  const Problem problem{model, rig.record(1)};
  const Estimate fit = ProcessNoiseFit{}.estimate(problem);
  check_values(fit, {{"linear_damping", rig.damping},
                     {"linear_stiffness", rig.stiffness},
                     {"input_gain", rig.gain}});
  CHECK(fit["input_offset"].fixed);
  Density density = ProcessNoiseFit{}.estimator_for(model.system()).density(problem, fit);
  CHECK(density.parameter("input_offset").fixed);
}

TEST_CASE("a disturbed oscillator is fitted under an unknown harmonic force", "[slow]") {
  const ShakenDuffing rig{.hardening = 0, .force = 0.3, .samples = 600};
  Experiment run = rig.record(2);
  const double frequency = 4;
  const std::complex<double> response =
      5.0 / std::complex(rig.stiffness - frequency * frequency, rig.damping * frequency);
  run.outputs.col(0).array() +=
      std::abs(response) * (frequency * run.axis.array() + std::arg(response)).cos();
  const OscillatorModel model{
      {.terms = {"linear_damping", "linear_stiffness"}, .forcing = Forcing::harmonic}};
  check_values(ProcessNoiseFit{}.estimate(Problem{model, run}),
               {{"linear_damping", rig.damping},
                {"linear_stiffness", rig.stiffness},
                {"frequency", frequency}});
}

TEST_CASE("dry friction is told from viscous damping in ambient vibration", "[slow]") {
  const ShakenDuffing rig{.damping = 0.2, .hardening = 0, .samples = 8000, .friction = 0.6};
  const OscillatorModel model{
      {.terms = {"linear_damping", "coulomb_friction", "linear_stiffness"}}};
  const Estimate fit = ProcessNoiseFit{}.estimate(Problem{model, rig.record(GENERATE(1, 2, 3, 4))});
  CHECK(fit["coulomb_friction"].sd < rig.friction / 5);
  check_values(fit,
               {{"linear_damping", rig.damping},
                {"coulomb_friction", rig.friction},
                {"linear_stiffness", rig.stiffness}},
               Verdict::approximate);
}

TEST_CASE("a disturbed record from an accelerometer gives the true coefficients") {
  const Experiment run =
      to_experiment(read_record(testing::source_path("tests/oscillator/disturbed.csv")),
                    {.outputs = {"y"}, .inputs = {"u"}});
  Oscillator oscillator{.forcing = Forcing::input, .measured = Measured::acceleration};
  if (GENERATE(false, true)) {
    oscillator.terms = {"linear_damping", "quadratic_damping", "linear_stiffness"};
  }
  check_values(ProcessNoiseFit{}.estimate(Problem{OscillatorModel{oscillator}, run}),
               {{"linear_damping", 0.8784},
                {"quadratic_damping", 0.0396},
                {"linear_stiffness", 2937.5},
                {"input_gain", 4861.3}});
}

}  // namespace process_noise_fit_test
