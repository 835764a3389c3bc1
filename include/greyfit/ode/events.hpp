/// @file
/// Optional members of an OdeSystem for what is not smooth: switches, resets, limits and delays.
/// Each instant is located, and the derivatives by the parameters include its shift.
///
///     struct Ball {
///       static constexpr int states = 2;
///       static constexpr int events = 1;
///       ...
///       void conditions(const auto& at, auto& value) const { value[0] = at.state[0]; }
///       void reset(Index, const auto& at, auto& state) const { state[1] *= -at.parameters[0]; }
///     };
///
/// | Member | Purpose |
/// |---|---|
/// | `events`, `conditions(at, value)` | Smooth functions; `at.side[k]` is the sign of number k |
/// | `reset(event, at, state)` | Changes the state when that condition falls through zero |
/// | `limits(parameters, lower, upper)` | Stops states; `at.held[i]` says that one is stopped |
/// | `delays(parameters, delay)` | s, for each input; `at.input[i]` then has derivatives |
/// | `bool smooth(parameters)` | True where none of these matter, for faster steps |
///
/// Let the equations branch on `at.side`, never on a condition itself. If both sides push towards
/// zero, the condition stays there, and rates and outputs are the blend that keeps it there. So
/// `-friction * at.side[0]`, with the velocity as the condition, is friction that sticks. Resets
/// that come ever faster end in rest, until the equations pull the condition away again.
#pragma once

#include <concepts>
#include <span>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// A sign for each event or each state; see OdePoint::side and OdePoint::held.
class Signs {
 public:
  /// @cond
  Signs(std::span<const double> signs, const char* name) : signs_(signs), name_(name) {}
  /// @endcond

  /// How many there are; 0 while the system is integrated as a smooth one.
  [[nodiscard]] Index size() const { return std::ssize(signs_); }

  /// Sign number `position`, from 0. @throws InvalidArgument if there is none.
  [[nodiscard]] double operator[](Index position) const {
    if (position < 0 || position >= size()) [[unlikely]] {
      detail::fail("the system reads ", name_, "[", Index{position}, "], but there are ", size(),
                   "; `side` needs `events` and conditions(), and `held` needs limits()");
    }
    return signs_[position];
  }

 private:
  std::span<const double> signs_;
  const char* name_;
};

/// A number for each of the experiment's inputs: its delay, or its value after that delay.
template <typename Scalar>
  requires std::copyable<std::remove_const_t<Scalar>>
class PerInput {
 public:
  /// Refers to the numbers.
  explicit PerInput(std::span<Scalar> numbers) : numbers_(numbers) {}

  /// The number of inputs.
  [[nodiscard]] Index size() const { return std::ssize(numbers_); }

  /// That of input number `input`, from 0. @throws InvalidArgument if the experiment lacks it.
  [[nodiscard]] Scalar& operator[](Index input) const {
    detail::require(input >= 0 && input < size(), "the system uses input[", input,
                    "], but the experiment has ", size(), " inputs");
    return numbers_[input];
  }

 private:
  std::span<Scalar> numbers_;
};

}  // namespace greyfit
