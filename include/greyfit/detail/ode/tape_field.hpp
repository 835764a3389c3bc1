/// @file
/// The Field of a system whose formulas are known.
#pragma once

#include <algorithm>
#include <vector>

#include "greyfit/detail/expression/kernel.hpp"
#include "greyfit/detail/ode/field.hpp"
#include "greyfit/detail/ode/formulas.hpp"

namespace greyfit::detail {

template <int...>
class TapeField final : public Field {
 public:
  explicit TapeField(const Formulas& formulas, const expression::Backend& backend = {})
      : parameters_(formulas.parameters),
        rates_(formulas, formulas.rates, backend),
        outputs_(formulas, formulas.outputs, backend),
        initial_(formulas, formulas.initial, {.generates = false}),
        now_(lanes, 2 + formulas.inputs) {}

  void start(const Points& values, Points& state) override {
    for (Player* player : {&rates_, &outputs_, &initial_}) {
      player->own = player->kernel.prepare(std::span(values.data(), lanes * parameters_));
    }
    initial_.kernel.run(initial_.own, state.data(), &values(0, parameters_), now_.data(), lanes);
  }

  void rates(const Instant& now, const Points& state, Points& rates) override {
    play(rates_, now, state, rates);
  }

  void outputs(const Instant& now, const Points& state, Points& outputs) override {
    play(outputs_, now, state, outputs);
  }

 private:
  struct Player {
    Player(const Formulas& formulas, const std::vector<expression::Node>& results,
           const expression::Backend& backend)
        : kernel(formulas.graph, results,
                 {formulas.parameters, formulas.states, 2 + formulas.inputs}, lanes, backend) {}

    expression::Kernel kernel;
    AlignedDoubles own;
  };

  void play(Player& player, const Instant& now, const Points& state, Points& results) {
    now_.col(0).setConstant(now.time);
    now_.col(1).setConstant(now.elapsed);
    for (Index k = 2; k < now_.cols(); ++k) {
      now_.col(k).setConstant(now.inputs[k - 2]);
    }
    player.kernel.run(player.own, results.data(), state.data(), now_.data(), lanes);
  }

  Index parameters_;
  Player rates_;
  Player outputs_;
  Player initial_;
  Points now_;  ///< The time, the time elapsed and the inputs.
};

}  // namespace greyfit::detail
