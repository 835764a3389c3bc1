/// @file
/// The bodies of detail/solver/search.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/shooting/accuracy.hpp"
#include "greyfit/detail/shooting/segment_search.hpp"
#include "greyfit/detail/solver/search.hpp"

namespace greyfit::detail {

GREYFIT_LAZY std::function<bool()> shared_decision(Monitor& monitor, const AnyExecutor& executor) {
  return [&] {
    const bool go_on = executor.all_agree(monitor.advance());
    return parallel_map(executor, 1, [&](Index) { return go_on ? 1 : 0; }).front() != 0;
  };
}

GREYFIT_LAZY std::optional<Fit> try_shooting(Shooter& shooter, const FitSettings& settings,
                                             const Eigen::VectorXd& start) {
  try {
    return shooter.descend(settings, start);
  } catch (const EvaluationError&) {
    return std::nullopt;
  }
}

GREYFIT_LAZY std::optional<Fit> try_descent(const Objective& objective, const FitSettings& settings,
                                            const Eigen::VectorXd& start) {
  Shooter shooter(objective);
  return try_shooting(shooter, settings, start);
}

GREYFIT_LAZY double unexplained(const Objective& objective, const Fit& fit) {
  return worst_share(squares_by_output(fit.model.residuals, objective.outputs()),
                     signal_squares(objective));
}

GREYFIT_LAZY bool fits_badly(const Objective& objective, const Fit& fit, double share) {
  return fit.outcome != Outcome::cancelled && unexplained(objective, fit) > share &&
         !test_whiteness(objective, fit.model.residuals, fit.noise_sd, {}).passed();
}

GREYFIT_INLINE bool same_minimum(double merit, double other) {
  constexpr double alike = 1e-4;  // Descents that are cut short agree no better.
  return std::abs(merit - other) <= alike * std::abs(merit);
}

GREYFIT_LAZY double head_share(const Objective& objective) {
  constexpr double samples_for_each_unknown = 50;  // Enough to come near the final values.
  constexpr Interval worthwhile{1.0 / 8, 0.2};     // Of the record: less saves little more.
  const double needed = samples_for_each_unknown *
                        static_cast<double>(objective.free_parameters().size()) /
                        objective.observations().sum();
  return needed > worthwhile.upper ? 0 : std::max(worthwhile.lower, needed);
}

GREYFIT_INLINE FitSettings roughly(FitSettings settings, Index most) {
  settings.tolerance = settings.precision = 1;
  settings.max_iterations = std::min(settings.max_iterations, most);
  return settings;
}

/// Whether fixed steps lose a motion that the model's own follow. They are chosen on the first
/// samples, so a system that turns stiff later, as friction does in sliding, makes them unstable.
/// Each short leg starts both from one state, so neither chaos nor a drift in phase counts.
GREYFIT_LAZY [[nodiscard]] inline bool loses_motion(const Relay& relay,
                                                    const Eigen::VectorXd& values) {
  constexpr Index length = 64;  // Samples: as many as the steps were chosen on.
  const Index samples = relay.legs.samples();
  const auto simulate = [&](Leg& leg, Steps steps, Eigen::MatrixXd& outputs) {
    try {
      relay.legs.simulator()->predict({as_span(values), {}, steps}, leg, outputs);
      return true;
    } catch (const EvaluationError&) {
      return false;
    }
  };
  Eigen::MatrixXd own = Eigen::MatrixXd::Zero(samples, relay.legs.outputs());
  Eigen::MatrixXd fixed = own;
  Eigen::VectorXd state;
  bool survives = true;
  for (Index first = 0; first < samples; first += length) {
    Leg leg{first, std::min(length, samples - first), as_span(state)};
    survives = survives && simulate(leg, relay.steps, fixed);
    if (!simulate(leg, 0, own)) {
      return false;
    }
    state = leg.end;
  }
  const Eigen::ArrayXd motion = (own.rowwise() - own.colwise().mean()).colwise().squaredNorm();
  const Eigen::ArrayXd error = (fixed - own).colwise().squaredNorm();
  return !survives || !(error <= slight_misfit * motion).all();
}

/// Over many cycles, a simulation at a wrong frequency drifts in and out of phase, and the cost has
/// a minimum at every beat. Over less than a cycle it has one. So if a descent ends badly, this
/// fits the beginning of each record, and then ever more of it. Where that does not serve, as in
/// chaos, it cuts the records into segments. All its descents together take no more than the
/// settings' iterations.
class WindowSearch {
 public:
  static constexpr Index window_iterations = 20;  ///< A window need only lead on to the next.

  GREYFIT_LAZY WindowSearch(Shooter& shooter, const FitSettings& settings, Eigen::VectorXd start)
      : shooter_(shooter),
        objective_(shooter.objective()),
        settings_(settings),
        start_(std::move(start)),
        share_for_each_unknown_(static_cast<double>(objective_.free_parameters().size()) /
                                objective_.observations().sum()) {}

  GREYFIT_LAZY [[nodiscard]] Fit run() && {
    std::optional<Fit> best = head_start();
    if (!best) {
      best = first_descent();
      try_windows(best);
    }
    if (best && !cancelled_ && !shooter_.segmented()) {
      recall_strays(*best);
    }
    if (!best || (best->outcome == Outcome::out_of_iterations && left() > 0 && !cancelled_)) {
      FitSettings rest = settings_;
      rest.max_iterations = left();
      best = shooter_.descend(rest, best ? best->values : start_);
      spent_ += best->iterations;
    }
    shooter_.pin(*best, settings_);
    best->iterations = spent_;
    best->outcome = cancelled_ ? Outcome::cancelled : best->outcome;
    return std::move(*best);
  }

 private:
  static constexpr Index patience = 100;  ///< A descent that takes longer is lost rather than slow.

  [[nodiscard]] Index left() const { return settings_.max_iterations - spent_ - reserved_; }

  [[nodiscard]] std::optional<Fit> counted(std::optional<Fit> fit) {
    if (fit) {
      spent_ += fit->iterations;
      cancelled_ = cancelled_ || fit->outcome == Outcome::cancelled;
    }
    return fit;
  }

  GREYFIT_LAZY [[nodiscard]] std::optional<Fit> descend(const Eigen::VectorXd& from, Index most) {
    FitSettings brief = settings_;
    brief.max_iterations = std::min(most, left());
    return counted(try_shooting(shooter_, brief, from));
  }

  /// Gives up early in chaos, where every step is tiny.
  GREYFIT_LAZY [[nodiscard]] std::optional<Fit> first_descent() {
    constexpr Index probation = 15;  // Most descents are over by then.
    const Index most = std::min(patience, left() / 2);
    std::optional<Fit> fit =
        descend(start_, shooter_.relays().empty() ? most : std::min(probation, most));
    if (shooter_.steps() > 0 && (!fit || fits_badly(objective_, *fit))) {
      for (Index k = 0; k < objective_.experiment_count(); ++k) {
        // A search would otherwise look for values that calm the steps.
        require<EvaluationError>(
            !loses_motion(shooter_.relays()[k], objective_.model_values(start_, k)),
            "the fixed steps are unstable");
      }
    }
    if (fit && fit->outcome == Outcome::out_of_iterations && fit->iterations < most &&
        !is_explosive(objective_, *fit)) {
      fit = descend(fit->values, most - fit->iterations);
    }
    return fit;
  }

  GREYFIT_LAZY [[nodiscard]] std::optional<Fit> descend_roughly(Shooter window,
                                                                const Eigen::VectorXd& from,
                                                                Index most) {
    return counted(try_shooting(window, roughly(settings_, std::min(most, left() / 4)), from));
  }

  /// Returns nothing if the start is good already, or the beginning does not settle it.
  GREYFIT_LAZY [[nodiscard]] std::optional<Fit> head_start() {
    constexpr double clear_gain = 0.25;  // Of the first cost; otherwise the start was good.
    const double fraction = head_share(objective_);
    if (fraction == 0) {
      return std::nullopt;
    }
    std::optional<Fit> fit =
        descend_roughly(shooter_.head(fraction), start_, window_iterations / 2);
    if (!fit || fit->outcome != Outcome::converged ||
        fit->model.cost > clear_gain * fit->first_cost) {
      return std::nullopt;
    }
    fit = descend(fit->values, std::min(patience, left() / 2));
    if (!fit || fit->outcome != Outcome::converged || fits_badly(objective_, *fit)) {
      return std::nullopt;
    }
    return fit;
  }

  GREYFIT_LAZY [[nodiscard]] std::optional<Fit> grow_window(double first_fraction) {
    Eigen::VectorXd values = start_;
    for (int doublings = 0; std::ldexp(first_fraction, doublings) < 1 && !cancelled_; ++doublings) {
      const Shooter window = shooter_.head(std::ldexp(first_fraction, doublings));
      // A short window may leave weak parameters so wild that the start itself is better.
      if (window.objective().log_density(start_) > window.objective().log_density(values)) {
        values = start_;
      }
      if (const std::optional<Fit> fit = descend_roughly(window, values, window_iterations)) {
        values = fit->values;
      }
    }
    return descend(values, patience);
  }

  /// While the strong parameters are still far out, the first steps may throw a weak one to where
  /// it has no effect. The pattern that this leaves can be slight. So if there is any, the few
  /// values that have strayed go back to their starts, beside the others as they are now.
  GREYFIT_LAZY void recall_strays(Fit& best) {
    constexpr double far = 3;  // A factor.
    Eigen::VectorXd values = best.values;
    Index strays = 0;
    Index others = 0;
    for (const Index i : objective_.free_parameters()) {
      const Parameter& parameter = objective_.parameters()[i];
      if (start_[i] != 0 && !parameter.per_experiment && !has_prior_row(parameter)) {
        const bool near = Interval{1 / far, far}.contains(values[i] / start_[i]);
        ++(near ? others : strays);
        values[i] = near ? values[i] : start_[i];
      }
    }
    if (strays == 0 || strays > others || left() < window_iterations ||
        !fits_badly(objective_, best, exact_fit)) {
      return;
    }
    std::optional<Fit> other = descend(values, window_iterations);
    if (other && other->merit < best.merit && !same_minimum(best.merit, other->merit)) {
      best = std::move(*other);
    }
  }

  /// Returns whether that ends the search: the segments stand, or have led to a fair fit.
  GREYFIT_LAZY [[nodiscard]] bool try_segments(std::optional<Fit>& best) {
    constexpr double clearly_more = 1.5;  // Of the variance that is left unexplained.
    FitSettings half = settings_;
    half.max_iterations = left() / 2;
    std::optional<SegmentedFit> cut = search_in_segments(shooter_, half, start_, spent_);
    cancelled_ = cut && cut->fit.outcome == Outcome::cancelled;
    if (!cut || cancelled_) {
      return cancelled_;
    }
    if (cut->growth < hopeless_growth) {
      std::optional<Fit> unbroken = descend(cut->fit.values, patience);
      if (unbroken && (!best || unbroken->merit < best->merit)) {
        best = std::move(unbroken);
      }
    }
    const bool fair = best && best->outcome == Outcome::converged;
    if (cut->growth > chaotic_growth &&
        !fits_badly(cut->shooter.objective(), cut->fit, fair_misfit) &&
        !(fair &&
          unexplained(objective_, *best) < clearly_more * unexplained(objective_, cut->fit))) {
      shooter_ = std::move(cut->shooter);
      best = std::move(cut->fit);
      return true;
    }
    return fair && !fits_badly(objective_, *best, fair_misfit);
  }

  /// Starts from ever shorter windows, until the fit is good or two searches agree on a fair one.
  /// Segments come first if the fit is explosive, and else after one window if it is still lost.
  GREYFIT_LAZY void try_windows(std::optional<Fit>& best) {
    const double shortest = 2 * share_for_each_unknown_;
    const std::array fractions{1.0 / 16, 1.0 / 128, 1.0 / 1024};
    bool cut = false;
    for (const double fraction : fractions) {
      if (cancelled_ || left() < window_iterations || (best && !fits_badly(objective_, *best))) {
        return;
      }
      const bool lost = !best || unexplained(objective_, *best) > fair_misfit;
      if (!cut &&
          ((best && is_explosive(objective_, *best)) || (lost && fraction < fractions[0]))) {
        cut = true;
        if (try_segments(best)) {
          return;
        }
      }
      if (8 * fraction <= shortest) {
        return;
      }
      reserved_ = lost && !cut && !shooter_.relays().empty() ? left() / 2 : 0;
      std::optional<Fit> grown = grow_window(std::max(fraction, shortest));
      reserved_ = 0;
      const bool confirmed = grown && best && same_minimum(best->merit, grown->merit) &&
                             unexplained(objective_, *best) < fair_misfit;
      if (grown && (!best || grown->merit < best->merit)) {
        best = std::move(grown);
      }
      if (confirmed) {
        return;
      }
    }
  }

  Shooter& shooter_;
  const Objective& objective_;  ///< The shooter's.
  const FitSettings& settings_;
  Eigen::VectorXd start_;
  double share_for_each_unknown_;  ///< The share of the record that has an observation for each.
  Index spent_ = 0;
  Index reserved_ = 0;  ///< For the segments, while a window goes first.
  bool cancelled_ = false;
};

GREYFIT_LAZY Fit local_search(Shooter& shooter, const FitSettings& settings,
                              const Eigen::VectorXd& start) {
  if (!shooter.objective().causal() || settings.max_iterations < WindowSearch::window_iterations) {
    return shooter.descend(settings, start);
  }
  return WindowSearch(shooter, settings, start).run();
}

GREYFIT_LAZY Fit local_search(const Objective& objective, const FitSettings& settings,
                              const Eigen::VectorXd& start) {
  Shooter shooter(objective);
  return local_search(shooter, settings, start);
}

/// From the prior if it is normal or log-normal; else between the bounds if there are two,
/// evenly in the logarithm where they span decades; else around the value. On a log scale it is
/// always even in the logarithm, over three decades from the value on a side that has no bound.
GREYFIT_LAZY [[nodiscard]] inline double random_start(const Parameter& parameter, Random& random) {
  const auto& [location, scale] = std::pair(parameter.prior.location(), parameter.prior.scale());
  double value = 0;
  if (has_prior_row(parameter)) {
    value = location + scale * random.normal();
    value = parameter.prior.kind() == Prior::Kind::normal ? value : std::exp(value);
  } else if (parameter.log_scale) {
    constexpr double open_side = 1e3;
    const double lower = parameter.lower > 0 ? parameter.lower : parameter.value / open_side;
    const double upper = parameter.upper < infinity ? parameter.upper : parameter.value * open_side;
    value = std::exp(random.uniform(std::log(lower), std::log(upper)));
  } else if (!std::isfinite(parameter.upper - parameter.lower)) {
    value = parameter.value == 0 ? random.normal() : parameter.value * std::exp(random.normal());
  } else if (parameter.lower > 0 && parameter.upper > 100 * parameter.lower) {
    value = std::exp(random.uniform(std::log(parameter.lower), std::log(parameter.upper)));
  } else {
    value = random.uniform(parameter.lower, parameter.upper);
  }
  value = parameter.log_scale && value <= 0 ? parameter.value : value;
  return std::clamp(value, parameter.lower, parameter.upper);
}

GREYFIT_LAZY Fit multi_start(Shooter& shooter, const FitSettings& settings, Index starts,
                             std::uint64_t seed, Monitor& monitor) {
  const Objective objective = shooter.plain();
  FitSettings alone = settings;
  alone.executor = {};
  alone.go_on = [&] { return !monitor.cancelled(); };
  std::vector<Fit> fits = parallel_map(settings.executor, starts, [&](Index start) {
    Random random(seed, start);
    Eigen::VectorXd values = objective.values();
    for (const Index i : objective.free_parameters()) {
      values[i] = start == 0 ? values[i] : random_start(objective.parameters()[i], random);
    }
    Fit fit;
    fit.outcome = Outcome::cancelled;
    if (start == 0 || !monitor.cancelled()) {
      try {
        Shooter own(objective);
        fit = search_to_noise(own, alone, values);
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
  alone.max_iterations -= best.iterations;
  Fit result =
      search_to_noise(shooter, alone, best.merit < infinity ? best.values : objective.values());
  result.iterations += best.iterations;
  result.outcome = cancelled ? Outcome::cancelled : result.outcome;
  return result;
}

}  // namespace greyfit::detail
