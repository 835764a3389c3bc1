// A mass on a spring, simulated without the library, whose drive, sensor or physics may be spoilt.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "greyfit/core/experiment.hpp"
#include "greyfit/core/parameter.hpp"
#include "greyfit/numeric/random.hpp"

namespace testing {

struct SpringMass {
  static constexpr int states = 2;
  static constexpr std::array truth{3.0, 80.0, 12.0};

  static auto parameters() {
    return std::to_array<greyfit::Parameter>({{.name = "damping", .value = 2.5},
                                              {.name = "stiffness", .value = 95},
                                              {.name = "gain", .value = 10}});
  }
  static auto initial_state() {
    return std::to_array<greyfit::Parameter>({{.name = "q"}, {.name = "v"}});
  }
  void derivative(const auto& at, auto& rate) const {
    const auto& [c, k, b] = at.parameters;
    const auto& [q, v] = at.state;
    rate = {v, b * at.input[0] - c * v - k * q};
  }
  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

// Times are in samples, and sizes are shares of the signal's RMS.
struct Faults {
  double offset = 0;
  double drift = 0;
  double hum = 0;
  double lag = 0;
  double coupling = 0;
  double delay = 0;
  double limit = greyfit::infinity;
  int outliers = 0;
  int dropout = 0;  // Its length.
  int gap = 0;      // Likewise.
  double relative_noise = 0;
  bool held = false;
  double disturbance = 0;  // Of the force.
  double drag = 0;         // The coefficient of -v |v|.
};

inline greyfit::Experiment spoilt_run(const Faults& faults, std::uint64_t seed) {
  constexpr greyfit::Index samples = 500;
  constexpr double interval = 0.03;
  constexpr int substeps = 40;  // Heun's, whose error is then 3e-5 of the motion.
  greyfit::Random random(seed);
  const Eigen::ArrayXd phases = 10 * random.normals(12);
  const Eigen::ArrayXd speeds =
      Eigen::ArrayXd::LinSpaced(12, 1, 18) + 0.3 * random.normals(12).array();
  const auto force = [&](double time) {
    return (speeds * time + phases).sin().sum() / std::sqrt(6.0);
  };
  greyfit::Experiment run{.axis = Eigen::VectorXd::LinSpaced(samples, 0, interval * (samples - 1)),
                          .inputs = Eigen::MatrixXd(samples, 1),
                          .outputs = Eigen::MatrixXd(samples, 1)};
  Eigen::Vector4d state = Eigen::Vector4d::Zero();  // Then those of the lag and the coupling.
  for (greyfit::Index i = 0; i < samples; ++i) {
    run.inputs(i, 0) = force(run.axis[i]);
    run.outputs(i, 0) = (faults.lag > 0 ? state[2] : state[0]) - state[3];
    const double push = faults.disturbance * random.normal();
    const auto rates = [&](double time, const Eigen::Vector4d& x) -> Eigen::Vector4d {
      const auto [c, k, b] = SpringMass::truth;
      const double felt =
          push + (faults.held ? run.inputs(i, 0) : force(time - faults.delay * interval));
      return {x[1], b * felt - c * x[1] - k * x[0] - faults.drag * x[1] * std::abs(x[1]),
              faults.lag > 0 ? (x[0] - x[2]) / (faults.lag * interval) : 0,
              faults.coupling > 0 ? (x[0] - x[3]) / (faults.coupling * interval) : 0};
    };
    for (int step = 0; step < substeps; ++step) {
      constexpr double h = interval / substeps;
      const double time = run.axis[i] + step * h;
      const Eigen::Vector4d first = rates(time, state);
      state += h / 2 * (first + rates(time + h, state + h * first));
    }
  }
  const double rms = run.outputs.norm() / std::sqrt(double{samples});
  for (greyfit::Index i = 0; i < samples; ++i) {
    double& reading = run.outputs(i, 0);
    const auto row = static_cast<double>(i);
    reading +=
        std::hypot(0.01 * rms, faults.relative_noise * reading) * random.normal() +
        rms * (faults.offset + faults.drift * row / samples + faults.hum * std::sin(1.3 * row));
    reading = std::clamp(reading, -faults.limit * rms, faults.limit * rms);
  }
  for (int k = 0; k < faults.outliers; ++k) {
    run.outputs(40 + 67 * k, 0) += 5 * rms;
  }
  run.outputs.middleRows(300, faults.dropout).setConstant(run.outputs(299, 0));
  for (greyfit::Index i = 200; i + faults.gap < samples; ++i) {
    run.axis[i] = run.axis[i + faults.gap];
    run.inputs(i, 0) = run.inputs(i + faults.gap, 0);
    run.outputs(i, 0) = run.outputs(i + faults.gap, 0);
  }
  return run.segment(0, samples - faults.gap);
}

}  // namespace testing
