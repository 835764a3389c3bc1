/// @file
/// What a stepper integrates, and what it gives back. A plain Flow is a smooth system with its
/// inputs; Switching adds events and limits. Times are s since the initial state.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "greyfit/detail/ode/bundle.hpp"
#include "greyfit/detail/ode/input_track.hpp"

namespace greyfit::detail::hybrid {

struct Step {
  double start = 0;
  double end = 0;
  Bundle before{};
  Bundle rate_before{};
  Bundle after{};
  Bundle rate_after{};
};

/// A way to take a step.
class Stepper {
 public:
  Stepper() = default;
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  virtual ~Stepper() = default;

  struct Attempt {
    double ratio;    ///< The error over what is allowed; NaN if there is no result.
    double factor;   ///< By how much to change the length.
    Index work = 1;  ///< In explicit steps.
  };

  /// Fills in the step's `after` and `rate_after`. `tiny` is for ErrorScale::weigh().
  virtual Attempt attempt(Step& step, bool tiny) = 0;

  /// The state within the last attempt: a polynomial in time, of degree 5 at most.
  virtual void interpolate(const Step& step, double elapsed, Bundle& state) const = 0;

  /// Says that the next step does not continue the last one smoothly.
  virtual void restart() {}
};

class Flow {
 public:
  Flow(const Equations& of, const Course& course, double elapsed)
      : equations(of),
        shape(of.shape),
        inputs(course, of, elapsed),
        sides_(shape.events, 1),
        held_(of.lower.empty() ? 0 : shape.states),
        first_time_(course.time()[0]),
        last_time_(course.time()[course.time().size() - 1]) {}
  Flow(const Flow&) = delete;
  Flow& operator=(const Flow&) = delete;
  virtual ~Flow() = default;

  virtual void rates(const Bundle& state, double elapsed, Bundle& rate) {
    equations.rates(at(state, elapsed), rate);
  }

  virtual void outputs(const Bundle& state, double elapsed, Bundle& measured) {
    equations.outputs(at(state, elapsed), measured);
  }

  /// Finds the mode in which the simulation starts.
  virtual void begin(Bundle& /*state*/, double /*elapsed*/) {}

  /// The first instant in an accepted step at which the mode must change.
  virtual std::optional<double> first_event(const Step& /*step*/, const Stepper& /*stepper*/) {
    return std::nullopt;
  }

  /// Takes away the drift that a step has left.
  virtual void steady(Bundle& /*state*/, double /*elapsed*/) {}

  /// Changes the mode at the instant that first_event() gave.
  virtual void cross(Bundle& /*state*/, double /*elapsed*/) {}

  /// Makes a `change` to the equations or the state at an instant that depends on the parameters:
  /// `instant` holds its derivatives. Those of the state gain (rate before - rate after) times
  /// these, and a reset in between acts on the derivatives along the moving instant.
  virtual void jump(Bundle& state, double elapsed, std::span<const double> instant,
                    const std::function<void()>& change) {
    const auto follow = [&](double direction) {
      if (std::any_of(instant.begin() + 1, instant.end(), [](double x) { return x != 0; })) {
        Bundle rate;
        rates(state, elapsed, rate);
        std::ranges::for_each(rate, [&](double& entry) { entry *= direction; });
        add_to_derivatives(state, rate, instant);
      }
    };
    follow(1);
    change();
    follow(-1);
  }

  /// s, on the experiment's axis, whose end is not passed by rounding alone.
  [[nodiscard]] double time_at(double elapsed) const {
    const double time = first_time_ + elapsed;
    return elapsed <= last_time_ - first_time_ ? std::min(time, last_time_) : time;
  }

  const Equations& equations;
  const Shape shape;
  InputTrack inputs;

 protected:
  /// Valid until the next call.
  [[nodiscard]] Situation at(const Bundle& state, double elapsed) {
    inputs.evaluate(elapsed, input_values_);
    return {time_at(elapsed), elapsed, state, input_values_, sides_, held_};
  }

  std::vector<double> sides_;  ///< See OdePoint::side.
  std::vector<double> held_;   ///< See OdePoint::held.

 private:
  double first_time_;
  double last_time_;
  Bundle input_values_;
};

}  // namespace greyfit::detail::hybrid
