/// @file
/// The bodies of detail/ode/march.hpp. Steps end at every sample, knot of an input and event.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "greyfit/detail/ode/dormand_prince.hpp"
#include "greyfit/detail/ode/march.hpp"
#include "greyfit/detail/ode/radau.hpp"
#include "greyfit/detail/ode/switching.hpp"

namespace greyfit::detail::hybrid {

/// The places in a step at which a Trace keeps the state: enough for Stepper::interpolate().
inline constexpr std::array<double, 6> trace_nodes{0, 0.1, 0.35, 0.65, 0.9, 1};

[[nodiscard]] inline ErrorScale scale_for(const Flow& flow, const Course& course,
                                          const Departure& from) {
  // A contact can leave a derivative that is nothing but rounding error. It must be measured
  // against something, so with events a parameter at 0 is taken to matter at 1.
  std::vector<double> variables(from.variables.begin(), from.variables.end());
  if (flow.shape.events > 0) {
    std::ranges::replace(variables, 0.0, 1.0);
  }
  ErrorScale scale(from.peaks.empty() ? Bundle(from.state.size()) : from.peaks, flow.shape.lanes,
                   course.integration.tolerance, variables);
  scale.record(from.state);
  return scale;
}

class March {
 public:
  March(Flow& flow, const Course& course, const Departure& from, Trace* trace)
      : flow_(flow),
        course_(course),
        time_(course.time()),
        trace_(trace),
        scale_(scale_for(flow, course, from)),
        implicit_(flow, scale_,
                  trace != nullptr || flow.shape.events > 0 || !flow.equations.lower.empty()),
        step_{.start = from.elapsed, .before = from.state},
        length_(from.length > 0 ? from.length : first_step * course.interval),
        next_(from.next),
        last_(from.last < 0 ? course.whole().last : from.last),
        taken_(from.taken),
        budget_(course.budget()) {}

  [[nodiscard]] ErrorScale& scale() { return scale_; }

  /// Steps are implicit from the start if there is no `stepper`. Returns the last state.
  GREYFIT_LAZY [[nodiscard]] Bundle run(Stepper* stepper, const Emit& emit) {
    stepper_ = stepper != nullptr ? stepper : &implicit_;
    flow_.begin(step_.before, step_.start);
    record(step_.start);
    const double density = static_cast<double>(course_.integration.steps_per_sample);
    for (; next_ <= last_; ++next_) {
      const double start = step_.start;
      const double end = time_[next_] - time_[0];
      const auto parts = static_cast<Index>(
          fixed() && end > start ? Course::fixed_steps(end - start, density / course_.interval)
                                 : 1);
      for (Index part = 1; part < parts; ++part) {
        reach(start + (end - start) * static_cast<double>(part) / static_cast<double>(parts));
      }
      reach(end);
      report(emit);
      watch_.pass(taken_);
    }
    return step_.before;
  }

 private:
  [[nodiscard]] bool fixed() const { return course_.integration.steps_per_sample > 0; }

  /// Whether two instants differ by more than rounding.
  [[nodiscard]] static bool precedes(double first, double second) {
    return first < second - 8 * epsilon * std::abs(first);
  }

  /// Goes on to `target`, and passes the knots before it.
  GREYFIT_LAZY void reach(double target) {
    while (precedes(step_.start, target)) {
      pass_knots();
      double stop = target;
      for (Index input = 0; input < flow_.inputs.size(); ++input) {
        const double knot = flow_.inputs.next_knot(input);
        stop = precedes(knot, stop) ? knot : stop;
      }
      advance(stop);
    }
    step_.start = target;
  }

  void pass_knots() {
    for (Index input = 0; input < flow_.inputs.size(); ++input) {
      const Interpolation kind = course_.inputs().kind(input);
      while (!precedes(step_.start, flow_.inputs.next_knot(input))) {
        const bool steps = kind == Interpolation::hold || flow_.inputs.sets_in(input);
        if (steps || kind == Interpolation::linear) {
          flow_.jump(step_.before, step_.start, flow_.inputs.delay(input),
                     [&] { flow_.inputs.pass_knot(input); });
          step_.rate_before.clear();
        } else {
          flow_.inputs.pass_knot(input);
          // The slope jumps at the first knot and the last, and derivatives by a delay feel that.
          if (!flow_.equations.delays.empty()) {
            step_.rate_before.clear();
          }
        }
        if (steps) {
          stepper_->restart();
        }
      }
    }
  }

  /// A held input takes its new value at a sample. If it is delayed, the derivatives are those for
  /// a slightly longer delay, which is the only way to go from 0: the state has not felt it yet.
  void report(const Emit& emit) {
    shown_ = step_.before;
    if (course_.inputs().holds_any() || (next_ == course_.lead() && flow_.inputs.any_before())) {
      pass_knots();
      if (!same_values(shown_, step_.before, flow_.shape.lanes)) {
        shown_ = step_.before;
      }
    }
    if (emit && next_ >= course_.lead()) {
      flow_.outputs(shown_, step_.start, outputs_);
      emit(next_ - course_.lead(), outputs_);
    }
  }

  /// Takes one step towards `stop`, and ends it at its first event.
  GREYFIT_LAZY void advance(double stop) {
    if (step_.rate_before.empty()) {
      flow_.rates(step_.before, step_.start, step_.rate_before);
      scale_.record(step_.before);
    }
    if (fixed()) {
      step_.end = stop;
      require<EvaluationError>(!std::isnan(stepper_->attempt(step_, false).ratio),
                               "the simulation blew up before t = ", flow_.time_at(stop),
                               " s; the system is unstable there, or needs more steps_per_sample");
    } else {
      choose_stepper();
      take_adaptive_step(stop);
    }
    const std::optional<double> event = flow_.first_event(step_, *stepper_);
    record(event.value_or(step_.end));
    if (event && *event < step_.end) {
      stepper_->interpolate(step_, *event, shown_);
      step_.after.swap(shown_);
    }
    scale_.record(step_.after);
    step_.before.swap(step_.after);
    step_.rate_before.swap(step_.rate_after);
    step_.start = event.value_or(step_.end);
    if (event) {
      ++events_;
      spend(1);
      flow_.cross(step_.before, step_.start);
      step_.rate_before.clear();
      stepper_->restart();
      watch_.pass(taken_);
    } else {
      flow_.steady(step_.before, step_.start);
    }
  }

  GREYFIT_LAZY void choose_stepper() {
    if (stepper_ != &implicit_ && course_.integration.integrator == Integrator::automatic &&
        watch_.due(taken_) && held_back(flow_, step_, scale_, length_)) {
      stepper_ = &implicit_;
    }
  }

  void take_adaptive_step(double stop) {
    const double duration = time_[time_.size() - 1] - time_[0];
    for (double ratio = infinity; !(ratio <= 1);) {
      const bool arrives = step_.start + step_stretch * length_ >= stop;
      step_.end = arrives ? stop : step_.start + length_;
      const double length = step_.end - step_.start;
      course_.require_progress(step_.start, length);
      const Stepper::Attempt attempt = stepper_->attempt(step_, length <= tiny_step * duration);
      spend(attempt.work);
      ratio = attempt.ratio;
      length_ = std::max(arrives && ratio <= 1 ? length_ : 0, length * attempt.factor);
    }
  }

  void spend(Index steps) {
    constexpr Index steps_between_events = 20;  // With fewer, it is the events that cost.
    taken_ += steps;
    if (taken_ > budget_) {
      require<EvaluationError>(events_ * steps_between_events < taken_, "the simulation used its ",
                               budget_, " steps on ", events_,
                               " events by t = ", flow_.time_at(step_.start),
                               " s: a condition chatters; give it hysteresis, or raise max_steps");
      course_.run_out_of_steps(step_.start);
    }
  }

  /// Adds the current step up to `end` to the trace.
  void record(double end) {
    if (trace_ == nullptr) {
      return;
    }
    trace_->ends.push_back(end);
    for (const double node : trace_nodes) {
      Bundle& state = trace_->states.emplace_back(step_.before);
      if (end > step_.start) {
        stepper_->interpolate(step_, step_.start + node * (end - step_.start), state);
      }
    }
  }

  Flow& flow_;
  const Course& course_;
  const Eigen::VectorXd& time_;
  Trace* trace_;
  ErrorScale scale_;
  Radau<> implicit_;
  Stepper* stepper_ = nullptr;
  StallWatch watch_;
  Step step_;  ///< Its `rate_before` is empty if it has to be found again.
  double length_;
  Index next_;
  Index last_;
  Index taken_;
  Index budget_;
  Index events_ = 0;
  Bundle shown_;
  Bundle outputs_;
};

GREYFIT_LAZY Eigen::VectorXd Trace::at(Index step, double elapsed) const {
  const double start = ends[std::max<Index>(step - 1, 0)];
  const double place = ends[step] > start ? (elapsed - start) / (ends[step] - start) : 0;
  Eigen::VectorXd state = Eigen::VectorXd::Zero(std::ssize(states[0]));
  for (std::size_t k = 0; k < trace_nodes.size(); ++k) {
    accumulate(state.data(), lagrange_weight(trace_nodes, k, place),
               states[step * trace_nodes.size() + k].data(), state.size());
  }
  return state;
}

GREYFIT_LAZY bool is_stiff(const Equations& equations, const Course& course,
                           const Departure& from) {
  Flow flow(equations, course, from.elapsed);
  Step step{.start = from.elapsed, .before = from.state};
  flow.rates(step.before, step.start, step.rate_before);
  return held_back(flow, step, scale_for(flow, course, from), from.length);
}

GREYFIT_LAZY Bundle march_implicitly(const Equations& equations, const Course& course,
                                     const Departure& from, const Emit& emit) {
  Flow flow(equations, course, from.elapsed);
  return March(flow, course, from, nullptr).run(nullptr, emit);
}

GREYFIT_LAZY Bundle march(const Equations& equations, const Course& course, const Departure& from,
                          const Emit& emit, Trace* trace) {
  const auto run = [&](Flow&& flow) {
    March simulation(flow, course, from, trace);
    DormandPrince<> stepper(flow, simulation.scale());
    return simulation.run(course.integration.integrator == Integrator::radau ? nullptr : &stepper,
                          emit);
  };
  if (equations.shape.events > 0 || !equations.lower.empty()) {
    return run(Switching<>(equations, course, from.elapsed));
  }
  return run(Flow(equations, course, from.elapsed));
}

}  // namespace greyfit::detail::hybrid
