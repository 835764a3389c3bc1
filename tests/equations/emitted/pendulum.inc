// A pendulum that swings widely, with viscous and air damping. The angle is 0 when upright.
#pragma once

#include <array>
#include <numbers>

#include "greyfit/ode/ode_model.hpp"

struct Pendulum {
  static constexpr int states = 2;
  static constexpr int outputs = 1;
  static constexpr bool lanes = true;

  static auto parameters() {
    return std::array<greyfit::Parameter, 3>{{
        {.name = "stiffness", .unit = "1/s^2", .value = 60.0, .lower = 0.0},
        {.name = "viscous", .unit = "1/s", .value = 0.05, .lower = 0.0},
        {.name = "drag", .unit = "1/rad", .value = 0.001, .lower = 0.0},
    }};
  }

  static auto initial_state() {
    return std::array<greyfit::Parameter, 2>{{
        {.name = "q", .unit = "rad", .value = 3.0},
        {.name = "v", .unit = "rad/s", .value = 0.0},
    }};
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [stiffness, viscous, drag] = at.parameters;
    const auto& [q, v] = at.state;
    rate[0] = v;
    rate[1] = stiffness * sin(q) - viscous * v - drag * abs(v) * v;
  }

  void output(const auto& at, auto& measured) const {
    const auto& [q, v] = at.state;
    measured[0] = q;  // angle
  }
};
