// A ball that is dropped, and bounces until it lies still.
#pragma once

#include <array>
#include <numbers>

#include "greyfit/ode/ode_model.hpp"

struct BouncingBall {
  static constexpr int states = 2;
  static constexpr int outputs = 1;
  static constexpr int events = 1;

  static constexpr double g = 9.81;  // [m/s^2]

  static auto parameters() {
    return std::array<greyfit::Parameter, 2>{{
        {.name = "restitution", .value = 0.8, .lower = 0.0, .upper = 1.0},
        {.name = "drag", .unit = "1/s", .value = 0.05, .lower = 0.0},
    }};
  }

  static auto initial_state() {
    return std::array<greyfit::Parameter, 2>{{
        {.name = "q", .unit = "m", .value = 1.0},
        {.name = "v", .unit = "m/s", .value = 0.0, .fixed = true},
    }};
  }

  void conditions(const auto& at, auto& condition) const {
    const auto& [q, v] = at.state;
    condition[0] = q;
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [restitution, drag] = at.parameters;
    const auto& [q, v] = at.state;
    rate[0] = v;
    rate[1] = -g - drag * v;
  }

  void output(const auto& at, auto& measured) const {
    const auto& [q, v] = at.state;
    measured[0] = q;  // height
  }

  void reset(greyfit::Index event, const auto& at, auto& state) const {
    const auto& [restitution, drag] = at.parameters;
    const auto& [q, v] = at.state;
    if (event == 0) {
      state[1] = -restitution * v;
    }
  }
};
