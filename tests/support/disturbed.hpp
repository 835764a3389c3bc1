// Records of an oscillator under a random force, simulated without the library's integrators.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

#include "greyfit/core/experiment.hpp"
#include "greyfit/core/parameter.hpp"
#include "greyfit/numeric/random.hpp"

namespace testing {

// The equation of ShakenDuffing as a user would write it, with rough starting values.
struct Spring {
  static constexpr int states = 2;

  static auto parameters() {
    return std::to_array<greyfit::Parameter>({{.name = "damping", .value = 2},
                                              {.name = "stiffness", .value = 15},
                                              {.name = "hardening"},
                                              {.name = "gain", .value = 1}});
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [damping, stiffness, hardening, gain] = at.parameters;
    const auto& [q, v] = at.state;
    const double input = at.input.size() > 0 ? at.input[0] : 0;
    rate = {v, gain * input - damping * v - (stiffness + hardening * q * q) * q};
  }

  void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
};

// q'' + damping q' + stiffness q + hardening q^3 = gain input + force * white noise.
struct ShakenDuffing {
  double damping = 0.6;
  double stiffness = 40;
  double hardening = 100;
  double gain = 0;  // The record has no input if this is 0.
  double force = 1;
  double sensor_noise = 0.005;
  int derivative = 0;  // Of q, which the sensor reads. An accelerometer averages the force.
  greyfit::Index samples = 1000;
  double interval = 0.05;
  double friction = 0;  // Adds this times the sign of q' to the damping force.

  [[nodiscard]] static double input(double time) {
    return std::sin(3.1 * time) + std::sin(5.9 * time + 1) + std::sin(8.3 * time + 2);
  }

  // Fine leapfrog steps with a random kick in each. `states` gets the true q and q'.
  [[nodiscard]] greyfit::Experiment record(std::uint64_t seed,
                                           Eigen::MatrixXd* states = nullptr) const {
    constexpr int steps = 64;
    constexpr greyfit::Index settling = 200;
    greyfit::Random random(seed);
    const double h = interval / steps;
    greyfit::Experiment run{.axis = Eigen::VectorXd(samples),
                            .inputs = Eigen::MatrixXd(samples, gain != 0 ? 1 : 0),
                            .outputs = Eigen::MatrixXd(samples, 1)};
    Eigen::MatrixXd truth(samples, 2);
    double q = 0;
    double v = 0;
    double earlier_kicks = 0;
    const auto drive = [&](double time) {
      return (gain != 0 ? gain * input(time) : 0) - stiffness * q - hardening * q * q * q -
             std::copysign(friction, v);
    };
    for (greyfit::Index sample = -settling; sample < samples; ++sample) {
      const double time = static_cast<double>(sample) * interval;
      std::array<double, 3> motion{q, v, drive(time) - damping * v};
      double kicks = std::exchange(earlier_kicks, 0);
      for (int step = 0; step < steps; ++step) {
        const double kick = force * std::sqrt(h) * random.normal();
        (step < steps / 2 ? kicks : earlier_kicks) += kick;
        q += h / 2 * v;
        v = (v * (1 - damping * h / 2) + h * drive(time + (step + 0.5) * h) + kick) /
            (1 + damping * h / 2);
        q += h / 2 * v;
      }
      motion[2] += kicks / interval;
      if (sample >= 0) {
        run.axis[sample] = time;
        run.inputs.row(sample).setConstant(input(time));
        run.outputs(sample, 0) = motion.at(derivative) + sensor_noise * random.normal();
        truth.row(sample) << motion[0], motion[1];
      }
    }
    if (states != nullptr) {
      *states = truth;
    }
    return run;
  }
};

}  // namespace testing
