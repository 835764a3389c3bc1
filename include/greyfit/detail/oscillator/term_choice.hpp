/// @file
/// Which terms the data show, and whether they show the input's offset.
///
/// One linearisation in all the candidates gives the fit of every subset. The best is then fitted
/// in earnest, and so on until the choice stays. Chi-squared is divided by the residuals' power at
/// the natural frequency, where the terms act, so a misfit or a disturbance buys no terms.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/analysis/subset_choice.hpp"
#include "greyfit/detail/challenge/widening.hpp"
#include "greyfit/detail/oscillator/working_fit.hpp"
#include "greyfit/detail/signal/periodogram.hpp"
#include "greyfit/oscillator/oscillator_estimate.hpp"

namespace greyfit::detail {

/// The most power that the errors have near a frequency, in 16 neighbouring lines, over their
/// variance; at least 1.
GREYFIT_LAZY [[nodiscard]] inline double power_ratio_near(const Samples& time,
                                                          const Samples& errors, double frequency) {
  constexpr double lines = 16;  // Their mean is good to a quarter.
  const EvenSeries series(time, errors);
  const Periodogram spectrum(series);
  const Index width =
      std::min(spectrum.power.size(), spectrum.line_from(lines * spectrum.resolution));
  const Index last = std::clamp<Index>(spectrum.line_from(1.3 * frequency) - width / 2, 0,
                                       spectrum.power.size() - width);
  double most = 0;
  for (Index first = std::clamp<Index>(spectrum.line_from(0.75 * frequency) - width / 2, 0, last);
       first <= last; first += 1 + width / 8) {
    most = std::max(most, spectrum.power.segment(first, width).mean());
  }
  return std::fmax(1, most / spectrum.power.mean());
}

/// The noise of an input while it idles, as before a hit or after a step; 0 if it never does.
GREYFIT_LAZY [[nodiscard]] inline double idle_noise(const Experiment& run) {
  constexpr double white = 1.5;   // Times the noise that differences show.
  constexpr double quiet = 0.25;  // Of the whole input's spread.
  const Index length = std::max(fewest_samples, run.samples() / 10);
  const double most = run.inputs.size() > 0 ? quiet * challenge::spread_of(run.inputs.col(0)) : 0;
  for (Index first = 0; most > 0 && first + length <= run.samples(); first += length) {
    const auto part = run.inputs.col(0).segment(first, length);
    if (challenge::spread_of(part) < std::min(most, white * challenge::white_noise(part))) {
      return challenge::spread_of(part);
    }
  }
  return 0;
}

/// Adds `errors(at)`, of the frequency and the damping ratio, to their sds at every amplitude.
GREYFIT_LAZY inline void widen_motion(
    OscillatorEstimate& result,
    const std::function<std::pair<double, double>(const EquivalentLinear&)>& errors) {
  const auto widen = [&](EquivalentLinear& at) {
    if (at.amplitude > 0) {
      const auto [hz, ratio] = errors(at);
      at.frequency_hz.sd = std::hypot(at.frequency_hz.sd, std::isnan(hz) ? 0 : hz);
      at.damping_ratio.sd = std::hypot(at.damping_ratio.sd, std::isnan(ratio) ? 0 : ratio);
    }
  };
  widen(result.typical);
  std::ranges::for_each(result.backbone, widen);
}

class TermChoice {
 public:
  /// Noise makes a term gain this much chi-squared once in 2000 records.
  static constexpr double price = 12;

  /// The input's offset is up for choice unless `held_input_offset` is NaN.
  GREYFIT_LAZY TermChoice(const FitTask& task, bool with_terms, double held_input_offset)
      : task_(&task) {
    const auto open = [&](const std::string& name) {
      return !has_parameter(task.given, name) || may_vanish(parameter_of(task.given, name));
    };
    terms_ = task.oscillator().terms;
    for (const TermEntry& entry : term_table) {
      const Term term{std::string(entry.name)};
      const TermKind kind = TermAccess::kind(term);
      const bool given = position_of(task.oscillator(), kind) >= 0;
      if (with_terms && !term.is_linear() && open(term.coefficient().name)) {
        // Where two terms do about as well, the more usual one is taken.
        const bool usual = given || kind == TermKind::coulomb_friction;
        candidates_.push_back({term.coefficient().name, 0, usual ? price : 1.5 * price,
                               kind <= TermKind::coulomb_friction});
        if (!given) {
          terms_.push_back(term);
        }
      }
    }
    if (!std::isnan(held_input_offset)) {
      candidates_.push_back({"input_offset", held_input_offset, price});
    }
  }

  /// Returns whether the choice changed.
  GREYFIT_LAZY bool improve(WorkingFit& fit) {
    constexpr int most_rounds = 4;
    bool changed = false;
    refused_.clear();
    for (int round = 0; round < most_rounds && !candidates_.empty() && !task_->cancelled; ++round) {
      try {
        if (!take_step(fit)) {
          break;
        }
      } catch (const EvaluationError&) {
        break;  // The fit that there is stands.
      }
      changed = true;
    }
    return changed;
  }

  /// Widens the error bars by the subsets that nearly won.
  GREYFIT_LAZY void widen(OscillatorEstimate& result) const {
    if (!doubt_) {
      return;
    }
    const Estimate& spread = doubt_->spread;
    std::vector<Index> from;
    std::vector<Index> to;
    for (Index i = 0; i < std::ssize(spread.parameters); ++i) {
      const Index k = challenge::position_in(result, spread.parameters[i].name);
      if (k >= 0 && !result.parameters[k].fixed && std::isfinite(result.parameters[k].sd)) {
        from.push_back(i);
        to.push_back(k);
      }
    }
    result.covariance(to, to) += spread.covariance(from, from);
    for (const Index k : to) {
      result.parameters[k].sd = std::sqrt(result.covariance(k, k));
    }
    widen_motion(result, [&](const EquivalentLinear& at) {
      const EquivalentLinear doubt = equivalent_linear(doubt_->oscillator, spread, at.amplitude);
      return std::pair(doubt.frequency_hz.sd, doubt.damping_ratio.sd);
    });
  }

  /// What the terms of a fit cost, in chi-squared.
  GREYFIT_LAZY [[nodiscard]] double price_of(const Objective& problem) const {
    return price_of(problem, used_by(problem));
  }

  /// A negative damping term is seldom real: it mostly makes up for another.
  GREYFIT_LAZY [[nodiscard]] Index negative_terms(const Objective& problem) const {
    return std::ranges::count_if(damping_terms(problem),
                                 [&](Index i) { return problem.parameters()[i].value < 0; });
  }

 private:
  struct Doubt {
    Oscillator oscillator;  ///< With every term that it might have.
    Estimate spread;        ///< The chosen values, and as a covariance, how far their rivals lie.
  };

  struct Candidate {
    std::string name;
    double held_at;
    double price;
    bool damps = false;
  };

  GREYFIT_LAZY [[nodiscard]] std::vector<bool> used_by(const Objective& problem) const {
    std::vector<bool> in_use;
    in_use.reserve(candidates_.size());
    for (const Candidate& candidate : candidates_) {
      in_use.push_back(has_parameter(problem, candidate.name) &&
                       !parameter_of(problem, candidate.name).fixed);
    }
    return in_use;
  }

  /// The fit with every candidate free, but still integrated as suits those in use.
  GREYFIT_LAZY [[nodiscard]] WorkingFit with_all(WorkingFit fit,
                                                 const std::vector<bool>& in_use) const {
    fit.set_terms(terms_);
    hold_unused(fit, in_use);
    fit.choose_integration();
    for (const Candidate& candidate : candidates_) {
      fit.problem().release(candidate.name);
    }
    if (has_parameter(fit.problem(), "coulomb_friction") &&
        !has_parameter(task_->given, "coulomb_friction")) {
      fit.problem().bound("coulomb_friction", {0, infinity});
    }
    // Without any friction yet there is nothing to stick, and no instant of it to locate.
    if (sticks(fit.problem()) && fit.value("coulomb_friction") == 0) {
      fit.problem().fix("friction_smoothing", std::numeric_limits<float>::min());
    }
    return fit;
  }

  GREYFIT_LAZY void hold_unused(WorkingFit& fit, const std::vector<bool>& kept) const {
    for (std::size_t k = 0; k < candidates_.size(); ++k) {
      if (!kept[k] && has_parameter(fit.problem(), candidates_[k].name)) {
        fit.problem().fix(candidates_[k].name, candidates_[k].held_at);
      }
    }
  }

  /// What a unit of chi-squared is worth if a fit leaves these errors in each run.
  GREYFIT_LAZY [[nodiscard]] static double inflation(
      const WorkingFit& fit, const std::function<Eigen::VectorXd(Index)>& errors_in) {
    WhitenessTest test;
    double ratio = 1;
    for (Index run = 0; run < std::ssize(fit.runs()); ++run) {
      const Eigen::VectorXd errors = errors_in(run);
      ratio = std::max(ratio, power_ratio_near(fit.runs()[run].axis, errors, fit.frequency()));
      test.add(errors);
    }
    return test.passed() ? 1 : ratio;
  }

  /// The residuals that the linearisation of a problem predicts at other values.
  GREYFIT_LAZY [[nodiscard]] static Eigen::VectorXd predicted_residuals(
      const Objective& problem, const Eigen::VectorXd& values, Index run) {
    const std::vector<Index> free = problem.free_parameters(run);
    Eigen::VectorXd step(std::ssize(free) + 1);
    step << gather(values - problem.values(), free), 1;
    Eigen::VectorXd residuals(problem.measurements(run).samples);
    problem.stream_jacobian(problem.values(), run, [&](const JacobianBlock& block) {
      residuals.segment(block.samples[0], block.size) =
          block.rows.topRows(block.size).lazyProduct(step);
    });
    return residuals;
  }

  /// Their positions among the parameters.
  GREYFIT_LAZY [[nodiscard]] std::vector<Index> damping_terms(const Objective& problem) const {
    std::vector<Index> positions;
    const auto add = [&](const std::string& name) {
      if (has_parameter(problem, name)) {
        positions.push_back(require_one(problem.parameters(), name));
      }
    };
    add("linear_damping");
    for (const Candidate& candidate : candidates_) {
      if (candidate.damps) {
        add(candidate.name);
      }
    }
    return positions;
  }

  GREYFIT_LAZY [[nodiscard]] double price_of(const Objective& problem,
                                             const std::vector<bool>& kept) const {
    double sum = price / 2 * static_cast<double>(negative_terms(problem));
    for (std::size_t k = 0; k < candidates_.size(); ++k) {
      sum += kept[k] ? candidates_[k].price : 0;
    }
    return sum;
  }

  /// Friction as weak as an idle input's noise fits better just by holding that noise back. It
  /// would also stick and slip at every sample, which takes minutes to simulate.
  GREYFIT_LAZY [[nodiscard]] static bool gates_noise(const Objective& problem, double noise) {
    if (noise == 0 || !has_parameter(problem, "coulomb_friction")) {
      return false;
    }
    const double friction = parameter_of(problem, "coulomb_friction").value;
    return friction > 0 &&
           friction < 2 * noise * std::abs(parameter_of(problem, "input_gain").value);
  }

  /// Every subset as one linearisation predicts it.
  struct Survey {
    std::vector<Subset> subsets{};
    std::vector<double> prices{};
    std::vector<bool> physical{};
    std::size_t present = 0;
    double variance = 0;  ///< Chi-squared, as the subsets have it, for each unit of evidence.
    double least_variance = 0;
    double idle_noise = 0;

    [[nodiscard]] double criterion(std::size_t k) const {
      return subsets[k].cost / variance + prices[k];
    }

    [[nodiscard]] bool adds_one(std::size_t k) const {
      return (k & present) == present && std::has_single_bit(k ^ present);
    }
  };

  GREYFIT_LAZY [[nodiscard]] Survey survey(const WorkingFit& fit, const WorkingFit& all,
                                           const std::vector<bool>& in_use) const {
    constexpr double least_effect = 1e-4;  // Of the signal's RMS; below it, a term does not matter.
    Objective problem = all.problem();
    problem.set_noise_factors(fit.estimate().noise_factors);
    const double noise = std::max(fit.estimate().noise_sd[0], 1e-150);
    const Linearisation model = linearise(problem, problem.values(),
                                          {.noise_sd = Eigen::VectorXd::Constant(1, noise),
                                           .loss = fit.suited(task_->options).loss,
                                           .executor = task_->options.executor});
    std::vector<OptionalParameter> optional;
    optional.reserve(candidates_.size());
    for (const Candidate& candidate : candidates_) {
      optional.push_back({require_one(problem.parameters(), candidate.name), candidate.held_at});
    }
    Survey found{.subsets = all_subsets(problem, model, optional)};
    const Subset& fullest = found.subsets.back();
    const double freedom =
        std::max(1.0, problem.observations().sum() - static_cast<double>(model.rank()));
    const double worth = fit.white() ? 1 : inflation(all, [&](Index run) {
      return predicted_residuals(problem, fullest.values, run);
    });
    found.least_variance =
        least_effect * least_effect * signal_squares(problem).sum() / (price * noise * noise);
    found.variance = std::max(fullest.cost / freedom * worth, found.least_variance);
    found.idle_noise =
        fit.oscillator().forcing == Forcing::input ? idle_noise(fit.longest_run()) : 0;
    for (const Subset& subset : found.subsets) {
      problem.set_values(subset.values);
      found.present = subset.kept == in_use ? found.prices.size() : found.present;
      const bool possible = ((subset.within_bounds && !gates_noise(problem, found.idle_noise)) ||
                             subset.kept == in_use) &&
                            std::isfinite(subset.cost);
      found.prices.push_back(possible ? price_of(problem, subset.kept) : infinity);
      found.physical.push_back(negative_terms(problem) == 0);
    }
    return found;
  }

  /// The subsets that are worth a real fit. Where a term is too strong for its linearisation, as
  /// friction is that sticks, the misfit that is left hides it. So the best single addition is
  /// tried as well if it promises much.
  [[nodiscard]] std::vector<std::size_t> shortlist(const Survey& found) const {
    constexpr double promising = 0.6;  // The share of the misfit that it would leave.
    std::size_t best = found.present;
    std::size_t addition = found.present;
    for (std::size_t k = 0; k < found.subsets.size(); ++k) {
      if (found.prices[k] == infinity || std::ranges::count(refused_, found.subsets[k].kept) > 0) {
        continue;
      }
      best = found.criterion(k) < found.criterion(best) ? k : best;
      if (found.adds_one(k) && found.subsets[k].cost < found.subsets[addition].cost) {
        addition = k;
      }
    }
    std::vector<std::size_t> list;
    if (best != found.present) {
      list.push_back(best);
    }
    if (addition != best &&
        found.subsets[addition].cost < promising * found.subsets[found.present].cost) {
      list.push_back(addition);
    }
    return list;
  }

  GREYFIT_LAZY bool take_step(WorkingFit& fit) {
    const std::vector<bool> in_use = used_by(fit.problem());
    const WorkingFit all = with_all(fit, in_use);
    const Survey found = survey(fit, all, in_use);
    doubt_.reset();
    for (const std::size_t k : shortlist(found)) {
      const std::vector<bool>& kept = found.subsets[k].kept;
      WorkingFit trial = fitted(all, found.subsets[k]);
      if (trial.deviance() < infinity) {
        const double left = std::pow(trial.estimate().noise_sd[0] / fit.estimate().noise_sd[0], 2) *
                            inflation(trial, [&](Index run) { return trial.residuals(run); });
        const double variance = std::max(std::fmin(found.variance, left), found.least_variance);
        const double dearer = price_of(trial.problem(), kept) - price_of(fit.problem(), in_use);
        // A motion that barely swings shows no wells, and terms can take up a part of any misfit.
        const bool mimics =
            dearer > 0 && fit.damping_ratio() > WorkingFit::heavy_damping &&
            ((trial.coefficient(TermKind::linear_stiffness) <= 0 && fit.is_linear()) ||
             (!trial.white() && trial.unexplained() > fair_misfit * fit.unexplained()));
        // A term can chase noise for ever: friction about a rest, and any the echo of an input's.
        const bool wanders = dearer > 0 && trial.estimate().status != Status::converged &&
                             (found.idle_noise > 0 || 2 * trial.unexplained() > fit.unexplained());
        if (!mimics && !wanders && fit.chi_squared_above(trial) / variance > dearer) {
          refused_.push_back(in_use);
          fit = std::move(trial);
          return true;
        }
      }
      refused_.push_back(kept);
    }
    doubt_ = {all.oscillator(), {}};
    set_parameters(doubt_->spread, all.problem().parameters(), found.subsets[found.present].values,
                   spread_of_rivals(found, all.problem()));
    return false;
  }

  /// The values after as much of a step as leaves no damping term negative.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd within_physics(const Objective& problem,
                                                            const Eigen::VectorXd& from,
                                                            const Eigen::VectorXd& step) const {
    double share = 1;
    for (const Index i : damping_terms(problem)) {
      share = step[i] < 0 ? std::clamp(from[i] / -step[i], 0.0, share) : share;
    }
    return from + share * step;
  }

  /// A term that the data only hint at is not reported, but may well be there: so half the price.
  /// One more damping term may be as good as undetermined, as where a forced motion dwarfs the
  /// transient. So it is weighed one sd to either side of its best fit.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd spread_of_rivals(const Survey& found,
                                                              const Objective& problem) const {
    const Subset& chosen = found.subsets[found.present];
    std::vector<Subset> rivals{chosen};
    std::vector<double> criteria{found.prices[found.present] / 2};
    for (std::size_t k = 0; k < found.subsets.size(); ++k) {
      if (k == found.present || !(found.criterion(k) >= found.criterion(found.present))) {
        continue;
      }
      const Subset& rival = found.subsets[k];
      const double gain = (chosen.cost - rival.cost) / found.variance;
      const Candidate& changed = candidates_[std::countr_zero(k ^ found.present)];
      if (found.adds_one(k) && changed.damps && gain > 0) {
        const Eigen::VectorXd gap = rival.values - chosen.values;
        for (const double sds : {-1, 1}) {
          rivals.push_back(rival);
          rivals.back().values =
              within_physics(problem, chosen.values, (1 + sds / std::sqrt(gain)) * gap);
          // Each has half of the weight.
          criteria.push_back(criteria[0] + changed.price / 2 - gain + 2 * std::numbers::ln2);
        }
      } else if (found.physical[k]) {
        rivals.push_back(rival);
        criteria.push_back(found.prices[k] / 2 - gain);
      }
    }
    return covariance_of_choice(rivals, criteria, 0);
  }

  /// The fit of a subset: from its predicted values, or if that is too far, from the present ones.
  GREYFIT_LAZY [[nodiscard]] WorkingFit fitted(const WorkingFit& all, const Subset& subset) const {
    WorkingFit near = all;
    hold_unused(near, subset.kept);
    if (has_parameter(near.problem(), "friction_smoothing")) {
      near.problem().fix("friction_smoothing",
                         has_parameter(task_->given, "friction_smoothing")
                             ? parameter_of(task_->given, "friction_smoothing").value
                             : 0);
    }
    WorkingFit far = near;
    for (Index i = 0; Parameter & parameter : far.problem().mutable_parameters()) {
      parameter.value = parameter.fixed
                            ? parameter.value
                            : std::clamp(subset.values[i], parameter.lower, parameter.upper);
      ++i;
    }
    std::vector<Term> terms = terms_;
    std::erase_if(terms, [&](const Term& term) {
      const std::string& name = term.coefficient().name;
      return !has_parameter(task_->given, name) && parameter_of(near.problem(), name).fixed;
    });
    for (WorkingFit* start : {&near, &far}) {
      start->set_terms(terms);
      start->choose_integration();
    }
    const auto density = [](const WorkingFit& one) {
      return one.problem().log_density(one.problem().values());
    };
    WorkingFit trial = density(far) >= density(near) ? std::move(far) : std::move(near);
    trial.refit();
    return trial;
  }

  const FitTask* task_;
  std::vector<Term> terms_;  ///< The given ones, and the candidates among the others.
  std::vector<Candidate> candidates_;
  std::vector<std::vector<bool>> refused_;  ///< Subsets that were fitted, and lost.
  std::optional<Doubt> doubt_;
};

}  // namespace greyfit::detail
