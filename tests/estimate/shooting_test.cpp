#include <algorithm>
#include <cmath>

#include "greyfit/analysis/validation.hpp"
#include "greyfit/estimate/as_fitted.hpp"
#include "greyfit/estimate/metropolis.hpp"
#include "support/catch.hpp"
#include "support/lorenz.hpp"

namespace shooting_test {

using namespace greyfit;

struct Duffing {
  static constexpr int states = 2;

  static auto parameters() {
    return std::to_array<Parameter>(
        {{.name = "c", .value = 0.06}, {.name = "k", .value = 0.45}, {.name = "k3", .value = 1}});
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [c, k, k3] = at.parameters;
    const auto& [q, v] = at.state;
    rate = {v, at.input[0] - c * v - (k + k3 * q * q) * q};
  }

  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

// The branch changes nothing, but keeps it out of the lanes.
struct DuffingInDuals : Duffing {
  void output(const auto& at, auto& measured) const {
    measured[0] = at.state[0] < 1e300 ? at.state[0] : infinity;
  }
};

// At `interval` 1 a period has about nine samples.
Experiment driven(Index samples, double interval, double noise, std::uint64_t seed) {
  Random random(seed);
  Experiment run{.axis = interval * time_range(0, 1, static_cast<double>(samples - 1))};
  run.inputs = 0.02 * random.normals(samples);
  Eigen::VectorXd truth(5);
  truth << 0.07, 0.49, 2, 0.05, 0;
  run.outputs = predict(OdeModel{Duffing{}, {.tolerance = 1e-11}}, truth, run) +
                noise * random.normals(samples);
  return run;
}

// The largest difference of any parameter, in the second fit's sds.
double distance(const Estimate& fit, const Estimate& exact) {
  double most = 0;
  for (const ParameterEstimate& parameter : exact.parameters) {
    most = std::max(most, std::abs(fit[parameter.name].value - parameter.value) / parameter.sd);
  }
  return most;
}

Estimate exact_fit(const Experiment& run) {
  return LeastSquares{.tolerance = 1e-9}.estimate(
      Problem{OdeModel{Duffing{}, {.tolerance = 1e-10}}, run});
}

TEST_CASE("default steps and stopping move no parameter by a tenth of its sd") {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    Random random(seed, 1);
    const auto samples = static_cast<Index>(std::pow(10, random.uniform(2.3, 3.6)));
    const double interval = random.uniform(0.2, 2);
    const double noise = std::pow(10, random.uniform(-6, -2));
    CAPTURE(seed, samples, interval, noise);
    const Experiment run = driven(samples, interval, noise, seed);
    const Estimate exact = exact_fit(run);
    const Estimate plain = LeastSquares{}.estimate(Problem{OdeModel{DuffingInDuals{}}, run});
    const Estimate in_lanes = LeastSquares{}.estimate(Problem{OdeModel{Duffing{}}, run});
    CHECK(distance(plain, exact) < 0.1);
    CHECK(distance(in_lanes, exact) < 0.1);
    CHECK(plain["k3"].sd == Approx(exact["k3"].sd).epsilon(0.02));
    CHECK(in_lanes["k3"].sd == Approx(exact["k3"].sd).epsilon(0.02));
  }
}

// Noise that keeps nine tenths of itself from one sample to the next.
Experiment driven_with_slow_noise(Index samples, double noise, std::uint64_t seed) {
  Experiment run = driven(samples, 1, 0, seed);
  Random random(seed, 2);
  double error = 0;
  for (Index i = 0; i < samples; ++i) {
    error = 0.9 * error + noise * random.normal();
    run.outputs(i, 0) += error;
  }
  return run;
}

TEST_CASE("default error bars for correlated noise are those of exact steps") {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    Random random(seed, 1);
    const auto samples = static_cast<Index>(random.uniform(700, 4000));
    const double noise = std::pow(10, random.uniform(-5, -2.5));
    CAPTURE(seed, samples, noise);
    const Experiment run = driven_with_slow_noise(samples, noise, seed);
    const Estimate exact = exact_fit(run);
    for (const Estimate& fit : {LeastSquares{}.estimate(Problem{OdeModel{DuffingInDuals{}}, run}),
                                LeastSquares{}.estimate(Problem{OdeModel{Duffing{}}, run})}) {
      REQUIRE(fit.has_warning("correlated_residuals"));
      CHECK(fit.rmse == Approx(exact.rmse).epsilon(1e-3));
      for (const ParameterEstimate& parameter : exact.parameters) {
        CHECK(fit[parameter.name].sd == Approx(parameter.sd).epsilon(0.02));
      }
    }
  }
}

// Counts the rates that are asked for with derivatives.
struct CountingDuffing : Duffing {
  void derivative(const auto& at, auto& rate) const {
    *count += std::floating_point<std::remove_cvref_t<decltype(rate[0])>> ? 0 : 1;
    Duffing::derivative(at, rate);
  }

  Index* count = nullptr;
};

TEST_CASE("error bars for correlated noise need no further derivatives") {
  const Experiment run = driven_with_slow_noise(3000, 1e-4, 1);
  const auto rates_for = [&](bool check_residuals) {
    Index count = 0;
    const Estimate fit =
        LeastSquares{.check_residuals = check_residuals, .challenge = false}.estimate(
            Problem{OdeModel{CountingDuffing{{}, &count}}, run});
    CHECK(fit.has_warning("correlated_residuals") == check_residuals);
    return count;
  };
  CHECK(rates_for(true) == rates_for(false));
}

// A slow swing that is tapped for a few samples only.
struct Tapped {
  static constexpr int states = 2;

  static auto parameters() {
    return std::to_array<Parameter>({{.name = "c", .value = 0.3}, {.name = "k", .value = 4.1}});
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [q, v] = at.state;
    const double tap = strength * std::exp(-std::pow((at.time - 7.013) / 0.005, 2));
    rate = {v, tap - at.parameters[0] * v - at.parameters[1] * sin(q)};
  }

  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }

  double strength = 0;
};

TEST_CASE("default steps miss no brief force") {
  const Tapped system{GENERATE(0.0, 0.03, 1.0, 30.0)};
  const double noise = GENERATE(1e-5, 1e-2);
  CAPTURE(system.strength, noise);
  Experiment run{.axis = time_range(0, 0.005, 20)};
  const OdeModel exact{system, {.steps_per_sample = 4}};
  run.outputs =
      predict(exact, Eigen::Vector4d(0.2, 4, 1, 0), run) + noise * Random(7).normals(run.samples());
  Problem problem{OdeModel{system}, run};
  problem.parameter("initial_state_1").value = 0.9;
  CHECK(distance(LeastSquares{}.estimate(problem),
                 LeastSquares{.tolerance = 1e-9}.estimate(problem.with_model(exact))) < 0.1);
}

TEST_CASE("data with no noise keep their digits under default options") {
  const Estimate fit = LeastSquares{}.estimate(Problem{OdeModel{Duffing{}}, driven(1000, 1, 0, 1)});
  CHECK(fit["k3"].value == Approx(2).epsilon(1e-7));
}

TEST_CASE("steps that the user sets are obeyed in lanes too") {
  const Experiment run = driven(3000, 1, 1e-4, 2);
  const Problem coarse{OdeModel{Duffing{}, {.steps_per_sample = 1}}, run};
  const Estimate fit = LeastSquares{}.estimate(coarse);
  CHECK(distance(fit, exact_fit(run)) > 10);
  CHECK(coarse.residuals(fit.values(), 0).norm() / std::sqrt(3000.0) ==
        Approx(fit.rmse).epsilon(1e-4));
  CHECK(
      distance(LeastSquares{}.estimate(Problem{OdeModel{Duffing{}, {.steps_per_sample = 1}}, run}),
               fit) < 0.1);
}

TEST_CASE("one long record gives the same bits on any number of threads", "[threads]") {
  const Problem problem{OdeModel{Duffing{}}, driven(40'000, 0.3, 1e-3, 3)};
  const Estimate serial = LeastSquares{}.estimate(problem);
  const Estimate threaded = LeastSquares{.executor = ThreadExecutor{3}}.estimate(problem);
  CHECK(serial.values() == threaded.values());
  CHECK(serial.covariance == threaded.covariance);
  CHECK(std::abs(serial["k3"].value - 2) < 4 * serial["k3"].sd);
}

TEST_CASE("a chaotic record with a hidden state is fitted from far away", "[slow]") {
  int right = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Estimate fit = LeastSquares{}.estimate(lorenz::problem(seed));
    bool near = true;
    for (std::size_t k = 0; k < lorenz::truth.size(); ++k) {
      near =
          near && std::abs(fit.parameters[k].value - lorenz::truth[k]) < 4 * fit.parameters[k].sd;
    }
    CAPTURE(seed);
    CHECK((near || fit.verdict == Verdict::unreliable));
    right += near && fit.verdict != Verdict::unreliable ? 1 : 0;
  }
  CHECK(right >= 18);
}

TEST_CASE("a chaotic fit says so and is shown and validated in segments") {
  const auto problem = lorenz::problem(20);
  const Estimate fit = LeastSquares{}.estimate(problem);
  CHECK(fit.has_warning("chaotic"));
  CHECK(fit.horizon == Approx(55).epsilon(0.3));  // The Lyapunov time in samples.
  const Objective fitted = as_fitted(problem, fit);
  const double root = std::sqrt(problem.observations().sum());
  CHECK(fitted.residuals(fitted.values(), 0).norm() / root == Approx(fit.rmse).epsilon(0.01));
  CHECK(problem.residuals(fit.values(), 0).norm() / root > 10 * fit.rmse);

  const Experiment other = lorenz::problem(21).experiments().front();
  const Score score = validate(problem.model(), fit, other);
  CHECK(score.horizon == fit.horizon);
  REQUIRE(score.outputs.size() == 2);
  for (Index output = 0; output < 2; ++output) {
    const double noise = 0.02 * std::sqrt(other.outputs.col(output).array().square().mean());
    CHECK(score.outputs[output].rmse == Approx(noise).epsilon(0.1));
  }
}

TEST_CASE("a chaotic record with no noise is trusted") {
  const auto noisy = lorenz::problem(22);
  Experiment run = noisy.experiments().front();
  Eigen::VectorXd values = noisy.values();
  std::ranges::copy(lorenz::truth, values.begin());
  values[5] = 25;
  run.outputs = predict(OdeModel{lorenz::System{}, {.tolerance = 1e-12}}, values, run);
  Problem problem{noisy.model(), run};
  problem.set_values(1.1 * values);
  const Estimate fit = LeastSquares{}.estimate(problem);
  CHECK(fit.has_warning("chaotic"));
  CHECK(fit.verdict != Verdict::unreliable);
  CHECK(fit.values().head(3).isApprox(values.head(3), 1e-6));
}

TEST_CASE("Metropolis refuses a chaotic record") {
  CHECK_THROWS_WITH(Metropolis{}.estimate(lorenz::problem(20)), Says("chaotic"));
}

TEST_CASE("a horizon scores each window from a state of its own") {
  const OdeModel model{Duffing{}};
  const Estimate fit = LeastSquares{}.estimate(Problem{model, driven(1000, 1, 1e-3, 4)});
  Experiment spliced = driven(400, 1, 1e-3, 5);
  const Experiment other = driven(400, 1, 1e-3, 6);
  spliced.outputs.bottomRows(200) = other.outputs.bottomRows(200);
  spliced.inputs.bottomRows(200) = other.inputs.bottomRows(200);
  CHECK(validate(model, fit, spliced).rmse > 5e-3);
  CHECK(validate(model, fit, spliced, {.horizon = 100}).rmse == Approx(1e-3).epsilon(0.15));
  CHECK(validate(model, fit, spliced, {.warmup = 40, .horizon = 100}).samples == 240);
  CHECK_THROWS_WITH(validate(model, fit, spliced, {.warmup = 50, .horizon = 50}), Says("horizon"));
}

// A mass that is let go from where a unit force held it.
struct Released {
  static constexpr int states = 2;

  static auto parameters() {
    return std::to_array<Parameter>({{.name = "k", .value = 3.5, .log_scale = true}});
  }

  void initialise(const auto& parameters, auto& state) const { state[0] = 1 / parameters[0]; }

  void derivative(const auto& at, auto& rate) const {
    rate = {at.state[1], -at.parameters[0] * at.state[0]};
  }

  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

TEST_CASE("an initial state may depend on the parameters") {
  Experiment run{.axis = time_range(0, 0.05, 5)};
  run.outputs = (2 * run.axis.array()).cos() / 4 + 0.05 * (2 * run.axis.array()).sin();
  const Estimate fit = LeastSquares{}.estimate(Problem{OdeModel{Released{}}, run});
  CHECK(fit["k"].value == Approx(4).epsilon(1e-7));
  CHECK(fit["initial_state_1[1]"].fixed);
  CHECK(fit["initial_state_2[1]"].value == Approx(0.1).epsilon(1e-6));
}

}  // namespace shooting_test
