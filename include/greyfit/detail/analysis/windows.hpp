/// @file
/// Predictions of a simulated record in windows, each from a state that is fitted to it.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "greyfit/detail/ode/simulator.hpp"
#include "greyfit/detail/problem/rerouted.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit::detail {

struct Windows {
  Index samples;
  Index length;
  Index warmup;

  /// A remainder that is too short to say anything goes to the window before it.
  [[nodiscard]] Index count() const {
    return std::max<Index>(1, (samples + (length - warmup) * 3 / 4) / length);
  }
  [[nodiscard]] Index first(Index window) const {
    return window < count() ? window * length : samples;
  }
  [[nodiscard]] bool scores(Index sample) const {
    return sample - first(std::min(sample / length, count() - 1)) >= warmup;
  }
};

/// The rows of a record from `first` on, as a model of the state there. Time and inputs go on as in
/// the whole record.
struct LaterRows {
  static constexpr bool causal = true;

  const Simulator* simulator;
  std::span<const double> values;  ///< The whole model's.
  std::vector<Parameter> state;
  Index first = 0;

  [[nodiscard]] const std::vector<Parameter>& parameters() const { return state; }

  /// Returns Leg::end.
  Eigen::MatrixXd jacobian(std::span<const double> start, const Experiment& part,
                           JacobianRows& rows) const {
    std::vector<double> all(values.begin(), values.end());
    std::ranges::copy_backward(start, all.end());
    std::vector<Index> wanted(rows.wanted().size());
    std::ranges::transform(rows.wanted(), wanted.begin(),
                           [&](Index k) { return k + std::ssize(all) - std::ssize(start); });
    JacobianRows renumbered(wanted, [&](JacobianBlock& block) {
      std::ranges::for_each(block.samples, [&](Index& sample) { sample -= first; });
      rows.add(block);
    });
    Leg leg{first, part.samples(), first > 0 ? start : start.first(0), &renumbered};
    simulator->advance({all, wanted}, std::span(&leg, 1));
    renumbered.finish();
    return leg.end;
  }

  Eigen::MatrixXd predict(std::span<const double> start, const Experiment& part,
                          Eigen::MatrixXd& predicted) const {
    JacobianRows rows({}, [&](const JacobianBlock& block) { store_values(block, 0, predicted); });
    Eigen::MatrixXd end = jacobian(start, part, rows);
    rows.finish();
    return end;
  }
};

GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd refitted(const Objective& problem) {
  if (problem.free_parameters().empty() || problem.observations().sum() == 0) {
    return problem.values();
  }
  return LeastSquares{.tolerance = 1e-6, .check_residuals = false}.estimate(problem).values();
}

/// @throws InvalidArgument if the model has none.
[[nodiscard]] inline std::shared_ptr<const Simulator> simulator_of(const Objective& problem) {
  auto simulator = Rerouted::evaluator_of(problem)->simulator(0);
  require(simulator != nullptr, "a horizon needs a model with a state, such as an OdeModel");
  return simulator;
}

[[nodiscard]] inline bool frees_more_than_state(const Objective& problem) {
  const std::vector<Index> free = problem.free_parameters();
  const Index first_state = std::ssize(problem.parameters()) - simulator_of(problem)->traits.states;
  return !free.empty() && free.front() < first_state;
}

/// In the order of Measurements. `settings` has the values, the noise, and what may be refitted of
/// the first window's state. @throws EvaluationError if the model fails.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd predict_in_windows(const Objective& whole,
                                                                     const Objective& settings,
                                                                     const Windows& windows) {
  const std::shared_ptr<const Simulator> simulator = simulator_of(whole);
  const Experiment& record = simulator->course.experiment;
  const Eigen::VectorXd values = settings.model_values(settings.values(), 0);
  LaterRows model{simulator.get(), as_span(values), {}};
  model.state.assign(settings.parameters().end() - simulator->traits.states,
                     settings.parameters().end());
  for (Index k = 0; k < std::ssize(model.state); ++k) {
    model.state[k].name = concat("state_", k + 1);
  }
  Eigen::MatrixXd predicted(record.samples(), whole.outputs());
  for (Index window = 0; window < windows.count(); ++window) {
    model.first = windows.first(window);
    const Experiment part = record.segment(model.first, windows.first(window + 1) - model.first);
    Problem problem{model, windows.warmup > 0 ? part.segment(0, windows.warmup) : part};
    if (settings.noise().size() > 0) {
      problem.set_noise(settings.noise());
    }
    if (!whole.exact_derivatives()) {
      problem.use_differences();
    }
    Eigen::MatrixXd own(part.samples(), whole.outputs());
    const Eigen::MatrixXd end = model.predict(as_span(refitted(problem)), part, own);
    predicted.middleRows(model.first, own.rows()) = own;
    for (Index k = 0; k < end.rows(); ++k) {
      model.state[k] = {.name = model.state[k].name, .value = end(k, 0)};
    }
  }
  return flatten(predicted);
}

}  // namespace greyfit::detail
