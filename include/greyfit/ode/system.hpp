/// @file
/// How to write a system of ordinary differential equations.
///
///     struct Duffing {
///       static constexpr int states = 2;
///       static auto parameters() {
///         return std::to_array<Parameter>({{.name = "damping"},
///                                          {.name = "stiffness", .value = 30}});
///       }
///       void derivative(const auto& at, auto& rate) const {
///         const auto& [c, k] = at.parameters;
///         const auto& [q, v] = at.state;
///         rate = {v, at.input[0] - c * v - k * q};
///       }
///       void output(const auto& at, auto& measured) const { measured[0] = at.state[0]; }
///     };
///
/// `at` is an OdePoint. Call `sin`, `abs` and the like without `std::`, because the
/// scalar is a Dual when derivatives are wanted. A system may also have:
///
/// | Member | Purpose |
/// |---|---|
/// | `static constexpr int outputs = 2` | More than one output |
/// | `initial_state()` | A Parameter for each state, to name, start, bound or fix it |
/// | `initialise(parameters, state)` | Sets initial states from the parameters; see below |
/// | `static constexpr bool lanes = true` | The time and the inputs are duals too; see below |
/// | `static constexpr bool differentiable = false` | For `double` alone: finite differences |
///
/// `parameters()` may return a vector; `at.parameters` is then a span. For switches, resets, limits
/// and delays, see ode/events.hpp.
///
/// `initialise()` gets the state as `initial_state()` has it. A state that it overwrites is no
/// longer estimated, and its entry in an Estimate is a fixed one that has no effect:
///
///     void initialise(const auto& parameters, auto& state) const { state[0] = 1 / parameters[1]; }
///
/// A system that does not branch on a state or a parameter is recorded once, and then played for
/// many parts of a record in each SIMD instruction. That fails if it does more to the time or an
/// input in `double` than to scale or shift it. `lanes` mends that, but neither can then be kept in
/// a `double`.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>

#include "greyfit/core/concepts.hpp"
#include "greyfit/detail/signal/interpolant.hpp"
#include "greyfit/ode/events.hpp"
#include "greyfit/signal/interpolation.hpp"

namespace greyfit {

/// The experiment's inputs at one instant, interpolated when they are asked for.
class InputValues {
 public:
  /// @cond
  InputValues(std::span<const detail::Cubic> cubics, Index count, Index pieces, double fraction)
      : cubics_(cubics.data()), count_(count), pieces_(pieces), fraction_(fraction) {}
  /// @endcond

  /// The number of inputs.
  [[nodiscard]] Index size() const { return count_; }

  /// Input number `input`, from 0. @throws InvalidArgument if the experiment lacks it.
  [[nodiscard]] double operator[](Index input) const {
    if (input < 0 || input >= count_) [[unlikely]] {
      detail::fail("the system reads input[", Index{input}, "], but the experiment has ",
                   Index{count_}, " inputs; for a free response give a column of zeros");
    }
    if (pieces_ == 1) [[likely]] {
      return detail::evaluate_cubic(cubics_[input], fraction_);
    }
    const double position = fraction_ * static_cast<double>(pieces_);
    const Index piece = std::min(static_cast<Index>(position), pieces_ - 1);
    return detail::evaluate_cubic(cubics_[input * pieces_ + piece],
                                  position - static_cast<double>(piece));
  }

 private:
  const detail::Cubic* cubics_;
  Index count_;
  Index pieces_;
  double fraction_;
};

/// Where a system is evaluated. Members may be added, so use them by name.
template <std::ranges::range State, std::ranges::range Parameters,
          std::copyable Inputs = InputValues>
struct OdePoint {
  double time;                   ///< s, on the experiment's axis and never beyond its end.
  double elapsed;                ///< s since the initial state.
  const State& state;            ///< A `std::array` of the states.
  Inputs input;                  ///< The inputs, as `double` unless the system has delays.
  const Parameters& parameters;  ///< In the order of `parameters()`.
  Signs side{{}, "side"};  ///< For each event: 1 while its condition is positive, and else -1.
  Signs held{{}, "held"};  ///< For each state: -1 or 1 at its lower or upper limit, and else 0.
};

namespace detail {

template <HasParameters System>
using ParameterListOf = std::remove_cvref_t<decltype(std::declval<const System&>().parameters())>;

template <typename System>
concept FixedParameterCount = requires { std::tuple_size<ParameterListOf<System>>::value; };

/// An array, if the count is known, so that structured bindings work.
template <HasParameters System, std::copyable Scalar>
auto hold_parameters(std::span<const Scalar> values) {
  if constexpr (FixedParameterCount<System>) {
    std::array<Scalar, std::tuple_size_v<ParameterListOf<System>>> held;
    std::copy_n(values.begin(), held.size(), held.begin());
    return held;
  } else {
    return values;
  }
}

template <HasParameters System>
using PlainParameters = decltype(hold_parameters<System, double>({}));

// These look at a system that is not const, so that a member which lacks `const` fails to compile
// and is not passed over.

template <typename System>
concept HasDelays = requires(System& system, const PlainParameters<System>& parameters,
                             PerInput<double>& delay) { system.delays(parameters, delay); };

template <typename System>
concept HasLimits = requires(System& system, const PlainParameters<System>& parameters,
                             std::array<double, System::states>& limit) {
  system.limits(parameters, limit, limit);
};

template <typename System>
concept HasInitialise =
    requires(System& system, const PlainParameters<System>& parameters,
             std::array<double, System::states>& state) { system.initialise(parameters, state); };

template <typename System>
concept MayBeSmooth = requires(System& system, const PlainParameters<System>& parameters) {
  { system.smooth(parameters) } -> std::same_as<bool>;
};

template <HasParameters System>
inline constexpr int event_count = [] {
  if constexpr (requires { typename std::integral_constant<int, System::events>; }) {
    return System::events;
  } else {
    return 0;
  }
}();

template <typename System>
concept Hybrid = (event_count<System> > 0) || HasLimits<System> || HasDelays<System>;

/// Whether Simulation's own steps can serve the system at any parameters.
template <typename System>
concept SometimesSmooth = !Hybrid<System> || (MayBeSmooth<System> && !HasDelays<System>);

template <HasParameters System, std::copyable Scalar>
struct InputsOf {
  using Type = InputValues;
};

template <HasParameters System, std::copyable Scalar>
  requires HasDelays<System>
struct InputsOf<System, Scalar> {
  using Type = PerInput<const Scalar>;
};

/// The types with which a system is called for one scalar.
template <HasParameters System, std::copyable Scalar>
struct OdeTypes {
  static constexpr int outputs = [] {
    if constexpr (requires { System::outputs; }) {
      return System::outputs;
    } else {
      return 1;
    }
  }();

  static auto hold(std::span<const Scalar> values) { return hold_parameters<System>(values); }

  using State = std::array<Scalar, System::states>;
  using Outputs = std::array<Scalar, outputs>;
  using Parameters = decltype(hold({}));
  using Point = OdePoint<State, Parameters, typename InputsOf<System, Scalar>::Type>;
};

template <typename System>
concept HasReset =
    requires(System& system, const typename OdeTypes<System, double>::Point& at,
             typename OdeTypes<System, double>::State& state) { system.reset(Index{}, at, state); };

/// Whether no event, limit or delay is in force. `values` ends with the initial state.
template <HasParameters System>
[[nodiscard]] bool is_smooth(const System& system, std::span<const double> values) {
  if constexpr (Hybrid<System> && SometimesSmooth<System>) {
    return system.smooth(hold_parameters<System>(values.first(values.size() - System::states)));
  } else {
    return !Hybrid<System>;
  }
}

}  // namespace detail

/// Has `states`, `parameters()`, `derivative(at, rate)` and `output(at, measured)`.
template <typename System>
concept OdeSystem =
    detail::HasParameters<System> && (System::states > 0) &&
    requires(const System& system, const typename detail::OdeTypes<System, double>::Point& at,
             typename detail::OdeTypes<System, double>::State& rate,
             typename detail::OdeTypes<System, double>::Outputs& measured) {
      system.derivative(at, rate);
      system.output(at, measured);
    };

}  // namespace greyfit
