/// @file
/// Finds the valleys of a problem with no good start. The values that were given are one start
/// among many. The others are drawn around them, around the sizes that the record suggests, and
/// around the best so far.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <iterator>
#include <numbers>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/records.hpp"
#include "greyfit/detail/search/draws.hpp"
#include "greyfit/detail/search/lane_descent.hpp"

namespace greyfit::detail::search {

struct Valley {
  Eigen::VectorXd values;  ///< All of the problem's.
  double cost;             ///< As Candidate::cost.
  bool given;              ///< The values that were given lead to it.
};

/// A follower that leaves more than this share of the variance has not found the motion.
inline constexpr double fair_cost = 0.02;

class StartSearch {
 public:
  /// The problem must outlive this.
  GREYFIT_LAZY StartSearch(const Objective& problem, std::uint64_t seed)
      : problem_(problem),
        follower_(problem),
        descent_(follower_, problem),
        draws_(problem, follower_, seed),
        given_(gather(problem.values(), follower_.unknowns)) {}

  /// The deepest first. `go_on` is asked after each start.
  GREYFIT_LAZY [[nodiscard]] std::vector<Valley> run(const std::function<bool()>& go_on) && {
    constexpr std::size_t most_unknowns = 45;  // Random starts cannot cover more.
    if (given_.size() == 0 || follower_.unknowns.size() > most_unknowns) {
      return {};
    }
    choose_steps();
    std::vector<Valley> valleys = search(go_on);
    if (may_be_stiff_) {
      constexpr Index enough_steps = 100;  // In a whole record.
      follower_.implicit = true;
      // One step to a reading may be thrown far off by a kink.
      follower_.steps = static_cast<int>(2 + enough_steps / follower_.record().samples());
      follower_.work = 0;
      budget_ /= 2;
      std::ranges::move(search(go_on), std::back_inserter(valleys));
      std::ranges::sort(valleys, {}, &Valley::cost);
    }
    return valleys;
  }

 private:
  static constexpr double rough = 1e-3;  ///< Of the cost: about one sd on a thousand readings.

  struct Found {
    Candidate candidate;
    bool given = false;
  };

  [[nodiscard]] double least() const {
    return found_.empty() ? infinity : found_.front().candidate.cost;
  }

  GREYFIT_LAZY [[nodiscard]] std::vector<Valley> search(const std::function<bool()>& go_on) {
    constexpr Index fewest_readings = 50;  // Fewer do not show their noise, and cost little.
    follower_.pull = firm_pull;
    found_.clear();
    keep(descent_.descend(given_, rough), true);
    for (int start = 0; !is_settled() && go_on(); ++start) {
      if (!follower_.implicit && follower_.work > budget_ / 2 && follower_.steps == 1 &&
          !(least() < fair_cost / 10)) {
        follower_.steps = 3;  // The motion may be too fast for one.
      }
      keep(descent_.descend(drawn(start), rough, least()), false);
    }
    try_exchanges();
    may_be_stiff_ =
        follower_.record().samples() < fewest_readings || !(is_sure() || least() < fair_cost / 10);
    return refined();
  }

  /// Enough for the values that were given, if a few are; and for a motion that is coarsely
  /// sampled.
  GREYFIT_LAZY void choose_steps() {
    constexpr Index resolved = 3;  // A memory of so many readings means 18 in a period.
    follower_.pull = firm_pull;
    const int fewest = follower_.memory < resolved ? 2 : 1;
    for (const int steps : {fewest, 2 * fewest}) {
      follower_.steps = steps;
      if (descent_.best_of(in_every_lane(given_)).cost < fair_cost) {
        return;
      }
    }
    follower_.steps = fewest;
  }

  [[nodiscard]] bool is_deep(const Found& one) const {
    return one.candidate.cost < (1 + 10 * rough) * least();
  }

  /// Whether nothing but noise is left, or the given values lie at the bottom of a fair valley.
  GREYFIT_LAZY [[nodiscard]] bool is_sure() const {
    const bool hinted = std::ranges::any_of(found_, [&](const Found& one) {
      return one.given && is_deep(one) && alike(one.candidate, {given_}, 2);
    });
    return least() < 1.5 * noise_share() || (hinted && least() < 5 * fair_cost);
  }

  /// Starts that end at one depth again and again have found the bottom, if it is a fair one. Fewer
  /// will do where that is sure; some are still needed, to meet a second solution.
  GREYFIT_LAZY [[nodiscard]] bool is_settled() const {
    constexpr std::size_t fewest_starts = 24;
    constexpr Index repeats = 4;
    const bool sure = is_sure();
    return follower_.work > (sure ? budget_ / 8 : budget_) ||
           (found_.size() >= (sure ? 1 : 4) * fewest_starts &&
            std::ranges::count_if(found_, [&](const Found& one) { return is_deep(one); }) >=
                repeats &&
            (sure || least() < fair_cost || found_.size() >= 8 * fewest_starts));
  }

  /// What white noise on the readings would cost by itself.
  GREYFIT_LAZY [[nodiscard]] double noise_share() const {
    const Eigen::MatrixXd& outputs = follower_.record().outputs;
    double sum = 0;
    for (Index k = 0; k < outputs.cols(); ++k) {
      const auto values = outputs.col(k).array();
      const auto count = static_cast<double>((!values.isNaN()).count());
      const double mean = challenge::mean_of(values);
      sum += std::pow(challenge::white_noise(outputs.col(k)), 2) * count /
             values.isNaN().select(0, values - mean).square().sum();
    }
    return sum / static_cast<double>(outputs.cols());
  }

  void keep(Candidate candidate, bool given) {
    const auto place = std::ranges::upper_bound(
        found_, candidate.cost, {}, [](const Found& one) { return one.candidate.cost; });
    found_.insert(place, {std::move(candidate), given});
  }

  /// The best of a few passes of random candidates, of three kinds in turn.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd drawn(int start) {
    const bool varies_best = start % 3 == 2 && least() < infinity;
    const Eigen::VectorXd parent =
        found_[draws_.any_of(std::min<Index>(std::ssize(found_), 4))].candidate.values;
    Candidate best{given_};
    for (int pass = 0; pass < 4 && !(best.cost < infinity); ++pass) {
      best = descent_.best_of(varies_best ? draws_.varied(parent) : draws_.fresh(start % 3 == 0));
    }
    return best.values;
  }

  /// Most second solutions have two parameters in each other's place, as two lags in a row do.
  GREYFIT_LAZY void try_exchanges() {
    constexpr std::size_t most = 5;  // Shared unknowns: their pairs grow with the square.
    std::vector<Index> shared;
    for (Index k = 0; k < given_.size(); ++k) {
      if (!problem_.parameters()[follower_.unknowns[k]].per_experiment) {
        shared.push_back(k);
      }
    }
    const Eigen::VectorXd best = found_.front().candidate.values;
    for (std::size_t i = 0; i < shared.size() && shared.size() <= most; ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        Eigen::VectorXd exchanged = best;
        std::swap(exchanged[shared[i]], exchanged[shared[j]]);
        keep(descent_.descend(exchanged, rough, least()), false);
      }
    }
  }

  /// Changes that leave the equations as they are make no other solution: a whole turn of an angle,
  /// a sign that is only ever squared, or two signs that cancel, as in `f*tanh(v/w)`. Such values
  /// are put on the side of those that were given.
  GREYFIT_LAZY void make_canonical(Candidate& candidate) {
    constexpr double same = 1e-6;
    constexpr double turn = 2 * std::numbers::pi;
    const auto try_values = [&](Index k, double value, Index other, double other_value) {
      Eigen::VectorXd values = candidate.values;
      if (values[k] == value || values[other] == other_value) {
        return;
      }
      values[k] = value;
      values[other] = other_value;
      if (Candidate twin = descent_.best_of(in_every_lane(values));
          std::abs(twin.cost - candidate.cost) < same * candidate.cost) {
        candidate = std::move(twin);
      }
    };
    const auto mirrored = [&](Index k) { return std::copysign(candidate.values[k], given_[k]); };
    for (Index k = 0; k < given_.size(); ++k) {
      for (Index other = k; other >= 0; --other) {
        try_values(k, mirrored(k), other, mirrored(other));
      }
      const double turned =
          candidate.values[k] - turn * std::round((candidate.values[k] - given_[k]) / turn);
      try_values(k, turned, k, turned);
    }
  }

  /// Whether all shared values agree to within a factor.
  [[nodiscard]] bool alike(const Candidate& one, const Candidate& other,
                           double factor = 1.1) const {
    for (Index k = 0; k < given_.size(); ++k) {
      const double ratio = one.values[k] == other.values[k] ? 1 : one.values[k] / other.values[k];
      if (!problem_.parameters()[follower_.unknowns[k]].per_experiment &&
          !(ratio < factor && ratio * factor > 1)) {
        return false;
      }
    }
    return true;
  }

  /// Adds a candidate to those that differ, or else its mark to the one that it is like.
  void add_distinct(std::vector<Found>& distinct, Found found) const {
    const auto twin = std::ranges::find_if(
        distinct, [&](const Found& one) { return alike(one.candidate, found.candidate); });
    if (twin == distinct.end()) {
      distinct.push_back(std::move(found));
    } else {
      twin->given = twin->given || found.given;
    }
  }

  /// The best few that differ go on with a light pull.
  GREYFIT_LAZY [[nodiscard]] std::vector<Valley> refined() {
    constexpr std::size_t most = 8;
    constexpr double in_reach = 2;  // Times the least cost.
    std::vector<Found> distinct;
    for (Found& found : found_) {
      if (found.candidate.cost < in_reach * least() && (found.given || distinct.size() < most)) {
        make_canonical(found.candidate);
        add_distinct(distinct, found);
      }
    }
    follower_.pull = light_pull;
    found_.clear();
    for (const Found& found : distinct) {
      Candidate candidate = descent_.descend(found.candidate.values, rough / 10);
      make_canonical(candidate);
      // Chaos may escape a light pull, and is then better served by what the firm one found.
      keep(candidate.cost < fair_cost
               ? std::move(candidate)
               : Candidate{found.candidate.values, fair_cost + found.candidate.cost},
           found.given);
    }
    distinct.clear();
    for (const Found& found : found_) {
      add_distinct(distinct, found);
    }
    std::vector<Valley> valleys(distinct.size());
    std::ranges::transform(distinct, valleys.begin(), [&](const Found& found) {
      return Valley{follower_.values_of(found.candidate.values), found.candidate.cost, found.given};
    });
    return valleys;
  }

  const Objective& problem_;
  Follower follower_;
  LaneDescent descent_;
  Draws draws_;
  Eigen::VectorXd given_;
  std::vector<Found> found_;   ///< The cheapest first.
  double budget_ = 1e7;        ///< Of Follower::work: about two seconds.
  bool may_be_stiff_ = false;  ///< Explicit steps may have hidden the best valley.
};

/// As StartSearch::run(); none if the model offers no field.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Valley> valleys_of(
    const Objective& problem, std::uint64_t seed, const std::function<bool()>& go_on) {
  if (!Rerouted::evaluator_of(problem)->simulator(0)->field() ||
      problem.observations().sum() == 0) {
    return {};
  }
  return StartSearch(problem, seed).run(go_on);
}

}  // namespace greyfit::detail::search
