/// @file
/// The steps of OscillatorFit that cope with the sensor: its faults, and its background.
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>
#include <vector>

#include "greyfit/detail/analysis/background_search.hpp"
#include "greyfit/detail/assess/verdict.hpp"
#include "greyfit/detail/challenge/colour.hpp"
#include "greyfit/detail/oscillator/working_fit.hpp"

namespace greyfit::detail {

/// The suspects without the outliers that come in a cluster, which may be a brief motion.
[[nodiscard]] inline SensorFaults without_clusters(SensorFaults suspects) {
  constexpr Index near = 4;  // Samples.
  const std::vector<Index> all = suspects.outliers;
  std::erase_if(suspects.outliers, [&](Index row) {
    return std::ranges::upper_bound(all, row + near) - std::ranges::lower_bound(all, row - near) >
           1;
  });
  return suspects;
}

/// Readings that tie at an extreme more often than the others' noise allows are clipped, however
/// few or many they are, and whatever a model makes of them.
GREYFIT_LAZY inline void add_ties(SensorFaults& faults, const Eigen::VectorXd& readings) {
  constexpr double sure = 1000;  // The odds against noise.
  const Interval extremes{readings.minCoeff<Eigen::PropagateNumbers>(),
                          readings.maxCoeff<Eigen::PropagateNumbers>()};
  for (const auto side : {&Interval::lower, &Interval::upper}) {
    const Index ties = (readings.array() == extremes.*side).count() - 1;
    if (ties < 2 || std::isfinite(faults.range.*side)) {
      continue;
    }
    const Eigen::VectorXd others = (readings.array() == extremes.*side).select(missing, readings);
    const Eigen::ArrayXd steps =
        (others.tail(others.size() - 1) - others.head(others.size() - 1)).cwiseAbs();
    const double resolution = (steps > 0).select(steps, infinity).minCoeff();
    if (std::pow(challenge::white_noise(others) / (3 * resolution), ties) > sure) {
      faults.range.*side = extremes.*side;
      for (Index row = 0; row < readings.size(); ++row) {
        if (readings[row] == extremes.*side) {
          faults.clipped.push_back(row);
        }
      }
      std::ranges::sort(faults.clipped);
      std::erase_if(faults.outliers, [&](Index row) { return readings[row] == extremes.*side; });
    }
  }
}

/// What looks like a fault with no model. A limit at which most readings lie is taken for a rest,
/// unless they lack the noise of the others.
GREYFIT_LAZY [[nodiscard]] inline SensorFaults suspects_in(const Eigen::VectorXd& readings) {
  SensorFaults suspects = find_sensor_faults(readings);
  const double middle = readings.minCoeff<Eigen::PropagateNumbers>() / 2 +
                        readings.maxCoeff<Eigen::PropagateNumbers>() / 2;
  for (const bool above : {false, true}) {
    const auto on_side = [&](Index row) { return (readings[row] > middle) == above; };
    if (2 * std::ranges::count_if(suspects.clipped, on_side) > readings.size()) {
      std::erase_if(suspects.clipped, on_side);
      (above ? suspects.range.upper : suspects.range.lower) = above ? infinity : -infinity;
    }
  }
  add_ties(suspects, readings);
  return suspects;
}

GREYFIT_LAZY [[nodiscard]] inline bool has_flat_limit(const Eigen::VectorXd& readings) {
  constexpr Index fewest_equal = 3;
  return std::max((readings.array() == readings.minCoeff<Eigen::PropagateNumbers>()).count(),
                  (readings.array() == readings.maxCoeff<Eigen::PropagateNumbers>()).count()) >=
         fewest_equal;
}

/// An outlier that is the record's extreme, and yet falls short of its prediction, was clipped. The
/// opposite peak may be so too, which a nonlinear term would feign. So both are left out.
GREYFIT_LAZY inline void widen_to_clipping(SensorFaults& faults, const Eigen::VectorXd& readings,
                                           const Eigen::VectorXd& predicted) {
  const Interval range{readings.minCoeff<Eigen::PropagateNumbers>(),
                       readings.maxCoeff<Eigen::PropagateNumbers>()};
  const auto falls_short = [&](Index row) {
    return readings[row] == std::clamp(predicted[row], range.lower, range.upper);
  };
  if (faults.clipped.empty() && std::erase_if(faults.outliers, falls_short) > 0) {
    faults.range = range;
    for (Index row = 0; row < readings.size(); ++row) {
      if (readings[row] == range.lower || readings[row] == range.upper) {
        faults.clipped.push_back(row);
      }
    }
  }
}

/// Leaves out the faults that the fit bears out, and takes back the other suspects. Returns whether
/// that changed anything.
GREYFIT_LAZY inline bool review_faults(WorkingFit& fit) {
  const std::vector<Experiment>& records = fit.task().records();
  std::vector<SensorFaults> faults;
  for (Index record = 0; record < std::ssize(records); ++record) {
    Eigen::VectorXd predicted = Eigen::VectorXd::Constant(records[record].samples(), missing);
    for (Index run = 0; run < std::ssize(fit.rows()); ++run) {
      if (const Rows& rows = fit.rows()[run]; rows.record == record) {
        predicted.segment(rows.first, rows.count) = fit.predicted(run);
      }
    }
    const Eigen::VectorXd readings = weighed_output(records[record]);
    // Equal readings need no large error to prove them, as a wild one does.
    SensorFaults& found = faults.emplace_back(find_sensor_faults(readings, predicted));
    SensorFaults sure = confirmed_faults(readings, predicted);
    found.outliers = std::move(sure.outliers);
    if (!has_flat_limit(readings)) {
      found.clipped = std::move(sure.clipped);
      found.range = found.clipped.empty() ? Interval{} : sure.range;
    }
    add_ties(found, predicted.array().isNaN().select(missing, readings));
    widen_to_clipping(found, readings, predicted);
  }
  if (faults == fit.faults()) {
    return false;
  }
  WorkingFit trial = fit;
  trial.set_rows(fit.rows(), std::move(faults));
  constexpr double least_kept = 0.2;  // With fewer, it is the fit that is at fault.
  if (trial.problem().observations().sum() < least_kept * fit.problem().observations().sum() ||
      !trial.refit()) {
    return false;
  }
  fit = std::move(trial);
  return true;
}

/// Takes out of a background what no longer pays: a term that came later may explain it better.
/// Returns whether there was any.
GREYFIT_LAZY inline bool prune_background(WorkingFit& fit) {
  constexpr double significant = 4;  // In sds.
  const Background& background = fit.background();
  const std::vector<Parameter> parts = background.parameters();
  const auto shows = [&](Index first, Index count) {
    return std::any_of(
        parts.begin() + first, parts.begin() + first + count, [&](const Parameter& part) {
          return std::ranges::any_of(find_all(fit.estimate().parameters, part.name), [&](Index i) {
            const ParameterEstimate& one = fit.estimate().parameters[i];
            return std::abs(one.value) > significant * one.sd;
          });
        });
  };
  const Index drifts = background.drift_degree + 1;
  Background kept{.drift_degree = shows(0, drifts) ? background.drift_degree : -1,
                  .unit = background.unit};
  for (Index first = drifts; first < std::ssize(parts);
       first += 4) {  // Frequency, rate, amplitudes.
    if (shows(first + 2, 2)) {
      kept.tones.push_back({fit.value(parts[first].name), fit.value(parts[first + 1].name)});
    }
  }
  if (kept.drift_degree == fit.background().drift_degree &&
      kept.tones.size() == fit.background().tones.size()) {
    return false;
  }
  // Tones are known by their numbers, so those that stay must begin afresh.
  WorkingFit trial = fit;
  trial.set_background({.drift_degree = kept.drift_degree, .unit = kept.unit});
  trial.set_background(kept);
  trial.refit_runs();
  const auto dropped = static_cast<double>(fit.problem().free_parameters().size() -
                                           trial.problem().free_parameters().size());
  if (!trial.refit() || trial.chi_squared_above(fit) > 2 * chi_squared_limit(dropped)) {
    return false;
  }
  fit = std::move(trial);
  return true;
}

/// No drift is quite a polynomial, and what its next degree would take up biases a short record. So
/// that is fitted too, for the error bars' sake. A decay that barely swings can hide most of a
/// drift, so a pattern in it is tried as one.
GREYFIT_LAZY inline void loosen_drift(WorkingFit& fit) {
  Background looser = fit.background();
  const bool hidden = looser.drift_degree < 1;
  if (hidden ? fit.white() || !fit.barely_swings() : fit.damping_ratio() < WorkingFit::few_cycles) {
    return;
  }
  looser.drift_degree = std::max<Index>(2, looser.drift_degree + 1);
  WorkingFit trial = fit;
  trial.set_background(looser);
  if (trial.refit() && trial.estimate().status == Status::converged && (!hidden || trial.white())) {
    fit = std::move(trial);
  }
}

/// Adds to a fit's background whatever its residuals show, the strongest first.
class BackgroundSteps {
 public:
  /// Until the terms are `settled`, what lies near the motion's own frequency or its harmonics may
  /// be a missing term, and is left alone.
  BackgroundSteps(WorkingFit& fit, bool settled) : fit_(fit), settled_(settled) {}

  /// Returns whether anything was added.
  GREYFIT_LAZY bool run() {
    constexpr int most_trials = 6;
    constexpr double exact = 1e-10;  // Of the variance: what is left is rounding.
    bool added = false;
    for (int trial = 0; trial < most_trials && fit_.unexplained() > exact && !fit_.task().cancelled;
         ++trial) {
      const BackgroundLead lead = best_lead();
      if (!(lead.gain > 0)) {
        break;
      }
      if (try_lead(lead)) {
        added = true;
      } else if (lead.tone) {
        refused_.push_back(2 * std::numbers::pi * lead.tone->frequency_hz);
      } else {
        drift_refused_ = true;
      }
    }
    return added;
  }

 private:
  static constexpr std::size_t most_tones = 5;
  static constexpr double close_mode = 0.2;  ///< Within this share of the natural frequency.

  GREYFIT_LAZY [[nodiscard]] bool is_close(double frequency) const {
    return std::abs(frequency / fit_.frequency() - 1) < close_mode;
  }

  GREYFIT_LAZY [[nodiscard]] bool allows(double frequency, double rate, double duration) const {
    const auto near = [&](double other, double share) {
      return std::abs(frequency - other) <=
             std::max(share * other, 3 * std::numbers::pi / duration);
    };
    const Forcing forcing = fit_.oscillator().forcing;
    if (std::ranges::any_of(refused_, [&](double other) { return near(other, 0.05); })) {
      return false;
    }
    if (frequency == 0) {
      return settled_ && rate < fit_.frequency() / 2 && fit_.damping_ratio() < 0.3;
    }
    const bool harmonic = forcing == Forcing::harmonic || forcing == Forcing::quadrature;
    for (int multiple = 1; multiple <= 5; ++multiple) {
      if ((harmonic && near(multiple * fit_.value("frequency"), 0)) ||
          (!settled_ && !fit_.barely_swings() && multiple <= 3 &&
           near(multiple * fit_.frequency(), 0.1))) {
        return false;
      }
    }
    return !near(fit_.frequency(), 0) &&
           (!is_close(frequency) || (settled_ && forcing == Forcing::none));
  }

  GREYFIT_LAZY [[nodiscard]] BackgroundLead best_lead() {
    std::vector<Eigen::VectorXd> errors;
    std::vector<double> squares;
    double shortest = infinity;
    for (Index run = 0; run < std::ssize(fit_.runs()); ++run) {
      const Eigen::VectorXd& own = errors.emplace_back(fit_.errors(run));
      squares.push_back(own.array().isNaN().select(0, own.array().square()).sum());
      shortest = std::min(shortest, duration_of(fit_.runs()[run]));
    }
    const auto worst = std::ranges::max_element(squares) - squares.begin();
    BackgroundLead lead;
    if (fit_.background().tones.size() < most_tones) {
      const double duration = duration_of(fit_.runs()[worst]);
      lead = strongest_tone(
          fit_.runs()[worst].axis, errors[worst],
          [&](double frequency, double rate) { return allows(frequency, rate, duration); });
    }
    // A polynomial with a turn in every other cycle would take a share of the motion.
    constexpr double highest_degree = 6;
    const double cycles =
        fit_.damping_ratio() < 0.5 ? fit_.frequency() * shortest / (2 * std::numbers::pi) : 0;
    const auto degree = static_cast<Index>(
        std::clamp(cycles / 2, fit_.barely_swings() ? 2.0 : 1.0, highest_degree));
    const BackgroundLead drift =
        drift_refused_ ? BackgroundLead{}
                       : likeliest_drift(fit_.runs(), errors, fit_.background().drift_degree,
                                         std::max(degree, fit_.background().drift_degree));
    lead = drift.gain >= (lead.tone && lead.tone->frequency_hz == 0 ? 0.9 : 1) * lead.gain ? drift
                                                                                           : lead;
    // What is under 1% of the signal, and not most of the misfit, is not worth a parameter.
    const double share = lead.gain / squares[worst];
    const bool matters = share > 0.5 || share * fit_.unexplained() > 1e-4;
    // Beside the motion's own frequency, or in a fit that is lost, any misfit has such peaks.
    constexpr double lost = 0.25;
    const bool suspect = lead.tone && (is_close(2 * std::numbers::pi * lead.tone->frequency_hz) ||
                                       fit_.unexplained() > lost);
    return matters && (!suspect || share > (fit_.unexplained() > lost ? 0.3 : 0.6))
               ? lead
               : BackgroundLead{};
  }

  GREYFIT_LAZY bool try_lead(const BackgroundLead& lead) {
    Background background = fit_.background();
    background.drift_degree = std::max(background.drift_degree, lead.drift_degree);
    if (lead.tone) {
      background.tones.push_back(*lead.tone);
    }
    WorkingFit trial = fit_;
    trial.set_background(background);
    if (lead.tone) {
      trial.refit_runs();
    }
    constexpr double significant = 20;
    constexpr Index brief = 12;  // A part that is really there is found in a few steps.
    if (!trial.refit(brief) || fit_.chi_squared_above(trial) < significant ||
        (lead.tone && !(settle_tone(trial) && beats_colour(trial)))) {
      return false;
    }
    fit_ = std::move(trial);
    return true;
  }

  /// Any smooth misfit is a sum of tones, so one must also explain more than coloured noise would.
  GREYFIT_LAZY [[nodiscard]] bool beats_colour(const WorkingFit& trial) const {
    const auto cost = [](const WorkingFit& fit) {
      double sum = 0;
      for (Index run = 0; run < std::ssize(fit.runs()); ++run) {
        const Eigen::VectorXd residuals = fit.residuals(run);
        sum += challenge::colour_cost(challenge::colour_of(residuals), residuals.size());
      }
      return sum;
    };
    const double chance = gain_by_chance(4, fit_.problem().observations().sum());
    return trial.white() || cost(fit_) - cost(trial) > chance;
  }

  /// Holds the last tone steady if it does not decay. Returns whether it is a tone at all.
  GREYFIT_LAZY bool settle_tone(WorkingFit& trial) const {
    const std::string name = "tone_" + std::to_string(trial.background().tones.size());
    const double frequency = 2 * std::numbers::pi * trial.value(name + "_frequency_hz");
    const ParameterEstimate rate = trial.estimate()[name + "_decay_rate"];
    const double duration = duration_of(trial.longest_run());
    if (!std::isfinite(rate.sd)) {
      return false;
    }
    if (frequency == 0) {
      return rate.value * duration > 1 && rate.value < trial.frequency();
    }
    // A sine beside the motion's own can mimic any wobble, so it must leave next to nothing.
    if (rate.value > 0.3 * frequency ||
        (is_close(frequency) &&
         !(settled_ && allows(frequency, rate.value, duration) &&
           (trial.white() || trial.unexplained() < 0.1 * fit_.unexplained())))) {
      return false;
    }
    constexpr double steady = 0.02;  // The share by which hum may seem to fade over a run.
    if (rate.value < std::max(3 * rate.sd, steady / duration)) {
      trial.problem().fix(rate.name, 0);
      return trial.refit();
    }
    return true;
  }

  WorkingFit& fit_;
  bool settled_;
  std::vector<double> refused_;  ///< Frequencies that were tried in vain, in rad/s.
  bool drift_refused_ = false;
};

}  // namespace greyfit::detail
