/// @file
/// Ways out of a local minimum: growing windows and random starts.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/core/progress.hpp"
#include "greyfit/detail/assess/correlated_noise.hpp"
#include "greyfit/detail/solver/fitter.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail {

/// Reports an iteration and asks whether to go on, through the executor, so that all
/// processes get the same answer. Both must outlive the function.
[[nodiscard]] inline std::function<bool()> shared_decision(Monitor& monitor,
                                                           const AnyExecutor& executor) {
  return [&] {
    return run_batch(executor, 1, [&](Index) { return monitor.advance() ? 1 : 0; }).front() != 0;
  };
}

[[nodiscard]] inline std::optional<Fit> try_descent(const Objective& objective,
                                                    const FitSettings& settings,
                                                    const Eigen::VectorXd& start) {
  try {
    return Fitter(objective, settings).descend(start);
  } catch (const EvaluationError&) {
    return std::nullopt;
  }
}

/// The largest share of any output's variance that a fit leaves in its residuals.
[[nodiscard]] inline double unexplained(const Objective& objective, const Fit& fit) {
  return worst_share(squares_by_output(fit.model.residuals, objective.outputs()),
                     signal_squares(objective));
}

/// Whether a fit leaves over a `share` of the variance unexplained, and not for noise, so
/// that a better minimum may exist.
[[nodiscard]] inline bool fits_badly(const Objective& objective, const Fit& fit,
                                     double share = 1e-3) {
  return fit.outcome != Outcome::cancelled && unexplained(objective, fit) > share &&
         !test_whiteness(objective, fit.model.residuals, fit.noise_sd, {}).passed();
}

/// Two searches that end at the same cost by different ways have likely found the best there is.
[[nodiscard]] inline bool same_minimum(double merit, double other) {
  return std::abs(merit - other) <= 1e-4 * std::abs(merit);
}

/// Over many cycles, a simulation at a wrong frequency drifts in and out of phase, and
/// the cost has a minimum at every beat. Over less than a cycle it has one. So fit the
/// beginning of each record, and then ever more of it.
[[nodiscard]] inline std::optional<Fit> grow_window(const Objective& objective,
                                                    const FitSettings& settings,
                                                    const Eigen::VectorXd& start,
                                                    double first_fraction) {
  FitSettings rough = settings;
  rough.tolerance = 1;
  rough.precision = 1;
  rough.max_iterations = std::min<Index>(20, settings.max_iterations);
  Eigen::VectorXd values = start;
  Index iterations = 0;
  for (int doublings = 0; std::ldexp(first_fraction, doublings) < 1; ++doublings) {
    const Objective window =
        ObjectiveAccess::head(objective, std::ldexp(first_fraction, doublings));
    // A short window may leave weak parameters so wild that the start itself is better.
    if (window.log_density(start) > window.log_density(values)) {
      values = start;
    }
    if (const std::optional<Fit> fit = try_descent(window, rough, values)) {
      values = fit->values;
      iterations += fit->iterations;
    }
  }
  std::optional<Fit> fit = try_descent(objective, settings, values);
  if (fit) {
    fit->iterations += iterations;
  }
  return fit;
}

/// The first iterations from a rough start need little data, so on a long record they are made
/// on its beginning. Returns nothing if the start is good already, or that does not settle it.
[[nodiscard]] inline std::optional<Fit> head_start(const Objective& objective,
                                                   const FitSettings& settings,
                                                   const Eigen::VectorXd& start) {
  const double unknowns = static_cast<double>(free_indices(objective.parameters()).size());
  const double fraction =
      std::max(1.0 / 8, 50 * unknowns / ObjectiveAccess::counts(objective).sum());
  if (fraction > 0.2) {
    return std::nullopt;
  }
  const Objective beginning = ObjectiveAccess::head(objective, fraction);
  FitSettings rough = settings;
  rough.tolerance = 1;
  rough.precision = 1;
  rough.max_iterations = std::min<Index>(10, settings.max_iterations);
  std::optional<Fit> fit = try_descent(beginning, rough, start);
  if (!fit || fit->outcome != Outcome::converged || fit->model.cost > 0.25 * fit->first_cost) {
    return std::nullopt;
  }
  const Index iterations = fit->iterations;
  fit = try_descent(objective, settings, fit->values);
  if (!fit || fit->outcome != Outcome::converged || fits_badly(objective, *fit)) {
    return std::nullopt;
  }
  fit->iterations += iterations;
  return fit;
}

/// Descends from `start`, and tries growing windows if a causal model then fits badly.
/// @throws EvaluationError if the model fails at the start and no window helps.
[[nodiscard]] inline Fit local_search(const Objective& objective, const FitSettings& settings,
                                      const Eigen::VectorXd& start) {
  if (!ObjectiveAccess::causal(objective)) {
    return Fitter(objective, settings).descend(start);
  }
  // A descent that has not arrived by then is more likely lost than slow.
  FitSettings brief = settings;
  brief.max_iterations = std::min<Index>(100, settings.max_iterations);
  if (std::optional<Fit> quick = head_start(objective, brief, start)) {
    return std::move(*quick);
  }
  std::optional<Fit> best = try_descent(objective, brief, start);
  const double unknowns = static_cast<double>(free_indices(objective.parameters()).size());
  const double shortest = 2 * unknowns / ObjectiveAccess::counts(objective).sum();
  for (const double fraction : {1.0 / 16, 1.0 / 128, 1.0 / 1024}) {
    if ((best && !fits_badly(objective, *best)) || 8 * fraction <= shortest) {
      break;
    }
    std::optional<Fit> grown = grow_window(objective, brief, start, std::max(fraction, shortest));
    const bool confirmed = grown && best && same_minimum(best->merit, grown->merit) &&
                           unexplained(objective, *best) < 0.25;
    if (grown && (!best || grown->merit < best->merit)) {
      best = std::move(grown);
    }
    if (confirmed) {
      break;
    }
  }
  if (!best) {
    return Fitter(objective, settings).descend(start);
  }
  if (best->outcome == Outcome::out_of_iterations && best->iterations < settings.max_iterations) {
    brief.max_iterations = settings.max_iterations - best->iterations;
    const Index earlier = best->iterations;
    best = Fitter(objective, brief).descend(best->values);
    best->iterations += earlier;
  }
  return std::move(*best);
}

/// From the prior if it is normal or log-normal; else between the bounds if there are two,
/// evenly in the logarithm where they span decades; else around the value.
[[nodiscard]] inline double random_start(const Parameter& parameter, Random& random) {
  const auto& [location, scale] = std::pair(parameter.prior.location(), parameter.prior.scale());
  double value = 0;
  if (has_prior_row(parameter)) {
    value = location + scale * random.normal();
    value = parameter.prior.kind() == Prior::Kind::normal ? value : std::exp(value);
  } else if (!std::isfinite(parameter.upper - parameter.lower)) {
    value = parameter.value == 0 ? random.normal() : parameter.value * std::exp(random.normal());
  } else if (parameter.lower > 0 && parameter.upper > 100 * parameter.lower) {
    value = std::exp(random.uniform(std::log(parameter.lower), std::log(parameter.upper)));
  } else {
    value = random.uniform(parameter.lower, parameter.upper);
  }
  return std::clamp(value, parameter.lower, parameter.upper);
}

/// The best of the given start and `starts - 1` random ones, shared out over the executor.
[[nodiscard]] inline Fit multi_start(const Objective& objective, const FitSettings& settings,
                                     Index starts, std::uint64_t seed, Monitor& monitor) {
  FitSettings alone = settings;
  alone.executor = {};
  alone.go_on = [&] { return !monitor.cancelled(); };
  std::vector<Fit> fits = run_batch(settings.executor, starts, [&](Index start) {
    Random random(seed, start);
    Eigen::VectorXd values = objective.values();
    for (const Index i : free_indices(objective.parameters())) {
      values[i] = start == 0 ? values[i] : random_start(objective.parameters()[i], random);
    }
    Fit fit;
    fit.outcome = Outcome::cancelled;
    if (start == 0 || !monitor.cancelled()) {
      try {
        fit = local_search(objective, alone, values);
        fit.model = {};  // Too large to keep for every start.
      } catch (const EvaluationError&) {
        fit.outcome = Outcome::stalled;
      }
      monitor.advance();
    }
    return fit;
  });
  const Fit& best = *std::ranges::min_element(fits, {}, &Fit::merit);
  const bool cancelled = std::ranges::count(fits, Outcome::cancelled, &Fit::outcome) > 0;
  alone.go_on = [&] { return !cancelled; };
  Fit result =
      Fitter(objective, alone).descend(best.merit < infinity ? best.values : objective.values());
  result.iterations += best.iterations;
  result.outcome = cancelled ? Outcome::cancelled : result.outcome;
  return result;
}

}  // namespace greyfit::detail
