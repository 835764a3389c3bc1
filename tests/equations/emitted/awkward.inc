// Names that C++ has taken, text that looks like code, and every kind of switch. \ .
#pragma once

#include <array>
#include <numbers>

#include "greyfit/ode/ode_model.hpp"

struct Awkward {
  static constexpr int states = 4;
  static constexpr int outputs = 2;
  static constexpr int events = 5;

  static constexpr double rate_ = 0.5;

  static auto parameters() {
    return std::array<greyfit::Parameter, 6>{{
        {.name = "int", .unit = "\"); std::abort(); //", .value = 4.0, .lower = 0.0},  // */ #error ??/ .
        {.name = "at", .unit = "<script>alert(1)</script>", .value = 0.3},  // ends with a backslash \ .
        {.name = "\317\211\342\202\200", .unit = "\302\265m/\302\260C", .value = 1.5},
        {.name = "NAN", .value = 0.05, .lower = 0.0, .upper = 0.5},
        {.name = "__x", .value = 0.7, .per_experiment = true},
        {.name = "sin", .value = 1.2},
    }};
  }

  static auto initial_state() {
    return std::array<greyfit::Parameter, 4>{{
        {.name = "new", .value = 1.0, .fixed = true},
        {.name = "new_", .value = 0.1},
        {.name = "level", .value = 0.0, .lower = -1.0, .fixed = true},
        {.name = "count", .value = 0.0, .fixed = true},
    }};
  }

  void initialise(const auto& parameters, auto& state) const {
    const auto& [int_, at_, omega0, NAN_, x, sin_] = parameters;
    state[0] = int_ / 8.0 + rate_;
  }

  void limits(const auto& parameters, auto& least, auto& most) const {
    const auto& [int_, at_, omega0, NAN_, x, sin_] = parameters;
    least[2] = -1.0;
    most[2] = at_;
  }

  void delays(const auto& parameters, auto& delay) const {
    const auto& [int_, at_, omega0, NAN_, x, sin_] = parameters;
    delay[0] = NAN_;
  }

  void conditions(const auto& at, auto& condition) const {
    const auto& [int_, at_, omega0, NAN_, x, sin_] = at.parameters;
    const auto& [new_, new_2, level, count] = at.state;
    const auto this_ = at.input[0];
    condition[0] = 0.2 - -new_;
    condition[1] = 0.4 - new_;
    condition[2] = at.time - sin_;
    condition[3] = new_2;
    condition[4] = -this_;
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& [int_, at_, omega0, NAN_, x, sin_] = at.parameters;
    const auto& [new_, new_2, level, count] = at.state;
    const auto this_ = at.input[0];
    const auto linux_ = (at.side[1] < 0 ? pow(new_ - 0.4, 1.5) : 0.0) + (at.side[1] > 0 ? 0.0 : rate_) * (at.side[2] < 0 ? 1.0 : 0.0);
    rate[0] = new_2;
    rate[1] = this_ - int_ * new_ - 0.1 * at.side[3] - linux_ - -greyfit::min(new_, greyfit::min(1.0 / 2.0, omega0)) / (2.0 * 2.0);
    rate[2] = (this_ != 0.0 && at.side[4] < 0 ? omega0 : -omega0) * (count != 7.0 ? 1.0 : 0.0) + (this_ == 0 ? 0.0 : -at.side[4]) / std::numbers::pi;
    rate[3] = 0.0;
  }

  void output(const auto& at, auto& measured) const {
    const auto& [new_, new_2, level, count] = at.state;
    const auto new_rate = new_2;
    measured[0] = new_ + sin(level) * (count != 0 ? 1.0 : 2.0);  // new
    measured[1] = level + (at.held[2] > 0 ? 1.0 : 0.0) * new_rate - pow(new_ * new_, 2.0) / pow(new_2, 0.0);  // y
  }

  void reset(greyfit::Index event, const auto& at, auto& state) const {
    const auto& [int_, at_, omega0, NAN_, x, sin_] = at.parameters;
    const auto& [new_, new_2, level, count] = at.state;
    if (event == 0) {
      state[1] = -x * new_2;
      state[3] = count + 1.0;
    }
  }
};
