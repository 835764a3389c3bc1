#include "greyfit/estimate/background.hpp"

#include <cmath>
#include <complex>
#include <numbers>
#include <span>
#include <vector>

#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace background_test {

using namespace greyfit;

struct Level {
  [[nodiscard]] static std::vector<Parameter> parameters() { return {{.name = "level"}}; }
  static void predict(std::span<const double> values, const Experiment& /*run*/,
                      Eigen::MatrixXd& predicted) {
    predicted.setConstant(values[0]);
  }
};

TEST_CASE("a driven tone finds the mode that a train of steps rings") {
  Random random(GENERATE(1, 2, 3));
  const std::complex<double> pole(-0.8, 2 * std::numbers::pi * 3);
  Experiment run{.axis = time_range(0, 0.01, 10)};
  run.inputs = Eigen::VectorXd::Zero(run.samples());
  run.outputs = 0.01 * random.normals(run.samples());
  for (const Index first : {100, 370, 720}) {  // Each step comes halfway before that sample.
    const double height = random.normal();
    for (Index i = first; i < run.samples(); ++i) {
      const std::complex<double> free = std::exp(pole * (run.axis[i] - run.axis[first] + 0.005));
      run.inputs(i, 0) += height;
      run.outputs(i, 0) += height * (1 - free.real() + pole.real() / pole.imag() * free.imag());
    }
  }
  const WithBackground model{Level{}, {.tones = {{2.95, 1, true}}}};
  Problem problem{model, run};
  const Estimate fit = LeastSquares{}.estimate(problem);
  CHECK_THAT(fit.rmse, WithinRel(0.01, 0.1));
  CHECK_THAT(fit["tone_1_frequency_hz"].value, WithinAbs(3, 4 * fit["tone_1_frequency_hz"].sd));
  CHECK_THAT(fit["tone_1_decay_rate"].value, WithinAbs(0.8, 4 * fit["tone_1_decay_rate"].sd));

  problem.start_from(fit);
  problem.use_differences();
  const Estimate differenced = LeastSquares{}.estimate(problem);
  for (const ParameterEstimate& one : fit.parameters) {
    CHECK_THAT(differenced[one.name].sd, WithinRel(one.sd, 1e-3));
  }

  run.inputs.resize(0, 0);
  CHECK_THROWS_WITH(LeastSquares{}.estimate(Problem{model, run}), Says("with an input"));
}

}  // namespace background_test
