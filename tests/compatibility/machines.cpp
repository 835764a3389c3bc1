// Events, delays, shooting and filters, which came with release 0.2.
#include <greyfit/greyfit.hpp>

#include "expect.hpp"

namespace machine_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::VectorXd;

// A ball under a late push, with a gauge that rises until it meets its stop.
struct Ball {
  static constexpr int states = 3;
  static constexpr int outputs = 2;
  static constexpr int events = 1;

  static auto parameters() { return std::to_array<Parameter>({{"restitution"}, {"lag"}}); }
  void conditions(const auto& at, auto& value) const { value[0] = at.state[0]; }
  void reset(Index, const auto& at, auto& state) const { state[1] *= -at.parameters[0]; }
  void limits(const auto&, auto&, auto& upper) const { upper[2] = 0.5; }
  void delays(const auto& parameters, auto& delay) const { delay[0] = parameters[1]; }
  void derivative(const auto& at, auto& rate) const { rate = {at.state[1], at.input[0], 1.0}; }
  void output(const auto& at, auto& measured) const {
    measured = {at.state[0], at.held[2] * at.side[0]};
  }
};

void bounce() {
  const OdeModel model{Ball{}, {.initial_time = 0, .integrator = Integrator::dormand_prince}};
  const VectorXd values{{0.5, 0.1, 1, 0, 0}};
  const Experiment run{.axis = Eigen::Vector2d(0.25, 1.5), .inputs = Eigen::Vector2d(-2, -2)};
  const Eigen::MatrixXd measured = predict(model, values, run);
  expect_close(measured(1, 0), 0.25, 1e-5);
  expect(measured(0, 1) == 0 && measured(1, 1) == 1);
  expect(!model.smooth({values.data(), 5}));
}

struct Cooling {
  static constexpr int states = 1;
  static auto parameters() {
    return std::to_array<Parameter>({{.name = "rate", .value = 1, .log_scale = true}});
  }
  void derivative(const auto& at, auto& rate) const { rate[0] = -at.parameters[0] * at.state[0]; }
  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

struct FromItsRate : Cooling {
  static constexpr bool lanes = true;
  void initialise(const auto& parameters, auto& state) const { state[0] = 1.5 * parameters[0]; }
};

Experiment cooled(double step) {
  Experiment run{.axis = time_range(0, step, 2)};
  run.outputs = 3 * (-2 * run.axis.array()).exp();
  run.outputs += 0.001 * Random(1).normals(run.samples());
  return run;
}

void fit_and_validate() {
  const Experiment run = cooled(0.002);
  const Problem problem{OdeModel{FromItsRate{}}, run};
  const Estimate fit = LeastSquares{.noise_per_experiment = false}.estimate(problem);
  expect_close(fit["rate"].value, 2, 0.01);
  expect(fit.horizon == 0 && fit.noise_factors.size() == 0);
  const Objective fitted = as_fitted(problem, fit);
  expect_close(fitted.prediction(fitted.values(), 0)[0], 3, 0.01);
  const Score score = validate(problem.model(), fit, run, {.horizon = 500});
  expect(score.horizon == 500 && score.outputs.empty() && score.rmse < 0.002);
  const OdeModel implicit{Cooling{}, {.integrator = Integrator::radau}};
  expect_close(predict(implicit, Eigen::Vector2d(2, 3), cooled(1))(1, 0), 3 * std::exp(-2.0));
}

void filter() {
  const Experiment run = cooled(0.05);
  const Problem problem{OdeModel{Cooling{}}, run};
  const PredictionError estimator{
      .disturbances = {Disturbance{.state = 0, .size = 1e-3, .read_by = {}}},
      .max_iterations = 100,
      .starts = 1,
      .seed = 0,
      .executor = {},
      .progress = {}};
  const FilterEstimate fit = estimator.estimate(problem);
  expect_close(fit["rate"].value, 2, 0.01);
  expect(fit.steps_per_sample > 0 && fit["process_noise_1"].fixed);
  expect(fit["measurement_noise_1"].value < 0.002);
  [[maybe_unused]] const Density posterior = estimator.density(problem, fit);

  FilterValues values = filter_values(problem.model(), fit, 0);
  expect(filter_log_likelihood(problem.model(), values, run) > 100);
  const Smoothed motion = smooth_states(problem.model(), values, run);
  expect(motion.states.sd(5, 0) < 0.002 && motion.outputs.mean(0, 0) > 2.9);
  const NormalBand ahead = forecast(problem.model(), values, run, 10);
  expect_close(ahead.mean(20, 0), 3 * std::exp(-2.0), 0.05);

  values = {.model = Eigen::Vector2d(1.8, 3),
            .process_noise = VectorXd::Zero(1),
            .measurement_noise = VectorXd::Constant(1, 1e-3),
            .initial_sd = VectorXd::Ones(1),
            .feedthrough = {}};
  KalmanFilter live{problem.model(), values,
                    Tracking{.interval = 0.05,
                             .tracked = {TrackedParameter{.name = "rate", .sd = 0.5, .drift = 0}}}};
  for (Index i = 0; i < run.samples(); ++i) {
    live.step(run.axis[i], {}, {&run.outputs(i, 0), 1});
  }
  const Uncertain rate = live.parameter("rate");
  expect_close(rate.value, 2, 0.02);
  expect(rate.sd < 0.01 && live.state(0).value < 0.1 && live.innovations().size() == 1);
  expect(live.log_likelihood() > 0 && KalmanFilter::most_inputs > 0);
}

const bool listed = enlist("machines", {bounce, fit_and_validate, filter});

}  // namespace machine_programs
