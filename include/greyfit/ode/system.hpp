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
/// | `static constexpr bool differentiable = false` | For `double` alone: finite differences |
///
/// `parameters()` may return a vector; `at.parameters` is then a span.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>

#include "greyfit/core/concepts.hpp"
#include "greyfit/detail/signal/interpolant.hpp"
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
template <std::ranges::range State, std::ranges::range Parameters>
struct OdePoint {
  double time;                   ///< s, on the experiment's axis and never beyond its end.
  double elapsed;                ///< s since the initial state.
  const State& state;            ///< A `std::array` of the states.
  InputValues input;             ///< The inputs, as `double`.
  const Parameters& parameters;  ///< In the order of `parameters()`.
};

namespace detail {

template <HasParameters System>
using ParameterListOf = std::remove_cvref_t<decltype(std::declval<const System&>().parameters())>;

template <typename System>
concept FixedParameterCount = requires { std::tuple_size<ParameterListOf<System>>::value; };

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

  /// An array, if the count is known, so that structured bindings work.
  static auto hold(std::span<const Scalar> values) {
    if constexpr (FixedParameterCount<System>) {
      std::array<Scalar, std::tuple_size_v<ParameterListOf<System>>> held;
      std::copy_n(values.begin(), held.size(), held.begin());
      return held;
    } else {
      return values;
    }
  }

  using State = std::array<Scalar, System::states>;
  using Outputs = std::array<Scalar, outputs>;
  using Parameters = decltype(hold({}));
  using Point = OdePoint<State, Parameters>;
};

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
