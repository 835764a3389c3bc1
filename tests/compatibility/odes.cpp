// Differential equations and the oscillator.
#include <greyfit/greyfit.hpp>
#include <numbers>

#include "expect.hpp"

namespace odes_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// x' = input - rate x, seen together with the time since the start.
struct Tank {
  static constexpr int states = 1;
  static constexpr int outputs = 2;
  static auto parameters() { return std::to_array<Parameter>({{.name = "rate", .value = 1}}); }
  static auto initial_state() { return std::to_array<Parameter>({{.name = "level"}}); }
  void derivative(const auto& at, auto& rate) const {
    rate[0] = at.input[0] - at.parameters[0] * at.state[0];
  }
  void output(const auto& at, auto& measured) const {
    measured[0] = at.state[0];
    measured[1] = at.state[0] * at.elapsed;
  }
};

// x' = rate t, for double alone.
struct Ramp {
  static constexpr int states = 1;
  static constexpr bool differentiable = false;
  static std::vector<Parameter> parameters() { return {{.name = "rate", .value = 1}}; }
  template <typename State, typename Parameters>
  void derivative(const OdePoint<State, Parameters>& at, std::array<double, 1>& rate) const {
    const InputValues& input = at.input;
    rate[0] = input.size() == 0 ? at.parameters[0] * at.time : missing;
  }
  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};
static_assert(OdeSystem<Tank> && OdeSystem<Ramp> && Model<OdeModel<Tank>>);

void simulate() {
  const Experiment run{.axis = time_range(0, 0.05, 2), .inputs = MatrixXd::Ones(41, 1)};
  const Eigen::Vector2d truth(2, 0);
  const double last = (1 - std::exp(-4.0)) / 2;
  for (const Interpolation interpolation :
       {Interpolation::hold, Interpolation::linear, Interpolation::cubic, Interpolation::sinc}) {
    const Integration integration{.steps_per_sample = 0,
                                  .tolerance = 1e-8,
                                  .max_steps = 5000,
                                  .interpolation = interpolation};
    expect_close(predict(OdeModel{Tank{}, integration}, truth, run)(40, 1), 2 * last, 0.01);
  }
  const OdeModel model{Tank{}, {.steps_per_sample = 2}};
  expect(model.integration().steps_per_sample == 2 && model.parameters()[1].name == "level");
  expect(model.system().parameters().size() == 1 && model.outputs() == 2);
  const OdeSolution solution = solve(model, truth, run);
  expect_close(solution(2)[0], last, 1e-5);
  const std::vector<Crossing> half =
      zero_crossings([&](double t) { return solution(t)[0] - 0.25; }, solution.times());
  expect_close(half.at(0).time, std::numbers::ln2 / 2, 1e-5);
  const MatrixXd draws{{2, 0}, {1, 1}};
  const std::vector<MatrixXd> runs = predict_ensemble(model, draws, run, SerialExecutor{});
  expect_close(runs.at(0)(40, 0), last, 1e-4);
  expect_close(runs.at(1)(40, 0), 1, 1e-4);
}

void fit_systems() {
  Experiment run{.axis = time_range(0, 0.1, 2), .inputs = MatrixXd::Ones(21, 1)};
  run.outputs = predict(OdeModel{Tank{}}, Eigen::Vector2d(2, 0.1), run);
  expect_close(LeastSquares{}.estimate(Problem{OdeModel{Tank{}}, run})["rate"].value, 2, 1e-4);

  const Experiment parabola{.axis = Eigen::Vector4d(0, 1, 2, 3),
                            .outputs = Eigen::Vector4d(1, 3, 9, 19)};
  const Estimate fit = LeastSquares{}.estimate(Problem{OdeModel{Ramp{}}, parabola});
  expect_close(fit["rate"].value, 4, 1e-4);
  expect_close(fit["initial_state_1"].value, 1, 1e-4);
}

// What an oscillator does for these values, and for the defaults of its other parameters.
Experiment motion(const Oscillator& oscillator, const std::map<std::string, double>& truth,
                  Experiment run) {
  const OscillatorModel model{oscillator, {.tolerance = 1e-11}};
  const std::vector<Parameter> parameters = model.parameters();
  VectorXd values(parameters.size());
  std::size_t used = 0;
  for (Index k = 0; k < values.size(); ++k) {
    const std::string& name = parameters[k].name;
    used += truth.count(name);
    values[k] = truth.contains(name) ? truth.at(name) : parameters[k].value;
  }
  expect(used == truth.size());
  run.outputs = predict(model, values, run);
  return run;
}

void compose_oscillators() {
  const Experiment second{.axis = time_range(0, 0.5, 1), .inputs = MatrixXd::Ones(3, 1)};
  const Term spring{{.name = "spring", .value = 4}, [](auto q, auto) { return q; }};
  const Term push{{.name = "push", .value = 6}, [](auto q, auto, double t) { return 0.0 * q - t; }};
  expect(spring.coefficient().name == "spring");
  expect_close(motion({.terms = {spring}}, {{"initial_displacement", 1}}, second).outputs(2, 0),
               std::cos(2.0));
  expect_close(motion({.terms = {push}}, {{"initial_velocity", 1}}, second).outputs(2, 0), 2);

  Oscillator body{.terms = {"linear_damping", "quadratic_damping", "cubic_damping",
                            "van_der_pol_damping", "coulomb_friction", "linear_stiffness",
                            "quadratic_stiffness", std::string("cubic_stiffness")},
                  .forcing = Forcing::input,
                  .measured = Measured::acceleration,
                  .displacement_unit = "mm",
                  .mass_unit = "kg",
                  .input_unit = "V"};
  expect(body.parameters()[0].unit == "kg" && body.initial_state()[0].unit == "mm");
  const std::map<std::string, double> pushed{{"mass", 2},
                                             {"input_gain", 8},
                                             {"input_offset", 0.5},
                                             {"output_offset", 1},
                                             {"friction_smoothing", 1e-3}};
  expect_close(motion(body, pushed, second).outputs(2, 0), 3);
  const Oscillator shaken{
      .terms = {"linear_damping"}, .forcing = Forcing::quadrature, .measured = Measured::velocity};
  expect_close(motion(shaken, {{"frequency", 1}, {"cosine", 2}, {"sine", 0}}, second).outputs(2, 0),
               2 * std::sin(1.0));
}

// An oscillator within a system of one's own, which sees its acceleration too.
struct Instrumented : Oscillator {
  static constexpr int outputs = 2;
  void output(const auto& at, auto& seen) const { seen = {at.state[0], acceleration(at)}; }
};

void extend_an_oscillator() {
  // Mass, stiffness, output offset and the initial state.
  VectorXd values(5);
  values << 1, 4, 0, 1, 0;
  const OdeModel model{Instrumented{{.terms = {"linear_stiffness"}}}};
  expect_close(predict(model, values, {.axis = Eigen::Vector2d(0, 1)})(1, 1), -4 * std::cos(2.0));
}

void identify_a_decay() {
  const Oscillator oscillator{.terms = {"linear_damping", "linear_stiffness"},
                              .forcing = Forcing::none,
                              .measured = Measured::displacement};
  Experiment run = motion(
      oscillator, {{"linear_damping", 0.5}, {"linear_stiffness", 30}, {"initial_velocity", 5}},
      {.axis = time_range(0, 0.025, 5)});
  run.outputs += 0.002 * Random(1).normals(run.samples());
  const Problem problem{OscillatorModel{oscillator}, run};
  for (const Estimate& fit :
       {WeakForm{}.estimate(problem), OutputError{.fit = {.tolerance = 1e-6}}.estimate(problem)}) {
    expect_close(fit["linear_damping"].value, 0.5, 0.05);
    expect_close(fit["linear_stiffness"].value, 30, 0.02);
  }
}

void use_zero_crossings() {
  const Oscillator oscillator{.forcing = Forcing::harmonic};
  std::vector<Experiment> runs;
  for (const double amplitude : {1.0, 2.0}) {
    runs.push_back(motion(oscillator,
                          {{"linear_damping", 4},
                           {"quadratic_damping", 2},
                           {"linear_stiffness", 40},
                           {"frequency", 4},
                           {"amplitude", amplitude}},
                          {.axis = time_range(0, 0.01, 4)}));
  }
  Problem problem{OscillatorModel{oscillator}, runs};
  problem.fix("linear_stiffness", 40);
  problem.fix("cubic_stiffness", 0);
  problem.fix("frequency", 4);
  problem.fix("phase", 0);
  for (const CrossingChoice choice :
       {CrossingChoice::steady, CrossingChoice::transient, CrossingChoice::mixed}) {
    const Estimate fit = ZeroCrossing{.crossings = choice, .window = 10}.estimate(problem);
    expect_close(fit["amplitude[2]"].value, 2, 0.01);
    expect_close(fit["linear_damping"].value, 4, 0.01);
  }

  // With w = 1: 6 = 4 * 1 + 2 * 1^2 and 16 = 4 * 2 + 2 * 2^2.
  const double quarter = std::numbers::pi / 2;
  const CrossingData<double> first{
      .force_zero_time = 0, .velocity = 1, .acceleration_zero_time = quarter, .force_rate = -6};
  const CrossingData<double> second{
      .force_zero_time = 0, .velocity = 2, .acceleration_zero_time = quarter, .force_rate = -16};
  const ClosedForm<double> solved = solve_closed_form(first, second, 1.0);
  expect_close(solved.amplitudes[1], 16);
  expect_close(solved.linear_damping, 4);
  expect_close(solved.quadratic_damping, 2);
  expect_close(solved.delta, 2);
  expect(solved.condition_number > 1);
}

const bool listed = enlist("odes", {simulate, fit_systems, compose_oscillators,
                                    extend_an_oscillator, identify_a_decay, use_zero_crossings});

}  // namespace odes_programs
