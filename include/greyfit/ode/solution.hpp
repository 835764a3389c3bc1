/// @file
/// The whole state of a simulation, at any time.
///
///     const OdeSolution solution = solve(model, values, {.axis = Eigen::Vector2d(0, 10)});
///     auto turns = zero_crossings([&](double t) { return solution(t)[1]; }, solution.times());
#pragma once

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "greyfit/ode/ode_model.hpp"

namespace greyfit {

/// A dense solution, as accurate between its steps as the tolerance makes it.
class OdeSolution {
 public:
  /// The start, and the end of each step, in s. A step ends at each event.
  [[nodiscard]] const Eigen::VectorXd& times() const { return times_; }

  /// The state at a time; at a reset, the one before it.
  /// @throws InvalidArgument outside the span that was solved.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd operator()(double time) const {
    const Interval span{times_[0], times_[times_.size() - 1]};
    detail::require(span.contains(time), "the solution runs from ", span.lower, " to ", span.upper,
                    " s, so it has no state at ", time);
    return within_(std::ranges::lower_bound(times_, time) - times_.begin(), time - span.lower);
  }

 private:
  template <OdeSystem System>
  friend OdeSolution solve(const OdeModel<System>&, const Eigen::VectorXd&, const Experiment&);

  OdeSolution(Eigen::VectorXd times, std::function<Eigen::VectorXd(Index, double)> within)
      : times_(std::move(times)), within_(std::move(within)) {}

  Eigen::VectorXd times_;
  std::function<Eigen::VectorXd(Index, double)> within_;
};

/// Integrates from the initial state to the experiment's last time, always with adaptive steps. A
/// force that depends on the time is sure to be seen only if it lasts for an interval of the axis.
/// @param values The system's parameters, then the initial state.
/// @throws InvalidArgument if they or the experiment are malformed; EvaluationError if the
/// solution blows up or the steps run out.
template <OdeSystem System>
[[nodiscard]] OdeSolution solve(const OdeModel<System>& model, const Eigen::VectorXd& values,
                                const Experiment& experiment) {
  detail::check_simulation(model, values.size(), experiment);
  Integration adaptive = model.integration();
  adaptive.steps_per_sample = 0;
  const detail::Course course(experiment, adaptive);
  const auto on_axis = [&](const std::vector<double>& ends) {
    Eigen::VectorXd times = detail::as_vector(ends).array() + course.time()[0];
    times[times.size() - 1] = experiment.axis[experiment.samples() - 1];
    return times;
  };
  detail::Simulation<System, double> simulation(model.system(), course, detail::as_span(values));
  if constexpr (detail::SometimesSmooth<System>) {
    using Step = detail::DenseStep<std::array<double, System::states>>;
    std::vector<Step> steps;
    detail::hybrid::Departure unused;
    if (simulation.starts_here() &&
        simulation.run_adaptive([&](const Step& step) { steps.push_back(step); }, unused)) {
      std::vector<double> ends(steps.size());
      std::ranges::transform(steps, ends.begin(), &Step::end);
      return {on_axis(ends), [held = std::move(steps)](Index step, double elapsed) {
                Eigen::VectorXd state(Index{System::states});
                std::ranges::copy(held[step].at(elapsed), state.data());
                return state;
              }};
    }
  }
  detail::hybrid::Trace trace = simulation.trace();
  Eigen::VectorXd times = on_axis(trace.ends);
  return {std::move(times),
          [held = std::move(trace)](Index step, double elapsed) { return held.at(step, elapsed); }};
}

}  // namespace greyfit
