// A double pendulum, with angles from upright and all terms divided by the second arm's inertia.
// Its motion may be chaotic. The noise lets a Kalman filter keep to the record.
#pragma once

#include <array>
#include <numbers>

#include "greyfit/estimate/disturbance.hpp"
#include "greyfit/ode/ode_model.hpp"

struct DoublePendulum {
  static constexpr int states = 4;
  static constexpr int outputs = 2;
  static constexpr bool lanes = true;

  static auto parameters() {
    return std::array<greyfit::Parameter, 6>{{
        {.name = "A", .value = 3.0, .lower = 0.0},  // the first arm's inertia, with the second's mass
        {.name = "B", .value = 0.5, .lower = 0.0},  // the coupling
        {.name = "G1", .unit = "1/s^2", .value = 60.0},
        {.name = "G2", .unit = "1/s^2", .value = 80.0},
        {.name = "c1", .unit = "1/s", .value = 0.0},  // damping in the pivot
        {.name = "c2", .unit = "1/s", .value = 0.0},  // and in the joint
    }};
  }

  static auto initial_state() {
    return std::array<greyfit::Parameter, 4>{{
        {.name = "angle_1", .unit = "rad", .value = 3.0},
        {.name = "angle_2", .unit = "rad", .value = 3.0},
        {.name = "w1", .unit = "rad/s", .value = 0.0},
        {.name = "w2", .unit = "rad/s", .value = 0.0},
    }};
  }

  // For greyfit::PredictionError.
  static std::vector<greyfit::Disturbance> disturbances() { return {{.state = 2}, {.state = 3}}; }

  void derivative(const auto& at, auto& rate) const {
    const auto& [A, B, G1, G2, c1, c2] = at.parameters;
    const auto& [angle_1, angle_2, w1, w2] = at.state;
    const auto s = B * sin(angle_1 - angle_2);
    const auto c = B * cos(angle_1 - angle_2);
    const auto joint = c2 * (w1 - w2);
    const auto torque_1 = G1 * sin(angle_1) - s * (w2 * w2) - c1 * w1 - joint;
    const auto torque_2 = G2 * sin(angle_2) + s * (w1 * w1) + joint;
    rate[0] = w1;
    rate[1] = w2;
    rate[2] = (torque_1 - c * torque_2) / (A - c * c);
    rate[3] = (A * torque_2 - c * torque_1) / (A - c * c);
  }

  void output(const auto& at, auto& measured) const {
    const auto& [angle_1, angle_2, w1, w2] = at.state;
    measured[0] = angle_1;  // angle_1
    measured[1] = angle_2;  // angle_2
  }
};
