// Inputs that arrive late, by a time that is a parameter.
#include "greyfit/estimate/least_squares.hpp"
#include "support/catch.hpp"
#include "support/sensitivities.hpp"
#include "support/systems.hpp"

namespace delay_test {

using namespace greyfit;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using testing::sensitivities;
using testing::values;

// x' = rate (late input + prompt input - x), seen together with the late input.
struct Lag {
  static constexpr int states = 1;
  static constexpr int outputs = 2;

  static auto parameters() {
    return std::to_array<Parameter>({{.name = "rate", .value = 1}, {.name = "delay", .lower = 0}});
  }
  void delays(const auto& parameters, auto& delay) const { delay[0] = parameters[1]; }
  void derivative(const auto& at, auto& rate) const {
    rate[0] = at.parameters[0] * (at.input[0] + at.input[1] - at.state[0]);
  }
  void output(const auto& at, auto& measured) const { measured = {at.state[0], at.input[0]}; }
};

// Lag under held inputs, as a sum of step responses.
MatrixXd stepped(const VectorXd& p, const Experiment& run) {
  MatrixXd response = MatrixXd::Zero(run.samples(), 2);
  for (Index i = 0; i < run.samples(); ++i) {
    response(i, 0) = p[2] * std::exp(-p[0] * run.axis[i]);
    for (Index row = 0; row < run.samples(); ++row) {
      for (const Index input : {0, 1}) {
        const double rise = run.inputs(row, input) - (row > 0 ? run.inputs(row - 1, input) : 0);
        const double arrival = run.axis[row] + (row > 0 && input == 0 ? p[1] : 0);
        const double since = run.axis[i] - std::max(arrival, 0.0);
        response(i, 0) -= since >= 0 ? rise * std::expm1(-p[0] * since) : 0;
        response(i, 1) += since >= 0 && input == 0 ? rise : 0;
      }
    }
  }
  return response;
}

Experiment random_run(Index samples) {
  Experiment run{.axis = VectorXd::LinSpaced(samples, 0, 0.125 * static_cast<double>(samples - 1))};
  run.inputs = Random(5).normals(2 * samples).reshaped(samples, 2);
  return run;
}

TEST_CASE("a held input with any delay gives the sum of its step responses") {
  const Experiment run = random_run(40);
  const Integration options =
      GENERATE(Integration{.interpolation = Interpolation::hold},
               Integration{.steps_per_sample = 4, .interpolation = Interpolation::hold});
  const OdeModel model{Lag{}, options};
  const auto exact = [&](const VectorXd& p) { return stepped(p, run); };
  for (const double delay : {0.01, 0.3, 3.21, -0.2}) {
    const VectorXd p = values({2, delay, 0.5});
    INFO(delay);
    CHECK(testing::error_against(sensitivities(model, p, run, 3), p, exact) < 1e-6);
  }
  INFO("at 0 and on a sample, the derivative is that for a longer delay");
  for (const double delay : {0.0, 0.25, 100.0}) {
    const MatrixXd given = sensitivities(model, values({2, delay, 0.5}), run, 2);
    const MatrixXd here = exact(values({2, delay, 0.5}));
    const VectorXd slope = (exact(values({2, delay + 1e-8, 0.5})) - here).col(0) / 1e-8;
    CHECK((given.col(2) - here.reshaped()).norm() < 1e-7);
    CHECK((given.col(1).head(40) - slope).norm() <= 1e-6 * slope.norm());
  }
}

TEST_CASE("derivatives by the delay of a smooth input agree with differences") {
  const OdeModel model{Lag{},
                       {.interpolation = GENERATE(Interpolation::linear, Interpolation::cubic,
                                                  Interpolation::sinc)}};
  const VectorXd p = values({GENERATE(2.0, 1e6), 0.3, 0.5});
  INFO(p[0]);
  const MatrixXd given = sensitivities(model, p, random_run(40), 2);
  const auto fine = [&](const VectorXd& x) {
    Integration options = model.integration();
    options.tolerance = 1e-13;
    return predict(OdeModel{Lag{}, options}, values({p[0], x[0], p[2]}), random_run(40));
  };
  CHECK(testing::error_against(given.rightCols(2), values({0.3}), fine) < 1e-6);
}

TEST_CASE("a delay that is no multiple of the sample interval is recovered from 0") {
  Experiment run = random_run(300);
  const double delay = GENERATE(0.043, 0.333);
  run.outputs = stepped(values({2, delay, 0}), run);
  run.outputs.col(0) = testing::with_noise(run.outputs.col(0), 0.01, 2);
  run.weights = Eigen::RowVector2d(1, 0).replicate(run.samples(), 1);
  const Estimate fit = LeastSquares{}.estimate(
      Problem{OdeModel{Lag{}, {.interpolation = Interpolation::hold}}, run});
  CHECK(fit.verdict == Verdict::good);
  CHECK_THAT(fit["delay"].value, WithinAbs(delay, 4 * fit["delay"].sd));
  CHECK(fit["delay"].sd < 0.001);
}

TEST_CASE("a delay of an input that is not there is refused") {
  CHECK_THROWS_WITH(predict(OdeModel{Lag{}}, values({1, 0, 0}), {.axis = time_range(0, 1, 3)}),
                    Says("input[0], but the experiment has 0"));
}

}  // namespace delay_test
