/// @file
/// All that the analyses of a fitted model need of it, with its type erased.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/ode/system_equations.hpp"
#include "greyfit/estimate/problem.hpp"
#include "greyfit/ode/ode_model.hpp"

namespace greyfit::detail::dynamics {

/// Each function takes a value for each of `parameters`.
struct ModelAccess {
  std::vector<Parameter> parameters;  ///< The system's, and then the initial state.
  Index states = 0;
  Index inputs = 0;
  Index outputs = 0;
  std::function<Eigen::MatrixXd(const Eigen::VectorXd&, const Experiment&)> predict;
  std::function<Eigen::VectorXd(const Eigen::VectorXd&)> initial_state;
  std::function<bool(const Eigen::VectorXd&)> smooth;

  /// With lanes for derivatives if they are asked for and can be had. The parameters have none.
  std::function<std::shared_ptr<const hybrid::Equations>(const Eigen::VectorXd&, bool lanes)>
      equations;

  std::function<std::shared_ptr<const Simulator>(std::shared_ptr<const Course>)> simulator;
};

/// SystemEquations with all that they refer to.
template <OdeSystem System, Number Scalar>
struct OwnedEquations {
  OwnedEquations(System of, const Eigen::VectorXd& all, Index inputs)
      : system(std::move(of)),
        values(all.data(), all.data() + all.size() - System::states),
        parameters(OdeTypes<System, Scalar>::hold(values)),
        equations(system, parameters, inputs) {}

  [[nodiscard]] static std::shared_ptr<const hybrid::Equations> make(const System& of,
                                                                     const Eigen::VectorXd& all,
                                                                     Index inputs) {
    const auto owner = std::make_shared<const OwnedEquations>(of, all, inputs);
    return {owner, &owner->equations};
  }

  System system;
  std::vector<Scalar> values;
  typename OdeTypes<System, Scalar>::Parameters parameters;
  hybrid::SystemEquations<System, Scalar> equations;
};

template <OdeSystem System>
[[nodiscard]] ModelAccess access_to(const OdeModel<System>& model, Index inputs) {
  using Sloped = std::conditional_t<ForDoubleAlone<System>, double, Dual<4>>;
  return {
      .parameters = model.parameters(),
      .states = System::states,
      .inputs = inputs,
      .outputs = model.outputs(),
      .predict = [model](const Eigen::VectorXd& values,
                         const Experiment& run) { return greyfit::predict(model, values, run); },
      .initial_state = [model]([[maybe_unused]] const Eigen::VectorXd& values) -> Eigen::VectorXd {
        std::array<double, System::states> state;
        std::ranges::copy(as_span(values).last(state.size()), state.begin());
        if constexpr (HasInitialise<System>) {
          model.system().initialise(
              hold_parameters<System>(as_span(values).first(values.size() - System::states)),
              state);
        }
        return as_vector(state);
      },
      .smooth = [model](const Eigen::VectorXd& values) { return model.smooth(as_span(values)); },
      .equations =
          [model, inputs](const Eigen::VectorXd& values, bool lanes) {
            return lanes ? OwnedEquations<System, Sloped>::make(model.system(), values, inputs)
                         : OwnedEquations<System, double>::make(model.system(), values, inputs);
          },
      .simulator =
          [model](std::shared_ptr<const Course> course) {
            return std::make_shared<const SystemSimulator<System>>(model.system(),
                                                                   std::move(course));
          }};
}

}  // namespace greyfit::detail::dynamics
