/// @file
/// A model joined to its measurements.
///
///     Problem problem{OdeModel{Duffing{}}, {first_run, second_run}};
///     problem.fix("hardening", 0.0);
///     problem.parameter("damping").upper = 10.0;
///     const Estimate fit = LeastSquares{}.estimate(problem);
///     const Eigen::MatrixXd simulated = problem.predict(fit.values(), 0);
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/core/concepts.hpp"
#include "greyfit/detail/problem/evaluator.hpp"
#include "greyfit/estimate/objective.hpp"

namespace greyfit {
namespace detail {

/// The options, with each input held or smooth as a fit found it to be.
[[nodiscard]] inline Integration with_inputs_as_in(std::span<const Repair> repairs,
                                                   Integration integration) {
  for (const auto& [kind, input] : repairs) {
    const bool held = kind == Repair::Kind::held_input;
    if ((held || kind == Repair::Kind::smooth_input) && input >= 0 &&
        input < std::ssize(integration.held_inputs)) {
      integration.held_inputs[input] = held;
      integration.smooth_inputs[input] = !held;
    }
  }
  return integration;
}

}  // namespace detail

/// The model, with each input held or smooth as an estimate found it to be.
template <Model M>
[[nodiscard]] M with_inputs_as_fitted(const M& model, [[maybe_unused]] const Estimate& estimate) {
  if constexpr (detail::Simulated<M>) {
    return model.with_integration(detail::with_inputs_as_in(estimate.repairs, model.integration()));
  } else {
    return model;
  }
}

/// One model and one or more experiments. Objective has the rest of its members.
template <Model M>
class Problem : public Objective {
 public:
  /// @throws InvalidArgument if the parameters or the experiments are malformed,
  /// or do not suit the model.
  Problem(const M& model, std::vector<DataOf<M>> experiments)
      : Problem(std::make_shared<detail::ModelEvaluator<M>>(model, std::move(experiments))) {}

  /// A problem with one experiment.
  Problem(const M& model, DataOf<M> experiment) : Problem(model, alone(std::move(experiment))) {}

  /// The model.
  [[nodiscard]] const M& model() const { return typed().model(); }

  /// The experiments.
  [[nodiscard]] const std::vector<DataOf<M>>& experiments() const { return typed().experiments(); }

  /// The predicted outputs of one experiment, counted from 0, shaped as the measured ones.
  /// @throws EvaluationError if the model does.
  [[nodiscard]] detail::OutputsOf<M> predict(const Eigen::VectorXd& values,
                                             Index experiment = 0) const {
    return typed().outputs(experiment, detail::as_span(model_values(values, experiment)));
  }

  /// Another model of the same type on the same data, which are not copied. It keeps the
  /// noise, the kind of residual, and all that was set for each parameter that it shares.
  /// @throws InvalidArgument if the experiments do not suit it.
  [[nodiscard]] Problem with_model(const M& other) const {
    Problem result(std::make_shared<detail::ModelEvaluator<M>>(other, typed().shared()));
    result.copy_settings(*this);
    return result;
  }

 private:
  explicit Problem(const std::shared_ptr<detail::ModelEvaluator<M>>& evaluator)
      : Objective(detail::to_vector(evaluator->model().parameters()), evaluator) {}

  static std::vector<DataOf<M>> alone(DataOf<M> experiment) {
    std::vector<DataOf<M>> one;
    one.push_back(std::move(experiment));
    return one;
  }

  [[nodiscard]] const detail::ModelEvaluator<M>& typed() const {
    return static_cast<const detail::ModelEvaluator<M>&>(evaluator());
  }
};

/// What a model predicts for an experiment, which needs no outputs.
/// @param values One for each of the model's parameters.
/// @throws InvalidArgument if they do not fit; EvaluationError if the model throws it.
template <Model M>
[[nodiscard]] detail::OutputsOf<M> predict(const M& model, const Eigen::VectorXd& values,
                                           const DataOf<M>& experiment) {
  const Index count = std::ssize(model.parameters());
  detail::require(values.size() == count, "the model has ", count, " parameters, but ",
                  values.size(), " values were given");
  detail::check_experiment(experiment, detail::label_of(experiment, 0));
  return detail::prediction(detail::prepared(model, experiment), detail::as_span(values),
                            experiment);
}

/// The values of a model's parameters in an estimate, found by name. Those that
/// each experiment has for itself come from experiment `fitted`, counted from 0.
/// @throws InvalidArgument if the estimate lacks one.
template <Model M>
[[nodiscard]] Eigen::VectorXd model_values(const M& model, const Estimate& estimate,
                                           Index fitted = 0) {
  const auto& parameters = model.parameters();
  Eigen::VectorXd values(std::ssize(parameters));
  std::ranges::transform(parameters, values.begin(), [&](const Parameter& parameter) {
    const std::string& name = parameter.name;
    return estimate[parameter.per_experiment ? detail::indexed_name(name, fitted) : name].value;
  });
  return values;
}

/// What a fitted model predicts; the estimate may have been loaded from a file. Parameters
/// that each experiment has for itself, such as the initial state, are those of the first fitted
/// one; validate() refits them. @throws Error as model_values() and the other predict() do.
template <Model M>
[[nodiscard]] detail::OutputsOf<M> predict(const M& model, const Estimate& estimate,
                                           const DataOf<M>& experiment) {
  return predict(with_inputs_as_fitted(model, estimate), model_values(model, estimate), experiment);
}

}  // namespace greyfit
