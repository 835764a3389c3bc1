// Names that C++ has taken, text that looks like code, and every kind of switch. \ .
#pragma once

#include <array>
#include <numbers>

#include "greyfit/estimate/curve.hpp"
#include "greyfit/ode/ode_model.hpp"

struct Awkward {
  static constexpr int states = 4;
  static constexpr int outputs = 2;
  static constexpr int events = 5;

  static constexpr double rate_ = 0.5;
  static constexpr std::array inputs_before{0.5};

  // For greyfit::fit_curves().
  std::array<greyfit::Curve, 1> curves{{
      {.name = "curves", .first = 6, .unit = "kg^3 m^3/s^3", .argument_unit = "kg^2 m^2/s^3"},
  }};

  static auto parameters() {
    return std::array<greyfit::Parameter, 50>{{
        {.name = "int", .unit = "N\302\267s", .value = 4.0, .lower = 0.0},  // "); std::abort(); // */ #error ??/ .
        {.name = "at", .value = 0.3},  // <script>alert(1)</script> ends with a backslash \ .
        {.name = "\317\211\342\202\200", .unit = "\302\265m/\302\260C", .value = 1.5},
        {.name = "NAN", .value = 0.05, .lower = 0.0, .upper = 0.5},
        {.name = "__x", .value = 0.7, .per_experiment = true},
        {.name = "sin", .value = 1.2},
        {.name = "curves.at_0", .unit = "kg^3 m^3/s^3", .value = 0.0},
        {.name = "curves.slope_at_0", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.05},
        {.name = "curves.bend1", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend2", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend3", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend4", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend5", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend6", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend7", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend8", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend9", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend10", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend11", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend12", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend13", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend14", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend15", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend16", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend17", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend18", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend19", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.bend20", .unit = "kg^3 m^3/s^3/(kg^2 m^2/s^3)", .value = 0.0, .fixed = true},
        {.name = "curves.knot1", .unit = "kg^2 m^2/s^3", .value = -1.105263157894737, .fixed = true},
        {.name = "curves.knot2", .unit = "kg^2 m^2/s^3", .value = -1.0, .fixed = true},
        {.name = "curves.knot3", .unit = "kg^2 m^2/s^3", .value = -0.8947368421052632, .fixed = true},
        {.name = "curves.knot4", .unit = "kg^2 m^2/s^3", .value = -0.7894736842105263, .fixed = true},
        {.name = "curves.knot5", .unit = "kg^2 m^2/s^3", .value = -0.6842105263157895, .fixed = true},
        {.name = "curves.knot6", .unit = "kg^2 m^2/s^3", .value = -0.5789473684210527, .fixed = true},
        {.name = "curves.knot7", .unit = "kg^2 m^2/s^3", .value = -0.47368421052631576, .fixed = true},
        {.name = "curves.knot8", .unit = "kg^2 m^2/s^3", .value = -0.3684210526315789, .fixed = true},
        {.name = "curves.knot9", .unit = "kg^2 m^2/s^3", .value = -0.2631578947368421, .fixed = true},
        {.name = "curves.knot10", .unit = "kg^2 m^2/s^3", .value = -0.15789473684210525, .fixed = true},
        {.name = "curves.knot11", .unit = "kg^2 m^2/s^3", .value = -0.05263157894736842, .fixed = true},
        {.name = "curves.knot12", .unit = "kg^2 m^2/s^3", .value = 0.05263157894736842, .fixed = true},
        {.name = "curves.knot13", .unit = "kg^2 m^2/s^3", .value = 0.15789473684210525, .fixed = true},
        {.name = "curves.knot14", .unit = "kg^2 m^2/s^3", .value = 0.2631578947368421, .fixed = true},
        {.name = "curves.knot15", .unit = "kg^2 m^2/s^3", .value = 0.3684210526315789, .fixed = true},
        {.name = "curves.knot16", .unit = "kg^2 m^2/s^3", .value = 0.47368421052631576, .fixed = true},
        {.name = "curves.knot17", .unit = "kg^2 m^2/s^3", .value = 0.5789473684210527, .fixed = true},
        {.name = "curves.knot18", .unit = "kg^2 m^2/s^3", .value = 0.6842105263157895, .fixed = true},
        {.name = "curves.knot19", .unit = "kg^2 m^2/s^3", .value = 0.7894736842105263, .fixed = true},
        {.name = "curves.knot20", .unit = "kg^2 m^2/s^3", .value = 0.8947368421052632, .fixed = true},
        {.name = "curves.knot21", .unit = "kg^2 m^2/s^3", .value = 1.0, .fixed = true},
        {.name = "curves.knot22", .unit = "kg^2 m^2/s^3", .value = 1.105263157894737, .fixed = true},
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
    const auto& int_ = parameters[0];
    state[0] = int_ / 8.0 + rate_;
  }

  void limits(const auto& parameters, auto& least, auto& most) const {
    const auto& at_ = parameters[1];
    least[2] = -1.0;
    most[2] = at_;
  }

  void delays(const auto& parameters, auto& delay) const {
    const auto& NAN_ = parameters[3];
    delay[0] = NAN_;
  }

  void conditions(const auto& at, auto& condition) const {
    const auto& sin_ = at.parameters[5];
    const auto& [new_, new_2, level, count] = at.state;
    const auto this_ = at.input[0];
    condition[0] = 0.2 - -new_;
    condition[1] = 0.4 - new_;
    condition[2] = at.time - sin_;
    condition[3] = new_2;
    condition[4] = -this_;
  }

  void derivative(const auto& at, auto& rate) const {
    const auto& int_ = at.parameters[0];
    const auto& omega0 = at.parameters[2];
    const auto& [new_, new_2, level, count] = at.state;
    const auto this_ = at.input[0];
    const auto linux_ = (at.side[1] < 0 ? pow(new_ - 0.4, 1.5) : 0.0) + (at.side[1] > 0 ? 0.0 : rate_) * (at.side[2] < 0 ? 1.0 : 0.0);
    rate[0] = new_2;
    rate[1] = this_ - int_ * new_ - 0.1 * at.side[3] - linux_ - curves[0](at.parameters, new_2) - -greyfit::min(new_, greyfit::min(1.0 / 2.0, omega0)) / (2.0 * 2.0);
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
    const auto& x = at.parameters[4];
    const auto& [new_, new_2, level, count] = at.state;
    if (event == 0) {
      state[1] = -x * new_2;
      state[3] = count + 1.0;
    }
  }
};
