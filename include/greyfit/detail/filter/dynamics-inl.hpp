/// @file
/// The bodies of detail/filter/dynamics.hpp: filters in lanes, on the kernels of a system's
/// formulas.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "greyfit/detail/filter/dynamics.hpp"
#include "greyfit/detail/ode/tape_field.hpp"

namespace greyfit::detail {

/// The formulas, with each rate and output after its slopes by the states.
GREYFIT_LAZY [[nodiscard]] inline Formulas with_state_slopes(Formulas formulas) {
  const Index states = formulas.states;
  for (std::vector<expression::Node>* values : {&formulas.rates, &formulas.outputs}) {
    std::vector<expression::Node> all(values->size() * (states + 1));
    for (Index k = 0; k <= states; ++k) {
      const std::vector<expression::Node> nodes =
          k < states ? formulas.graph.derivatives(*values, formulas.state(k)) : *values;
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        all[i * (states + 1) + k] = nodes[i];
      }
    }
    *values = std::move(all);
  }
  return formulas;
}

template <int...>
class TracedDynamics final : public Dynamics<FilterLanes> {
 public:
  /// The formulas are those of with_state_slopes().
  TracedDynamics(const Formulas& formulas, const DynamicsSetting& setting)
      : field_(formulas),
        inputs_(formulas.inputs),
        state_(Field::lanes, formulas.states),
        rates_(Field::lanes, formulas.rates.size()),
        outputs_(Field::lanes, formulas.outputs.size()) {
    Field::Points values(Field::lanes, setting.values.front().size());
    for (Index lane = 0; lane < Field::lanes; ++lane) {
      values.row(lane) = setting.values[lane < std::ssize(setting.values) ? lane : 0].transpose();
    }
    field_.start(values, state_);
  }

  void rates(const FilterPoint<FilterLanes>& point, Matrix<FilterLanes>& results) override {
    field_.rates(move_to(point), state_, rates_);
    hand_over(rates_, results);
  }

  void outputs(const FilterPoint<FilterLanes>& point, Matrix<FilterLanes>& results) override {
    field_.outputs(move_to(point), state_, outputs_);
    hand_over(outputs_, results);
  }

 private:
  [[nodiscard]] Field::Instant move_to(const FilterPoint<FilterLanes>& point) {
    for (Index k = 0; k < state_.cols(); ++k) {
      state_.col(k) = point.mean[k];
    }
    const InputValues inputs = point.stretch.inputs(point.offset);
    for (Index k = 0; k < std::ssize(inputs_); ++k) {
      inputs_[k] = inputs[k];
    }
    return {point.stretch.time(point.offset), point.stretch.elapsed(point.offset), inputs_};
  }

  static void hand_over(const Field::Points& found, Matrix<FilterLanes>& results) {
    for (Index k = 0; k < found.cols(); ++k) {
      results.data()[k] = found.col(k);
    }
  }

  TapeField<> field_;
  std::vector<double> inputs_;
  Field::Points state_;
  Field::Points rates_;
  Field::Points outputs_;
};

GREYFIT_LAZY std::unique_ptr<Dynamics<FilterLanes>> traced_dynamics(
    const Formulas& formulas, const DynamicsSetting& setting) {
  return std::make_unique<TracedDynamics<>>(with_state_slopes(formulas), setting);
}

}  // namespace greyfit::detail
