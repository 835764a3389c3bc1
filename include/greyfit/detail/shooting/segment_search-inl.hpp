/// @file
/// The bodies of detail/shooting/segment_search.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/detail/shooting/analogues.hpp"
#include "greyfit/detail/shooting/segment_search.hpp"
#include "greyfit/detail/solver/search.hpp"

namespace greyfit::detail {

[[nodiscard]] inline Index longest_record(const Objective& objective) {
  Index most = 0;
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    most = std::max(most, objective.measurements(experiment).samples);
  }
  return most;
}

GREYFIT_LAZY bool is_explosive(const Objective& objective, const Fit& fit) {
  constexpr double for_each_sample = 3;  // A phase turns by no more radians than this.
  const double signal = signal_squares(objective).cwiseSqrt().cwiseQuotient(fit.noise_sd).norm();
  const Eigen::VectorXd effects =
      fit.model.factor.column_norms().cwiseProduct(gather(fit.values, objective.free_parameters()));
  return effects.norm() > for_each_sample * static_cast<double>(longest_record(objective)) * signal;
}

/// The mean square of the change of an output over so many samples; NaN if none is measured.
[[nodiscard]] inline double mean_square_change(const Objective& objective, Index output,
                                               Index lag) {
  constexpr Index most_pairs = 20'000;  // In each experiment: enough for a few percent.
  double squares = 0;
  double count = 0;
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    const Measurements& data = objective.measurements(experiment);
    const Index stride = 1 + data.samples / most_pairs;
    for (Index at = data.position(0, output); at + lag < data.position(0, output + 1);
         at += stride) {
      const double weight = data.weight(at) * data.weight(at + lag);
      if (weight > 0) {
        squares += weight * std::pow(data.values[at + lag] - data.values[at], 2);
        ++count;
      }
    }
  }
  return squares / count;
}

GREYFIT_LAZY Index memory_of_outputs(const Objective& objective) {
  const Eigen::VectorXd signal = signal_squares(objective);
  Index shortest = longest_record(objective);
  for (Index output = 0; output < objective.outputs(); ++output) {
    const double variance = signal[output] / objective.observations()[output];
    const double halfway = variance + mean_square_change(objective, output, 1) / 2;
    for (Index lag = 2; lag < shortest && variance > 0; lag += 1 + lag / 5) {
      shortest = mean_square_change(objective, output, lag) > halfway ? lag : shortest;
    }
  }
  return shortest;
}

/// A segment needs a few observations for each of its unknowns.
GREYFIT_LAZY [[nodiscard]] inline Index segment_length(const Shooter& whole) {
  const Objective& objective = whole.objective();
  return std::max(memory_of_outputs(objective),
                  2 + 2 * whole.relays().front().legs.states() / objective.outputs());
}

/// Of the links, in turn. At 1, a gap costs as much as the misfit that it causes in one segment.
inline constexpr std::array tightness_stages{0.3, 3.0, 30.0};

GREYFIT_LAZY [[nodiscard]] inline double greatest_growth(const Shooter& shooter) {
  double growth = 0;
  for (const Relay& relay : shooter.relays()) {
    growth = std::max(growth, relay.reference ? log_growth(relay.reference->fits) : 0);
  }
  return growth;
}

/// Descends from a start with links of one tightness, within what is left of the iterations.
GREYFIT_LAZY [[nodiscard]] inline SegmentedFit descend_linked(Shooter shooter, FitSettings settings,
                                                              const Eigen::VectorXd& start,
                                                              Index& spent) {
  constexpr Index patience = 50;
  settings.max_iterations = std::min(patience, settings.max_iterations - spent);
  settings.foresight = false;
  Fit fit = shooter.descend(settings, start);
  spent += fit.iterations;
  return {std::move(shooter), std::move(fit)};
}

/// With loose links. If that leaves a pattern, the nodes are seeded again from what it has found.
GREYFIT_LAZY [[nodiscard]] inline SegmentedFit fit_loosely(const Shooter& whole, Index length,
                                                           const FitSettings& settings,
                                                           const Eigen::VectorXd& start,
                                                           Index& spent) {
  const auto seeded_at = [&](const Eigen::VectorXd& values) {
    return descend_linked(whole.in_segments(length, tightness_stages.front(), values),
                          roughly(settings, settings.max_iterations), values, spent);
  };
  SegmentedFit best = seeded_at(start);
  if (fits_badly(best.shooter.objective(), best.fit)) {
    try {
      if (SegmentedFit again = seeded_at(with_likely_states(best.shooter, best.fit));
          again.fit.merit < best.fit.merit || again.fit.outcome == Outcome::cancelled) {
        return again;
      }
    } catch (const EvaluationError&) {
      return best;
    }
  }
  return best;
}

/// Descends with ever tighter links. If the last stage does not converge, the one before stands.
GREYFIT_LAZY [[nodiscard]] inline SegmentedFit tighten_links(const Shooter& whole, Index length,
                                                             const FitSettings& settings,
                                                             const Eigen::VectorXd& start,
                                                             Index& spent) {
  SegmentedFit best = fit_loosely(whole, length, settings, start, spent);
  for (const double tightness : std::span(tightness_stages).subspan(1)) {
    if (best.fit.outcome == Outcome::cancelled) {
      break;
    }
    SegmentedFit tighter =
        descend_linked(best.shooter.tightened(tightness), settings, best.fit.values, spent);
    if (tightness < tightness_stages.back() || tighter.fit.outcome == Outcome::converged ||
        tighter.fit.outcome == Outcome::cancelled) {
      best = std::move(tighter);
    }
  }
  best.growth = greatest_growth(best.shooter);
  return best;
}

GREYFIT_LAZY std::optional<SegmentedFit> search_in_segments(const Shooter& whole,
                                                            const FitSettings& settings,
                                                            const Eigen::VectorXd& start,
                                                            Index& spent) {
  constexpr Index fewest_segments = 4;
  constexpr double enough_segments = 1000;   // To find the parameters with.
  constexpr double most_segments = 200'000;  // Each takes some kilobytes.
  if (whole.relays().empty()) {
    return std::nullopt;
  }
  const Objective& objective = whole.objective();
  const Index length = segment_length(whole);
  const double segments =
      static_cast<double>(longest_record(objective)) / static_cast<double>(length);
  if (segments < fewest_segments) {
    return std::nullopt;
  }
  FitSettings within = settings;
  within.max_iterations += spent;
  try {
    if (segments <= 2 * enough_segments) {
      return tighten_links(whole, length, within, start, spent);
    }
    SegmentedFit early =
        tighten_links(whole.head(enough_segments / segments), length, within, start, spent);
    if (early.growth > chaotic_growth && segments <= most_segments) {
      return tighten_links(whole, length, within, early.fit.values, spent);
    }
    early.growth = 0;
    return early;
  } catch (const EvaluationError&) {
    return std::nullopt;
  }
}

GREYFIT_LAZY Objective in_joined_segments(const Objective& problem,
                                          const Eigen::VectorXd& noise_sd) {
  Shooter shooter(problem);
  require(!shooter.relays().empty(), "a horizon needs a model with a state, such as an OdeModel");
  Fit at;
  at.values = problem.values();
  const bool known = noise_sd.size() == problem.outputs() && (noise_sd.array() > 0).all();
  at.noise_sd = known ? noise_sd : Eigen::VectorXd::Ones(problem.outputs());
  shooter = shooter.in_segments(segment_length(shooter), tightness_stages.front(), at.values);
  for (const double tightness : tightness_stages) {
    shooter = shooter.tightened(tightness);
    shooter.pin(at, {});
  }
  return shooter.objective();
}

GREYFIT_LAZY void tell_of_segments(Estimate& estimate, const Shooter& shooter, const Fit& fit) {
  constexpr double tolerable_strain = 0.1;  // Of the cost.
  double strain = 0;
  Index segments = 0;
  estimate.horizon = longest_record(shooter.objective());
  for (const Relay& relay : shooter.relays()) {
    segments += relay.legs.count();
    if (relay.reference) {
      strain += relay.reference->linkage.strain;
      const double lyapunov_time = static_cast<double>(relay.legs.samples()) /
                                   std::max(1.0, log_growth(relay.reference->fits));
      estimate.horizon = std::min(
          estimate.horizon, std::max(2 * relay.legs.length(0), static_cast<Index>(lyapunov_time)));
    }
  }
  estimate.warnings.push_back(
      {"chaotic",
       concat("the motion is chaotic, so no one simulation can follow a whole record; the fit and "
              "its RMSE are those of ",
              segments, " joined segments, and a prediction holds for about ", estimate.horizon,
              " samples")});
  // With no noise, the jumps are the integrator's own error.
  if (strain > tolerable_strain * fit.model.cost &&
      unexplained(shooter.objective(), fit) > exact_fit) {
    add_finding(estimate, common_finding::large_misfit,
                "the segments follow the data only with jumps between them",
                "look for a missing term, or fit a disturbance with PredictionError");
  }
}

}  // namespace greyfit::detail
