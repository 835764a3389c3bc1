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
  /// The start, and the end of each step, in s.
  [[nodiscard]] const Eigen::VectorXd& times() const { return times_; }

  /// The state at a time. @throws InvalidArgument outside the span that was solved.
  [[nodiscard]] Eigen::VectorXd operator()(double time) const {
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
  using Step = detail::DenseStep<std::array<double, System::states>>;
  Integration adaptive = model.integration();
  adaptive.steps_per_sample = 0;
  const detail::Course course(experiment, adaptive);
  std::vector<Step> steps;
  detail::Simulation<System, double>(model.system(), course, detail::as_span(values))
      .run_adaptive([&](const Step& step) { steps.push_back(step); }, {});
  Eigen::VectorXd times(std::ssize(steps));
  std::ranges::transform(steps, times.begin(),
                         [&](const Step& step) { return course.time()[0] + step.end; });
  times[times.size() - 1] = experiment.axis[experiment.samples() - 1];
  return {std::move(times), [held = std::move(steps)](Index step, double elapsed) {
            Eigen::VectorXd state(Index{System::states});
            std::ranges::copy(held[step].at(elapsed), state.data());
            return state;
          }};
}

}  // namespace greyfit
