#include "greyfit/estimate/kalman_filter.hpp"

#include <Eigen/Cholesky>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "greyfit/estimate/smoothing.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"
#include "support/disturbed.hpp"

namespace kalman_filter_test {

using namespace greyfit;
using testing::Spring;

// The spring for double alone, which gets finite differences.
struct PlainSpring : Spring {
  static constexpr bool differentiable = false;
};

constexpr double damping = 0.6;
constexpr double stiffness = 40;
constexpr double gain = 2;

FilterValues linear_values() {
  return {.model = Eigen::VectorXd{{damping, stiffness, 0, gain, 0.1, -0.3}},
          .process_noise = Eigen::Vector2d(0.05, 1),
          .measurement_noise = Eigen::VectorXd::Constant(1, 0.02),
          .initial_sd = Eigen::Vector2d(0.2, 1.5)};
}

// Uneven times, a jump, missing outputs, weights, and an input that is held between samples.
Experiment ragged_record(std::uint64_t seed) {
  Random random(seed);
  Experiment run = testing::ShakenDuffing{.gain = gain, .samples = 60}.record(seed);
  run.weights.resize(run.samples(), 1);
  for (Index i = 0; i < run.samples(); ++i) {
    run.axis[i] += random.uniform(-0.02, 0.02) + (i >= 30 ? 0.4 : 0);
    run.weights(i, 0) = i == 7 ? 0 : random.uniform(0.5, 2);
  }
  run.outputs.middleRows(40, 5).setConstant(missing);
  return run;
}

// The joint normal of all states of the linear spring, from the closed form of its motion. The
// Kalman filter and smoother are recursions for conditioning it, which is done here at once.
struct JointNormal {
  Eigen::VectorXd mean;
  Eigen::MatrixXd covariance;

  static Eigen::Matrix2d transition(double time) {
    const double decay = damping / 2;
    const double frequency = std::sqrt(stiffness - decay * decay);
    const Eigen::Matrix2d shifted{{decay, 1}, {-stiffness, -decay}};
    return std::exp(-decay * time) * (std::cos(frequency * time) * Eigen::Matrix2d::Identity() +
                                      std::sin(frequency * time) / frequency * shifted);
  }

  JointNormal(const FilterValues& values, const Experiment& run)
      : mean(2 * run.samples()), covariance(mean.size(), mean.size()) {
    const Eigen::Vector2d intensity = values.process_noise.cwiseAbs2();
    const double of_speed = (intensity[1] + stiffness * intensity[0]) / (2 * damping);
    const double shared = -intensity[0] / 2;
    const Eigen::Matrix2d steady{{(of_speed - damping * shared) / stiffness, shared},
                                 {shared, of_speed}};
    Eigen::Vector2d now = values.model.tail(2);
    Eigen::Matrix2d spread = values.initial_sd.cwiseAbs2().asDiagonal();
    for (Index i = 0; i < run.samples(); ++i) {
      if (i > 0) {
        const Eigen::Matrix2d step = transition(run.axis[i] - run.axis[i - 1]);
        const Eigen::Vector2d rest(gain * run.inputs(i - 1, 0) / stiffness, 0);
        now = rest + step * (now - rest);
        spread = steady + step * (spread - steady) * step.transpose();
      }
      mean.segment<2>(2 * i) = now;
      for (Index j = i; j < run.samples(); ++j) {
        const Eigen::Matrix2d block = transition(run.axis[j] - run.axis[i]) * spread;
        covariance.block<2, 2>(2 * j, 2 * i) = block;
        covariance.block<2, 2>(2 * i, 2 * j) = block.transpose();
      }
    }
  }

  // Conditions on the first `samples` outputs, and returns their log likelihood.
  double condition(const FilterValues& values, const Experiment& run, Index samples) {
    Eigen::MatrixXd sensor = Eigen::MatrixXd::Zero(samples, mean.size());
    Eigen::VectorXd error = Eigen::VectorXd::Zero(samples);
    Eigen::VectorXd noise = Eigen::VectorXd::Ones(samples);
    double count = 0;
    for (Index i = 0; i < samples; ++i) {
      if (const double weight = run.weights(i, 0); weight > 0 && !std::isnan(run.outputs(i, 0))) {
        sensor(i, 2 * i) = 1;
        error[i] = run.outputs(i, 0) - mean[2 * i];
        noise[i] = std::pow(values.measurement_noise[0] / weight, 2);
        ++count;
      }
    }
    Eigen::MatrixXd cross = sensor * covariance;
    Eigen::MatrixXd total = cross * sensor.transpose();
    total.diagonal() += noise;
    const Eigen::LLT<Eigen::MatrixXd> root(total);
    root.matrixL().solveInPlace(cross);
    root.matrixL().solveInPlace(error);
    mean += cross.transpose() * error;
    covariance -= cross.transpose() * cross;
    return -0.5 * (error.squaredNorm() + count * std::log(2 * std::numbers::pi)) -
           root.matrixLLT().diagonal().array().log().sum();
  }
};

OdeModel<Spring> held_spring() {
  return OdeModel{Spring{}, {.interpolation = Interpolation::hold}};
}

TEST_CASE("the filter's likelihood of a linear system is the exact one") {
  const std::uint64_t seed = GENERATE(1, 2, 3);
  const Experiment run = ragged_record(seed);
  FilterValues values = linear_values();
  values.initial_sd[0] *= seed == 2 ? 0 : 1;
  values.process_noise[0] *= seed == 3 ? 0 : 1;
  const double exact = JointNormal(values, run).condition(values, run, run.samples());
  CHECK_THAT(filter_log_likelihood(held_spring(), values, run), WithinAbs(exact, 1e-8));
  const OdeModel plain{PlainSpring{}, held_spring().integration()};
  CHECK_THAT(filter_log_likelihood(plain, values, run), WithinAbs(exact, 1e-6));
}

TEST_CASE("smoothed states and forecasts are the exact conditional normals") {
  const Experiment run = ragged_record(4);
  FilterValues values = linear_values();
  if (GENERATE(false, true)) {  // Then every covariance is singular.
    values.process_noise.setZero();
    values.initial_sd[0] = 0;
  }
  const OdeModel model{Spring{}, {.steps_per_sample = 32, .interpolation = Interpolation::hold}};
  JointNormal all(values, run);
  all.condition(values, run, run.samples());
  const Smoothed smoothed = smooth_states(model, values, run);
  const Eigen::VectorXd means = smoothed.states.mean.transpose().reshaped();
  const Eigen::VectorXd sds = smoothed.states.sd.transpose().reshaped();
  CHECK((means - all.mean).cwiseAbs().maxCoeff() < 1e-6);
  CHECK((sds.cwiseAbs2() - all.covariance.diagonal()).cwiseAbs().maxCoeff() < 1e-8);
  CHECK(smoothed.outputs.mean.isApprox(smoothed.states.mean.col(0)));
  CHECK(smoothed.outputs.sd.isApprox(smoothed.states.sd.col(0)));

  const Index horizon = 6;
  const NormalBand band = forecast(model, values, run, horizon);
  CHECK(std::isnan(band.mean(horizon - 1, 0)));
  for (const Index row : {6, 33, 48}) {
    JointNormal past(values, run);
    past.condition(values, run, row - horizon + 1);
    const double noise = values.measurement_noise[0] / run.weights(row, 0);
    CHECK_THAT(band.mean(row, 0), WithinAbs(past.mean[2 * row], 1e-6));
    CHECK_THAT(band.sd(row, 0),
               WithinRel(std::sqrt(past.covariance(2 * row, 2 * row) + noise * noise), 1e-6));
  }
}

TEST_CASE("a sensor far finer than the initial prior costs the filter no digits") {
  Experiment run = testing::ShakenDuffing{.gain = gain, .samples = 2}.record(1);
  run.inputs.setZero();
  FilterValues values = linear_values();
  values.model.head(2).setZero();  // A free mass: two positions give the speed.
  values.process_noise.setZero();
  values.measurement_noise[0] = 1e-9;
  values.initial_sd.setConstant(10);
  const Smoothed smoothed = smooth_states(held_spring(), values, run);
  CHECK_THAT(smoothed.states.sd(0, 1), WithinRel(std::numbers::sqrt2 * 1e-9 / 0.05, 1e-4));
}

TEST_CASE("the bands of a Duffing oscillator hold its true motion") {
  Eigen::MatrixXd truth;
  const testing::ShakenDuffing rig{.gain = gain, .sensor_noise = 0.03, .samples = 2000};
  const Experiment run = rig.record(5, &truth);
  const FilterValues values{
      .model = Eigen::VectorXd{{damping, stiffness, rig.hardening, gain, 0, 0}},
      .process_noise = Eigen::Vector2d(0, rig.force),
      .measurement_noise = Eigen::VectorXd::Constant(1, rig.sensor_noise)};
  const auto covered = [](const NormalBand& band, const Eigen::MatrixXd& actual) {
    return ((band.mean - actual).array().abs() < 1.96 * band.sd.array()).cast<double>().mean();
  };
  const OdeModel model{Spring{}};
  CHECK_THAT(covered(smooth_states(model, values, run).states, truth), WithinAbs(0.95, 0.02));
  CHECK_THAT(covered(forecast(model, values, run, 5), run.outputs), WithinAbs(0.95, 0.03));
}

TEST_CASE("a filter that is stepped gives the exact likelihood and last state") {
  Experiment run = ragged_record(6);
  run.weights.setOnes();
  const FilterValues values = linear_values();
  KalmanFilter filter{held_spring(), values, {.interval = 0.05}};
  for (Index i = 0; i < run.samples(); ++i) {
    filter.step(run.axis[i], std::array{run.inputs(i, 0)}, std::array{run.outputs(i, 0)});
    CHECK(std::isnan(filter.innovations()[0]) == std::isnan(run.outputs(i, 0)));
  }
  JointNormal all(values, run);
  CHECK_THAT(filter.log_likelihood(), WithinAbs(all.condition(values, run, run.samples()), 1e-3));
  const Index last = all.mean.size() - 1;
  CHECK_THAT(filter.state(1).value, WithinAbs(all.mean[last], 1e-4));
  CHECK_THAT(filter.state(1).sd, WithinRel(std::sqrt(all.covariance(last, last)), 1e-4));
}

TEST_CASE("a running filter follows a stiffness that changes") {
  testing::ShakenDuffing rig{.gain = 20, .force = 0.3, .samples = 1500, .interval = 0.02};
  FilterValues values = linear_values();
  values.model.head(4) << 1, 30, 50, rig.gain;
  values.process_noise << 0, rig.force;
  values.measurement_noise << rig.sensor_noise;
  // Five variables take two passes of dual numbers.
  const Tracking options{
      .interval = rig.interval,
      .tracked = {{"stiffness", 10, 0.3}, {"damping", 1, 0}, {"hardening", 100, 0}}};
  KalmanFilter filter{OdeModel{Spring{}}, values, options};
  double clock = 0;
  for (const double now : {40.0, 32.0}) {
    rig.stiffness = now;
    const Experiment run = rig.record(7);
    for (Index i = 0; i < run.samples(); ++i) {
      filter.step(clock += rig.interval, std::array{run.inputs(i, 0)},
                  std::array{run.outputs(i, 0)});
    }
    CHECK_THAT(filter.parameter("stiffness").value, WithinAbs(now, 1.5));
  }
}

TEST_CASE("a filter refuses what it cannot use and is unharmed by a failed step") {
  const OdeModel model{Spring{}};
  const Experiment run = ragged_record(1);
  FilterValues values = linear_values();
  CHECK_THROWS_WITH(forecast(model, values, run, 0), Says("horizon"));
  CHECK_THROWS_WITH(smooth_states(model, values, {.axis = run.axis}), Says("outputs"));
  CHECK_THROWS_WITH((KalmanFilter{model, values, {}}), Says("interval"));
  CHECK_THROWS_WITH((KalmanFilter{model, values, {0.05, {{"mass", 1, 0}}}}), Says("'mass'"));
  CHECK_THROWS_WITH((KalmanFilter{model, values, {0.05, {{"gain", 0, 0}}}}), Says("sd or drift"));
  Experiment stray = run;
  stray.axis[run.samples() - 1] = 1e9;
  CHECK_THROWS_WITH(smooth_states(model, values, stray), Says("row 60"));

  values.model[2] = 100;
  KalmanFilter filter{model, values, {.interval = 0.05}};
  const std::array one{0.1};
  filter.step(0, one, one);
  const double before = filter.state(0).value;
  CHECK_THROWS_WITH(filter.step(0, one, one), Says("cannot step"));
  CHECK_THROWS_WITH(filter.step(1e9, one, one), Says("jumps"));
  CHECK_THROWS_WITH(filter.step(1, one, {}), Says("outputs"));
  CHECK_THROWS_WITH(filter.step(1, {}, one), Says("inputs"));
  CHECK_THROWS_AS(filter.step(1, std::array{1e200}, one), EvaluationError);
  CHECK(filter.state(0).value == before);
  CHECK_NOTHROW(filter.step(0.05, one, one));
  CHECK_THROWS_WITH(filter.parameter("gain"), Says("not tracked"));

  values.initial_sd.resize(0);
  CHECK_THROWS_WITH((KalmanFilter{model, values, {.interval = 0.05}}), Says("initial_sd"));
  values.process_noise[0] = -1;
  CHECK_THROWS_WITH(smooth_states(model, values, run), Says("process_noise"));
}

}  // namespace kalman_filter_test
