/// @file
/// Repairs a fit, one fault at a time. A rival that scores well is fitted in earnest, and stays
/// only if that pays. Whatever fails leaves the last sound fit as it was.
///
/// Two faults may hide one another, so that neither repair pays by itself. The one that takes most
/// from the residuals is then made on trust, and stays if those that follow leave only noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/rescue.hpp"

namespace greyfit::detail::challenge {

/// A term among the rivals of a fit before its last repair.
struct DisplacedTerm {
  std::shared_ptr<const Rivalry> rivalry;
  Index position;
};

class Mending : public Trials {
 public:
  /// `of` must outlive this. @throws EvaluationError if the model fails at the fit.
  GREYFIT_LAZY Mending(const Objective& of, const Estimate& first, const Challenger& lent)
      : Trials(of, first, lent) {
    constexpr int most_rounds = 10;  // A record with more faults than this has none that is sure.
    choose_start_time();
    rescue(*this);
    for (int round = 0; !cancelled(); ++round) {
      rivalry.reset();  // Its columns are large.
      rivalry = std::make_shared<const Rivalry>(sample, best.setup, best.fit, challenger, seen_);
      if (round >= most_rounds || !(reweigh() || swap_lag() || add_repair() || drop_repair())) {
        break;
      }
    }
    if (sound_ && !cancelled() && !(rivalry->white && rivalry->chosen.empty())) {
      std::tie(best, rivalry) = std::move(*sound_);
      runners_up.clear();
      displaced.reset();
    }
  }

  std::shared_ptr<const Rivalry> rivalry;  ///< Of `best`; null if the work was cancelled before.

  /// Other repairs that fitted about as well as the last that was made.
  std::vector<Estimate> runners_up;

  /// A missing term that did so too.
  std::optional<DisplacedTerm> displaced;

  /// The data cannot tell when the fixed states hold, and it matters.
  bool start_time_open = false;

 private:
  /// A gain in chi-squared below this decides nothing: a likelihood ratio of 20.
  static constexpr double undecided = 6;

  /// What a repair must gain if it leaves a pattern: 5% of the RMS of the residuals or their news.
  static constexpr double notable = 0.05;

  /// A state that is fixed may hold at the first sample, or at time 0.
  GREYFIT_LAZY void choose_start_time() {
    constexpr double remote = 10;  // Times a record's length: an axis that starts later is a clock.
    if (const auto first = simulator_at(sample, 0);
        sample.experiment_count() == 1 && first->course.experiment.axis[0] <= 0) {
      return;
    }
    bool late = false;
    const Repaired plain(sample, {});
    for (Index k = 0; k < sample.experiment_count(); ++k) {
      const Eigen::VectorXd& axis = plain.rig().record(k).axis;
      late = late || (has_fixed_state(plain, k) && axis[0] > 0 &&
                      axis[0] < remote * (axis.maxCoeff() - axis[0]));
    }
    if (!late || best.setup.has(Kind::start_time) || !challenger.allows(Kind::start_time) ||
        !std::isnan(plain.rig().model(0).course.integration.initial_time)) {
      return;
    }
    settle();
    Trial from_zero = fitted(with_repair(best.setup, {Kind::start_time}));
    const double gain = -2 * (best.fit.log_likelihood - from_zero.fit.log_likelihood);
    if (from_zero.cost < infinity && gain > undecided) {
      best = std::move(from_zero);
    } else if (from_zero.cost < infinity && gain > -undecided) {
      for (const ParameterEstimate& one : best.fit.parameters) {
        start_time_open =
            start_time_open || std::abs(from_zero.fit[one.name].value - one.value) > 2 * one.sd;
      }
    }
  }

  GREYFIT_LAZY bool reweigh() {
    constexpr double alike = 0.05;  // Weights need no more digits, and a sample or two may flicker.
    constexpr int most = 4;
    const std::vector<Eigen::MatrixXd>& weights = rivalry->weighting.weights;
    const Eigen::VectorXd now = row_factors(rivalry->survey, best.setup.weights);
    if (!challenger.weighs() || reweighings_ >= most ||
        (row_factors(rivalry->survey, weights) - now).cwiseAbs().maxCoeff() < alike) {
      return false;
    }
    ++reweighings_;
    Trial trial = fitted({best.setup.repairs, weights, best.setup.steps});
    if (trial.fit.parameters.empty() || trial.fit.status == Status::cancelled) {
      return false;
    }
    best = std::move(trial);
    return true;
  }

  /// The winners, and any others that score highest by themselves: a linearisation can be far out.
  GREYFIT_LAZY [[nodiscard]] std::vector<Index> candidates() const {
    constexpr std::size_t others = 3;
    const std::vector<Rival>& rivals = rivalry->rivals;
    // Holding an input makes up for a part of a delay, which is no reason to hold it.
    const bool late = std::ranges::any_of(
        rivalry->chosen, [&](Index k) { return needs_thirds(rivals[k].repair.kind); });
    const auto merit = [&](Index k) { return std::max(rivals[k].merit, rivalry->plain_merits[k]); };
    const auto allowed = [&](Index k) {
      const Kind kind = rivals[k].repair.kind;
      const bool of_reading =
          kind == Kind::gap || ((kind == Kind::held_input || kind == Kind::smooth_input) && !late);
      return rivals[k].repairable && std::ranges::count(dropped_, rivals[k].repair) == 0 &&
             (challenger.repairs || of_reading) && challenger.allows(kind);
    };
    std::vector<Index> found;
    std::ranges::copy_if(rivalry->chosen, std::back_inserter(found), allowed);
    if (!challenger.repairs || (rivalry->chosen.empty() && rivalry->white)) {
      return found;
    }
    std::vector<Index> order(rivals.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](Index k) {
      return !allowed(k) || merit(k) <= 0 || std::ranges::count(found, k) > 0;
    });
    std::ranges::sort(order, std::greater{}, merit);
    found.insert(found.end(), order.begin(), order.begin() + std::min(others, order.size()));
    // Near the record a linearisation holds, so what it puts at half of what pays needs no trial.
    if (!rivalry->white && unexplained_by(sample, best.fit) < slight_misfit) {
      std::erase_if(found, [&](Index k) {
        return rivals[k].repair.kind != Kind::gap &&
               merit(k) < notable * sample.observations().sum();
      });
    }
    // A corner's linearisation fails once the record outlasts it, and its lead then looks like a
    // shift in time. A short list has room for it in any case.
    for (Index k = 0; k < std::ssize(rivals) && ((late && !found.empty()) || challenger.only);
         ++k) {
      if (rivals[k].repair.kind == Kind::ac_coupling && allowed(k) &&
          std::ranges::count(found, k) == 0) {
        found.push_back(k);
      }
    }
    return found;
  }

  GREYFIT_LAZY [[nodiscard]] Trial with_rival(Index k) {
    const Rival& rival = rivalry->rivals[k];
    const Index unknowns = std::ssize(rivalry->survey.unknowns);
    double guess = std::isnan(rival.guess)
                       ? rivalry->regression->solve(rivalry->rivals, {&k, 1}).shift[unknowns]
                       : rival.guess;
    if (rival.repair.kind == Kind::ac_coupling &&
        !(guess > 0)) {  // A fit would stay on that bound.
      guess = slow_corner(sample);
    }
    Trial trial =
        fitted(rival.repair.kind == Kind::delay ? delayed(sample, best.setup, rival.repair, guess)
                                                : with_repair(best.setup, rival.repair),
               guess);
    trial.cost +=
        (trial.white ? 1 : colour_allowance) * chance_gain(rival.columns.cols(), rival.choices);
    return trial;
  }

  /// Where a pattern is left, a slight gain may come from mimicking its real cause.
  GREYFIT_LAZY [[nodiscard]] bool pays(const Trial& trial) const {
    const double gain = best.cost - trial.cost;
    // Against a term that explains all by itself, a repair must do so too.
    if (rivalry->finds_only_term() &&
        (rivalry->white || (rivalry->term_fit && rivalry->term_fit->white))) {
      return trial.white && gain > 0;
    }
    // An input's noise is plain to see, and a lag would stand in for the filter that it needs.
    return trial.cost < infinity && gain > 0 &&
           (trial.white || trial.setup.repairs.back().kind == Kind::noisy_input ||
            best.spread - trial.spread > notable ||
            gain > 2 * notable * sample.observations().sum());
  }

  /// Whether a term is a constant, a state or an input, as its values at three points show. Such a
  /// one can mimic any fault of a sensor, which is the likelier cause.
  [[nodiscard]] bool is_linear(Index rival) const {
    const Simulator& model = rivalry->problem.rig().model(0);
    const auto at = [&](double x) {
      return rivalry->rivals[rival].term->term.value(std::vector(model.traits.states, x),
                                                     std::vector(model.course.input_count(), x));
    };
    return at(-1) + at(3) == 2 * at(1);
  }

  /// The best other term, if a repair that leaves only noise does not beat it by more than chance.
  GREYFIT_LAZY [[nodiscard]] std::optional<DisplacedTerm> term_as_good_as(
      const Trial& trial) const {
    constexpr double linearised = 0.9;  // Of its gain: what a score may show of a strong term.
    double least = 2 * (best.spread - trial.spread) *
                   static_cast<double>(trial.fit.degrees_of_freedom) *
                   (rivalry->finds_only_term() ? linearised : 1);
    std::optional<DisplacedTerm> found;
    for (Index k = 0; k < std::ssize(rivalry->rivals) && trial.white; ++k) {
      const Rival& rival = rivalry->rivals[k];
      const double reach = rivalry->plain_gain(k) + chance_gain(1, rival.choices);
      if (rival.term && rival.merit > 0 && reach > least && !is_linear(k)) {
        least = reach;
        found = {rivalry, k};
      }
    }
    return found;
  }

  GREYFIT_LAZY bool add_repair() {
    std::vector<Trial> trials;
    Trial closest{.spread = infinity};
    for (const Index k : candidates()) {
      settle();
      Trial trial = with_rival(k);
      // That the inputs are unknown in a gap is a fact, which need only be shown to matter.
      if (rivalry->rivals[k].repair.kind == Kind::gap && trial.cost < infinity) {
        take(std::move(trial));
        return true;
      }
      if (pays(trial)) {
        trials.push_back(std::move(trial));
      } else if (trial.cost < infinity && trial.spread < closest.spread) {
        closest = std::move(trial);
      }
    }
    if (trials.empty() && !rivalry->white && closest.spread < best.spread - 2 * notable) {
      sound_ = sound_.value_or(std::pair(best, rivalry));
      trials.push_back(std::move(closest));
    }
    if (trials.empty() || cancelled()) {
      return false;
    }
    std::ranges::sort(trials, {}, &Trial::cost);
    const std::optional<DisplacedTerm> term = term_as_good_as(trials.front());
    // A field with a list of repairs chooses its terms by itself.
    if (term && rivalry->finds_only_term() && !challenger.only) {
      runners_up = {trials.front().fit};
      return false;
    }
    displaced = term;
    runners_up.clear();
    for (std::size_t k = 1; k < trials.size() && trials[k].cost < trials[0].cost + undecided; ++k) {
      runners_up.push_back(trials[k].fit);
    }
    swapped_ = swapped_ && trials.front().setup.repairs.back().kind != Kind::noisy_input;
    take(std::move(trials.front()));
    return true;
  }

  /// A lag and a delay are so alike that the wrong one may have been taken while other faults, or
  /// a poor start, were in the way. So the other is tried in its place: once, and
  /// again when an input's noise has been filtered out.
  GREYFIT_LAZY bool swap_lag() {
    const auto is_late = [](const Repair& repair) {
      return repair.channel >= 0 && (repair.kind == Kind::delay || repair.kind == Kind::sensor_lag);
    };
    const Index k = std::ranges::find_if(best.setup.repairs, is_late) - best.setup.repairs.begin();
    if (k == std::ssize(best.setup.repairs) || (rivalry->white && rivalry->chosen.empty()) ||
        std::exchange(swapped_, true)) {
      return false;
    }
    const double time = rivalry->survey.values_for(0)[rivalry->problem.rig().firsts[k]];
    Setup setup = best.setup;
    Repair other = setup.repairs[k];
    other.kind = other.kind == Kind::delay ? Kind::sensor_lag : Kind::delay;
    if (std::ranges::count(setup.repairs, other) > 0 || !challenger.allows(other.kind) ||
        !challenger.allows(setup.repairs[k].kind)) {
      return false;
    }
    setup.repairs.erase(setup.repairs.begin() + k);
    settle();
    Trial trial = fitted(
        other.kind == Kind::delay ? delayed(sample, setup, other, time) : with_repair(setup, other),
        time);
    // A lag also smooths an input's noise, which flatters it, so the data then cannot choose.
    const bool noisy = trial.cost < infinity && rivalry->has_noisy_input();
    const bool swaps =
        pays(trial) || (noisy && other.kind == Kind::delay && trial.cost < best.cost);
    if (noisy) {
      runners_up = {swaps ? best.fit : trial.fit};
    }
    if (swaps) {
      take(std::move(trial));
    }
    return swaps;
  }

  /// Takes back a repair that a later one, or a missing term, has made needless.
  GREYFIT_LAZY bool drop_repair() {
    const Rig<>& rig = rivalry->problem.rig();
    const Solution all = rivalry->regression->solve(rivalry->rivals, rivalry->chosen);
    for (std::size_t k = 0; k < best.setup.repairs.size(); ++k) {
      const Repair repair = best.setup.repairs[k];
      if (sensor_parameters(repair.kind, {1, 1, 1}).empty() || !challenger.allows(repair.kind)) {
        continue;
      }
      double squares = 0;
      for (Index run = 0; run < sample.experiment_count(); ++run) {
        for (Index i = 0; i < (repair.kind == Kind::hum ? 2 : 1); ++i) {
          const Index position = rivalry->problem.position(run, rig.firsts[k] + i);
          const Index column = rivalry->column_of(position);
          if (column < std::ssize(rivalry->survey.unknowns) &&
              (run == 0 || rig.parameters[rig.firsts[k]].per_experiment)) {
            squares += std::pow(rivalry->survey.values[position] + all.shift[column], 2) /
                       all.variance[column];
          }
        }
      }
      if (squares < chance_gain(1, 1) && std::ranges::count(kept_, repair) == 0) {
        Setup without = best.setup;
        without.repairs.erase(without.repairs.begin() + static_cast<Index>(k));
        settle();
        Trial trial = fitted(std::move(without));
        if (trial.cost < (rivalry->finds_term() ? infinity : best.cost + chance_gain(1, 1))) {
          dropped_.push_back(repair);
          runners_up.clear();
          displaced.reset();
          best = std::move(trial);
          return true;
        }
        kept_.push_back(repair);
      }
    }
    return false;
  }

  /// The best fit before any repair that was made on trust, with its rivals.
  std::optional<std::pair<Trial, std::shared_ptr<const Rivalry>>> sound_;
  std::vector<Repair> dropped_;  ///< These are not tried again,
  std::vector<Repair> kept_;     ///< nor are these doubted again.
  int reweighings_ = 0;
  bool swapped_ = false;
};

}  // namespace greyfit::detail::challenge
