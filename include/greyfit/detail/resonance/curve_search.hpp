/// @file
/// Which terms and which rig resonance curves show. From the best start, each explanation that
/// differs in one thing is fitted, and taken if it gains more chi-squared than its price. Those
/// that lose narrowly widen the error bars.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "greyfit/detail/resonance/curve_evidence.hpp"
#include "greyfit/detail/resonance/curve_explanation.hpp"
#include "greyfit/detail/resonance/curve_start.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit::detail::resonance {

class CurveSearch {
 public:
  /// The first of `rigs` is the default. `optional` are the values of `first` that may be held at
  /// 0, and others that may be freed.
  GREYFIT_LAZY CurveSearch(Evidence evidence, std::vector<Rig> rigs, Freedoms first,
                           Freedoms optional, const LeastSquares& options)
      : evidence_(std::move(evidence)),
        rigs_(std::move(rigs)),
        optional_(optional),
        options_(options) {
    constexpr int most_rounds = 4;
    options_.tolerance = std::max(options.tolerance, 1e-3);  // The feet are no more exact.
    start(first);
    for (int round = 0; round < most_rounds; ++round) {
      reweigh();
      const bool moved = choose();
      const bool cleaned = mark_wild_points(evidence_, model(best_).feet(best_.values));
      if (round > 0 && !moved && !cleaned) {
        break;
      }
    }
    reweigh();
    try_jumps();
    find_unseen_errors();
  }

  [[nodiscard]] const Evidence& evidence() const { return evidence_; }
  [[nodiscard]] const Explanation& best() const { return best_; }
  [[nodiscard]] const std::array<CurveNoise, 2>& noise() const { return noise_; }

  /// Fits exactly these terms to the curves and to what decays say of them.
  /// @returns The chi-squared by which the two disagree.
  GREYFIT_LAZY double add_decays(const Freedoms& terms, Eigen::MatrixXd rows,
                                 Eigen::VectorXd values) {
    optional_.reset();
    best_ = fitted(changed(evidence_, best_, best_.free | terms));
    const double alone = best_.cost;
    evidence_.decay_rows = std::move(rows);
    evidence_.decay_values = std::move(values);
    best_ = fitted(best_);
    const double together = best_.cost;
    choose();
    find_unseen_errors();
    return std::min(together, best_.cost) - alone;
  }

  [[nodiscard]] DistanceModel model(const Explanation& one) const {
    return model_of(evidence_, one);
  }

  /// The best explanation in earnest.
  GREYFIT_LAZY [[nodiscard]] Estimate conclusion() const {
    DistanceModel chosen = model(best_);
    chosen.pin(best_.values);
    return options_.estimate(Problem{chosen, chosen.experiment()});
  }

  /// What the doubt about the choice adds to the covariance of some figures: the spread of the
  /// rivals' about the best one's (Buckland, Burnham and Augustin).
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd doubt_about(
      const std::function<Eigen::VectorXd(const Eigen::VectorXd&)>& figures) const {
    const Eigen::VectorXd centre = figures(best_.values);
    Eigen::MatrixXd spread = Eigen::MatrixXd::Zero(centre.size(), centre.size());
    double total = 1;
    const auto add = [&](const Eigen::VectorXd& gap, double weight) {
      if (gap.allFinite()) {
        spread += weight * product(gap, gap.transpose());
      }
    };
    for (const Explanation& rival : rivals_) {
      // A price guards against naming a term by chance. To doubt one takes far less.
      const double weight = std::exp(std::min(0.0, gain(rival) - price_over_best(rival) / 3) / 2);
      Eigen::VectorXd values = moved_to(rival, best_.rig).values;
      values[offset_at] = best_.values[offset_at];  // Each rig counts it from its own zero.
      add(figures(values) - centre, weight);
      total += weight;
    }
    spread /= total;
    for (const Eigen::VectorXd& change : unseen_) {
      add(figures(best_.values + change) - centre, 1);
    }
    return spread;
  }

 private:
  static constexpr double term_price = 12;  ///< Noise gains so much once in 2000 curves.
  static constexpr Index viscous = place_of(TermKind::linear_damping);
  static constexpr Index drag = place_of(TermKind::quadratic_damping);
  static constexpr Index cubic = place_of(TermKind::cubic_stiffness);

  /// Where two terms or rigs do about as well, the more usual one is taken.
  [[nodiscard]] double price(const Explanation& one) const {
    const auto rank = static_cast<double>(std::ranges::find(rigs_, one.rig) - rigs_.begin());
    const bool unusual = one.free[place_of(TermKind::cubic_damping)];
    return term_price * (static_cast<double>(one.free.count()) + (unusual ? 0.5 : 0)) +
           (rank > 0 ? 0.75 * term_price + rank / 2 : 0);
  }

  [[nodiscard]] double price_over_best(const Explanation& one) const {
    return price(one) - price(best_);
  }

  /// In chi-squared, over the best. What the balance itself gets wrong buys nothing.
  [[nodiscard]] double gain(const Explanation& one) const {
    constexpr double own_error = 1e-3;
    double slack = 0;
    double freedom = -static_cast<double>(best_.free.count() + evidence_.extents.size());
    for (const CurvePoint& point : evidence_.points) {
      slack +=
          std::pow(own_error * std::hypot(point.weights[0] * point.amplitude, point.weights[1]), 2);
      freedom += point.wild ? 0 : (point.weights[1] > 0 ? 2 : 1);
    }
    return std::max(freedom - 1, 1.0) * std::log((best_.cost + slack) / (one.cost + slack)) /
           (one.cost < best_.cost ? one : best_).inflation;
  }

  GREYFIT_LAZY [[nodiscard]] Explanation fitted(Explanation one) const {
    const LeastSquares trial{.tolerance = 1e-2,
                             .max_iterations = std::min<Index>(options_.max_iterations, 40),
                             .loss = options_.loss,
                             .check_residuals = false};
    one.cost = infinity;
    try {
      const DistanceModel own = model(one);
      const Estimate found = trial.estimate(Problem{own, own.experiment()});
      one.values = found.values();
      one.covariance = found.covariance;
      return scored(evidence_, one);
    } catch (const EvaluationError&) {
      return one;
    }
  }

  GREYFIT_LAZY void start(const Freedoms& free) {
    constexpr std::size_t kept = 2;  // For each rig, and as many that are straight.
    const bool bent = free[cubic];
    const double top = std::ranges::max(evidence_.extents, {}, &CurveExtent::highest).highest;
    std::vector<double> levels;
    levels.reserve(evidence_.points.size());
    for (const CurvePoint& point : evidence_.points) {
      levels.push_back(std::max(point.amplitude / top, 0.05));
    }
    std::vector<Explanation> starts;
    weigh(evidence_, {CurveNoise{0.03 * top, 0.5}, CurveNoise{}}, levels);
    for (const Rig& rig : rigs_) {
      for (const bool straight : {false, true}) {
        if ((!straight && !bent) || (rig.drive == CurveDrive::transmitted && rig != rigs_[0])) {
          continue;
        }
        std::vector<Explanation> own;
        for (const Eigen::VectorXd& values : CurveStarts(evidence_, rig).all(!straight)) {
          own.push_back(scored(evidence_, changed(evidence_, {rig, free, values}, free)));
        }
        std::ranges::sort(own, {}, &Explanation::cost);
        own.resize(std::min(own.size(), rig == rigs_[0] && !straight ? kept : 1));
        starts.insert(starts.end(), own.begin(), own.end());
      }
    }
    weigh(evidence_, {CurveNoise{0.03 * top, 0.5}, CurveNoise{0.05, -0.5}}, levels);
    for (const Explanation& one : starts) {
      const Explanation found = fitted(aligned(evidence_, one));
      if (found.cost < infinity &&
          (best_.cost == infinity || gain(found) > price_over_best(found))) {
        best_ = found;
      }
    }
    require(best_.cost < infinity, "no resonance could be fitted to these values");
  }

  GREYFIT_LAZY void reweigh() {
    for (int round = 0; round < 2; ++round) {
      const DistanceModel own = model(best_);
      const std::vector<Foot> feet = own.feet(best_.values);
      const auto unknowns = static_cast<double>(best_.free.count() + evidence_.extents.size()) /
                            (best_.free[offset_at] ? 2 : 1);
      noise_ = {noise_of(evidence_, feet, 0, unknowns), noise_of(evidence_, feet, 1, unknowns)};
      const double rate = std::sqrt(best_.values[place_of(TermKind::linear_stiffness)]);
      for (Index curve = 0; curve < std::ssize(evidence_.extents); ++curve) {
        evidence_.extents[curve].width = BentCurve(best_.values, best_.rig, 1, curve).force(rate) /
                                         own.height(best_.values, curve);
      }
      weigh(evidence_, noise_, levels_of(evidence_, feet));
      best_ = fitted(best_);
    }
  }

  /// Fits each explanation that has one term more or fewer, one for another, or another rig.
  GREYFIT_LAZY void fit_rivals() {
    rivals_.clear();
    for (Index k = 0; k < gains_at; ++k) {
      if (!optional_[k]) {
        continue;
      }
      const Freedoms toggled = Freedoms(best_.free).flip(k);
      rivals_.push_back(fitted(changed(evidence_, best_, toggled)));
      for (Index j = 0; j <= place_of(TermKind::coulomb_friction) && best_.free[k]; ++j) {
        if (optional_[j] && !best_.free[j] && k <= place_of(TermKind::coulomb_friction)) {
          rivals_.push_back(fitted(changed(evidence_, best_, Freedoms(toggled).set(j))));
        }
      }
    }
    // The wrong rig is easily mistaken for a term, so each other one is tried without those too.
    // And drag is easily mistaken for an unusual rig.
    Freedoms plain = best_.free & ~optional_;
    plain[cubic] = best_.free[cubic];
    std::vector<Freedoms> choices{best_.free};
    for (const Freedoms& one : {plain, Freedoms(plain).set(drag)}) {
      if (one != best_.free && (one == plain || (optional_[drag] && best_.rig != rigs_[0]))) {
        choices.push_back(one);
      }
    }
    for (const Rig& rig : rigs_) {
      for (std::size_t n = 0; n < choices.size() && rig != best_.rig; ++n) {
        rivals_.push_back(
            fitted(aligned(evidence_, moved_to(changed(evidence_, best_, choices[n]), rig))));
      }
    }
    std::erase_if(rivals_, [](const Explanation& one) { return !(one.cost < infinity); });
  }

  /// @returns Whether the best has changed.
  GREYFIT_LAZY bool choose() {
    constexpr int most_moves = 6;
    const auto profit = [&](const Explanation& one) { return gain(one) - price_over_best(one); };
    for (int move = 0;; ++move) {
      fit_rivals();
      const auto leader = std::ranges::max_element(rivals_, {}, profit);
      if (leader == rivals_.end() || !(profit(*leader) > 0) || move == most_moves) {
        return move > 0;
      }
      best_ = *leader;
    }
  }

  /// Jumps count unless the points themselves put the tip elsewhere.
  GREYFIT_LAZY void try_jumps() {
    constexpr double contradiction = 9;  // In chi-squared.
    const Explanation without = best_;
    evidence_.jumps = jumps_in(evidence_, model(best_), best_.values, best_.rig);
    if (!evidence_.jumps.empty()) {
      best_ = fitted(best_);
      if (!(best_.cost < without.cost + contradiction)) {
        evidence_.jumps.clear();
        best_ = without;
      }
    }
    choose();
  }

  /// Half of the farthest that the values could go, at 95%, if a term were added that the data
  /// neither show nor rule out. No damping goes below 0.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd doubt_from(Index term) const {
    const Freedoms wider = Freedoms(best_.free).set(term);
    const auto rival = std::ranges::find_if(
        rivals_, [&](const Explanation& one) { return one.free == wider && one.rig == best_.rig; });
    if (rival == rivals_.end()) {
      return Eigen::VectorXd::Zero(best_.values.size());
    }
    const double sd = std::copysign(std::sqrt(rival->covariance(term, term)), rival->values[term]);
    Eigen::VectorXd far = rival->values - best_.values + 2 / sd * rival->covariance.col(term);
    if (!far.allFinite()) {  // The term is undetermined, so it could take the viscous one's place.
      far = changed(evidence_, best_, Freedoms(wider).reset(viscous)).values - best_.values;
    }
    const double room = best_.values[viscous] > 0 ? -far[viscous] / best_.values[viscous] : 0;
    return far / (2 * std::max(room, 1.0));
  }

  /// Errors that the best fit's own covariance leaves out.
  GREYFIT_LAZY void find_unseen_errors() {
    constexpr double reach = 4;  // In sds.
    // No spring is quite straight, and a bend too slight to show still shifts the peak. And at one
    // level, viscous damping looks much like drag or dry friction; the likelier to mislead counts.
    unseen_ = {
        doubt_from(cubic),
        std::ranges::max({doubt_from(drag), doubt_from(place_of(TermKind::coulomb_friction))}, {},
                         [](const Eigen::VectorXd& one) { return std::abs(one[viscous]); })};
    // A point at the very tip limits the damping sharply from one side, and not from the other.
    Explanation lighter = best_;
    lighter.free.reset(viscous);
    if (best_.cost < infinity && best_.free[cubic] && best_.free[viscous]) {
      lighter.values[viscous] = std::fmax(
          0, best_.values[viscous] - reach * std::sqrt(best_.covariance(viscous, viscous)));
      lighter = fitted(lighter);
      if (const double loss = std::max(1.0, -gain(lighter));
          lighter.values[viscous] > 0 && loss < reach * reach / 2) {
        unseen_.emplace_back((lighter.values - best_.values) *
                             std::sqrt(1 / loss - 1 / (reach * reach)));
      }
    }
  }

  Evidence evidence_;
  std::vector<Rig> rigs_;
  Freedoms optional_;
  LeastSquares options_;
  std::array<CurveNoise, 2> noise_{};
  Explanation best_;
  std::vector<Explanation> rivals_;
  std::vector<Eigen::VectorXd> unseen_;  ///< Each is one sd of a further error in the values.
};

}  // namespace greyfit::detail::resonance
