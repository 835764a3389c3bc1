// Switches, resets and limits, against closed forms and careful differences.
#include <numbers>

#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/ode/ensemble.hpp"
#include "greyfit/ode/solution.hpp"
#include "support/catch.hpp"
#include "support/sensitivities.hpp"
#include "support/systems.hpp"

namespace events_test {

using namespace greyfit;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using testing::error_against;
using testing::error_against_differences;
using testing::sensitivities;
using testing::values;

std::vector<Parameter> named(std::initializer_list<const char*> names) {
  std::vector<Parameter> list;
  for (const char* name : names) {
    list.push_back({.name = name});
  }
  return list;
}

// A ball on a table at the height floor + stroke sin(7 t).
struct Ball {
  static constexpr int states = 2;
  static constexpr int events = 1;

  static auto parameters() { return named({"gravity", "restitution", "floor", "stroke"}); }
  void derivative(const auto& at, auto& rate) const { rate = {at.state[1], -at.parameters[0]}; }
  void conditions(const auto& at, auto& value) const {
    value[0] = at.state[0] - at.parameters[2] - at.parameters[3] * sin(7 * at.time);
  }
  void reset(Index /*event*/, const auto& at, auto& state) const {
    const auto table = 7 * at.parameters[3] * cos(7 * at.time);
    state[1] = table - at.parameters[1] * (at.state[1] - table);
  }
  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

// The height over a still table and its derivatives, laid out as by sensitivities().
MatrixXd bounces(const VectorXd& given, const VectorXd& time) {
  std::array<Dual<6>, 6> p;
  for (Index k = 0; k < 6; ++k) {
    p[k] = Dual<6>::variable(given[k], k);
  }
  const auto& [gravity, restitution, floor, stroke, start, rise] = p;
  MatrixXd all(time.size(), 7);
  for (Index i = 0; i < time.size(); ++i) {
    Dual<6> speed = sqrt(rise * rise + 2 * gravity * (start - floor));
    Dual<6> since = time[i] + (speed - rise) / gravity;
    for (; since > 2 * speed / gravity && speed > 1e-12; speed *= restitution) {
      since -= 2 * speed / gravity;
    }
    const Dual<6> height = floor + max(0.0, since * (speed - gravity * since / 2));
    all.row(i) << Eigen::Map<const Eigen::RowVectorXd>(height.derivatives().data(), 6),
        height.value();
  }
  return all;
}

// A mass on a spring, with dry friction against a belt and a force from the input.
struct Block {
  static constexpr int states = 2;
  static constexpr int outputs = 2;
  static constexpr int events = 1;

  static auto parameters() { return named({"stiffness", "friction", "belt", "weakening"}); }
  static auto acceleration(const auto& at) {
    const auto& p = at.parameters;
    const auto slip = at.state[1] - p[2];
    const double force = at.input.size() > 0 ? at.input[0] : 0.0;
    return force - p[0] * at.state[0] - p[1] * (1 + p[3] * exp(-25 * slip * slip)) * at.side[0];
  }
  void derivative(const auto& at, auto& rate) const { rate = {at.state[1], acceleration(at)}; }
  void conditions(const auto& at, auto& value) const { value[0] = at.state[1] - at.parameters[2]; }
  void output(const auto& at, auto& measured) const { measured = {at.state[0], acceleration(at)}; }
};

// Block, released from rest on a still belt: half cycles about centres that alternate.
MatrixXd swings(double stiffness, double friction, double start, const VectorXd& time) {
  const double frequency = std::sqrt(stiffness);
  const double reach = friction / stiffness;
  MatrixXd motion(time.size(), 2);
  for (Index i = 0; i < time.size(); ++i) {
    double turn = start;
    double phase = frequency * time[i];
    for (; phase > std::numbers::pi && std::abs(turn) > reach; phase -= std::numbers::pi) {
      turn = 2 * std::copysign(reach, turn) - turn;
    }
    const double swing = std::abs(turn) > reach ? turn - std::copysign(reach, turn) : 0;
    motion.row(i) << turn + swing * (std::cos(phase) - 1), -stiffness * swing * std::cos(phase);
  }
  return motion;
}

// Two masses with a spring and dry friction between them, and friction under the first.
struct Stack {
  static constexpr int states = 4;
  static constexpr int outputs = 2;
  static constexpr int events = 2;

  static auto parameters() { return named({"ground", "between", "stiffness", "force"}); }
  void derivative(const auto& at, auto& rate) const {
    const auto& p = at.parameters;
    const auto& [q1, q2, v1, v2] = at.state;
    const auto coupling = p[2] * (q2 - q1) + p[1] * at.side[1];
    rate = {v1, v2, coupling - p[0] * at.side[0] + p[3] * sin(at.time), -2 * coupling};
  }
  void conditions(const auto& at, auto& value) const {
    value = {at.state[2], at.state[3] - at.state[2]};
  }
  void output(const auto& at, auto& measured) const { measured = {at.state[0], at.state[1]}; }
};

// A mass in a clearance, between walls with a preload; a push starts at a fitted instant.
struct Clearance {
  static constexpr int states = 2;
  static constexpr int events = 3;

  static auto parameters() { return named({"gap", "stiffness", "preload", "instant", "push"}); }
  void derivative(const auto& at, auto& rate) const {
    const auto& p = at.parameters;
    const auto& [q, v] = at.state;
    rate = {v, at.side[2] > 0 ? p[4] : 0.0};
    if (at.side[0] > 0) {
      rate[1] -= p[1] * (q - p[0]) + p[2];
    }
    if (at.side[1] < 0) {
      rate[1] -= p[1] * (q + p[0]) - p[2];
    }
  }
  void conditions(const auto& at, auto& value) const {
    const auto& p = at.parameters;
    value = {at.state[0] - p[0], at.state[0] + p[0], at.time - p[3]};
  }
  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

// A tank that drains by Torricelli's law, and what it has spilt.
struct Tank {
  static constexpr int states = 2;
  static constexpr int outputs = 2;

  static auto parameters() { return named({"pump", "drain", "brim"}); }
  void limits(const auto& parameters, auto& lower, auto& upper) const {
    lower[0] = 0;
    upper[0] = parameters[2];
  }
  void derivative(const auto& at, auto& rate) const {
    const auto net = at.parameters[0] * at.input[0] - at.parameters[1] * sqrt(at.state[0]);
    rate = {net, at.held[0] > 0 ? net : 0.0};
  }
  void output(const auto& at, auto& measured) const { measured = at.state; }
};

// q'' = -sign(q) - damping v switches ever faster, and never slides. With `echo`, each of two
// resets sets off the other.
struct Relay {
  static constexpr int states = 2;
  static constexpr int events = 2;
  static constexpr bool differentiable = false;
  bool echo = false;
  Index side = 0;

  static auto parameters() { return named({"damping"}); }
  void derivative(const auto& at, auto& rate) const {
    rate = {at.state[1], -at.side[side] - at.parameters[0] * at.state[1]};
  }
  void conditions(const auto& at, auto& value) const { value = at.state; }
  void reset(Index event, const auto& /*at*/, auto& state) const {
    if (echo) {
      state = {event == 0 ? 1.0 : -1.0, event == 0 ? -1.0 : 1.0};
    }
  }
  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

Integration any_integration() {
  return GENERATE(Integration{}, Integration{.steps_per_sample = 8},
                  Integration{.integrator = Integrator::radau});
}

TEST_CASE("a ball bounces and comes to rest as the closed form says") {
  const OdeModel model{Ball{}, any_integration()};
  const double restitution = GENERATE(0.05, 0.6, 0.9);
  const Experiment run{.axis = time_range(0, GENERATE(0.037, 1.9), 10)};
  const VectorXd p = values({9.81, restitution, 0.4, 0, 1.3, 0.5});
  MatrixXd error = sensitivities(model, p, run, 6) - bounces(p, run.axis);
  error.col(3).setZero();  // The closed form has no stroke.
  INFO(restitution << " " << run.samples() << " " << error.cwiseAbs().colwise().maxCoeff());
  CHECK(error.cwiseAbs().maxCoeff() < 1e-6);
  CHECK(error.col(6).cwiseAbs().maxCoeff() < 1e-9);
}

TEST_CASE("a ball at rest does not sink however finely it is sampled") {
  const Experiment run{.axis = time_range(0, 2e-5, 0.05)};
  const MatrixXd height = predict(OdeModel{Ball{}}, values({9.81, 0.5, 3, 0, 3.0001, 0}), run);
  CHECK((height.bottomRows(1000).array() - 3).abs().maxCoeff() < 1e-12);
}

TEST_CASE("a ball rides a shaken table and leaves it when that falls faster") {
  const OdeModel model{Ball{}};
  const Experiment run{.axis = time_range(0, 0.0173, 4)};
  const double restitution = GENERATE(0.0, 0.3);
  const VectorXd wave = (7 * run.axis).array().sin();
  const MatrixXd gentle = predict(model, values({9.81, restitution, 0, 0.1, 0, 0.7}), run);
  CHECK((gentle - 0.1 * wave).cwiseAbs().maxCoeff() < 1e-8);

  const VectorXd p = values({9.81, restitution + 0.01, 0.2, 0.24, 0.5, 0.1});
  const VectorXd height = predict(model, p, run) - 0.24 * wave;
  CHECK(height.minCoeff() > 0.2 - 1e-8);
  CHECK(height.tail(60).maxCoeff() > 0.205);
  CHECK(height.tail(60).minCoeff() < 0.2 + 1e-8);
  CHECK(error_against_differences(model, p, run, 6, 1e-4) < 1e-6);
}

TEST_CASE("dry friction sticks where the closed form does and does not creep") {
  const OdeModel model{Block{}, any_integration()};
  const Experiment run{.axis = time_range(0, 0.031, 9)};
  const MatrixXd given = sensitivities(model, values({16, 1.5, 0, 0, 1.1, 0}), run, 5);
  const auto exact = [&](const VectorXd& x) { return swings(x[0], x[1], x[2], run.axis); };
  CHECK(error_against(given(Eigen::all, std::array{0, 1, 4, 5}), values({16, 1.5, 1.1}), exact) <
        1e-6);
  const Index last = run.samples() - 1;
  CHECK_THAT(given(last, 5), WithinAbs(given(last - 50, 5), 1e-13));
  CHECK(given(2 * last + 1, 5) == 0);
}

TEST_CASE("dry friction follows the closed form in any units") {
  Random random(3);
  for (int trial = 0; trial < 40; ++trial) {
    const double size = std::pow(10, random.uniform(-9, 6));
    const double pace = std::pow(10, random.uniform(-3, 4));
    const double friction = random.uniform(0.02, 1.2) * size * pace * pace;
    const VectorXd time = time_range(0, std::pow(10, random.uniform(-1.5, 1)), 90) / pace;
    const double start = random.uniform() < 0.5 ? size : -size;
    const MatrixXd motion =
        predict(OdeModel{Block{}}, values({pace * pace, friction, 0, 0, start, 0}), {.axis = time});
    INFO(trial);
    CHECK((motion - swings(pace * pace, friction, start, time)).col(0).cwiseAbs().maxCoeff() <
          1e-7 * size);
  }
}

TEST_CASE("derivatives pass through stick and slip") {
  Experiment run{.axis = time_range(0, 0.043, 12)};
  SECTION("on a belt with a higher friction at rest") {
    const OdeModel model{Block{}, any_integration()};
    // Short steps, since the acceleration has a kink right beside one sample.
    CHECK(error_against_differences(model, values({9, 2, 0.3, 0.6, 0.1, -0.2}), run, 6, 1e-6) <
          1e-6);
  }
  SECTION("under a sampled force from rest") {
    run.inputs = 3 * (1.3 * run.axis).array().sin();
    const OdeModel model{Block{},
                         {.interpolation = GENERATE(Interpolation::hold, Interpolation::cubic)}};
    CHECK(error_against_differences(model, values({4, 1.7, 0, 0, 0, 0}), run, 2) < 1e-6);
  }
  SECTION("with two contacts that stick together and apart") {
    const OdeModel model{Stack{}};
    const VectorXd p = values({1.1, 0.2, 1.5, 1.6, 0, 0, 0, 0});
    CHECK(predict(model, p, run).topRows(15).cwiseAbs().maxCoeff() == 0);
    CHECK(error_against_differences(model, p, run, 4) < 1e-6);
  }
}

TEST_CASE("rounding error in a contact does not stall the steps") {
  const Integration brief{.max_steps = 3000};
  CHECK(sensitivities(OdeModel{Stack{}, brief},
                      values({0.88583, 0.711952, 4.58832, 2.34614, 0, 0, 0, 0}),
                      {.axis = time_range(0, 0.431241, 5)}, 8)
            .allFinite());
  CHECK(sensitivities(OdeModel{Ball{}, brief}, values({9.81, 0, 0.225921, 0.0453531, 0.604483, 0}),
                      {.axis = time_range(0, 0.170468, 5)}, 6)
            .allFinite());
}

TEST_CASE("derivatives pass through a clearance and a fitted instant") {
  const OdeModel model{Clearance{}, any_integration()};
  const VectorXd p = values({0.2, 50, 1.5, 1.234, 0.7, 0.05, 1});
  CHECK(error_against_differences(model, p, {.axis = time_range(0, 0.029, 5)}, 7) < 1e-6);

  const double instant = GENERATE(0.3, 0.5);  // Between samples, and on one.
  const Experiment run{.axis = time_range(0, 0.25, 2)};
  const auto exact = [&](const VectorXd& x) -> MatrixXd {
    return x[1] / 2 * (run.axis.array() - x[0]).max(0).square();
  };
  const MatrixXd given = sensitivities(model, values({9, 1, 1, instant, 2, 0, 0}), run, 5);
  CHECK(error_against(given.rightCols(3), values({instant, 2}), exact, 1e-7) < 1e-6);
}

TEST_CASE("a contact that begins and ends between two samples is found") {
  const OdeSolution solution = solve(OdeModel{Clearance{}}, values({1, 1e4, 0, -1, -2, 0, 2.001}),
                                     {.axis = Eigen::Vector2d(0, 1.9)});
  // It touches at this speed, and the wall swings it about a centre 2 / 1e4 before itself.
  const double speed = std::sqrt(2.001 * 2.001 - 4);
  const double touch = (2.001 - speed) / 2;
  const double since = 1.9 - touch - 2 * std::atan(speed * 100 / 2) / 100;
  CHECK_THAT(solution(touch)[0], WithinAbs(1, 1e-9));
  CHECK_THAT(solution(1.9)[0], WithinAbs(1 - speed * since - since * since, 1e-7));
}

TEST_CASE("a tank fills to its brim and spills and runs dry") {
  const Integrator integrator = GENERATE(Integrator::automatic, Integrator::radau);
  const OdeModel model{Tank{}, {.interpolation = Interpolation::hold, .integrator = integrator}};
  Experiment run{.axis = time_range(0, 0.25, 15)};
  run.inputs = (run.axis.array() < 5 || run.axis.array() >= 13).cast<double>();
  const VectorXd p = values({2, 0.7, 3, 0.5, 0});
  const MatrixXd motion = predict(model, p, run);
  CHECK(motion.col(0).maxCoeff() == 3);
  CHECK_THAT(motion(19, 1) - motion(15, 1), WithinRel(2 - 0.7 * std::sqrt(3.0), 1e-9));
  CHECK_THAT(motion(28, 0), WithinRel(std::pow(std::sqrt(3.0) - 0.7, 2), 1e-8));
  CHECK_THAT(motion(50, 0), WithinAbs(0, 1e-9));
  CHECK(motion.col(0).minCoeff() >= 0);
  CHECK(motion(60, 0) > 1);
  CHECK(error_against_differences(model, p, run, 4) < 1e-6);
  CHECK(predict(model, values({2, 0.7, 3, 8, 0}), run)(0, 0) == 3);
  CHECK_THROWS_WITH(predict(model, values({2, 0.7, -1, 0, 0}), run), Says("limits of state[0]"));
}

TEST_CASE("chatter and misuse end in clear errors") {
  const Experiment run{.axis = time_range(0, 1, 100)};
  const auto simulate = [&](const Relay& relay, Index steps = 0) {
    return predict(OdeModel{relay, {.steps_per_sample = steps, .max_steps = 5000}},
                   values({1, 1, 0.5}), run);
  };
  CHECK_THROWS_AS(simulate({}), EvaluationError);
  CHECK_THROWS_WITH(simulate({}), Says("chatters"));
  CHECK_THROWS_WITH(simulate({}, 20), Says("chatters"));
  CHECK_THROWS_WITH(simulate({.echo = true}), Says("chatters at t = 0.405"));
  CHECK_THROWS_WITH(simulate({.side = 2}), Says("reads side[2], but there are 2"));
}

TEST_CASE("an ensemble and a fit take a system with events") {
  const OdeModel model{Block{}};
  Experiment run{.axis = time_range(0, 0.02, 8)};
  const MatrixXd exact = swings(16, 1.5, 1.1, run.axis);
  const MatrixXd draws = values({16, 1.5, 0, 0, 1.1, 0}).transpose().replicate(3, 1);
  CHECK((predict_ensemble(model, draws, run)[2] - exact).norm() < 1e-6);

  run.outputs = exact;
  run.outputs.col(0) = testing::with_noise(exact.col(0), 0.01, 1);
  run.weights = Eigen::RowVector2d(1, 0).replicate(run.samples(), 1);
  Problem problem{model, run};
  problem.set_values(values({14, 1, 0, 0, 1, 0}));
  problem.fix("belt", 0);
  problem.fix("weakening", 0);
  const Estimate fit = LeastSquares{}.estimate(problem);
  CHECK(fit.verdict == Verdict::good);
  CHECK_THAT(fit["friction"].value, WithinAbs(1.5, 4 * fit["friction"].sd));
  CHECK(fit["friction"].sd < 0.01);
}

}  // namespace events_test
