/// @file
/// The body of detail/search/exploration.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/detail/assess/verdict.hpp"
#include "greyfit/detail/challenge/challenge.hpp"
#include "greyfit/detail/challenge/rivalry.hpp"
#include "greyfit/detail/search/exploration.hpp"
#include "greyfit/detail/search/starts.hpp"

namespace greyfit::detail {
namespace search {

/// The positions of the parameters that tell solutions apart. A normal prior chooses for itself.
[[nodiscard]] inline std::vector<Index> shared_parameters(const Objective& given) {
  std::vector<Index> shared = given.free_parameters();
  std::erase_if(shared, [&](Index i) {
    const Parameter& one = given.parameters()[i];
    return one.per_experiment || one.prior.kind() == Prior::Kind::normal;
  });
  return shared;
}

/// Holds the best fit so far, and sets other starts against it under the same repairs.
class Explorer {
 public:
  Explorer(const Objective& given, const Challenger& challenger, std::optional<Estimate> known)
      : given_(given),
        challenger_(challenger),
        shared_(shared_parameters(given)),
        best_(std::move(known)) {}

  GREYFIT_LAZY [[nodiscard]] Estimate run(
      const std::function<std::vector<Valley>(const Objective&, bool anew)>& valleys_of) && {
    bool given_tried = best_.has_value();
    std::vector<Valley> valleys = valleys_of(given_, false);
    // The search is blind to resets and delays, and lost where it finds nothing fair.
    const auto simulator = Rerouted::evaluator_of(given_)->simulator(0);
    if (!given_tried && (valleys.empty() || valleys.front().cost > 2 * fair_cost ||
                         !simulator->smooth(as_span(given_.model_values(given_.values(), 0))))) {
      given_tried = true;
      try_start(given_.values(), false);
    }
    try_valleys(std::move(valleys));
    if (!best_) {
      return challenged(given_, challenger_.descend(given_, false), challenger_);
    }
    if (best_->verdict == Verdict::good &&
        !best_->repairs.empty()) {  // Its faults may have hidden a valley.
      try_valleys(valleys_of(as_cleaned(given_, *best_), false));
    }
    if (best_->verdict == Verdict::unreliable && is_vague(*best_) && is_near()) {
      // Such a valley is wide, so it ends a search too soon, and poor hints lead to it again.
      Objective unhinted = given_;
      for (const Index i : shared_) {
        Parameter& one = unhinted.mutable_parameters()[i];
        one.value = one.log_scale ? one.value : std::clamp(0.0, one.lower, one.upper);
      }
      try_valleys(valleys_of(unhinted, true));
    }
    // A plain descent may get out of the valley that the values given lie in, if it has the time.
    const bool hinted = is_hinted(*best_);
    if ((!hinted && !best_->repairs.empty()) || (!given_tried && best_->verdict != Verdict::good)) {
      try_start(given_.values(), !hinted);
    }
    tell_of_twins();
    return std::move(*best_);
  }

 private:
  /// The one that the given values lead to goes first.
  GREYFIT_LAZY void try_valleys(std::vector<Valley> valleys) {
    constexpr double in_reach = 1.5;  // Times the least cost: a sensor's fault may reorder these.
    constexpr std::size_t most = 4;
    const double least = valleys.empty() ? 0 : valleys.front().cost;
    std::erase_if(valleys, [&](const Valley& valley) { return valley.cost > in_reach * least; });
    if (const auto own = std::ranges::find(valleys, true, &Valley::given); own != valleys.end()) {
      std::rotate(valleys.begin(), own, own + 1);
    }
    for (std::size_t k = 0; k < std::min(most, valleys.size()); ++k) {
      try_start(valleys[k].values, true);
    }
  }

  /// Whether all values are near those that were given, which then pick one of several solutions.
  /// A value of 0 is no hint.
  GREYFIT_LAZY [[nodiscard]] bool is_hinted(const Estimate& fit) const {
    constexpr double near = 2;  // A factor.
    bool any = false;
    for (const Index i : shared_) {
      if (const Parameter& parameter = given_.parameters()[i]; parameter.value != 0) {
        const double ratio = fit[parameter.name].value / parameter.value;
        if (!(ratio > 1 / near && ratio < near)) {
          return false;
        }
        any = true;
      }
    }
    return any;
  }

  /// A part of a model that has lost its effect leaves its parameters so, and a repair may then
  /// stand in for it.
  GREYFIT_LAZY [[nodiscard]] bool is_vague(const Estimate& fit) const {
    return std::ranges::any_of(shared_, [&](Index i) {
      const ParameterEstimate& found = fit[given_.parameters()[i].name];
      return found.vague || std::isinf(found.sd);
    });
  }

  /// The shared parameter that differs most in sds, if any does by both 4 of them and 10%; or -1.
  GREYFIT_LAZY [[nodiscard]] Index difference(const Estimate& one, const Estimate& other) const {
    Index found = -1;
    double most = 4;
    for (const Index i : shared_) {
      const ParameterEstimate& a = one[given_.parameters()[i].name];
      const ParameterEstimate& b = other[a.name];
      const double distance = std::abs(a.value - b.value);
      if (distance > 0.1 * std::abs(a.value) && distance > most * a.sd) {
        most = distance / a.sd;
        found = i;
      }
    }
    return found;
  }

  [[nodiscard]] static std::vector<Repair> model_repairs(const Estimate& fit) {
    std::vector<Repair> repairs = fit.repairs;
    std::erase_if(repairs, [](const Repair& repair) { return !changes_prediction(repair.kind); });
    return repairs;
  }

  /// A sensor's lag may have changed places with a time constant of the model. So a start from the
  /// values given takes each lag at its default.
  GREYFIT_LAZY [[nodiscard]] Objective with_short_lags(const Objective& start) const {
    std::vector<Repair> lags = best_->repairs;
    std::erase_if(lags, [](const Repair& one) { return one.kind != Repair::Kind::sensor_lag; });
    return with_repairs(start, std::move(lags));
  }

  /// Whether the best fit follows the record, whatever its verdict. No other start then needs a
  /// long descent.
  GREYFIT_LAZY [[nodiscard]] bool is_near() const {
    return best_ && challenge::unexplained_by(given_, *best_) < tolerable_misfit * tolerable_misfit;
  }

  GREYFIT_LAZY void try_start(const Eigen::VectorXd& values, bool briefly) {
    if (best_ && best_->status == Status::cancelled) {
      return;
    }
    try {
      // Repairs that were made to a lost fit mean nothing.
      const bool sound = best_ && best_->verdict != Verdict::unreliable;
      Objective problem = sound ? as_mended(given_, *best_) : given_;
      Objective started = given_;
      started.set_values(values);
      problem.copy_parameters(sound && values == given_.values() ? with_short_lags(started)
                                                                 : started);
      Estimate other = challenger_.descend(problem, briefly && (sound || is_near()));
      other.repairs = sound ? model_repairs(*best_) : other.repairs;
      if (!best_ || other.status == Status::cancelled) {
        best_ = challenged(given_, std::move(other), challenger_);
      } else {
        compare(std::move(other), problem, sound);
      }
    } catch (const EvaluationError&) {
      return;
    }
  }

  /// `other` is a fit of `problem`.
  GREYFIT_LAZY void compare(Estimate other, Objective problem, bool under_same_repairs) {
    constexpr double undecided = 12;           // In chi-squared: a likelihood ratio of 400.
    if (!plain_ && !best_->repairs.empty()) {  // Without its filter, as the other is.
      plain_ = challenger_.descend(as_mended(given_, *best_), true);
    }
    const Estimate& plain = plain_ ? *plain_ : *best_;
    const double gain = 2 * (other.log_likelihood - plain.log_likelihood);
    // A pattern in the residuals makes small differences in the cost meaningless.
    constexpr double slight = 0.02;  // Of the variance that is left.
    const bool white = best_->verdict == Verdict::good &&
                       std::ssize(model_repairs(*best_)) == std::ssize(best_->repairs);
    const double margin =
        undecided + (white ? 0 : slight * static_cast<double>(plain.observations));
    const bool converged = other.status == Status::converged;
    const bool apart =
        converged && under_same_repairs && std::abs(gain) < margin && difference(plain, other) >= 0;
    const bool twin = apart && difference(*best_, other) >= 0;
    const bool mends = converged && gain > -margin &&
                       (best_->status != Status::converged ||
                        (!best_->repairs.empty() && is_vague(*best_) && !is_vague(other)));
    if (gain > margin || mends || (apart && is_hinted(other) && !is_hinted(*best_))) {
      problem.start_from(other);
      Estimate fit = challenger_.descend(problem, false);
      fit.repairs = other.repairs;
      twins_ = twin ? std::vector{*best_} : std::vector<Estimate>();
      best_ = challenged(given_, std::move(fit), challenger_);
      plain_.reset();
    } else if (twin && std::ranges::none_of(twins_, [&](const Estimate& one) {
                 return difference(other, one) < 0;
               })) {
      twins_.push_back(std::move(other));
    }
  }

  GREYFIT_LAZY void tell_of_twins() {
    Estimate& best = *best_;
    std::erase_if(twins_, [&](const Estimate& twin) { return difference(best, twin) < 0; });
    if (twins_.empty() || best.verdict == Verdict::unreliable) {
      return;
    }
    best.other_solutions = best.values().transpose().replicate(std::ssize(twins_), 1);
    for (Index row = 0; row < std::ssize(twins_); ++row) {
      for (const Index i : given_.free_parameters()) {
        best.other_solutions(row, i) = twins_[row][given_.parameters()[i].name].value;
      }
    }
    const ParameterEstimate& own = best.parameters[difference(best, twins_.front())];
    const double other = twins_.front()[own.name].value;
    const double between =
        own.value * other > 0 ? std::copysign(std::sqrt(own.value * other), other) : 0;
    const std::string fact = concat("a second solution fits as well, with '", own.name, "' at ",
                                    rounded(other, 3), " for ", rounded(own.value, 3));
    const std::string remedy =
        concat("bound '", own.name, "' on one side of ", rounded(between, 2), " to choose");
    const bool settled = is_hinted(best) && std::ranges::none_of(twins_, [&](const Estimate& twin) {
                           return is_hinted(twin);
                         });
    best.warnings.push_back(
        {"second_solution",
         fact + (settled ? "; the values that were given point to this one, or else " : "; ") +
             remedy});
    if (!settled) {
      add_finding(best, common_finding::undetermined, fact, remedy);
    }
  }

  const Objective& given_;
  const Challenger& challenger_;
  std::vector<Index> shared_;
  std::optional<Estimate> best_;
  std::optional<Estimate> plain_;  ///< The same, as other starts are fitted, if that differs.
  std::vector<Estimate> twins_;
};

}  // namespace search

// A slight pattern shows that the strong parts of a model are right. A part that is no stronger
// than the pattern may still lie in a wrong valley, and the pattern then leaves its values loose.
GREYFIT_LAZY bool calls_for_search(const Objective& given, const Estimate& fit) {
  constexpr double loose = 0.1;  // An sd, over its value: what `approximate` promises to hold.
  const auto is_loose = [&](Index i) {
    const ParameterEstimate& found = fit[given.parameters()[i].name];
    return found.sd > loose * std::abs(found.value);
  };
  return fit.status != Status::cancelled && fit.verdict != Verdict::good &&
         (fit.verdict == Verdict::unreliable ||
          challenge::unexplained_by(given, fit) > slight_misfit ||
          std::ranges::any_of(search::shared_parameters(given), is_loose));
}

GREYFIT_LAZY Eigen::VectorXd likeliest_start(const Objective& given, std::uint64_t seed) {
  const std::vector<search::Valley> valleys = search::valleys_of(given, seed, [] { return true; });
  return valleys.empty() ? given.values() : valleys.front().values;
}

GREYFIT_LAZY Estimate explored(const Objective& given, const Challenger& challenger,
                               Exploration exploration) {
  check_parameters(given.parameters());
  Challenger lent = challenger;
  std::optional<Eigen::VectorXd> levelled;  // The challenge asks this of one problem alone.
  lent.likeliest_start = [&](const Objective& problem) {
    return levelled ? *levelled : levelled.emplace(likeliest_start(problem, exploration.seed));
  };
  return search::Explorer(given, lent, std::move(exploration.known))
      .run([&](const Objective& problem, bool anew) {
        return search::valleys_of(problem, exploration.seed + (anew ? 1 : 0), exploration.go_on);
      });
}

}  // namespace greyfit::detail
