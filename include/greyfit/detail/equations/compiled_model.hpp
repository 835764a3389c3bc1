/// @file
/// A model file made ready to run. It is immutable, and all copies of a TextModel share one.
#pragma once

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/equations/builder.hpp"
#include "greyfit/detail/equations/function.hpp"
#include "greyfit/detail/equations/parser.hpp"
#include "greyfit/detail/equations/switches.hpp"
#include "greyfit/detail/equations/unit_inference.hpp"
#include "greyfit/detail/ode/formulas.hpp"
#include "greyfit/detail/ode/lane_simulator.hpp"

namespace greyfit::detail::equations {

GREYFIT_LAZY [[nodiscard]] inline Description describe_text(std::string_view text,
                                                            std::string_view file) {
  Script script = parse(text, file);
  Names names(script);
  ModelUnits units = reconcile_units(script, names);
  Description model{std::move(script), std::move(names), std::move(units)};
  Builder(model).run();
  SwitchFinder(model).run();
  return model;
}

struct CompiledModel {
  /// @throws FileError at the first mistake.
  GREYFIT_LAZY CompiledModel(std::string_view text, std::string_view file)
      : CompiledModel(describe_text(text, file)) {}

  GREYFIT_LAZY explicit CompiledModel(Description described)
      : description(std::move(described)),
        rates(description, description.rates),
        outputs(description, description.outputs),
        conditions(description, conditions_of(description)),
        initial(description, description.initial),
        lower(description, description.lower),
        upper(description, description.upper),
        delays(description, description.delays) {
    for (const Event& event : description.events) {
      if (!event.reset.empty()) {
        resets.emplace_back(description, event.reset);
      }
    }
    if (description.smooth()) {
      traced = traced_system(formulas());
    }
  }

  /// They know of no events or limits.
  [[nodiscard]] Formulas formulas() const {
    const Layout& layout = description.layout;
    return {description.graph, layout.parameters,   layout.states,      layout.inputs,
            description.rates, description.outputs, description.initial};
  }

  Description description;
  Function rates;
  Function outputs;
  Function conditions;
  Function initial;
  Function lower;
  Function upper;
  Function delays;
  std::vector<Function> resets;                ///< For the first events, which are the `when`s.
  std::shared_ptr<const TracedSystem> traced;  ///< Null unless the model is smooth.

  /// @throws InvalidArgument if so many inputs are too few.
  void require_inputs(Index given) const {
    if (given < description.layout.inputs) {
      fail(description.script.file, " needs the input '",
           description.statement(Kind::input, given).name, "', but the experiment has ", given,
           " inputs");
    }
  }

 private:
  [[nodiscard]] static std::vector<Node> conditions_of(const Description& model) {
    std::vector<Node> nodes(model.events.size());
    std::ranges::transform(model.events, nodes.begin(), &Event::condition);
    return nodes;
  }
};

}  // namespace greyfit::detail::equations
