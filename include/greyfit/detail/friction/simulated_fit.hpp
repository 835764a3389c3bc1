/// @file
/// A drive fit on SimulatedStretches, with the rivals that such logs can show: a delay, and loads.
/// Each is tried by a fit of its own, since these logs are short.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/drive_fitter.hpp"
#include "greyfit/detail/friction/force_spikes.hpp"
#include "greyfit/detail/friction/simulated_stretches.hpp"
#include "greyfit/detail/numeric/inflation.hpp"

namespace greyfit::detail::driving {

class SimulatedFit {
 public:
  /// The inspection's spikes are taken over, and its cogging is tried. All else that it found rests
  /// on the filtered accelerations.
  GREYFIT_LAZY SimulatedFit(const Problem<DriveModel>& problem, const LogInspection& inspection,
                            const LeastSquares& options)
      : problem_(problem),
        options_(options),
        logs_(problem.experiments()),
        narrow_(inspection.repairs && inspection.repairs->narrow) {
    for (const Load& load : inspection.repairs ? inspection.repairs->loads : std::vector<Load>{}) {
      if (load.kind == LoadKind::cogging) {
        cogging_ = load;
      }
    }
    if (inspection.repairs && inspection.repairs->findings.has(finding::spikes)) {
      findings_ = inspection.repairs->findings;
      for (Experiment& log : logs_) {
        level_spikes(FilteredLog(problem.model(), log).bridged_force(0).first, log.outputs.col(0));
      }
    }
  }

  /// Nothing if the drive slides too little, or never accelerates.
  GREYFIT_LAZY [[nodiscard]] std::optional<JudgedFit> run() {
    constexpr Index samples_per_value = 5;
    Trial best = prepared({});
    if (best.stretches.size() < samples_per_value * std::ssize(problem_.parameters()) ||
        !best.stretches.rough_values().allFinite()) {
      return {};
    }
    const std::vector<FilteredLog> logs = filtered_logs(problem_.model(), logs_);
    constexpr double usual_period =
        0.05;  // s; of the force cutoff. A faster motion needs finer steps.
    least_delay_ *=
        std::min(1.0, 1 / (usual_period * logs.front().motion().filters.force_cutoff_hz));
    fit_with_delay(best);

    const Trial plain = best;
    std::vector<Trial> rivals = try_loads(best, travel_of(logs, 0));
    const std::vector<LoadKind>& kinds = problem_.model().options().loads;
    if (!covered(best) && std::ranges::count(kinds, LoadKind::compliance) > 0 &&
        try_compliance(best) && !covered(best)) {
      try_loads(best, travel_of(logs, 0));
    }
    if (!best.repairs.loads.empty()) {  // A second load behind it would be a coincidence.
      rivals = {best};
    }
    refine_delay(best);
    calibrate(best);
    return finished(best, [&](Estimate& estimate, Findings& findings) {
      for (const Trial& rival : rivals) {
        doubt_load(rival, plain, estimate, findings);
      }
      challenge(best, estimate);
    });
  }

 private:
  struct Trial {
    LogRepairs repairs;
    SimulatedStretches stretches;
    Estimate fit{};
    double delay_sd = 0;
    Eigen::VectorXd hint{};  ///< Half the way to the fit at a delay that is not shown.
  };

  /// The `first` load goes before the others.
  GREYFIT_LAZY [[nodiscard]] Trial prepared(std::vector<Load> loads,
                                            const std::optional<Load>& first = {}) const {
    if (first) {
      loads.insert(loads.begin(), *first);
    }
    LogRepairs repairs{.loads = std::move(loads), .findings = findings_, .narrow = narrow_};
    repairs.rebuild(problem_, logs_);
    SimulatedStretches stretches(*repairs.problem);
    return {std::move(repairs), std::move(stretches)};
  }

  /// The parameters, from the trial's last fit if it has one, with the delay held.
  [[nodiscard]] static std::vector<Parameter> held_at(const Trial& trial, double delay) {
    std::vector<Parameter> parameters = trial.repairs.problem->parameters();
    for (std::size_t k = 0; k < trial.fit.parameters.size(); ++k) {
      parameters[k].value = trial.fit.parameters[k].value;
    }
    parameters.back() = {.name = "delay", .unit = "s", .value = delay, .fixed = true};
    return parameters;
  }

  GREYFIT_LAZY [[nodiscard]] Estimate fit_at(const Trial& trial, double delay) const {
    return trial.stretches.solve(held_at(trial, delay),
                                 {.tolerance = options_.tolerance, .check_residuals = false},
                                 trial.fit.parameters.empty() ? Start::unknown : Start::given);
  }

  /// In chi-squared, over another fit.
  GREYFIT_LAZY [[nodiscard]] static double gain(const Estimate& other, const Trial& trial) {
    const Eigen::VectorXd values = trial.fit.values();
    const Eigen::VectorXd left = trial.stretches.residuals(as_span(values), as_span(values));
    return static_cast<double>(left.size()) * (std::pow(other.rmse / trial.fit.rmse, 2) - 1) /
           inflation_of(left);
  }

  GREYFIT_LAZY [[nodiscard]] static bool borne_out(const Trial& rival, const Trial& best) {
    const auto added = static_cast<double>(rival.fit.parameters.size()) -
                       static_cast<double>(best.fit.parameters.size());
    return gain(best.fit, rival) > (added > 0 ? chi_squared_limit(added) : 0);
  }

  /// Of a mean square; see excess_of().
  [[nodiscard]] static double excess_in(const Trial& trial) {
    return excess_of(std::pow(trial.fit.rmse, 2), std::pow(trial.stretches.force_noise(), 2),
                     static_cast<double>(trial.stretches.size()));
  }

  /// Whether a load is more than a smooth stand-in for noisy positions.
  GREYFIT_LAZY [[nodiscard]] static bool is_real(const Trial& trial, const Trial& plain) {
    return gains_beyond_mass(excess_in(trial), trial.stretches.quick_mass(trial.fit.values()),
                             excess_in(plain), plain.stretches.quick_mass(plain.fit.values()));
  }

  /// Allows for a load, fitted or not, if the logs barely tell it from an essential parameter.
  GREYFIT_LAZY void doubt_load(const Trial& trial, const Trial& plain, Estimate& estimate,
                               Findings& findings) const {
    for (const std::string& name : problem_.model().mechanism().essential) {
      const Index k = estimate.index_of(name);
      const ParameterEstimate& with = trial.fit[name];
      const double variance = std::pow(with.sd / trial.fit.rmse, 2);
      if (variance > barely_told * std::pow(plain.fit[name].sd / plain.fit.rmse, 2)) {
        const double bias =
            static_cast<double>(trial.stretches.size()) * excess_in(trial) * variance / with.value;
        allow_for_load(estimate, k, std::hypot(with.sd, bias / 2), Eigen::VectorXd::Unit(k + 1, k),
                       findings);
      }
    }
  }

  /// Whether the noise accounts for the residuals; each is known to about a tenth.
  [[nodiscard]] static bool covered(const Trial& trial) {
    constexpr double allowance = 1.1;
    return trial.fit.rmse < allowance * trial.stretches.force_noise();
  }

  /// Tries each further load but a compliant one, and keeps the best that is borne out.
  GREYFIT_LAZY std::vector<Trial> try_loads(Trial& best, double travel) const {
    const Trial plain = best;
    std::vector<Trial> rivals;
    for (const Load& load : possible_loads(plain.repairs.problem->model().mechanism(),
                                           problem_.model().options().loads)) {
      std::vector<Load> guesses = load.is_searched() ? std::vector<Load>{} : load.guesses(travel);
      if (load.kind == LoadKind::cogging && cogging_) {
        guesses.push_back(*cogging_);
      }
      for (const Load& guess : guesses) {
        Trial& rival = rivals.emplace_back(prepared(plain.repairs.loads, guess));
        fit_with_delay(rival);
        if (borne_out(rival, best) && is_real(rival, plain)) {
          best = rival;
        }
      }
    }
    return rivals;
  }

  /// The best frequency on a ladder, and then steps of Gauss and Newton in both shapes.
  GREYFIT_LAZY bool try_compliance(Trial& best) const {
    constexpr int rungs = 14;
    constexpr double ratio = 1.4;       // Between them, and the most that a step may take.
    constexpr double highest = 0.1;     // Cycles in a sample.
    constexpr double clear_gain = 1.1;  // In the rmse: a ladder has many chances.
    constexpr int steps = 15;
    constexpr Interval damping{0.005, 0.7};
    const double delay = problem_.parameters().back().value;
    const auto tried = [&](const Load& load) {
      Trial trial = prepared(best.repairs.loads, load);
      trial.fit = fit_at(trial, delay);
      return trial;
    };
    const Index first = std::ssize(problem_.model().mechanism().parameters);
    const auto hangs = [&](const Trial& trial) {
      constexpr double least_share = 0.05;  // With less, the drive would follow the noise.

      const double hung = trial.fit.parameters[first].value;
      return hung > 0 && trial.stretches.quick_mass(trial.fit.values()) > least_share * hung;
    };
    Load load{.kind = LoadKind::compliance, .shapes = {highest / best.stretches.interval(), 0.1}};
    std::optional<Trial> found;
    for (int rung = 0; rung < rungs; ++rung, load.shapes[0] /= ratio) {
      if (Trial trial = tried(load); hangs(trial) && (!found || trial.fit.rmse < found->fit.rmse)) {
        found.emplace(std::move(trial));
      }
    }
    for (int step = 0; found && step < steps && found->fit.rmse < best.fit.rmse; ++step) {
      load = found->repairs.loads.front();
      const Eigen::VectorXd values = found->fit.values();
      load.amplitudes[0] = values[first];
      load.shapes = {std::clamp(load.shapes[0] + values[first + 1], load.shapes[0] / ratio,
                                load.shapes[0] * ratio),
                     std::clamp(load.shapes[1] + values[first + 2], damping.lower, damping.upper)};
      load.free_shapes = {true, true};
      found.emplace(tried(load));
      const auto settled = [&](Index k) {
        return std::abs(found->fit.parameters[k].value) < found->fit.parameters[k].sd;
      };
      if (settled(first + 1) && settled(first + 2)) {
        break;
      }
    }
    if (found && clear_gain * found->fit.rmse < best.fit.rmse && hangs(*found) &&
        is_real(*found, best)) {
      best = *std::move(found);
      return true;
    }
    return false;
  }

  /// The delay moves by whole samples, which keep the force's noise as it is, for as long as that
  /// helps. Each delay pairs the two noises anew, which ripples chi-squared by sqrt(2 n). A smaller
  /// gain than that is only a hint.
  GREYFIT_LAZY void fit_with_delay(Trial& trial) const {
    constexpr int most_steps = 25;
    const Parameter& given = problem_.parameters().back();
    const double step =
        trial.stretches.interval() * std::ceil(least_delay_ / trial.stretches.interval());
    const Estimate prompt = trial.fit = fit_at(trial, given.value);
    for (const double way : {step, -step}) {
      for (int count = 1, best = 0; is_open(given) && count <= std::min(best + 2, most_steps);
           ++count) {
        const double delay = std::clamp(given.value + count * way, given.lower, given.upper);
        if (Estimate next = fit_at(trial, delay); next.rmse < trial.fit.rmse) {
          trial.fit = std::move(next);
          best = count;
        }
      }
    }
    const bool shown = gain(prompt, trial) >
                       beyond_chance * std::sqrt(2 * static_cast<double>(trial.stretches.size()));
    trial.delay_sd = shown || !given.fixed ? step / 2 : 0;
    if (!shown) {
      trial.hint = (trial.fit.values() - prompt.values()) / 2;
      trial.fit = prompt;
    }
  }

  /// An encoder that is read late leaves a part of a sample. That is believed only if the fit
  /// leaves just noise, since a missing term could pose as it.
  GREYFIT_LAZY void refine_delay(Trial& trial) const {
    const Parameter& given = problem_.parameters().back();
    if (!is_open(given) || !covered(trial)) {
      return;
    }
    const double step = trial.stretches.interval();
    const double whole = trial.fit.parameters.back().value;
    std::vector<Parameter> parameters = held_at(trial, whole);
    parameters.back() = {"delay", "s", whole, given.lower, given.upper};
    const ParameterEstimate fine =
        trial.stretches
            .solve(parameters, {.tolerance = 0.1, .check_residuals = false}, Start::given)
            .parameters.back();
    if (const double move = std::abs(fine.value - whole);
        move > beyond_chance * fine.sd && move < step) {
      trial.fit = fit_at(trial, fine.value);
      trial.delay_sd = std::max(fine.sd, move / 4);  // The force's rate is rough.
    }
  }

  /// Raises the force's noise until it covers what the model misses.
  GREYFIT_LAZY void calibrate(Trial& trial) const {
    constexpr int most_rounds = 10;
    for (int round = 0; round < most_rounds && !covered(trial); ++round) {
      trial.stretches.scale_force_noise(
          std::max(2.0, trial.fit.rmse / trial.stretches.force_noise()));
      trial.fit = fit_at(trial, trial.fit.parameters.back().value);
    }
  }

  /// Widens for the timing within a sample and, if a pattern is left, for how the values depend on
  /// the blame between force and position.
  GREYFIT_LAZY void challenge(const Trial& best, Estimate& estimate) const {
    constexpr double other_blame = 0.1;  // Times the force's noise.
    const double delay = best.fit.parameters.back().value;
    if (is_open(problem_.parameters().back()) && best.delay_sd == 0) {
      const double step = best.stretches.interval();
      widen_by(estimate,
               (fit_at(best, delay + step).values() - fit_at(best, delay - step).values()) / 4);
      widen_by(estimate, best.hint);
    }
    if (estimate.has_warning("correlated_residuals")) {
      Trial blamed = best;
      blamed.stretches.scale_force_noise(other_blame);
      widen_by(estimate, blamed.stretches.solve_held(held_at(best, delay), best.fit.values()) -
                             best.fit.values());
    }
  }

  GREYFIT_LAZY [[nodiscard]] JudgedFit finished(const Trial& best,
                                                const Challenge& challenge) const {
    const LogInspection inspection{.delay = best.fit.parameters.back().value,
                                   .delay_sd = best.delay_sd,
                                   .repairs = std::make_shared<const LogRepairs>(best.repairs)};
    DriveFitter fitter(problem_, inspection, options_);
    fitter.note(finding::simulated,
                "filtered derivatives cannot serve for these logs, so a simulation was fitted to "
                "the positions wherever the drive slides");
    const std::vector<FilteredLog> logs = fitter.logs(best.stretches.interval());
    const Solve solve = [&](const std::vector<Parameter>& parameters, const LeastSquares& options,
                            Start start) {
      return best.stretches.solve(parameters, options, start);
    };
    JudgedFit fit = fitter.finish(solve(fitter.started_from(best.fit), options_, Start::given),
                                  solve, logs, challenge);
    fit.estimate.method = "simulated fit";
    fit.simulated = true;
    return fit;
  }

  const Problem<DriveModel>& problem_;
  const LeastSquares& options_;
  std::vector<Experiment> logs_;
  bool narrow_;
  Findings findings_;
  std::optional<Load> cogging_;
  double least_delay_ = 2e-3;  ///< s; a logger's timing is no finer.
};

}  // namespace greyfit::detail::driving
