// Forces that depend on the time, the time of the initial state, and stray time stamps.
#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/ode/ensemble.hpp"
#include "greyfit/ode/solution.hpp"
#include "support/catch.hpp"
#include "support/systems.hpp"

namespace timing_test {

using namespace greyfit;
using testing::values;

struct Tapped {
  static constexpr int states = 2;
  std::function<double(double)> force;

  static auto parameters() {
    return std::to_array<Parameter>({{.name = "c"}, {.name = "k"}, {.name = "gain"}});
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [c, k, gain] = at.parameters;
    rate = {at.state[1], gain * force(at.time) - c * at.state[1] - k * at.state[0]};
  }

  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

// Duhamel's integral for c 0.8 and k 40, by the midpoint rule over the span of the force.
Eigen::VectorXd response(const Tapped& system, const Interval& span, const Eigen::VectorXd& time) {
  const double frequency = std::sqrt(40 - 0.16);
  const double step = (span.upper - span.lower) / 400;
  Eigen::VectorXd q = Eigen::VectorXd::Zero(time.size());
  for (int piece = 0; piece < 400; ++piece) {
    const double at = span.lower + (piece + 0.5) * step;
    const Eigen::ArrayXd since = (time.array() - at).max(0);
    q.array() +=
        system.force(at) * step / frequency * (-0.4 * since).exp() * (frequency * since).sin();
  }
  return q;
}

TEST_CASE("a tap that is a function of time is not stepped over") {
  const Tapped system{[](double t) { return std::exp(-std::pow((t - 3) / 0.02, 2)); }};
  const OdeModel model{system};
  const Experiment run{.axis = time_range(0, 0.01, 6)};
  const Eigen::VectorXd expected = response(system, {2.88, 3.12}, run.axis);
  const Eigen::VectorXd truth = values({0.8, 40, 1, 0, 0});
  const Eigen::VectorXd simulated = predict(model, truth, run);
  CHECK_THAT(simulated.maxCoeff(), WithinAbs(0.00507, 1e-5));
  CHECK(simulated.isApprox(expected, 1e-5));
  CHECK(predict_ensemble(model, truth.transpose(), run)[0].isApprox(expected, 1e-5));
  CHECK_THAT(solve(model, truth, run)(4)[0], WithinRel(expected[400], 1e-5));

  INFO("with a gain of 0, only a derivative feels the force");
  const Problem problem{model, Experiment{.axis = run.axis, .outputs = expected}};
  CHECK(problem.jacobian(values({0.8, 40, 0, 0, 0}), 0).col(2).isApprox(expected, 1e-5));
}

TEST_CASE("a pulse of one sample is felt wherever it falls") {
  Random random(GENERATE(range(0, 12)));
  const double shift = GENERATE(0.0, 0.005, 0.0037);
  const double start = 0.01 * std::floor(random.uniform(1, 500)) + shift;
  const bool square = random.uniform() < 0.5;
  const Tapped system{[=](double t) {
    const double phase = (t - start) / 0.01;
    return phase <= 0 || phase >= 1 ? 0 : square ? 1 : std::sin(std::numbers::pi * phase);
  }};
  const Experiment run{.axis = time_range(0, 0.01, 6)};
  const double released = random.uniform() < 0.5 ? 0 : 1e-3;
  const Eigen::VectorXd expected = response(system, {start, start + 0.01}, run.axis) +
                                   testing::linear_decay(run.axis, 0.8, 40, released, 0);
  CHECK(predict(OdeModel{system}, values({0.8, 40, 1, released, 0}), run).isApprox(expected, 1e-3));
}

struct Cooling {
  static constexpr int states = 1;
  static auto parameters() { return std::to_array<Parameter>({{.name = "rate", .value = 1}}); }
  static auto initial_state() {
    return std::to_array<Parameter>({{.name = "x", .value = 1, .fixed = true}});
  }
  void derivative(const auto& at, auto& rate) const { rate = {-at.parameters[0] * at.state[0]}; }
  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

TEST_CASE("a known initial state may lie before the first sample") {
  const Index steps = GENERATE(0, 4);
  Experiment run{.axis = time_range(2, 0.05, 8)};
  run.outputs = (-0.5 * run.axis.array()).exp();
  const OdeModel model{Cooling{}, {.steps_per_sample = steps, .initial_time = 0}};
  CHECK_THAT(LeastSquares{}.estimate(Problem{model, run})["rate"].value, WithinRel(0.5, 1e-7));
  CHECK_THAT(solve(model, values({0.5, 1}), run)(1)[0], WithinRel(std::exp(-0.5), 1e-7));

  CHECK_THROWS_WITH(Problem(OdeModel{Cooling{}, {.initial_time = 3}}, run), Says("no later than"));
  run.inputs.setZero(run.samples(), 1);
  CHECK(predict(model, values({0.5, 1}), run).isApprox(run.outputs, 1e-7));
  run.inputs = run.axis;
  CHECK_THROWS_WITH(Problem(model, run), Says("inputs are not known"));
}

TEST_CASE("a stray time stamp is an error that names its row") {
  Experiment run{.axis = time_range(0, 0.02, 4), .outputs = Eigen::VectorXd::Ones(201)};
  const Integration fixed{.steps_per_sample = 2};
  CHECK_THROWS_WITH(
      Problem(OdeModel{testing::Duffing{}, {.steps_per_sample = 2, .max_steps = 399}}, run),
      Says("400 fixed steps"));
  run.axis[200] = 10;
  CHECK_NOTHROW(Problem(OdeModel{testing::Duffing{}, fixed}, run));
  run.axis[200] = 40000;
  CHECK_THROWS_WITH(Problem(OdeModel{testing::Duffing{}, fixed}, run), Says("in row 201"));
  CHECK_THROWS_WITH(predict(OdeModel{testing::Duffing{}}, values({0, 30, 0, 1, 0}), run),
                    Says("in row 201"));
}

}  // namespace timing_test
