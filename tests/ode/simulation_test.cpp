#include <numbers>

#include "greyfit/ode/ensemble.hpp"
#include "greyfit/ode/solution.hpp"
#include "greyfit/signal/zero_crossings.hpp"
#include "support/conformance.hpp"
#include "support/systems.hpp"

namespace simulation_test {

using namespace greyfit;
using testing::Duffing;
using testing::linear_decay;
using testing::values;

// x' = f(x, t, u) for any f, without derivatives.
struct Scalar {
  static constexpr int states = 1;
  static constexpr int outputs = 2;
  static constexpr bool differentiable = false;
  std::function<double(double, double, double)> rate_of;

  static auto parameters() { return std::to_array<Parameter>({{.name = "gain", .value = 1}}); }
  static double input(const auto& at) { return at.input.size() > 0 ? at.input[0] : 0.0; }
  void derivative(const auto& at, auto& rate) const {
    rate[0] = at.parameters[0] * rate_of(at.state[0], at.time, input(at));
  }
  void output(const auto& at, auto& measured) const { measured = {at.state[0], input(at)}; }
};

// q'' = -q - c sign(v) |v|^n - sum of w[j] sin(j t): a run-time list longer than any dual.
struct PowerDamped {
  static constexpr int states = 2;

  static auto parameters() {
    std::vector<Parameter> list{{.name = "c", .value = 0.3}, {.name = "n", .value = 1.5}};
    for (int j = 2; j < 16; ++j) {
      list.push_back({.name = "w" + std::to_string(j), .value = 0.01});
    }
    return list;
  }
  static auto initial_state() { return Duffing::initial_state(); }
  void derivative(const auto& at, auto& rate) const {
    const auto& [q, v] = at.state;
    rate = {v, -q - at.parameters[0] * copysign(pow(abs(v), at.parameters[1]), v)};
    for (int j = 2; j < 16; ++j) {
      rate[1] -= at.parameters[j] * std::sin(j * at.time);
    }
  }
  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

Experiment blank(const Eigen::VectorXd& time, Index outputs = 1) {
  return {.axis = time, .outputs = Eigen::MatrixXd::Zero(time.size(), outputs)};
}

TEST_CASE("adaptive steps match the closed form in any units") {
  const double size = GENERATE(1e-12, 1.0, 1e9);
  const double pace = GENERATE(1e-3, 1.0, 1e4);
  const Eigen::VectorXd time = time_range(0, 0.37, 10) / pace;
  const double c = 0.5 * pace;
  const double k = 30 * pace * pace;
  const Eigen::MatrixXd q =
      predict(OdeModel{Duffing{}}, values({c, k, 0, size, 0}), {.axis = time});
  CHECK((q - linear_decay(time, c, k, size, 0)).cwiseAbs().maxCoeff() < 2e-8 * size);
}

TEST_CASE("fixed steps are of fourth order and keep their length across a gap") {
  Eigen::VectorXd time = time_range(0, 0.05, 4);
  time.tail(30).array() += 1.0;
  const auto error = [&](Index steps) {
    const OdeModel model{Duffing{}, {.steps_per_sample = steps}};
    return (predict(model, values({0.5, 30, 0, 1, 0}), {.axis = time}) -
            linear_decay(time, 0.5, 30, 1, 0))
        .norm();
  };
  CHECK(error(2) < 1e-3);
  CHECK_THAT(error(2) / error(4), WithinRel(16.0, 0.05));
}

TEST_CASE("OdeModel conforms") {
  Experiment experiment = blank(time_range(0, 0.05, 3));
  testing::check_model(OdeModel{Duffing{}, {.tolerance = 1e-12}}, experiment);
  experiment.inputs = experiment.axis.array().sin();
  const Interpolation kind = GENERATE(Interpolation::hold, Interpolation::linear,
                                      Interpolation::cubic, Interpolation::sinc);
  testing::check_model(OdeModel{Duffing{}, {.steps_per_sample = 2, .interpolation = kind}},
                       experiment);
  experiment.outputs = Eigen::MatrixXd::Zero(experiment.samples(), 2);
  testing::check_model(OdeModel{Scalar{[](double x, double, double u) { return u - x; }},
                                {.steps_per_sample = 1, .interpolation = kind}},
                       experiment);
}

TEST_CASE("the Jacobian of a system at rest is under error control") {
  const Eigen::VectorXd time = time_range(0, 2.5, 10);
  const Problem problem{OdeModel{Duffing{}}, blank(time)};
  const Eigen::MatrixXd jacobian = problem.jacobian(values({0.5, 30, 0, 0, 0}), 0);
  CHECK((jacobian.col(3) - linear_decay(time, 0.5, 30, 1, 0)).norm() < 1e-7);
  CHECK((jacobian.col(4) - linear_decay(time, 0.5, 30, 0, 1)).norm() < 1e-7);
}

TEST_CASE("power-law damping released from rest has finite derivatives") {
  const Index steps = GENERATE(0, 4);
  testing::check_model(OdeModel{PowerDamped{}, {.steps_per_sample = steps, .tolerance = 1e-12}},
                       blank(time_range(0, 0.1, 2.5)));
}

TEST_CASE("outputs come at exactly the times asked and nothing is called beyond") {
  const Index steps = GENERATE(0, 3);
  for (const auto& [step, last, count] : {std::tuple(0.2, 1.0, 6), std::tuple(0.1, 0.3, 4)}) {
    const Eigen::VectorXd time = time_range(0, step, last);
    REQUIRE(time.size() == count);
    const Scalar ramp{[end = last](double, double t, double) {
      return t < 0 || t > end ? throw std::out_of_range("outside the record") : t;
    }};
    const Eigen::MatrixXd x =
        predict(OdeModel{ramp, {.steps_per_sample = steps}}, values({1, 0}), {.axis = time});
    REQUIRE(x.rows() == count);
    CHECK((x.col(0) - time.cwiseAbs2() / 2).norm() < 1e-12);
  }
}

TEST_CASE("blow-up and sticking with no event fail clearly") {
  const auto run = [](const Scalar& system, Index steps = 0) {
    return predict(OdeModel{system, {.steps_per_sample = steps}}, values({1, 1}),
                   {.axis = time_range(0, 0.1, 2)});
  };
  const Scalar explosive{[](double x, double, double) { return x * x; }};
  CHECK_THROWS_AS(run(explosive), EvaluationError);
  CHECK_THROWS_WITH(run(explosive), Says("blows up"));
  CHECK_THROWS_WITH(run(explosive, 4), Says("blew up"));
  CHECK_THROWS_WITH(run({[](double x, double, double) { return x > 0 ? -1.0 : 1.0; }}),
                    Says("sticks"));
}

TEST_CASE("each interpolation integrates what it should") {
  const Index steps = GENERATE(0, 4);
  const auto integrate = [&](const Eigen::VectorXd& time, const Eigen::VectorXd& input,
                             Interpolation kind) {
    const OdeModel model{Scalar{[](double, double, double u) { return u; }},
                         {.steps_per_sample = steps, .interpolation = kind}};
    const Eigen::MatrixXd both = predict(model, values({1, 0}), {.axis = time, .inputs = input});
    CHECK((both.col(1) - input).norm() < 1e-12);
    return Eigen::VectorXd(both.col(0));
  };
  const Eigen::VectorXd uneven = values({0, 0.5, 0.7, 1.4, 2});
  const Eigen::VectorXd cube = uneven.array().cube();
  CHECK_THAT(integrate(uneven, uneven, Interpolation::hold)[4],
             WithinAbs(0.1 + 0.49 + 0.84, 1e-12));
  CHECK_THAT(integrate(uneven, uneven, Interpolation::linear)[4], WithinAbs(2.0, 1e-12));
  CHECK_THAT(integrate(uneven, cube, Interpolation::cubic)[4], WithinAbs(4.0, 1e-12));
  CHECK_THROWS_WITH(integrate(uneven, cube, Interpolation::sinc), Says("resample"));

  const double omega = 0.8 * std::numbers::pi;
  const Eigen::VectorXd even = time_range(0, 1, 200);
  const Eigen::VectorXd wave = (omega * even.array()).cos();
  const Eigen::VectorXd x = integrate(even, wave, Interpolation::sinc);
  CHECK_THAT(omega * (x[101] - x[99]),
             WithinRel(std::sin(101 * omega) - std::sin(99 * omega), 1e-3));
}

TEST_CASE("a dense solution gives the zero crossings of the closed form") {
  const OdeSolution solution = solve(OdeModel{Duffing{}, {.tolerance = 1e-12}},
                                     values({0, 4, 0, 1, 0}), {.axis = Eigen::Vector2d(5, 15)});
  const auto falls = zero_crossings([&](double t) { return solution(t)[0]; }, solution.times(),
                                    {.direction = Direction::falling});
  REQUIRE(falls.size() == 3);
  CHECK_THAT(falls[2].time, WithinAbs(5 + 2.25 * std::numbers::pi, 1e-10));
  CHECK_THROWS_WITH(solution(15.1), Says("no state at 15.1"));
}

TEST_CASE("an ensemble agrees with its runs one by one and marks those that fail") {
  const OdeModel model{Duffing{}, {.steps_per_sample = GENERATE(0, 2)}};
  const Experiment experiment{.axis = time_range(0, 0.02, 3)};
  Random random(1);
  Eigen::MatrixXd draws(37, 5);
  for (Index run = 0; run < draws.rows(); ++run) {
    draws.row(run) << random.uniform(), random.uniform(10, 50), run == 3 ? -500 : 5, 1, 0;
  }
  const auto runs = predict_ensemble(model, draws, experiment, ThreadExecutor{2});
  REQUIRE(runs.size() == 37);
  CHECK(runs[3].array().isNaN().all());
  for (const Index run : {0, 2, 4, 17, 36}) {
    CHECK((runs[run] - predict(model, draws.row(run), experiment)).norm() < 1e-6);
  }
}

TEST_CASE("malformed simulations name their fault") {
  const OdeModel model{Duffing{}};
  CHECK_THROWS_WITH(Problem(model, blank(values({0, 1, 0.5}))), Says("runs backwards in row 3"));
  CHECK_THROWS_WITH(Problem(model, blank(values({0, 1}), 2)), Says("the model predicts 1"));
  CHECK_THROWS_WITH(time_range(0, 0, 1), Says("steps of 0"));
}

}  // namespace simulation_test
