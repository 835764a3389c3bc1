/// @file
/// Better initial states for a fit in segments.
///
/// A hidden state that starts in the wrong well stays there for many segments, and no small change
/// mends that. Later the segments are drawn to the truth. So the states of those that look most
/// like the record's beginning are tried in its place.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/problem/rerouted.hpp"
#include "greyfit/detail/shooting/shooter.hpp"

namespace greyfit::detail {

/// The legs after the first, by how like the beginning the measurements from there on are.
[[nodiscard]] inline std::vector<Index> analogues(const LegSet& legs, const Measurements& data,
                                                  const Eigen::VectorXd& noise_sd) {
  constexpr Index compared_legs = 3;
  std::vector<std::pair<double, Index>> ranked;
  for (Index leg = 1; leg + compared_legs < legs.count(); ++leg) {
    double squares = 0;
    for (Index output = 0; output < data.outputs; ++output) {
      for (Index sample = 0; sample < legs.first(compared_legs); ++sample) {
        const double change = data.values[data.position(legs.first(leg) + sample, output)] -
                              data.values[data.position(sample, output)];
        squares += std::isnan(change) ? 0 : std::pow(change / noise_sd[output], 2);
      }
    }
    ranked.emplace_back(squares, leg);  // NOLINT(performance-inefficient-vector-operation)
  }
  std::ranges::sort(ranked);
  std::vector<Index> order(ranked.size());
  std::ranges::transform(ranked, order.begin(), [](const auto& pair) { return pair.second; });
  return order;
}

/// The fit's values, with the initial states from which the records' first legs fit best.
/// @throws EvaluationError if the model fails.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd with_likely_states(const Shooter& cut,
                                                                     const Fit& fit) {
  constexpr std::size_t tried = 6;
  constexpr double judged_legs = 20;
  const Objective& objective = cut.objective();
  const Relay& first = cut.relays().front();
  const Shooter head =
      Shooter(cut.plain(), cut.steps())
          .head(std::min(1.0, judged_legs / static_cast<double>(first.legs.count())));
  std::vector<std::vector<Index>> likely;
  likely.reserve(cut.relays().size());
  for (const Relay& relay : cut.relays()) {
    likely.push_back(
        analogues(relay.legs, objective.measurements(std::ssize(likely)), fit.noise_sd));
  }
  const auto start_at = [&](Eigen::VectorXd& values, Index k, std::size_t rank) {
    const std::vector<Index>& layout = Rerouted::layout_of(objective, k);
    for (Index state = 0; state < first.legs.states() && rank < likely[k].size(); ++state) {
      const Index i = *(layout.end() - first.legs.states() + state);
      if (const Parameter& parameter = objective.parameters()[i];
          !parameter.fixed && !parameter.log_scale) {
        values[i] = std::clamp(cut.relays()[k].reference->nodes(state, likely[k][rank]),
                               parameter.lower, parameter.upper);
      }
    }
  };
  Eigen::VectorXd best = fit.values;
  std::vector<double> least(likely.size(), infinity);
  Fit trial;
  trial.noise_sd = fit.noise_sd;
  for (std::size_t turn = 0; turn <= tried; ++turn) {
    trial.values = fit.values;
    for (Index k = 0; turn > 0 && k < std::ssize(likely); ++k) {
      start_at(trial.values, k, turn - 1);
    }
    Shooter beginning = head.in_segments(first.legs.length(0), first.tightness, trial.values);
    beginning.pin(trial, {});
    for (Index k = 0; k < std::ssize(likely); ++k) {
      const std::optional<Volley>& volley = beginning.relays()[k].reference;
      // What no change of the values would take away.
      const double misfit =
          volley ? volley->linkage.factor.bottomRightCorner(1, 1).norm() : infinity;
      if (misfit < least[k]) {
        least[k] = misfit;
        start_at(best, k, turn > 0 ? turn - 1 : likely[k].size());
      }
    }
  }
  return best;
}

}  // namespace greyfit::detail
