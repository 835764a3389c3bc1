// A slide with LuGre friction, driven from rest. Its bristles make the equations stiff.
#pragma once

#include <array>
#include <numbers>

#include "greyfit/ode/ode_model.hpp"

struct Lugre {
  static constexpr int states = 3;
  static constexpr int outputs = 1;
  static constexpr bool lanes = true;

  static constexpr double bristle_stiffness = 10000.0;  // [N/m]
  static constexpr double bristle_damping = 100.0;  // [N s/m]

  static auto parameters() {
    return std::array<greyfit::Parameter, 5>{{
        {.name = "mass", .unit = "kg", .value = 1.0, .lower = 0.0},
        {.name = "coulomb", .unit = "N", .value = 1.0, .lower = 0.01},
        {.name = "stiction", .unit = "N", .value = 1.5, .lower = 0.01},
        {.name = "viscous", .unit = "N s/m", .value = 0.4, .lower = 0.0},
        {.name = "stribeck", .unit = "m/s", .value = 0.05, .lower = 1e-04, .upper = 1.0, .log_scale = true},
    }};
  }

  static auto initial_state() {
    return std::array<greyfit::Parameter, 3>{{
        {.name = "x", .unit = "m", .value = 0.0, .fixed = true},
        {.name = "v", .unit = "m/s", .value = 0.0, .fixed = true},
        {.name = "z", .unit = "m", .value = 0.0, .fixed = true},  // the bristles' deflection
    }};
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [mass, coulomb, stiction, viscous, stribeck] = at.parameters;
    const auto& [x, v, z] = at.state;
    const auto force = at.input[0];
    const auto level = coulomb + (stiction - coulomb) * exp(-pow(v / stribeck, 2.0));
    const auto z_rate = v - bristle_stiffness * abs(v) * z / level;
    const auto friction = bristle_stiffness * z + bristle_damping * z_rate + viscous * v;
    rate[0] = v;
    rate[1] = (force - friction) / mass;
    rate[2] = v - bristle_stiffness * abs(v) * z / level;
  }

  void output(const auto& at, auto& measured) const {
    const auto& [x, v, z] = at.state;
    measured[0] = x;  // position
  }
};
