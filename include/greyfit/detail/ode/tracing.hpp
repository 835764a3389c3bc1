/// @file
/// Records the formulas of a system that has opted in to lanes.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "greyfit/detail/expression/symbol.hpp"
#include "greyfit/detail/ode/formulas.hpp"
#include "greyfit/ode/system.hpp"

namespace greyfit::detail {

template <typename System>
concept InLanes = System::lanes && SometimesSmooth<System>;

/// A system of the library's own may find at run time that it cannot keep its promise.
template <InLanes System>
[[nodiscard]] bool is_traceable(const System& system) {
  if constexpr (requires { traceable(system); }) {
    return traceable(system);
  } else {
    return true;
  }
}

/// An OdePoint of symbols. Its time is one too, since that differs from lane to lane.
template <std::ranges::range State, std::ranges::range Parameters>
struct TracedPoint {
  expression::Symbol time;
  expression::Symbol elapsed;
  const State& state;
  PerInput<const expression::Symbol> input;
  const Parameters& parameters;
  Signs side{{}, "side"};
  Signs held{{}, "held"};
};

/// @throws InvalidArgument if the system reads more than so many `inputs`.
template <OdeSystem System>
[[nodiscard]] Formulas trace(const System& system, Index inputs) {
  using expression::Symbol;
  using Types = OdeTypes<System, Symbol>;
  Formulas formulas{
      .parameters = std::ssize(system.parameters()), .states = System::states, .inputs = inputs};
  std::vector<Symbol> variables(formulas.input(inputs));
  for (Index k = 0; k < std::ssize(variables); ++k) {
    variables[k] = {formulas.graph, formulas.graph.variable(k)};
  }
  const auto nodes_of = [&](std::span<const Symbol> symbols) {
    std::vector<expression::Node> nodes(symbols.size());
    std::ranges::transform(symbols, nodes.begin(),
                           [&](const Symbol& symbol) { return symbol.node(formulas.graph); });
    return nodes;
  };
  const std::span<const Symbol> all = variables;
  const typename Types::Parameters parameters = Types::hold(all.first(formulas.parameters));
  typename Types::State state;
  std::copy_n(&all[formulas.state(0)], state.size(), state.begin());
  const TracedPoint<typename Types::State, typename Types::Parameters> at{
      all[formulas.time()], all[formulas.elapsed()], state,
      PerInput<const Symbol>(all.last(inputs)), parameters};

  typename Types::State rate;
  system.derivative(at, rate);
  formulas.rates = nodes_of(rate);
  typename Types::Outputs measured;
  measured.fill(missing);
  system.output(at, measured);
  formulas.outputs = nodes_of(measured);
  if constexpr (HasInitialise<System>) {
    system.initialise(parameters, state);
    formulas.initial = nodes_of(state);
  }
  return formulas;
}

}  // namespace greyfit::detail
