/// @file
/// One simulation of a system along an experiment, on Boost.Odeint's steppers,
/// for any scalar. Time is counted from a sample, so a large origin costs no digits.
#pragma once

#include <algorithm>
#include <boost/numeric/odeint/algebra/array_algebra.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta4_classic.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_dopri5.hpp>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "greyfit/core/experiment.hpp"
#include "greyfit/detail/ode/course.hpp"
#include "greyfit/detail/ode/step_control.hpp"
#include "greyfit/ode/integration.hpp"
#include "greyfit/ode/system.hpp"

namespace greyfit::detail {

/// An accepted Dormand-Prince step, which can give the state anywhere within it.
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

  [[nodiscard]] State at(double elapsed) const {
    State state = after;
    if (elapsed != end) {
      stepper.calc_state(elapsed, state, before, rate_before, start, after, rate_after, end);
    }
    return state;
  }
};

template <OdeSystem System, std::copyable Scalar>
class Simulation {
 public:
  using Types = OdeTypes<System, Scalar>;
  using State = typename Types::State;
  using Outputs = typename Types::Outputs;

  /// `values` holds the system's parameters and then the initial state.
  Simulation(const System& system, const Course& course, std::span<const Scalar> values)
      : parameters_(Types::hold(values.first(values.size() - System::states))),
        system_(system),
        course_(course),
        time_(course.time()),
        input_count_(course.input_samples().size() == 0 ? 0 : course.input_samples().cols()),
        pieces_(course.inputs().pieces()),
        cubics_(input_count_ * pieces_) {
    std::ranges::copy(values.last(System::states), initial_.begin());
  }

  /// Calls `emit(sample, outputs)` for each sample in turn. `variables` is for StepControl.
  /// @throws EvaluationError if the solution blows up or the steps run out.
  void run(const std::invocable<Index, const Outputs&> auto& emit,
           std::span<const double> variables = {}) {
    if (course_.integration.steps_per_sample > 0) {
      run_fixed(emit);
      return;
    }
    const Index lead = course_.lead();
    Index sample = lead;
    const auto emit_up_to = [&](const DenseStep<State>& step) {
      for (; sample < time_.size() && time_[sample] - time_[0] <= step.end; ++sample) {
        // A held input takes its new value at the sample, and an output may depend on it.
        if (input_count_ > 0) {
          enter(sample, std::min(sample + 1, time_.size() - 1));
        }
        const double elapsed = time_[sample] - time_[0];
        emit(sample - lead, outputs_at(step.at(elapsed), elapsed));
      }
    };
    run_adaptive(emit_up_to, variables);
  }

  /// Calls `accept` with the initial state, as a step of no length, and then with each step.
  void run_adaptive(const std::function<void(const DenseStep<State>&)>& accept,
                    std::span<const double> variables) {
    const Index last = time_.size() - 1;

    Stride stride{.control = {initial_, course_.integration.tolerance, variables},
                  .length = 0.1 * course_.interval,
                  .budget = course_.budget()};
    stride.step.after = initial_;
    enter(0, input_count_ > 0 ? std::min<Index>(1, last) : last);
    accept(stride.step);
    // Inputs are not smooth across their samples, so with inputs no step straddles one.
    for (Index first = 0; first < last; first = input_count_ > 0 ? first + 1 : last) {
      cross(first, input_count_ > 0 ? first + 1 : last, stride, accept);
    }
  }

 private:
  struct Stride {
    StepControl<Scalar, System::states> control;
    double length;
    Index budget;
    Index taken = 0;
    Index next = 0;      ///< The first sample after the start of the step.
    bool timed = false;  ///< The equations have been seen to depend on the time itself.
    DenseStep<State> step{};
  };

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

  [[gnu::flatten]] void run_fixed(const std::invocable<Index, const Outputs&> auto& emit) {
    const Index last = time_.size() - 1;
    const double density =
        static_cast<double>(course_.integration.steps_per_sample) / course_.interval;
    const Index lead = course_.lead();
    State state = initial_;
    for (Index sample = 0;; ++sample) {
      enter(sample, std::min(sample + 1, last));
      if (sample >= lead) {
        emit(sample - lead, outputs_at(state, start_));
      }
      if (sample == last) {
        return;
      }
      const double width = time_[sample + 1] - time_[sample];
      const auto steps = static_cast<Index>(Course::fixed_steps(width, density));
      const double length = width / static_cast<double>(steps);
      for (Index step = 0; step < steps; ++step) {
        boost::numeric::odeint::runge_kutta4_classic<State, double, State, double,
                                                     boost::numeric::odeint::array_algebra>
            stepper;
        stepper.do_step(right_hand_side(), state, start_ + static_cast<double>(step) * length,
                        length);
      }
      if constexpr (Number<Scalar>) {
        if (!std::isfinite(value_of(state[0]))) [[unlikely]] {
          fail<EvaluationError>("the simulation blew up before t = ", double{end_time_},
                                " s; the system is unstable there, or needs more steps_per_sample");
        }
      }
    }
  }

  void cross(Index first, Index last, Stride& stride,
             const std::function<void(const DenseStep<State>&)>& accept) {
    enter(first, last);
    DenseStep<State>& step = stride.step;
    const double end = time_[last] - time_[0];
    const double duration = time_[time_.size() - 1] - time_[0];
    right_hand_side()(step.after, step.rate_after, start_);
    while (step.end < end) {
      step.before = step.after;
      step.rate_before = step.rate_after;
      step.start = step.end;
      while (time_[stride.next] - time_[0] <= step.start) {
        ++stride.next;
      }
      // Error control cannot see a force that comes and goes between the stages of a step. So
      // once the time matters, it gets a step for each sample as an input does.
      const double next = time_[stride.next] - time_[0];
      take_step(stride, stride.timed ? next : end, duration);
      if (step.end > next && depends_on_time(stride)) {
        stride.timed = true;
        take_step(stride, next, duration);
      }
      stride.control.accept();
      accept(step);
    }
  }

  /// Tries steps towards `end` until one is accurate enough.
  void take_step(Stride& stride, double end, double duration) const {
    constexpr double stretch = 1.05;  // A slightly longer step is better than a sliver after it.
    constexpr double tiny = 1e-7;     // Of the record; see StepControl::error_ratio().
    DenseStep<State>& step = stride.step;
    State error;
    for (double ratio = infinity; !(ratio <= 1);) {
      const bool arrives = step.start + stretch * stride.length >= end;
      step.end = arrives ? end : step.start + stride.length;
      const double length = step.end - step.start;
      require_progress(stride, length);
      step.stepper.do_step(right_hand_side(), step.before, step.rate_before, step.start, step.after,
                           step.rate_after, length, error);
      ratio = stride.control.error_ratio(step.after, error, length <= tiny * duration);
      const double proposed = length * step_factor(ratio);
      stride.length = arrives && ratio <= 1 ? std::max(stride.length, proposed) : proposed;
    }
  }

  /// Whether the rate at one state changes over the step, looked at twice in each sample interval.
  [[nodiscard]] bool depends_on_time(const Stride& stride) const {
    const DenseStep<State>& step = stride.step;
    State first;
    State rate;
    double at = step.start;
    // The same call gives every rate, so that they round alike.
    for (Index half = 2 * stride.next - 1;; ++half) {
      right_hand_side()(step.after, rate, at);
      if (half == 2 * stride.next - 1) {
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

  void require_progress(Stride& stride, double length) const {
    const double start = stride.step.start;
    require<EvaluationError>(length > 4 * epsilon * start && length > 1e-30 * course_.interval,
                             "the simulation cannot get past t = ", time_[0] + start,
                             " s: the solution blows up there, or is not finite");
    if (++stride.taken > stride.budget) {
      course_.run_out_of_steps(start);
    }
  }

  typename Types::Parameters parameters_;
  State initial_;
  const System& system_;
  const Course& course_;
  const Eigen::VectorXd& time_;
  Index input_count_;
  Index pieces_;
  std::vector<Cubic> cubics_;
  double start_ = 0;  ///< Of the current stretch, in s since the first sample.
  double end_time_ = 0;
  double inverse_width_ = 0;
};

}  // namespace greyfit::detail
