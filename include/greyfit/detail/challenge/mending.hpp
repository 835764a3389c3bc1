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
#include <utility>
#include <vector>

#include "greyfit/detail/assess/verdict.hpp"
#include "greyfit/detail/challenge/challenger.hpp"
#include "greyfit/detail/challenge/rivalry.hpp"
#include "greyfit/detail/challenge/sample.hpp"
#include "greyfit/detail/challenge/trial.hpp"

namespace greyfit::detail::challenge {

class Mending {
 public:
  /// `sample` must outlive this. @throws EvaluationError if the model fails at the fit.
  GREYFIT_LAZY Mending(const Objective& sample, const Estimate& first, const Challenger& challenger)
      : best{{.repairs = first.repairs}, first},
        sample_(sample),
        challenger_(challenger),
        seen_(challenger.seen) {
    constexpr int most_rounds = 10;  // A record with more faults than this has none that is sure.
    best.setup.steps = seen_ != nullptr ? seen_->steps : steps_for_noise(sample, first);
    choose_start_time();
    rescue();
    for (int round = 0; !cancelled_; ++round) {
      rivalry.emplace(sample_, best.setup, best.fit, challenger, seen_);
      if (round >= most_rounds || !(reweigh() || swap_lag() || add_repair() || drop_repair())) {
        break;
      }
    }
    if (sound_ && !cancelled_ && !(rivalry->white && rivalry->chosen.empty())) {
      best = std::move(*sound_);
      runners_up.clear();
      rivalry.emplace(sample_, best.setup, best.fit, challenger, seen_);
    }
  }

  Trial best;
  std::optional<Rivalry> rivalry;  ///< Of `best`; empty if the work was cancelled before.

  /// Other repairs that fitted about as well as the last that was made.
  std::vector<Estimate> runners_up;

  /// The data cannot tell when the fixed states hold, and it matters.
  bool start_time_open = false;

  [[nodiscard]] bool cancelled() const { return cancelled_; }

 private:
  /// A gain in chi-squared below this decides nothing: a likelihood ratio of 20.
  static constexpr double undecided = 6;

  /// What a repair must gain if it leaves a pattern: 5% of the RMS of the residuals or their news.
  static constexpr double notable = 0.05;

  GREYFIT_LAZY [[nodiscard]] Trial fitted(Setup setup, double guess = missing,
                                          const Objective* origin = nullptr) {
    Trial trial = try_setup(sample_, challenger_, std::move(setup), best.fit, guess, origin);
    cancelled_ = cancelled_ || trial.fit.status == Status::cancelled;
    return trial;
  }

  /// The first fit was of the whole problem, and so cannot be compared with trials.
  GREYFIT_LAZY void settle() {
    if (std::exchange(seen_, nullptr) != nullptr) {
      best.setup.steps = steps_for_noise(sample_, best.fit);
    }
    if (best.cost == infinity) {
      if (Trial same = fitted(best.setup); same.cost < infinity) {
        best = std::move(same);
      }
    }
  }

  /// A state that is fixed may hold at the first sample, or at time 0.
  GREYFIT_LAZY void choose_start_time() {
    constexpr double remote = 10;  // Times a record's length: an axis that starts later is a clock.
    if (const auto first = simulator_at(sample_, 0);
        sample_.experiment_count() == 1 && first->course.experiment.axis[0] <= 0) {
      return;
    }
    bool late = false;
    const Repaired plain(sample_, {});
    for (Index k = 0; k < sample_.experiment_count(); ++k) {
      const Eigen::VectorXd& axis = plain.rig().record(k).axis;
      late = late || (has_fixed_state(plain, k) && axis[0] > 0 &&
                      axis[0] < remote * (axis.maxCoeff() - axis[0]));
    }
    if (!late || best.setup.has(Kind::start_time) || !challenger_.allows(Kind::start_time) ||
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

  GREYFIT_LAZY [[nodiscard]] bool is_lost(const Estimate& fit) const {
    return !(unexplained_by(sample_, fit) < tolerable_misfit * tolerable_misfit);
  }

  /// A large offset or a long delay leads a fit so far astray that nothing can be seen from there.
  /// So they are also tried from the values given, and then from a search on levelled records.
  GREYFIT_LAZY void rescue() {
    if (!challenger_.repairs || !challenger_.allows(Kind::offset) ||
        best.fit.verdict != Verdict::unreliable || !is_lost(best.fit)) {
      return;
    }
    rescue_from(sample_, false);
    if (is_lost(best.fit) && challenger_.likeliest_start) {
      Objective started = sample_;
      started.set_values(challenger_.likeliest_start(levelled(sample_)));
      rescue_from(started, true);
    }
  }

  GREYFIT_LAZY void rescue_from(const Objective& start, bool last_resort) {
    constexpr double clear_gain = 0.5;  // In the logarithm of the RMS.
    Setup setup{
        best.setup.repairs, {}, best.setup.steps > 0 ? std::max<Steps>(2, best.setup.steps) : 0};
    const Index known = std::ssize(setup.repairs);
    for (Index output = 0; output < start.outputs() && !best.setup.has(Kind::offset); ++output) {
      setup.repairs.push_back({Kind::offset, output});
    }
    try {
      Repaired origin(start, setup);
      const Survey survey(origin, {});
      for (const Series& one : survey.series) {
        if (known < std::ssize(setup.repairs)) {
          origin
              .mutable_parameters()[origin.position(one.experiment,
                                                    origin.rig().firsts[known + one.output])]
              .value =
              mean_of(survey.record(one).outputs.col(one.output) - one.of(survey.predicted));
        }
      }
      std::vector<Trial> trials{fitted(setup, missing, &origin)};
      if (const Series& first = survey.series.front();
          is_driven(survey.record(first)) && !setup.has(Kind::delay)) {
        const double delay =
            std::fmax(likeliest_delay(survey, first), typical_interval(survey.record(first).axis));
        trials.push_back(
            fitted(delayed(sample_, setup, {Kind::delay, start.outputs() > 1 ? -1 : 0}, delay),
                   delay, &origin));
      }
      // A coupling that has settled on a held state gives an offset that dies away. Tried any
      // sooner, that would stand in for the whole motion of a model that has no good start yet.
      if (last_resort && trials[0].cost < infinity && is_lost(trials[0].fit) &&
          !setup.has(Kind::ac_coupling) && challenger_.allows(Kind::ac_coupling)) {
        const Eigen::VectorXd& axis = survey.record(survey.series.front()).axis;
        origin.start_from(trials[0].fit);
        setup.repairs.resize(known);
        trials.push_back(fitted(with_repair(setup, {Kind::ac_coupling}),
                                1 / (axis.maxCoeff() - axis[0]), &origin));
      }
      for (Trial& trial : trials) {
        if (trial.cost < infinity &&
            trial.spread < best.fit.noise_sd.array().log().mean() - clear_gain) {
          take(std::move(trial));
        }
      }
    } catch (const EvaluationError&) {
      return;
    }
  }

  /// New values may need other steps, and so a new cost.
  GREYFIT_LAZY void take(Trial trial) {
    best = std::move(trial);
    best.setup.steps = steps_for_noise(sample_, best.fit);
    best.cost = infinity;
  }

  GREYFIT_LAZY bool reweigh() {
    constexpr double alike = 0.05;  // Weights need no more digits, and a sample or two may flicker.
    constexpr int most = 4;
    const std::vector<Eigen::MatrixXd>& weights = rivalry->weighting.weights;
    const Eigen::VectorXd now = row_factors(rivalry->survey, best.setup.weights);
    if (!challenger_.weighs() || reweighings_ >= most ||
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
             (challenger_.repairs || of_reading) && challenger_.allows(kind);
    };
    std::vector<Index> found;
    std::ranges::copy_if(rivalry->chosen, std::back_inserter(found), allowed);
    if (!challenger_.repairs || (rivalry->chosen.empty() && rivalry->white)) {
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
    if (!rivalry->white && unexplained_by(sample_, best.fit) < slight_misfit) {
      std::erase_if(found, [&](Index k) {
        return rivals[k].repair.kind != Kind::gap &&
               merit(k) < notable * sample_.observations().sum();
      });
    }
    // A corner's linearisation fails once the record outlasts it, and its lead then looks like a
    // shift in time. A short list has room for it in any case.
    for (Index k = 0; k < std::ssize(rivals) && ((late && !found.empty()) || challenger_.only);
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
      const Eigen::VectorXd& axis = rivalry->problem.rig().record(0).axis;
      guess = 1 / (axis.maxCoeff() - axis[0]);
    }
    Trial trial =
        fitted(rival.repair.kind == Kind::delay ? delayed(sample_, best.setup, rival.repair, guess)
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
    if (rivalry->chosen.size() == 1 && rivalry->finds_term() &&
        (rivalry->white || (rivalry->term_fit && rivalry->term_fit->white))) {
      return trial.white && gain > 0;
    }
    return trial.cost < infinity && gain > 0 &&
           (trial.white || best.spread - trial.spread > notable ||
            gain > 2 * notable * sample_.observations().sum());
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
      sound_ = sound_.value_or(best);
      trials.push_back(std::move(closest));
    }
    if (trials.empty() || cancelled_) {
      return false;
    }
    std::ranges::sort(trials, {}, &Trial::cost);
    runners_up.clear();
    for (std::size_t k = 1; k < trials.size() && trials[k].cost < trials[0].cost + undecided; ++k) {
      runners_up.push_back(trials[k].fit);
    }
    take(std::move(trials.front()));
    return true;
  }

  /// A lag and a delay are so alike that the wrong one may have been taken while other faults, or
  /// a poor start, were in the way. So the other is tried in its place, once.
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
    if (std::ranges::count(setup.repairs, other) > 0 || !challenger_.allows(other.kind) ||
        !challenger_.allows(setup.repairs[k].kind)) {
      return false;
    }
    setup.repairs.erase(setup.repairs.begin() + k);
    settle();
    Trial trial = fitted(other.kind == Kind::delay ? delayed(sample_, setup, other, time)
                                                   : with_repair(setup, other),
                         time);
    if (!pays(trial)) {
      return false;
    }
    take(std::move(trial));
    return true;
  }

  /// Takes back a repair that a later one, or a missing term, has made needless.
  GREYFIT_LAZY bool drop_repair() {
    const Rig<>& rig = rivalry->problem.rig();
    const Solution all = rivalry->regression->solve(rivalry->rivals, rivalry->chosen);
    for (std::size_t k = 0; k < best.setup.repairs.size(); ++k) {
      const Repair repair = best.setup.repairs[k];
      if (sensor_parameters(repair.kind, {1, 1, 1}).empty() || !challenger_.allows(repair.kind)) {
        continue;
      }
      double squares = 0;
      for (Index run = 0; run < sample_.experiment_count(); ++run) {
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
          best = std::move(trial);
          return true;
        }
        kept_.push_back(repair);
      }
    }
    return false;
  }

  const Objective& sample_;
  const Challenger& challenger_;
  const Seen* seen_;             ///< Until the first trial.
  std::optional<Trial> sound_;   ///< The best fit before any repair that was made on trust.
  std::vector<Repair> dropped_;  ///< These are not tried again,
  std::vector<Repair> kept_;     ///< nor are these doubted again.
  int reweighings_ = 0;
  bool swapped_ = false;
  bool cancelled_ = false;
};

}  // namespace greyfit::detail::challenge
