/// @file
/// A model file's equations behind the interfaces through which any system is simulated.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/equations/compiled_model.hpp"
#include "greyfit/detail/numeric/flush_to_zero.hpp"
#include "greyfit/detail/ode/march.hpp"
#include "greyfit/detail/ode/simulator.hpp"
#include "greyfit/detail/ode/tape_field.hpp"

namespace greyfit::detail::equations {

/// For one thread. It refers to the model and the seeds.
template <int...>
class TextEquations final : public hybrid::Equations {
  using Bundle = hybrid::Bundle;
  using Situation = hybrid::Situation;

 public:
  TextEquations(const CompiledModel& model, const Seeds& seeds)
      : Equations({model.description.layout.states, model.description.layout.events, seeds.lanes}),
        model_(model),
        seeds_(seeds),
        rates_(model.rates, seeds),
        outputs_(model.outputs, seeds),
        conditions_(model.conditions, seeds) {
    const Bundle rest(shape.states * shape.lanes);
    lower = at_start(model.lower, rest);
    upper = at_start(model.upper, rest);
    delays = at_start(model.delays, rest);
    before = model.description.before;
  }

  void rates(const Situation& at, Bundle& result) const override { rates_(at, result); }
  void outputs(const Situation& at, Bundle& result) const override { outputs_(at, result); }
  void conditions(const Situation& at, Bundle& result) const override { conditions_(at, result); }

  void reset(Index event, const Situation& at, Bundle& result) const override {
    if (event < std::ssize(model_.resets)) {
      Evaluation(model_.resets[event], seeds_)(at, result);
    } else {
      result = at.state;
    }
  }

  /// A function of the parameters and the state alone.
  [[nodiscard]] Bundle at_start(const Function& function, const Bundle& state) const {
    const Bundle inputs(model_.description.layout.inputs * shape.lanes);
    Bundle result;
    Evaluation(function, seeds_)({0, 0, state, inputs, {}, {}}, result);
    return result;
  }

 private:
  const CompiledModel& model_;
  const Seeds& seeds_;
  mutable Evaluation rates_;
  mutable Evaluation outputs_;
  mutable Evaluation conditions_;
};

/// Marches one leg after another. with_lanes() takes the fixed steps of a smooth model off it.
template <int...>
class TextSimulator final : public Simulator {
 public:
  TextSimulator(std::shared_ptr<const CompiledModel> model, std::shared_ptr<const Course> along)
      : Simulator({.states = model->description.layout.states}, *along),
        model_(std::move(model)),
        kept_(std::move(along)) {
    model_->require_inputs(course.input_count());
  }

  [[nodiscard]] bool smooth(std::span<const double> /*values*/) const override {
    return model_->description.smooth();
  }

  void advance(const Sweep& sweep, std::span<Leg> legs) const override {
    if (legs.empty()) {
      return;
    }
    [[maybe_unused]] const FlushToZero flushing;
    const Seeds seeds(sweep.values.first(model_->description.layout.parameters), sweep.wanted);
    const TextEquations<> equations(*model_, seeds);
    for (Leg& leg : legs) {
      march(equations, sweep, leg);
    }
  }

  [[nodiscard]] std::unique_ptr<Field> field() const override {
    const Description& model = model_->description;
    const Layout& layout = model.layout;
    expression::Graph graph = model.graph;
    std::vector<Node> plain(layout.size(), Graph::zero);
    for (Index k = 0; k < layout.held(0); ++k) {
      plain[k] = graph.variable(k);
    }
    for (Index k = 0; k < layout.events; ++k) {  // A condition may read the sides before it.
      const Node condition = graph.substitute({&model.events[k].condition, 1}, plain).front();
      plain[layout.side(k)] = graph.apply(Operation::direction, condition);
    }
    std::vector<Node> rates = graph.substitute(model.rates, plain);
    std::vector<Node> outputs = graph.substitute(model.outputs, plain);
    return std::make_unique<TapeField<>>(Formulas{std::move(graph), layout.parameters,
                                                  layout.states, layout.inputs, std::move(rates),
                                                  std::move(outputs), model.initial});
  }

  [[nodiscard]] std::string input_name(Index k) const override {
    const Description& model = model_->description;
    return k < model.layout.inputs ? model.statement(Kind::input, k).name : "";
  }

  [[nodiscard]] std::string output_name(Index k) const override {
    return model_->description.statement(Kind::output, k).name;
  }

  [[nodiscard]] double time_unit() const override { return model_->description.units.seconds; }

 private:
  void march(const TextEquations<>& equations, const Sweep& sweep, Leg& leg) const {
    const Index lanes = equations.shape.lanes;
    const Index first_state = model_->description.layout.state(0);
    const auto start = leg.start.empty() ? sweep.values.subspan(first_state) : leg.start;
    hybrid::Bundle state(traits.states * lanes);
    for (Index k = 0; k < traits.states; ++k) {
      state[k * lanes] = start[k];
    }
    std::vector<double> variables(lanes - 1);
    for (Index k = 0; k < lanes - 1; ++k) {
      const Index own = sweep.wanted[k] - first_state;
      variables[k] = own < 0 ? sweep.values[sweep.wanted[k]] : start[own];
      if (own >= 0) {
        state[own * lanes + 1 + k] = 1;
      }
    }
    const auto emit = [&](Index sample, const hybrid::Bundle& outputs) {
      for (Index at = 0; leg.reports(sample) && at < std::ssize(outputs); at += lanes) {
        leg.rows->add(sample, at / lanes, outputs[at], std::span(outputs).subspan(at + 1));
      }
    };
    const auto [first, last] = leg.passage(course);
    state = hybrid::march(equations, course,
                          {.state = first == 0 ? equations.at_start(model_->initial, state) : state,
                           .variables = variables,
                           .elapsed = course.time()[first] - course.time()[0],
                           .next = first,
                           .last = last},
                          emit);
    leg.end.resize(traits.states, lanes);
    for (Index at = 0; at < std::ssize(state); ++at) {
      leg.end(at / lanes, (at + lanes - 1) % lanes) = state[at];  // The value goes last.
    }
  }

  std::shared_ptr<const CompiledModel> model_;
  std::shared_ptr<const Course> kept_;
};

}  // namespace greyfit::detail::equations
