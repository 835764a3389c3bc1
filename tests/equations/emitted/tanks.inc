// Two tanks in a row, which overflow. A pump fills the upper one, and the lower one's level is read.
#pragma once

#include <array>
#include <numbers>

#include "greyfit/ode/ode_model.hpp"

struct Tanks {
  static constexpr int states = 2;
  static constexpr int outputs = 1;

  static auto parameters() {
    return std::array<greyfit::Parameter, 6>{{
        {.name = "upper_drain", .value = 0.05, .lower = 0.0},
        {.name = "gain", .value = 1.0, .lower = 0.0},
        {.name = "lower_drain", .value = 0.05, .lower = 0.0},
        {.name = "pump", .value = 0.04, .lower = 0.0},
        {.name = "caught", .value = 1.0, .lower = 0.0},  // of what the upper tank spills
        {.name = "offset", .unit = "V", .value = 0.0, .upper = 4.0},
    }};
  }

  static auto initial_state() {
    return std::array<greyfit::Parameter, 2>{{
        {.name = "upper", .value = 5.0, .lower = 0.0, .upper = 10.0},
        {.name = "lower", .value = 5.0, .lower = 0.0},  // the sensor reads 10 V at the brim
    }};
  }

  void limits(const auto& parameters, auto& least, auto& most) const {
    const auto& [upper_drain, gain, lower_drain, pump, caught, offset] = parameters;
    least[0] = 0.0;
    most[0] = 10.0;
    least[1] = 0.0;
    most[1] = 10.0 - offset;
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [upper_drain, gain, lower_drain, pump, caught, offset] = at.parameters;
    const auto& [upper, lower] = at.state;
    const auto u = at.input[0];
    const auto flow = upper_drain * sqrt(upper);
    const auto surplus = pump * u - flow;
    rate[0] = surplus;
    rate[1] = gain * flow - lower_drain * sqrt(lower) + (at.held[0] > 0 ? caught * surplus : 0.0);
  }

  void output(const auto& at, auto& measured) const {
    const auto& [upper_drain, gain, lower_drain, pump, caught, offset] = at.parameters;
    const auto& [upper, lower] = at.state;
    measured[0] = lower + offset;  // y [V]
  }
};
