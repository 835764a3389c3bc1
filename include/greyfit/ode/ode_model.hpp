/// @file
/// The adapter from a system of differential equations to a Model.
///
///     Problem problem{OdeModel{Duffing{}}, {first_run, second_run}};
///     Eigen::MatrixXd response = predict(OdeModel{Duffing{}}, values, {.axis = time});
///
/// The derivatives by the parameters are those of the integration scheme itself,
/// carried by dual numbers or recorded formulas in the same pass as the solution.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/core/concepts.hpp"
#include "greyfit/detail/ode/lane_simulator.hpp"
#include "greyfit/detail/ode/system_simulator.hpp"
#include "greyfit/detail/ode/tracing.hpp"

namespace greyfit {

/// Simulates an OdeSystem from each experiment's first sample, or Integration::initial_time, with
/// outputs at exactly its sample times. Its parameters are the system's and then the initial state,
/// of which each experiment has its own: `initial_state_1`, `initial_state_2`, ... unless the
/// system names them.
template <OdeSystem System>
class OdeModel {
 public:
  static constexpr bool causal = true;  ///< See Model.

  /// Keeps both.
  explicit OdeModel(System system, const Integration& integration = {})
      : system_(std::move(system)), integration_(integration) {}

  /// The system.
  [[nodiscard]] const System& system() const { return system_; }

  /// How it is integrated.
  [[nodiscard]] const Integration& integration() const { return integration_; }

  /// The same model, integrated in another way.
  [[nodiscard]] OdeModel with_integration(const Integration& integration) const {
    OdeModel copy = *this;
    copy.integration_ = integration;
    copy.course_ = nullptr;
    return copy;
  }

  /// Whether `derivative()` alone moves the system at these values of parameters(): no event, limit
  /// or delay is in force.
  [[nodiscard]] bool smooth(std::span<const double> values) const {
    return detail::is_smooth(system_, values);
  }

  /// See Model. @throws InvalidArgument if `initial_state()` has the wrong size.
  [[nodiscard, gnu::cold]] std::vector<Parameter> parameters() const {
    std::vector<Parameter> all = detail::to_vector(system_.parameters());
    std::vector<Parameter> initial;
    if constexpr (requires { system_.initial_state(); }) {
      initial = detail::to_vector(system_.initial_state());
    } else {
      for (int state = 1; state <= System::states; ++state) {
        initial.push_back({.name = "initial_state_" + std::to_string(state)});
      }
    }
    detail::require(std::ssize(initial) == System::states, "initial_state() lists ", initial.size(),
                    " of the ", int{System::states}, " states");
    if constexpr (detail::HasInitialise<System>) {
      fix_overwritten(detail::values_of(all), initial);
    }
    for (Parameter& state : initial) {
      state.per_experiment = true;
      all.push_back(std::move(state));
    }
    return all;
  }

  /// See Model.
  [[nodiscard]] static Index outputs() { return detail::OdeTypes<System, double>::outputs; }

  /// See Model. The copy refers to `experiment`, and must not outlive it.
  /// @throws InvalidArgument if its time does not increase, or needs more fixed steps than are
  /// allowed, or the options are malformed.
  [[nodiscard]] OdeModel prepare(const Experiment& experiment) const {
    OdeModel copy = *this;
    copy.course_ = course_for(experiment);
    return copy;
  }

  /// See Model. @throws EvaluationError if the solution blows up or the steps run out.
  void predict(std::span<const double> values, const Experiment& experiment,
               Eigen::MatrixXd& predicted) const {
    JacobianRows rows(
        {}, [&](const JacobianBlock& block) { detail::store_values(block, 0, predicted); });
    detail::Leg whole{.count = experiment.samples(), .rows = &rows};
    detail::simulate_leg(system_, *course_for(experiment), {values, {}}, whole);
    rows.finish();
  }

  /// See Model.
  void jacobian(std::span<const double> values, const Experiment& experiment,
                JacobianRows& rows) const
    requires(!detail::ForDoubleAlone<System>)
  {
    detail::Leg whole{.count = experiment.samples(), .rows = &rows};
    detail::advance_leg(system_, *course_for(experiment), {values, rows.wanted()}, whole);
  }

  /// @cond
  [[nodiscard, gnu::cold]] std::shared_ptr<const detail::Simulator> simulator(
      const Experiment& experiment) const {
    const auto plain =
        std::make_shared<detail::SystemSimulator<System>>(system_, course_for(experiment));
    if constexpr (detail::Traceable<System>) {
      if (experiment.samples() >= detail::Simulator::fewest_in_lanes) {
        const Eigen::VectorXd values = detail::values_of(parameters());
        if (auto traced = tracer_->trace(detail::SystemSubject(system_), plain->course,
                                         {values.begin(), values.end()}, System::states)) {
          return detail::with_lanes(plain, std::move(traced), true);
        }
      }
    }
    return plain;
  }
  /// @endcond

 private:
  /// A state that comes out of `initialise()` the same, whatever went in, is not to be estimated.
  void fix_overwritten(const Eigen::VectorXd& values, std::vector<Parameter>& initial) const {
    const auto parameters = detail::hold_parameters<System>(detail::as_span(values));
    for (std::size_t k = 0; k < initial.size(); ++k) {
      std::array<double, System::states> given;
      std::ranges::transform(initial, given.begin(), &Parameter::value);
      std::array<double, System::states> unknown = given;
      unknown[k] = missing;
      system_.initialise(parameters, given);
      system_.initialise(parameters, unknown);
      initial[k].fixed = initial[k].fixed || given == unknown;
    }
  }

  [[nodiscard]] std::shared_ptr<const detail::Course> course_for(
      const Experiment& experiment) const {
    if (course_ && &course_->experiment == &experiment) {
      return course_;
    }
    return std::make_shared<const detail::Course>(experiment, integration_);
  }

  System system_;
  Integration integration_;
  std::shared_ptr<const detail::Course> course_;
  std::shared_ptr<detail::Tracer> tracer_ = std::make_shared<detail::Tracer>();
};

namespace detail {

/// Refuses values or an experiment that a simulation outside a Problem cannot use.
template <OdeSystem System>
void check_simulation(const OdeModel<System>& model, Index values, const Experiment& experiment) {
  const Index count = std::ssize(model.parameters());
  require(values == count, "the model has ", count, " parameters with its initial state, but ",
          values, " values were given");
  check_experiment(experiment, label_of(experiment, 0));
}

}  // namespace detail
}  // namespace greyfit
