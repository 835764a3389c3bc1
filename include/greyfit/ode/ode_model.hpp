/// @file
/// The adapter from a system of differential equations to a Model.
///
///     Problem problem{OdeModel{Duffing{}}, {first_run, second_run}};
///     Eigen::MatrixXd response = predict(OdeModel{Duffing{}}, values, {.axis = time});
///
/// The derivatives by the parameters are those of the integration scheme itself,
/// carried by dual numbers in the same pass as the solution.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/core/concepts.hpp"
#include "greyfit/detail/numeric/seeding.hpp"
#include "greyfit/detail/ode/simulation.hpp"

namespace greyfit {

namespace detail {

template <typename System>
concept ForDoubleAlone = !System::differentiable;

}  // namespace detail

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

  /// Whether `derivative()` alone moves the system at these values of parameters(): no event, limit
  /// or delay is in force.
  [[nodiscard]] bool smooth(std::span<const double> values) const {
    return detail::is_smooth(system_, values);
  }

  /// See Model. @throws InvalidArgument if `initial_state()` has the wrong size.
  [[nodiscard]] std::vector<Parameter> parameters() const {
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
    const auto course = course_for(experiment);
    detail::Simulation<System, double>(system_, *course, values)
        .run([&](Index sample, const auto& measured) {
          for (Index output = 0; output < outputs(); ++output) {
            predicted(sample, output) = measured[output];
          }
        });
  }

  /// See Model.
  void jacobian(std::span<const double> values, const Experiment& experiment,
                JacobianRows& rows) const
    requires(!detail::ForDoubleAlone<System>)
  {
    // Each width is compiled by itself, so only those that can be needed are offered.
    if constexpr (most_variables <= 8) {
      stream<(most_variables <= 4 ? 4 : 8)>(values, experiment, rows);
    } else if (rows.wanted().size() <= 8) {
      stream<8>(values, experiment, rows);
    } else {
      stream<12>(values, experiment, rows);
    }
  }

 private:
  static constexpr std::size_t most_variables = [] {
    if constexpr (detail::FixedParameterCount<System>) {
      return std::tuple_size_v<detail::ParameterListOf<System>> + System::states;
    } else {
      return std::dynamic_extent;
    }
  }();

  [[nodiscard]] std::shared_ptr<const detail::Course> course_for(
      const Experiment& experiment) const {
    if (course_ && &course_->experiment == &experiment) {
      return course_;
    }
    return std::make_shared<const detail::Course>(experiment, integration_);
  }

  /// One simulation for each `Width` derivatives. Only the earlier ones need storing.
  template <int Width>
  void stream(std::span<const double> values, const Experiment& experiment,
              JacobianRows& rows) const {
    const auto course = course_for(experiment);
    const Index wanted = std::ssize(rows.wanted());
    const Index stored = wanted > 0 ? (wanted - 1) / Width * Width : 0;
    Eigen::MatrixXd earlier(stored > 0 ? stored + Width : 0, experiment.samples() * outputs());
    for (Index first = 0; first <= stored; first += Width) {
      std::vector<double> variables;
      for (const Index k : rows.wanted().subspan(first, std::min<Index>(Width, wanted - first))) {
        variables.push_back(values[k]);
      }
      const auto emit = [&](Index sample, const auto& measured) {
        for (Index output = 0; output < outputs(); ++output) {
          const std::array<double, Width> own = measured[output].derivatives();
          std::span<const double> derivatives = own;
          if (stored > 0) {
            double* column = &earlier(0, sample * outputs() + output);
            std::ranges::copy(own, column + first);
            derivatives = std::span(column, wanted);
          }
          if (first == stored) {
            rows.add(sample, output, measured[output].value(), derivatives);
          }
        }
      };
      const std::vector<Dual<Width>> seeded = detail::seed<Width>(values, rows.wanted(), first);
      detail::Simulation<System, Dual<Width>>(system_, *course, seeded).run(emit, variables);
    }
  }

  System system_;
  Integration integration_;
  std::shared_ptr<const detail::Course> course_;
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
