/// @file
/// Fits a disturbed system with its sensors' faults in the filter's own model. A lag, an AC
/// coupling or a gap cannot be taken out of the data beforehand, and process noise can hide a lag.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/challenge.hpp"
#include "greyfit/detail/challenge/disturbed.hpp"
#include "greyfit/detail/filter/sensor_filters.hpp"
#include "greyfit/estimate/filter_values.hpp"

namespace greyfit::detail::search {

[[nodiscard]] inline bool has_repair(const Estimate& fit,
                                     std::initializer_list<Repair::Kind> kinds) {
  return std::ranges::any_of(
      fit.repairs, [&](const Repair& one) { return std::ranges::count(kinds, one.kind) > 0; });
}

class FilteredRig {
  using Kind = Repair::Kind;

 public:
  /// A prediction-error fit, which may let the data decide whether each input was held.
  using Filter = std::function<Estimate(ErasedOdeModel, const Objective&,
                                        const std::vector<Disturbance>&, bool tries_holding)>;

  /// @param declared Empty if the disturbances are to be found.
  FilteredRig(const Objective& given, std::function<ErasedOdeModel()> model, Filter filter,
              std::vector<Disturbance> declared)
      : given_(given),
        model_(std::move(model)),
        filter_(std::move(filter)),
        declared_(std::move(declared)) {}

  /// The filter's fit in place of a simulation's, if that leaves a pattern.
  GREYFIT_LAZY [[nodiscard]] Estimate with_disturbance(Estimate fit) const {
    // The filter's model has no place for a delay, which trades off against a lag.
    if (!is_open(fit) || !has_repair(fit, {Kind::sensor_lag, Kind::ac_coupling, Kind::gap}) ||
        has_repair(fit, {Kind::disturbance, Kind::delay}) ||
        !fit.has_warning("correlated_residuals") ||
        (declared_.empty() && !challenge::is_worth_filtering(given_, fit))) {
      return fit;
    }
    try {
      const Objective clean = cleaned(fit);
      for (const std::vector<Disturbance>& disturbances :
           declared_.empty() ? likely_disturbances(challenge::repaired_at(given_, {}, fit))
                             : std::vector<std::vector<Disturbance>>{declared_}) {
        const Estimate found = fit_with(faults_in(fit.repairs), clean, fit, disturbances, false);
        if (found.verdict == Verdict::good || found.status == Status::cancelled) {
          return in_place_of(fit, found, {Kind::disturbance});
        }
      }
    } catch (const Error&) {  // The filter cannot follow this system.
      return fit;
    }
    return fit;
  }

  /// A filter's fit, with a lag on an output if that explains the data better than a delay, a held
  /// input or nothing. Where the data cannot choose, the error bars allow for both.
  GREYFIT_LAZY [[nodiscard]] Estimate with_lag(Estimate fit) const {
    constexpr double undecided = 6;  // In log L: a ratio of 400.
    if (!is_open(fit) || (declared_.empty() && !has_repair(fit, {Kind::disturbance})) ||
        has_repair(fit, {Kind::sensor_lag}) || !fit.suggestions.empty() ||
        !challenge::is_driven(challenge::simulator_at(given_, 0)->course.experiment)) {
      return fit;
    }
    try {
      const Estimate start = undelayed(fit);
      const Objective clean = cleaned(start);
      const Objective pilot = challenge::pilot_of(clean);
      double best = -infinity;
      Index lagging = -1;
      for (Index output = 0; output < given_.outputs(); ++output) {
        if (const double merit = merit_of_lag(output, pilot, start); merit > best) {
          best = merit;
          lagging = output;
        }
      }
      if (lagging < 0) {
        return fit;
      }
      const double gain = best - fit_with(faults_in(fit.repairs), challenge::pilot_of(cleaned(fit)),
                                          fit, disturbances_in(fit), false)
                                     .log_likelihood;
      if (gain < -undecided) {
        return fit;
      }
      Estimate other =
          in_place_of(start, fit_with_lag(lagging, clean, start), {Kind::sensor_lag, lagging});
      // A lag also shapes the filter's noise, and so gains from the band that an input's noise has.
      const bool flattered = has_repair(fit, {Kind::noisy_input});
      if ((gain > 0 && !(flattered && has_repair(fit, {Kind::delay}))) ||
          other.status == Status::cancelled) {
        std::swap(fit, other);
        challenge::widen_as(fit, other);
      }
      challenge::widen_towards(fit, other, gain < undecided || flattered ? 0.5 : 0);
      return fit;
    } catch (const EvaluationError&) {
      return fit;
    }
  }

 private:
  [[nodiscard]] static bool is_open(const Estimate& fit) {
    return fit.status == Status::converged && !has_repair(fit, {Kind::initial_state}) &&
           (fit.verdict != Verdict::unreliable || fit.other_solutions.size() == 0);
  }

  [[nodiscard]] std::vector<Disturbance> disturbances_in(const Estimate& fit) const {
    std::vector<Disturbance> found = declared_;
    const Index states = challenge::simulator_at(given_, 0)->traits.states;
    for (Index state = 0; declared_.empty() && state < states; ++state) {
      if (challenge::position_in(fit, process_noise_name(state)) >= 0) {
        found.push_back({.state = state});
      }
    }
    return found;
  }

  /// The parameter that gives the size of a fault.
  GREYFIT_LAZY [[nodiscard]] Parameter size_of(const Repair& repair) const {
    return challenge::model_parameters(with_repairs(given_, {repair}))
        .at(challenge::model_parameters(given_).size());
  }

  /// The repairs that the filter's model takes.
  GREYFIT_LAZY [[nodiscard]] std::vector<SensorFault> faults_in(
      const std::vector<Repair>& repairs) const {
    constexpr double shortest_lag = 0.2;  // Of the interval: less makes the filter's steps stiff.
    std::vector<SensorFault> faults;
    for (const Repair& repair : repairs) {
      if (SensorFault{repair, {}}.has_state() || repair.kind == Kind::offset ||
          repair.kind == Kind::drift) {
        Parameter size = size_of(repair);
        size.lower = repair.kind == Kind::sensor_lag ? shortest_lag * size.value : size.lower;
        faults.push_back({repair, std::move(size),
                          challenge::Rig(given_, {{repair}}).sensors[repair.channel].zeros});
      }
    }
    return faults;
  }

  /// A fit without the repairs that may stand for a lag. A hold is a delay of half an interval.
  GREYFIT_LAZY [[nodiscard]] Estimate undelayed(Estimate fit) const {
    for (const Repair& repair : std::exchange(fit.repairs, {})) {
      if (repair.kind == Kind::delay) {
        fit.parameters.erase(fit.parameters.begin() + fit.index_of(size_of(repair).name));
      } else if (repair.kind != Kind::held_input && repair.kind != Kind::smooth_input) {
        fit.repairs.push_back(repair);
      }
    }
    return fit;
  }

  GREYFIT_LAZY [[nodiscard]] Estimate fit_with_lag(Index output, const Objective& clean,
                                                   const Estimate& start) const {
    std::vector<Repair> repairs = start.repairs;
    repairs.push_back({Kind::sensor_lag, output});
    return fit_with(faults_in(repairs), clean, start, disturbances_in(start), true);
  }

  /// The log likelihood with a lag, less the price of not knowing where its state starts. It is
  /// minus infinity if the lag may be 0, or both fits leave a pattern, which any state would help.
  GREYFIT_LAZY [[nodiscard]] double merit_of_lag(Index output, const Objective& clean,
                                                 const Estimate& start) const {
    constexpr double prior_width = 4;  // Times the signal's RMS.
    const Estimate trial = fit_with_lag(output, clean, start);
    const ParameterEstimate& lag = trial[size_of({Kind::sensor_lag, output}).name];
    const double signal = std::sqrt(signal_squares(clean)[output] / clean.observations()[output]);
    return !lag.at_bound && std::pow(lag.value / lag.sd, 2) > chi_squared_limit(1) &&
                   std::min(trial.verdict, start.verdict) == Verdict::good
               ? trial.log_likelihood + std::log(prior_width * signal / trial.noise_sd[output])
               : -infinity;
  }

  /// The problem on records from which a fit's other faults are taken out.
  GREYFIT_LAZY [[nodiscard]] Objective cleaned(const Estimate& fit) const {
    challenge::Setup setup;
    std::ranges::copy_if(fit.repairs, std::back_inserter(setup.repairs), [&](const Repair& one) {
      return changes_prediction(one.kind) && faults_in({one}).empty();
    });
    if (has_repair(fit, {Kind::outliers, Kind::clipped, Kind::dropouts})) {
      const Objective mended = as_mended(given_, fit);
      for (Index k = 0; k < given_.experiment_count(); ++k) {
        const Measurements& data = mended.measurements(k);
        Eigen::MatrixXd& sound = setup.weights.emplace_back(data.samples, data.outputs);
        for (Index at = 0; at < sound.size(); ++at) {
          sound(at) = data.weight(at) > 0 ? 1 : 0;
        }
      }
    }
    return challenge::cleaned(given_, challenge::repaired_at(given_, setup, fit));
  }

  GREYFIT_LAZY [[nodiscard]] Estimate fit_with(const std::vector<SensorFault>& faults,
                                               const Objective& clean, const Estimate& start,
                                               const std::vector<Disturbance>& disturbances,
                                               bool tries_holding) const {
    ErasedOdeModel model = with_sensor_faults(model_(), faults);
    Rerouted problem(model.parameters, Rerouted::evaluator_of(clean));
    problem.copy_settings(clean);
    problem.start_from(start);
    return filter_(std::move(model), problem, disturbances, tries_holding);
  }

  /// A filter's estimate with the parameters, repairs and other solutions of an earlier one, and
  /// one repair more. The sensors' own states are left out.
  GREYFIT_LAZY [[nodiscard]] Estimate in_place_of(const Estimate& earlier, const Estimate& filtered,
                                                  const Repair& added) const {
    Estimate result = filtered;
    result.parameters = earlier.parameters;
    result.repairs = earlier.repairs;
    for (const Repair& repair : filtered.repairs) {
      if (std::ranges::count(result.repairs, repair) == 0) {
        result.repairs.push_back(repair);
      }
    }
    for (const Warning& warning : earlier.warnings) {
      const auto tells = [&](const Repair& one) { return to_string(one.kind) == warning.code; };
      if ((warning.code == "second_solution" || std::ranges::any_of(earlier.repairs, tells)) &&
          !filtered.has_warning(warning.code)) {
        result.warnings.push_back(warning);
      }
    }
    challenge::tell_of_repair(result, added, *challenge::simulator_at(given_, 0));
    std::vector<Index> from;
    std::vector<Index> to;
    for (Index k = 0; k < std::ssize(filtered.parameters); ++k) {
      const ParameterEstimate& found = filtered.parameters[k];
      const Index known = challenge::position_in(result, found.name);
      if (known >= 0 || !found.per_experiment) {
        from.push_back(k);
        to.push_back(known >= 0 ? known : std::ssize(result.parameters));
        (known >= 0 ? result.parameters[known] : result.parameters.emplace_back()) = found;
      }
    }
    result.covariance.setZero(std::ssize(result.parameters), std::ssize(result.parameters));
    for (Index i = 0; i < result.covariance.rows(); ++i) {
      result.covariance(i, i) = std::pow(result.parameters[i].sd, 2);
    }
    result.covariance(to, to) = filtered.covariance(from, from);
    if (const Eigen::MatrixXd& others = earlier.other_solutions; others.size() > 0) {
      result.other_solutions = result.values().transpose().replicate(others.rows(), 1);
      const Index own = std::ssize(given_.parameters());
      result.other_solutions.leftCols(own) = others.leftCols(own);
    }
    return result;
  }

  const Objective& given_;
  std::function<ErasedOdeModel()> model_;
  Filter filter_;
  std::vector<Disturbance> declared_;
};

}  // namespace greyfit::detail::search
