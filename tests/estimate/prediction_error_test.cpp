#include "greyfit/estimate/prediction_error.hpp"

#include <array>
#include <cmath>
#include <ctime>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "greyfit/estimate/hierarchical.hpp"
#include "greyfit/estimate/metropolis.hpp"
#include "greyfit/estimate/smoothing.hpp"
#include "greyfit/io/read.hpp"
#include "greyfit/io/to_experiment.hpp"
#include "greyfit/signal/delay.hpp"
#include "support/data.hpp"
#include "support/disturbed.hpp"

namespace prediction_error_test {

using namespace greyfit;
using testing::ShakenDuffing;
using testing::Spring;
using SpringProblem = Problem<OdeModel<Spring>>;

PredictionError random_force() { return {.disturbances = {{.state = 1}}}; }

SpringProblem problem_for(const std::vector<Experiment>& runs) {
  SpringProblem problem{OdeModel{Spring{}}, runs};
  if (runs.front().inputs.size() == 0) {
    problem.fix("gain", 0);
  }
  return problem;
}

std::map<std::string, double> truth_of(const ShakenDuffing& rig) {
  std::map<std::string, double> truth{{"damping", rig.damping},
                                      {"stiffness", rig.stiffness},
                                      {"hardening", rig.hardening},
                                      {"process_noise_2", rig.force},
                                      {"measurement_noise_1", rig.sensor_noise}};
  if (rig.gain != 0) {
    truth["gain"] = rig.gain;
  }
  return truth;
}

void check_recovers(const Estimate& fit, const ShakenDuffing& rig) {
  INFO(fit.reason);
  CHECK(fit.verdict == Verdict::good);
  for (const auto& [name, value] : truth_of(rig)) {
    INFO(name);
    CHECK_THAT(fit[name].value, WithinAbs(value, 4 * fit[name].sd));
  }
  CHECK(fit["stiffness"].sd < 0.1 * rig.stiffness);
}

TEST_CASE("prediction-error intervals cover the truth with and without an input", "[slow]") {
  constexpr int seeds = 200;
  const ShakenDuffing rig{.gain = GENERATE(0.0, 2.0), .samples = 600};
  std::map<std::string, int> covered;
  int good = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    const Estimate fit = random_force().estimate(problem_for({rig.record(seed)}));
    good += fit.verdict == Verdict::good ? 1 : 0;
    for (const auto& [name, value] : truth_of(rig)) {
      covered[name] += std::abs(fit[name].value - value) < 1.96 * fit[name].sd ? 1 : 0;
    }
  }
  CHECK(good >= 0.97 * seeds);
  for (const auto& [name, count] : covered) {
    INFO(name << " with a gain of " << rig.gain);
    CHECK(count >= 0.88 * seeds);
    CHECK(count <= 0.99 * seeds);
  }
}

TEST_CASE("prediction error takes several runs with uneven times and gaps", "[threads]") {
  const ShakenDuffing rig{.gain = 2, .samples = 700, .interval = 0.025};
  std::vector<Experiment> runs;
  std::vector<Eigen::MatrixXd> states(2);
  Random random(1);
  for (int seed = 0; seed < 2; ++seed) {
    const Experiment whole = rig.record(seed, &states[seed]);
    std::vector<Index> kept{0};
    for (Index row = 1; row < whole.samples(); ++row) {
      if (random.uniform() < 0.6) {
        kept.push_back(row);
      }
    }
    runs.push_back({whole.axis(kept), whole.inputs(kept, 0), whole.outputs(kept, 0)});
    runs.back().outputs.middleRows(100, 20).setConstant(missing);
  }
  const SpringProblem problem = problem_for(runs);
  const FilterEstimate fit = random_force().estimate(problem);
  check_recovers(fit, rig);
  CHECK(fit.has_warning("missing_samples"));
  CHECK(fit.steps_per_sample >= 1);
  const ParameterEstimate& speed = fit["initial_state_2[2]"];
  CHECK_THAT(speed.value, WithinAbs(states[1](0, 1), 4 * speed.sd));
  CHECK(speed.sd < 0.5);
  double sum = 0;
  for (Index run = 0; run < 2; ++run) {
    sum +=
        filter_log_likelihood(problem.model(), filter_values(problem.model(), fit, run), runs[run]);
  }
  CHECK_THAT(fit.log_likelihood, WithinAbs(sum, 0.5));

  const Estimate shared =
      PredictionError{.disturbances = {{.state = 1}}, .executor = ThreadExecutor{2}}.estimate(
          problem);
  CHECK(shared.values() == fit.values());
}

TEST_CASE("by default every state is disturbed and a noise that is absent ends near zero") {
  const ShakenDuffing rig{.gain = 2};
  const Estimate fit =
      PredictionError{.starts = GENERATE(1, 3)}.estimate(problem_for({rig.record(1)}));
  check_recovers(fit, rig);
  CHECK(fit["process_noise_1"].value < 4 * fit["process_noise_1"].sd);
}

TEST_CASE("with no disturbance prediction error agrees with least squares") {
  const ShakenDuffing rig{.gain = 2, .force = 0, .samples = 400};
  SpringProblem problem = problem_for({rig.record(2)});
  problem.start_from(random_force().estimate(problem));
  const Estimate fit = PredictionError{.disturbances = {{.state = 1, .size = 0}}}.estimate(problem);
  problem.start_from(fit);
  const Estimate simulated = LeastSquares{}.estimate(problem);
  for (const char* name : {"damping", "stiffness", "hardening", "gain"}) {
    INFO(name);
    CHECK_THAT(fit[name].value, WithinAbs(simulated[name].value, 0.2 * simulated[name].sd));
    CHECK_THAT(fit[name].sd, WithinRel(simulated[name].sd, 0.05));
  }
}

TEST_CASE("prediction error fits data with no noise at all", "[slow]") {
  Experiment run = ShakenDuffing{.gain = 2, .samples = 200}.record(0);
  const Eigen::VectorXd truth{{0.6, 40, 100, 2, 0.3, -1}};
  run.outputs = predict(OdeModel{Spring{}}, truth, run);
  const Estimate fit = random_force().estimate(problem_for({run}));
  INFO(fit.reason);
  CHECK(fit.verdict == Verdict::good);
  CHECK(fit.values().head(6).isApprox(truth, 1e-5));
}

TEST_CASE("a mode far faster than the sampling gets the steps that it needs", "[slow]") {
  const ShakenDuffing rig{
      .damping = 1000, .stiffness = 4000, .gain = 2000, .force = 100, .samples = 200};
  SpringProblem problem = problem_for({rig.record(1)});
  problem.fix("damping", rig.damping);
  problem.fix("hardening", rig.hardening);
  const FilterEstimate fit = random_force().estimate(problem);
  check_recovers(fit, rig);
  CHECK(fit.steps_per_sample >= 18);  // With fewer, Runge-Kutta is unstable.
}

TEST_CASE("prediction error keeps to what the problem declares") {
  const ShakenDuffing rig{.gain = 2, .samples = 400};
  SpringProblem problem = problem_for({rig.record(3)});
  problem.set_noise(rig.sensor_noise);
  problem.bound("damping", {2, 3});
  problem.fix("initial_state_2", 0.25);
  problem.bound("initial_state_1", {-1, problem.experiments()[0].outputs(0, 0) - 0.005});
  problem.parameter("gain").prior = Prior::normal(2.1, 1e-3);
  const Estimate fit =
      PredictionError{.disturbances = {{.state = 1, .size = 1.1}}}.estimate(problem);
  CHECK(fit.status == Status::converged);
  CHECK(fit["damping"].at_bound);
  CHECK(fit["initial_state_1"].value <= problem.parameter("initial_state_1").upper);
  CHECK(fit["initial_state_2"].value == 0.25);
  CHECK_THAT(fit["gain"].value, WithinAbs(2.1, 1e-3));
  CHECK((fit["process_noise_2"].fixed && fit["process_noise_2"].value == 1.1));
  CHECK((fit.noise_known && fit.noise_sd[0] == rig.sensor_noise));
  CHECK(fit.verdict == Verdict::approximate);
}

TEST_CASE("the innovations show what is wrong with a fit") {
  const ShakenDuffing rig{.samples = 600};
  Experiment run = rig.record(4);
  SECTION("noise alone") {
    run.outputs = Random(1).normals(run.samples());
    const Estimate fit =
        PredictionError{.disturbances = {{.state = 1}}, .max_iterations = 40}.estimate(
            problem_for({run}));
    CHECK(fit.verdict == Verdict::unreliable);
    CHECK_THAT(fit.reason, Says("noise alone"));
  }
  SECTION("a second mode") {
    run.outputs += ShakenDuffing{.stiffness = 700, .force = 3, .samples = 600}.record(5).outputs;
    const Estimate fit = random_force().estimate(problem_for({run}));
    CHECK(fit.verdict == Verdict::unreliable);
    CHECK(fit.has_warning("correlated_residuals"));
  }
  SECTION("a spike") {
    run.outputs(300, 0) += 0.1;
    const Estimate fit = random_force().estimate(problem_for({run}));
    CHECK(fit.verdict == Verdict::approximate);
    CHECK(fit.has_warning("outliers"));
  }
  SECTION("runs that are shaken differently") {
    const Experiment gentle =
        ShakenDuffing{.force = 0.3, .sensor_noise = 0.0015, .samples = 600}.record(6);
    CHECK(random_force().estimate(problem_for({run, gentle})).has_warning("unequal_noise"));
  }
  SECTION("a gain with no input") {
    const Estimate fit = random_force().estimate(SpringProblem{OdeModel{Spring{}}, run});
    CHECK(std::isinf(fit["gain"].sd));
    CHECK_THAT(fit.reason, Says("cannot determine 'gain'"));
  }
  SECTION("cancelling") {
    const PredictionError impatient{.progress = [](const Progress&) { return false; }};
    const Estimate fit = impatient.estimate(problem_for({run}));
    CHECK(fit.status == Status::cancelled);
    CHECK_THAT(fit.reason, Says("cancelled"));
  }
}

TEST_CASE("prediction error refuses what it cannot honour") {
  const Experiment run = ShakenDuffing{.samples = 50}.record(1);
  SpringProblem problem = problem_for({run});
  const auto with = [&](std::vector<Disturbance> disturbances) {
    return PredictionError{.disturbances = std::move(disturbances)}.estimate(problem);
  };
  CHECK_THROWS_WITH(with({{.state = 2}}), Says("no state 2"));
  CHECK_THROWS_WITH(with({{.state = 1}, {.state = 1}}), Says("more than one"));
  CHECK_THROWS_WITH(with({{.state = 1, .size = -1}}), Says("size"));
  CHECK_THROWS_WITH(with({{.state = 1, .read_by = 1}}), Says("no output 1"));
  CHECK_THROWS_WITH(random_force().estimate(problem_for({run.segment(0, 5)})), Says("unknowns"));
  problem.parameter("initial_state_1").prior = Prior::log_normal(0, 1);
  CHECK_THROWS_WITH(with({}), Says("normal prior"));
  problem.set_residual(Residual::log_ratio);
  CHECK_THROWS_WITH(with({}), Says("ratios"));
}

struct StoppedSpring : Spring {
  static void limits(const auto& /*parameters*/, auto& lower, auto& /*upper*/) { lower[0] = -0.1; }
};

struct LateSpring : Spring {
  static void delays(const auto& /*parameters*/, auto& delay) { delay[0] = 0.1; }
  static void derivative(const auto& at, auto& rate) {
    const auto& [q, v] = at.state;
    rate = {v, at.parameters[3] * at.input[0] - at.parameters[0] * v - at.parameters[1] * q};
  }
};

// It has an event only if it hardens.
struct KinkedSpring : Spring {
  static constexpr int events = 1;
  static void conditions(const auto& at, auto& value) { value[0] = at.state[0]; }
  static bool smooth(const auto& parameters) { return parameters[2] == 0; }
};

TEST_CASE("a filter refuses events and limits while they are in force, and takes delays") {
  const Experiment run = ShakenDuffing{.gain = 2, .samples = 50}.record(1);
  FilterValues values{.model = Eigen::VectorXd{{0.6, 40, 0, 2, 0, 0}},
                      .process_noise = Eigen::Vector2d(0, 1),
                      .measurement_noise = Eigen::VectorXd::Constant(1, 0.005)};
  const auto likelihood = [&](const auto& model) {
    return filter_log_likelihood(model, values, run);
  };
  const Integration held{.steps_per_sample = 4, .interpolation = Interpolation::hold};
  CHECK_THAT(likelihood(OdeModel{KinkedSpring{}}), WithinAbs(likelihood(OdeModel{Spring{}}), 1e-8));
  CHECK_THAT(likelihood(OdeModel{LateSpring{}, held}),
             WithinAbs(filter_log_likelihood(OdeModel{Spring{}, held}, values,
                                             with_delayed_inputs(run, 0.1, Interpolation::hold)),
                       1e-6));
  values.model[2] = 100;
  CHECK_THROWS_WITH(likelihood(OdeModel{KinkedSpring{}}), Says("events"));
  CHECK_THROWS_WITH(likelihood(OdeModel{StoppedSpring{}}), Says("limits"));
  const SpringProblem implicit{OdeModel{Spring{}, {.integrator = Integrator::radau}}, run};
  CHECK_THROWS_WITH(random_force().estimate(implicit), Says("radau"));
}

TEST_CASE("Metropolis samples the filter's likelihood", "[slow]") {
  const ShakenDuffing rig{.samples = 400};
  SpringProblem problem = problem_for({rig.record(7)});
  problem.fix("hardening", rig.hardening);
  const PredictionError estimator = random_force();
  const Estimate fit = estimator.estimate(problem);
  const Density density = estimator.density(problem, fit);
  const Posterior posterior = Metropolis{.draws = 1000, .seed = 1}.estimate(density);
  CHECK(posterior.status == Status::converged);
  CHECK_THAT(density.log_density(density.values()), WithinAbs(fit.log_likelihood, 0.5));
  for (const char* name : {"damping", "stiffness", "process_noise_2", "measurement_noise_1"}) {
    INFO(name);
    CHECK_THAT(posterior[name].value, WithinAbs(fit[name].value, 0.4 * fit[name].sd));
    CHECK_THAT(posterior[name].sd, WithinRel(fit[name].sd, 0.2));
  }
}

TEST_CASE("a population can be fitted by prediction error") {
  Random random(2);
  std::vector<SpringProblem> specimens;
  Eigen::VectorXd stiffnesses(10);
  for (double& stiffness : stiffnesses) {
    stiffness = 40 + 6 * random.normal();
    const ShakenDuffing rig{.stiffness = stiffness, .samples = 400};
    specimens.push_back(problem_for({rig.record(specimens.size())}));
    specimens.back().fix("hardening", rig.hardening);
  }
  const Population population = Hierarchical{.draws = 500}.estimate(specimens, random_force());
  const double spread = std::sqrt((stiffnesses.array() - stiffnesses.mean()).square().sum() / 9);
  CHECK_THAT(population["stiffness"].value, WithinAbs(stiffnesses.mean(), 1.5));
  CHECK_THAT(population["stiffness"].sd, WithinRel(spread, 0.35));
}

// Angles from upright, and coefficients for each unit of the second arm's inertia.
struct DoublePendulum {
  static constexpr int states = 4;
  static constexpr int outputs = 2;

  static auto parameters() {
    return std::to_array<Parameter>({{.name = "inertia", .value = 3},
                                     {.name = "coupling", .value = 0.5},
                                     {.name = "gravity_1", .value = 60},
                                     {.name = "gravity_2", .value = 80},
                                     {.name = "damping_1"},
                                     {.name = "damping_2"}});
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [inertia, coupling, gravity_1, gravity_2, damping_1, damping_2] = at.parameters;
    const auto& [q1, q2, v1, v2] = at.state;
    const auto s = coupling * sin(q1 - q2);
    const auto c = coupling * cos(q1 - q2);
    const auto friction = damping_2 * (v1 - v2);
    const auto first = gravity_1 * sin(q1) - s * v2 * v2 - damping_1 * v1 - friction;
    const auto second = gravity_2 * sin(q2) + s * v1 * v1 + friction;
    const auto determinant = inertia - c * c;
    rate = {v1, v2, (first - c * second) / determinant,
            (inertia * second - c * first) / determinant};
  }

  void output(const auto& at, auto& measured) const { measured = {at.state[0], at.state[1]}; }
};

Experiment pendulum_record(const std::string& name) {
  return to_experiment(read_record(testing::data_path("double_pendulum/" + name)),
                       {.outputs = {"angle_1", "angle_2"}});
}

Estimate fit_pendulum(const Experiment& run) {
  return PredictionError{.disturbances = {{.state = 2}, {.state = 3}}}.estimate(
      Problem{OdeModel{DoublePendulum{}}, run});
}

// Free simulations of consecutive windows. Each has its state refitted, from the smoothed one, with
// both angles weighted alike as they are in the score.
double windowed_rmse(const Estimate& fit, const Experiment& run, Index length) {
  const OdeModel model{DoublePendulum{}};
  FilterValues values = filter_values(model, fit);
  const Eigen::MatrixXd states = smooth_states(model, values, run).states.mean;
  const Index windows = run.samples() / length;
  double squares = 0;
  for (Index first = 0; first < windows * length; first += length) {
    Problem window{model, run.segment(first, length)};
    values.model.tail(states.cols()) = states.row(first);
    window.set_values(values.model);
    window.set_noise(1);
    for (Parameter& parameter : window.mutable_parameters()) {
      parameter.fixed = !parameter.per_experiment;
    }
    squares += std::pow(LeastSquares{.tolerance = 1e-4}.estimate(window).rmse, 2);
  }
  return std::sqrt(squares / static_cast<double>(windows));
}

TEST_CASE("a measured double pendulum is fitted as one record", "[slow]") {
  REQUIRE_DATA("double_pendulum/swinging.csv");
  const Experiment run = pendulum_record("swinging.csv");
  const Index fitted = 6934;
  const Index rest = run.samples() - fitted;
  const Estimate fit = fit_pendulum(run.segment(0, fitted));
  CHECK(fit.verdict == Verdict::approximate);
  CHECK_THAT(fit["inertia"].value, WithinRel(1.796, 0.01));
  CHECK(windowed_rmse(fit, run.segment(fitted, rest), rest / 4) <= 0.0026);
}

TEST_CASE("a chaotic double pendulum is fitted as one record", "[slow]") {
  REQUIRE_DATA("double_pendulum/chaotic_fit.csv");
  const Estimate fit = fit_pendulum(pendulum_record("chaotic_fit.csv"));
  CHECK(fit.verdict == Verdict::approximate);
  CHECK_THAT(fit["inertia"].value, WithinRel(13.20, 0.01));
  CHECK(windowed_rmse(fit, pendulum_record("chaotic_validate.csv"), 100) <= 0.0045);
}

TEST_CASE("the time of a prediction-error fit by the number of samples", "[.study]") {
  for (const Index samples : {10'000, 100'000, 1'000'000}) {
    const ShakenDuffing rig{.samples = samples};
    const SpringProblem problem = problem_for({rig.record(1)});
    const std::clock_t start = std::clock();
    const FilterEstimate fit = random_force().estimate(problem);
    std::cout << samples
              << " samples: " << static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC
              << " s, " << fit.iterations << " iterations, " << fit.steps_per_sample
              << " steps a sample\n";
    check_recovers(fit, rig);
  }
}

}  // namespace prediction_error_test
