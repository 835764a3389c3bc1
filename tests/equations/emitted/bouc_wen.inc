// A mass on a mount with Bouc-Wen hysteresis, driven from rest by a measured force.
#pragma once

#include <array>
#include <numbers>

#include "greyfit/ode/ode_model.hpp"

struct BoucWen {
  static constexpr int states = 3;
  static constexpr int outputs = 1;
  static constexpr bool lanes = true;

  static constexpr double mass = 2.0;  // [kg]

  static auto parameters() {
    return std::array<greyfit::Parameter, 5>{{
        {.name = "damping", .unit = "N s/m", .value = 8.0, .lower = 0.0},
        {.name = "stiffness", .unit = "N/m", .value = 50000.0, .lower = 1000.0, .upper = 1e+07, .log_scale = true},
        {.name = "alpha", .unit = "N/m", .value = 40000.0, .lower = 1000.0, .upper = 1e+07, .log_scale = true},  // the stiffness that yields
        {.name = "beta", .unit = "1/m", .value = 600.0, .lower = 0.0},
        {.name = "gamma", .unit = "1/m", .value = -800.0},
    }};
  }

  static auto initial_state() {
    return std::array<greyfit::Parameter, 3>{{
        {.name = "q", .unit = "m", .value = 0.0, .fixed = true},
        {.name = "v", .unit = "m/s", .value = 0.0, .fixed = true},
        {.name = "z", .unit = "N", .value = 0.0, .fixed = true},  // the hysteretic force
    }};
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [damping, stiffness, alpha, beta, gamma] = at.parameters;
    const auto& [q, v, z] = at.state;
    const auto force = at.input[0];
    rate[0] = v;
    rate[1] = (force - damping * v - stiffness * q - z) / mass;
    rate[2] = alpha * v - beta * abs(v) * z - gamma * v * abs(z);
  }

  void output(const auto& at, auto& measured) const {
    const auto& [q, v, z] = at.state;
    measured[0] = q;  // position
  }
};
