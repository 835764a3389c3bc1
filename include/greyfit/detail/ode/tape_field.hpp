/// @file
/// The Field of a system whose formulas are known.
#pragma once

#include <algorithm>
#include <vector>

#include "greyfit/detail/ode/field.hpp"
#include "greyfit/detail/ode/formulas.hpp"

namespace greyfit::detail {

class TapeField final : public Field {
 public:
  explicit TapeField(const Formulas& formulas)
      : rates_(formulas, formulas.rates),
        outputs_(formulas, formulas.outputs),
        initial_(formulas, formulas.initial) {}

  void start(const Points& values, Points& state) override {
    for (Player* player : {&rates_, &outputs_, &initial_}) {
      std::copy_n(values.data(), values.size(), player->registers.data());
      player->tape.prepare<lanes>(player->registers.data());
    }
    initial_.play(state);
  }

  void rates(const Instant& now, const Points& state, Points& rates) override {
    rates_.move_to(now, state);
    rates_.play(rates);
  }

  void outputs(const Instant& now, const Points& state, Points& outputs) override {
    outputs_.move_to(now, state);
    outputs_.play(outputs);
  }

 private:
  struct Player {
    Player(const Formulas& formulas, const std::vector<expression::Node>& results)
        : first_state(formulas.state(0)), inputs(formulas.inputs) {
      std::vector<bool> steady(formulas.parameters, true);
      steady.resize(formulas.input(inputs), false);
      tape = {formulas.graph, results, steady};
      registers.setZero(lanes, tape.registers());
    }

    void move_to(const Instant& now, const Points& state) {
      double* next = std::copy_n(state.data(), state.size(), &registers(0, first_state));
      next = std::fill_n(next, lanes, now.time);
      next = std::fill_n(next, lanes, now.elapsed);
      for (const double input : now.inputs.first(inputs)) {
        next = std::fill_n(next, lanes, input);
      }
    }

    void play(Points& results) {
      tape.run<lanes>(registers.data());
      std::copy_n(&registers(0, tape.result(0)), results.size(), results.data());
    }

    Index first_state;
    Index inputs;
    expression::Tape tape;
    Points registers;
  };

  Player rates_;
  Player outputs_;
  Player initial_;
};

}  // namespace greyfit::detail
