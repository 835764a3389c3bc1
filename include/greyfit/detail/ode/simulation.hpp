/// @file
/// One simulation of a system along an experiment, on Boost.Odeint's steppers,
/// for any scalar. Time is counted from a sample, so a large origin costs no digits.
/// What is stiff or not smooth is handed over to detail/ode/march.hpp.
#pragma once

#include <algorithm>
#include <boost/numeric/odeint/algebra/array_algebra.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta4_classic.hpp>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "greyfit/core/experiment.hpp"
#include "greyfit/detail/numeric/flush_to_zero.hpp"
#include "greyfit/detail/ode/course.hpp"
#include "greyfit/detail/ode/dense_step.hpp"
#include "greyfit/detail/ode/march.hpp"
#include "greyfit/detail/ode/step_control.hpp"
#include "greyfit/detail/ode/system_equations.hpp"
#include "greyfit/ode/integration.hpp"
#include "greyfit/ode/system.hpp"

namespace greyfit::detail {

template <OdeSystem System, std::copyable Scalar>
class Simulation {
 public:
  using Types = OdeTypes<System, Scalar>;
  using State = typename Types::State;
  using Outputs = typename Types::Outputs;

  /// `values` holds the system's parameters and then the initial state.
  Simulation(const System& system, const Course& course, std::span<const Scalar> values)
      : Simulation(system, course, values, course.whole(), 0) {}

  /// The state in `values` is that at the start of the passage. See Sweep for `steps`.
  Simulation(const System& system, const Course& course, std::span<const Scalar> values,
             const Passage& passage, Steps steps)
      : parameters_(Types::hold(values.first(values.size() - System::states))),
        system_(system),
        course_(course),
        time_(course.time()),
        passage_(passage),
        steps_(course.steps_or_own(steps)),
        input_count_(course.input_count()),
        pieces_(course.inputs().pieces()),
        cubics_(input_count_ * pieces_) {
    std::ranges::copy(values.last(System::states), initial_.begin());
    if constexpr (HasInitialise<System>) {
      if (passage.first == 0) {
        system.initialise(parameters_, initial_);
      }
    }
    if constexpr (Hybrid<System> && Number<Scalar>) {
      std::vector<double> plain(values.size());
      std::ranges::transform(values, plain.begin(), value_of<Scalar>);
      smooth_ = is_smooth(system, plain);
    }
  }

  /// Calls `emit(sample, outputs)` for each sample in turn, and returns the last state. `variables`
  /// is for StepControl. @throws EvaluationError if the solution blows up or the steps run out.
  State run(const std::invocable<Index, const Outputs&> auto& emit,
            std::span<const double> variables = {}) {
    [[maybe_unused]] const FlushToZero flushing;
    hybrid::Departure departure{.variables = variables,
                                .elapsed = time_[passage_.first] - time_[0],
                                .next = passage_.first,
                                .last = passage_.last};
    State end = initial_;
    if constexpr (SometimesSmooth<System>) {
      if (starts_here() && run_smooth(emit, departure, end)) {
        return end;
      }
    }
    if constexpr (Number<Scalar>) {
      const auto unpack = [&](Index sample, const hybrid::Bundle& bundle) {
        Outputs measured;
        hybrid::from_bundle<Scalar>(bundle, measured);
        emit(sample, measured);
      };
      if (departure.state.empty()) {
        hybrid::to_bundle<Scalar>(initial_, departure.state);
      }
      if (smooth_) {
        hybrid::from_bundle<Scalar>(
            hybrid::march_implicitly(equations(), course_, departure, unpack), end);
      } else if constexpr (Hybrid<System>) {
        hybrid::from_bundle<Scalar>(hybrid::march(equations(), course_, departure, unpack), end);
      }
    }
    return end;
  }

  /// Whether the simulation begins with explicit steps of this class.
  [[nodiscard]] bool starts_here() const {
    return smooth_ && course_.integration.integrator != Integrator::radau;
  }

  /// The whole solution, by march().
  [[nodiscard]] hybrid::Trace trace() const {
    hybrid::Trace trace;
    hybrid::march(equations(), course_, {.state = {initial_.begin(), initial_.end()}}, {}, &trace);
    return trace;
  }

  /// Calls `accept` with the initial state, as a step of no length, and then with each step. If the
  /// system proves stiff, returns false and moves the `departure` to where it has got.
  [[nodiscard]] bool run_adaptive(const std::function<void(const DenseStep<State>&)>& accept,
                                  hybrid::Departure& departure) {
    const auto [begin, last] = passage_;
    Pace pace{.control = {initial_, course_.integration.tolerance, departure.variables},
              .length = first_step * course_.interval,
              .budget = course_.budget(),
              .departure = departure,
              .next = begin};
    pace.step.after = initial_;
    enter(begin, input_count_ > 0 ? std::min(begin + 1, last) : last);
    pace.step.start = pace.step.end = start_;
    accept(pace.step);
    // Inputs are not smooth across their samples, so with inputs no step straddles one.
    for (Index first = begin; first < last; first = input_count_ > 0 ? first + 1 : last) {
      if (!cross(first, input_count_ > 0 ? first + 1 : last, pace, accept)) {
        return false;
      }
    }
    return true;
  }

 private:
  using Classic =
      boost::numeric::odeint::runge_kutta4_classic<State, double, State, double,
                                                   boost::numeric::odeint::array_algebra>;

  struct Pace {
    StepControl<Scalar, System::states> control;
    double length;
    Index budget;
    hybrid::Departure& departure;
    Index taken = 0;
    Index next = 0;      ///< The first sample after the start of the step.
    bool timed = false;  ///< The equations have been seen to depend on the time itself.
    StallWatch watch{};
    DenseStep<State> step{};
  };

  [[nodiscard]] auto equations() const {
    return hybrid::SystemEquations<System, Scalar>(system_, parameters_, input_count_);
  }

  /// As run(), but sets `end`, and returns what run_adaptive() does.
  [[nodiscard]] bool run_smooth(const std::invocable<Index, const Outputs&> auto& emit,
                                hybrid::Departure& departure, State& end) {
    if (steps_ > 0) {
      end = run_fixed(emit);
      return true;
    }
    const Index lead = course_.lead();
    Index sample = std::max(lead, passage_.first);
    const auto emit_up_to = [&](const DenseStep<State>& step) {
      for (; sample <= passage_.last && time_[sample] - time_[0] <= step.end; ++sample) {
        // A held input takes its new value at the sample, and an output may depend on it.
        if (input_count_ > 0) {
          enter(sample, std::min(sample + 1, time_.size() - 1));
        }
        const double elapsed = time_[sample] - time_[0];
        emit(sample - lead, outputs_at(step.at(elapsed), elapsed));
      }
      if (sample > passage_.last) {
        end = step.after;
      }
    };
    return run_adaptive(emit_up_to, departure);
  }

  /// Makes the stretch between two samples the current one.
  void enter(Index first, Index last) {
    start_ = time_[first] - time_[0];
    end_time_ = time_[last];
    if (input_count_ > 0) {
      // The last sample has no interval of its own, and its inputs are its values.
      inverse_width_ = first < last ? 1 / (time_[last] - time_[first]) : 0;
      if (first < last) {
        course_.inputs().load(time_, course_.input_samples(), first, cubics_);
      }
      for (Index input = 0; first == last && input < input_count_; ++input) {
        cubics_[input * pieces_] = {course_.input_samples()(first, input)};
      }
    }
  }

  [[nodiscard]] typename Types::Point point(const State& state, double elapsed) const {
    return {.time = std::min(time_[0] + elapsed, end_time_),
            .elapsed = elapsed,
            .state = state,
            .input = {cubics_, input_count_, pieces_, (elapsed - start_) * inverse_width_},
            .parameters = parameters_};
  }

  [[nodiscard]] auto right_hand_side() const {
    return [this](const State& state, State& rate, double elapsed) {
      system_.derivative(point(state, elapsed), rate);
    };
  }

  [[nodiscard]] Outputs outputs_at(const State& state, double elapsed) const {
    Outputs outputs;
    for (Scalar& output : outputs) {
      output = missing;
    }
    system_.output(point(state, elapsed), outputs);
    return outputs;
  }

  [[nodiscard, gnu::flatten]] State run_fixed(
      const std::invocable<Index, const Outputs&> auto& emit) {
    const Index last = time_.size() - 1;
    const double density = steps_ / course_.interval;
    const Index lead = course_.lead();
    State state = initial_;
    for (Index sample = passage_.first;; ++sample) {
      enter(sample, std::min(sample + 1, last));
      if (sample >= lead) {
        emit(sample - lead, outputs_at(state, start_));
      }
      if (sample == passage_.last) {
        return state;
      }
      const double width = time_[sample + 1] - time_[sample];
      const auto steps = static_cast<Index>(Course::fixed_steps(width, density));
      const double length = width / static_cast<double>(steps);
      for (Index step = 0; step < steps; ++step) {
        Classic().do_step(right_hand_side(), state, start_ + static_cast<double>(step) * length,
                          length);
      }
      if constexpr (Number<Scalar>) {
        if (!std::isfinite(value_of(state[0]))) [[unlikely]] {
          Course::blow_up(end_time_);
        }
      }
    }
  }

  /// Returns false if the system proves stiff on the way.
  [[nodiscard]] bool cross(Index first, Index last, Pace& pace,
                           const std::function<void(const DenseStep<State>&)>& accept) {
    enter(first, last);
    DenseStep<State>& step = pace.step;
    const double end = time_[last] - time_[0];
    const double duration = time_[time_.size() - 1] - time_[0];
    right_hand_side()(step.after, step.rate_after, start_);
    while (step.end < end) {
      step.advance();
      while (time_[pace.next] - time_[0] <= step.start) {
        ++pace.next;
        pace.watch.pass(pace.taken);
      }
      if (pace.watch.due(pace.taken) && stalls(pace)) {
        return false;
      }
      // Error control cannot see a force that comes and goes between the stages of a step. So
      // once the time matters, it gets a step for each sample as an input does.
      const double next = time_[pace.next] - time_[0];
      take_step(pace, pace.timed ? next : end, duration);
      if (step.end > next && depends_on_time(pace)) {
        pace.timed = true;
        take_step(pace, next, duration);
      }
      pace.control.accept();
      accept(step);
    }
    return true;
  }

  /// Tries steps towards `end` until one is accurate enough.
  void take_step(Pace& pace, double end, double duration) const {
    DenseStep<State>& step = pace.step;
    State error;
    for (double ratio = infinity; !(ratio <= 1);) {
      const bool arrives = step.start + step_stretch * pace.length >= end;
      step.end = arrives ? end : step.start + pace.length;
      const double length = step.end - step.start;
      course_.require_progress(step.start, length);
      if (++pace.taken > pace.budget) {
        course_.run_out_of_steps(step.start);
      }
      step.stepper.do_step(right_hand_side(), step.before, step.rate_before, step.start, step.after,
                           step.rate_after, length, error);
      ratio = pace.control.error_ratio(step.after, error, length <= tiny_step * duration);
      const double proposed = length * step_factor(ratio);
      pace.length = arrives && ratio <= 1 ? std::max(pace.length, proposed) : proposed;
    }
  }

  /// Whether the rate at one state changes over the step, looked at twice in each sample interval.
  [[nodiscard]] bool depends_on_time(const Pace& pace) const {
    const DenseStep<State>& step = pace.step;
    State first;
    State rate;
    double at = step.start;
    // The same call gives every rate, so that they round alike.
    for (Index half = 2 * pace.next - 1;; ++half) {
      right_hand_side()(step.after, rate, at);
      if (half == 2 * pace.next - 1) {
        first = rate;
      }
      for (int i = 0; i < System::states; ++i) {
        if (lanes_of(rate[i]) != lanes_of(first[i])) {
          return true;
        }
      }
      if (at == step.end) {
        return false;
      }
      const double ahead = ((time_[half / 2] - time_[0]) + (time_[(half + 1) / 2] - time_[0])) / 2;
      at = std::clamp(ahead, step.start, step.end);
    }
  }

  /// Moves the pace's departure to the start of its step, and asks if the system is stiff there.
  [[nodiscard, gnu::cold]] bool stalls(const Pace& pace) const {
    if constexpr (Number<Scalar>) {
      hybrid::Departure& departure = pace.departure;
      hybrid::to_bundle<Scalar>(pace.step.before, departure.state);
      departure.peaks = pace.control.peaks();
      departure.elapsed = pace.step.start;
      departure.length = pace.length;
      departure.next = pace.next;
      departure.taken = pace.taken;
      return course_.integration.integrator == Integrator::automatic &&
             hybrid::is_stiff(equations(), course_, departure);
    } else {
      return false;
    }
  }

  typename Types::Parameters parameters_;
  State initial_;
  const System& system_;
  const Course& course_;
  const Eigen::VectorXd& time_;
  Passage passage_;
  Steps steps_;  ///< 0 for adaptive ones.
  Index input_count_;
  Index pieces_;
  std::vector<Cubic> cubics_;
  double start_ = 0;  ///< Of the current stretch, in s since the first sample.
  double end_time_ = 0;
  double inverse_width_ = 0;
  bool smooth_ = true;  ///< No event, limit or delay is in force.
};

}  // namespace greyfit::detail
