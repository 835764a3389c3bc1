/// @file
/// The body of equations/text_system.hpp.
#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/equations/text_simulator.hpp"
#include "greyfit/equations/text_system.hpp"

namespace greyfit {
namespace detail::equations {

/// TextEquations with all that they refer to.
struct OwnedTextEquations {
  GREYFIT_LAZY OwnedTextEquations(std::shared_ptr<const CompiledModel> of, Seeds with)
      : model(std::move(of)), seeds(std::move(with)), equations(*model, seeds) {}

  std::shared_ptr<const CompiledModel> model;
  Seeds seeds;
  TextEquations<> equations;
};

}  // namespace detail::equations

GREYFIT_LAZY FittedModel fitted_model(const TextModel& model) {
  namespace text = detail::equations;
  std::string source;
  for (const std::string& line : model.lines()) {
    source.append(line).push_back('\n');
  }
  const auto compiled = std::make_shared<const text::CompiledModel>(source, "model");
  const text::Layout layout = compiled->description.layout;
  std::vector<Parameter> parameters = model.parameters();
  for (Parameter& parameter : parameters) {
    // What a fit would start from is no value to predict with.
    const bool guessed = std::ranges::any_of(
        compiled->description.script.statements, [&](const text::Statement& statement) {
          return statement.kind == text::Kind::parameter && statement.name == parameter.name &&
                 statement.value.empty();
        });
    parameter.value = guessed ? missing : parameter.value;
  }
  return FittedModel(
      {.parameters = std::move(parameters),
       .states = layout.states,
       .inputs = layout.inputs,
       .outputs = model.outputs(),
       .predict = [model](const Eigen::VectorXd& values,
                          const Experiment& run) { return predict(model, values, run); },
       .initial_state =
           [model](const Eigen::VectorXd& values) { return model.initial_state(values); },
       .smooth = [compiled](const Eigen::VectorXd&) { return compiled->description.smooth(); },
       .equations =
           [compiled, layout](const Eigen::VectorXd& values, bool lanes) {
             std::vector<Index> states(lanes ? layout.states : 0);
             std::iota(states.begin(), states.end(), layout.state(0));
             const auto owner = std::make_shared<const text::OwnedTextEquations>(
                 compiled, text::Seeds(detail::as_span(values).first(layout.parameters), states));
             return std::shared_ptr<const detail::hybrid::Equations>(owner, &owner->equations);
           },
       .simulator =
           [compiled](std::shared_ptr<const detail::Course> course) {
             return std::make_shared<const text::TextSimulator<>>(compiled, std::move(course));
           }});
}

}  // namespace greyfit
