/// @file
/// An accepted step, which can give the state anywhere within it.
#pragma once

#include <boost/numeric/odeint/algebra/array_algebra.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_dopri5.hpp>
#include <cstddef>
#include <ranges>

namespace greyfit::detail {

template <std::ranges::range State>
struct DenseStep {
  boost::numeric::odeint::runge_kutta_dopri5<State, double, State, double,
                                             boost::numeric::odeint::array_algebra>
      stepper{};
  State before{};
  State rate_before{};
  State after{};
  State rate_after{};
  double start = 0;  ///< s since the initial state
  double end = 0;

  /// Makes the end the start of the next step.
  void advance() {
    before = after;
    rate_before = rate_after;
    start = end;
  }

  /// From the stages of the `stepper`, which has taken this step.
  [[nodiscard]] State at(double elapsed) const {
    State state = after;
    if (elapsed != end) {
      stepper.calc_state(elapsed, state, before, rate_before, start, after, rate_after, end);
    }
    return state;
  }
};

}  // namespace greyfit::detail
