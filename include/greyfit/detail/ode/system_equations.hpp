/// @file
/// A user's system as Equations, for `double` or a Dual.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "greyfit/detail/ode/equations.hpp"
#include "greyfit/detail/ode/step_control.hpp"
#include "greyfit/ode/system.hpp"

namespace greyfit::detail::hybrid {

template <Number Scalar>
inline constexpr Index lane_count = std::tuple_size_v<decltype(lanes_of(Scalar()))>;

template <Number Scalar>
void to_bundle(std::span<const Scalar> numbers, Bundle& bundle) {
  bundle.resize(numbers.size() * lane_count<Scalar>);
  double* place = bundle.data();
  for (const Scalar& number : numbers) {
    const auto lanes = lanes_of(number);
    std::memcpy(place, lanes.data(), sizeof(lanes));
    place += lanes.size();
  }
}

template <Number Scalar>
void from_bundle(const Bundle& bundle, std::span<Scalar> numbers) {
  const double* place = bundle.data();
  for (Scalar& number : numbers) {
    if constexpr (std::floating_point<Scalar>) {
      number = *place;
    } else {
      decltype(number.derivatives()) derivatives;
      std::memcpy(derivatives.data(), place + 1, sizeof(derivatives));
      number = Scalar(*place, derivatives);
    }
    place += lane_count<Scalar>;
  }
}

/// For one simulation on one thread: it keeps the point at which it evaluates the system.
template <OdeSystem System, Number Scalar>
class SystemEquations final : public Equations {
  using Types = OdeTypes<System, Scalar>;
  using State = typename Types::State;

 public:
  /// Refers to the system and the parameters.
  SystemEquations(const System& system, const typename Types::Parameters& parameters, Index inputs)
      : Equations({System::states, event_count<System>, lane_count<Scalar>}),
        system_(system),
        parameters_(parameters),
        inputs_(inputs) {
    if constexpr (HasLimits<System>) {
      State least;
      State most;
      least.fill(-infinity);
      most.fill(infinity);
      system.limits(parameters, least, most);
      to_bundle<Scalar>(least, lower);
      to_bundle<Scalar>(most, upper);
    }
    if constexpr (HasDelays<System>) {
      PerInput<Scalar> each(inputs_);
      system.delays(parameters, each);
      to_bundle<Scalar>(inputs_, delays);
    }
    if constexpr (requires { system.inputs_before; }) {
      before.assign(system.inputs_before.begin(), system.inputs_before.end());
    }
  }

  void rates(const Situation& at, Bundle& result) const override {
    State rate{};
    system_.derivative(point(at), rate);
    to_bundle<Scalar>(rate, result);
  }

  void outputs(const Situation& at, Bundle& result) const override {
    typename Types::Outputs measured;
    measured.fill(missing);
    system_.output(point(at), measured);
    to_bundle<Scalar>(measured, result);
  }

  void conditions([[maybe_unused]] const Situation& at, Bundle& result) const override {
    if constexpr (event_count<System> > 0) {
      std::array<Scalar, event_count<System>> values;
      values.fill(missing);
      system_.conditions(point(at), values);
      to_bundle<Scalar>(values, result);
    }
  }

  void reset([[maybe_unused]] Index event, const Situation& at, Bundle& result) const override {
    if constexpr (HasReset<System>) {
      const typename Types::Point before = point(at);
      State next = before.state;
      system_.reset(event, before, next);
      to_bundle<Scalar>(next, result);
    } else {
      result = at.state;
    }
  }

 private:
  [[nodiscard]] typename Types::Point point(const Situation& at) const {
    from_bundle<Scalar>(at.state, state_);
    return {.time = at.time,
            .elapsed = at.elapsed,
            .state = state_,
            .input = inputs_at(at),
            .parameters = parameters_,
            .side = {at.sides, "side"},
            .held = {at.held, "held"}};
  }

  [[nodiscard]] auto inputs_at(const Situation& at) const {
    if constexpr (HasDelays<System>) {
      from_bundle<Scalar>(at.inputs, inputs_);
      return PerInput<const Scalar>(inputs_);
    } else {
      for (std::size_t input = 0; input < inputs_.size(); ++input) {
        inputs_[input][0] = at.inputs[input * lane_count<Scalar>];
      }
      return InputValues(inputs_, std::ssize(inputs_), 1, 0);
    }
  }

  const System& system_;
  const typename Types::Parameters& parameters_;
  mutable State state_;
  mutable std::vector<std::conditional_t<HasDelays<System>, Scalar, Cubic>> inputs_;
};

}  // namespace greyfit::detail::hybrid
