/// @file
/// Which terms and which rig resonance curves show. From the best start, each explanation that
/// differs in one thing is fitted, and taken if it gains more chi-squared than its price. Those
/// that lose narrowly widen the error bars.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <complex>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/resonance/curve_evidence.hpp"
#include "greyfit/detail/resonance/curve_start.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit::detail::resonance {

/// A flag for each value before the gains.
using Freedoms = std::bitset<gains_at>;

struct Explanation {
  Rig rig;
  Freedoms free;
  Eigen::VectorXd values;
  double lag = -1;
  double cost = infinity;
  double inflation = 1;  ///< By how much correlated residuals overstate a gain.

  Eigen::MatrixXd covariance{};
};

class CurveSearch {
 public:
  /// The first of `rigs` is the default. `optional` are the values of `first` that may be held at
  /// 0, and others that may be freed.
  CurveSearch(Evidence evidence, std::vector<Rig> rigs, Freedoms first, Freedoms optional,
              const LeastSquares& options)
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
  double add_decays(const Freedoms& terms, Eigen::MatrixXd rows, Eigen::VectorXd values) {
    optional_.reset();
    best_ = fitted(changed(best_, best_.free | terms));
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
    std::vector<Parameter> parameters;
    for (Index k = 0; k < one.values.size(); ++k) {
      const bool positive = k >= gains_at || k == place_of(TermKind::linear_stiffness);
      const bool resists =
          k <= place_of(TermKind::coulomb_friction) && k != place_of(TermKind::van_der_pol_damping);
      parameters.push_back({.name = name_of(k),
                            .value = one.values[k],
                            .lower = positive ? 1e-6 * one.values[k] : (resists ? 0 : -infinity),
                            .fixed = k < gains_at && !one.free[k]});
    }
    return {evidence_, one.rig, one.lag, std::move(parameters)};
  }

  /// The best explanation in earnest.
  [[nodiscard]] Estimate conclusion() const {
    DistanceModel chosen = model(best_);
    chosen.pin(best_.values);
    return options_.estimate(Problem{chosen, chosen.experiment()});
  }

  /// What the doubt about the choice adds to the covariance of some figures: the spread of the
  /// rivals' about the best one's (Buckland, Burnham and Augustin).
  [[nodiscard]] Eigen::MatrixXd doubt_about(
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

  [[nodiscard]] std::string name_of(Index k) const {
    if (k < gains_at) {
      return k < offset_at ? std::string(term_table[k].name)
                           : (k == offset_at ? "phase_offset" : "delay");
    }
    return evidence_.extents.size() == 1 ? "input_gain" : indexed_name("input_gain", k - gains_at);
  }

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

  [[nodiscard]] Explanation scored(Explanation one) const {
    const DistanceModel own = model(one);
    const Eigen::VectorXd misses = own.residuals(one.values, own.feet(one.values));
    const Index count = misses.size();
    const double likeness =
        misses.head(count - 1).dot(misses.tail(count - 1)) / misses.squaredNorm();
    one.cost = misses.allFinite() ? misses.squaredNorm() : infinity;
    one.inflation = likeness * std::sqrt(count) > 2 ? (1 + likeness) / (1 - likeness) : 1;
    return one;
  }

  [[nodiscard]] Explanation fitted(Explanation one) const {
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
      return scored(one);
    } catch (const EvaluationError&) {
      return one;
    }
  }

  /// With the sense and the zero of the phase that suit the points best.
  [[nodiscard]] Explanation aligned(Explanation one) const {
    Evidence amplitudes = evidence_;
    for (CurvePoint& point : amplitudes.points) {
      point.weights[1] = 0;
    }
    one.values[offset_at] = one.values[delay_at] = 0;
    const std::vector<Foot> feet = DistanceModel(amplitudes, one.rig, 1, {}).feet(one.values);
    double strongest = 0;
    for (const double lag : {-1.0, 1.0}) {
      std::complex<double> sum;
      for (std::size_t k = 0; k < feet.size(); ++k) {
        const double gap = evidence_.points[k].phase - lag * feet[k].place.phase;
        sum += std::isnan(gap) ? 0 : std::polar(evidence_.points[k].amplitude, gap);
      }
      if (std::abs(sum) > strongest) {
        strongest = std::abs(sum);
        one.lag = lag;
        one.values[offset_at] = std::arg(sum);
      }
    }
    return one;
  }

  /// The same curve near its resonance, on another rig.
  [[nodiscard]] static Explanation moved_to(Explanation one, const Rig& rig) {
    const double rate = std::sqrt(one.values[place_of(TermKind::linear_stiffness)]);
    const double longer = one.rig.sensed(rate) / rig.sensed(rate);
    for (Index k = 0; k < offset_at; ++k) {
      one.values[k] *= std::pow(longer, term_table[k].length_power);
    }
    one.values.tail(one.values.size() - gains_at) *=
        longer * one.rig.driven(rate) / rig.driven(rate);
    one.rig = rig;
    return one;
  }

  /// With other freedoms. Damping that is no longer free passes to the first term that is.
  [[nodiscard]] Explanation changed(Explanation one, const Freedoms& free) const {
    const DistanceModel own = model(one);
    const double height = own.height(one.values, 0);
    const double rate = std::sqrt(one.values[place_of(TermKind::linear_stiffness)]);
    double lost = damping_force(one.values, height, rate);
    for (Index k = 0; k < gains_at; ++k) {
      one.values[k] = free[k] ? one.values[k] : 0;
    }
    lost -= damping_force(one.values, height, rate);
    for (Index k = 0; k <= place_of(TermKind::coulomb_friction) && lost > 0; ++k) {
      if (free[k]) {
        one.values[k] += std::exchange(lost, 0) /
                         damping_force(Eigen::VectorXd::Unit(offset_at, k), height, rate);
      }
    }
    // Only its square counts, so it has no slope at 0.
    if (const Index even = place_of(TermKind::quadratic_stiffness);
        free[even] && one.values[even] == 0) {
      one.values[even] = rate * std::sqrt(own.scale(one.values, even) / height);
    }
    one.free = free;
    return one;
  }

  void start(const Freedoms& free) {
    constexpr std::size_t kept = 2;  // For each rig, and as many that are straight.
    const bool bent = free[place_of(TermKind::cubic_stiffness)];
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
          own.push_back(scored(changed({rig, free, values}, free)));
        }
        std::ranges::sort(own, {}, &Explanation::cost);
        own.resize(std::min(own.size(), rig == rigs_[0] && !straight ? kept : 1));
        starts.insert(starts.end(), own.begin(), own.end());
      }
    }
    weigh(evidence_, {CurveNoise{0.03 * top, 0.5}, CurveNoise{0.05, -0.5}}, levels);
    for (const Explanation& one : starts) {
      const Explanation found = fitted(aligned(one));
      if (found.cost < infinity &&
          (best_.cost == infinity || gain(found) > price_over_best(found))) {
        best_ = found;
      }
    }
    require(best_.cost < infinity, "no resonance could be fitted to these values");
  }

  void reweigh() {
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
  void fit_rivals() {
    rivals_.clear();
    for (Index k = 0; k < gains_at; ++k) {
      if (!optional_[k]) {
        continue;
      }
      const Freedoms toggled = Freedoms(best_.free).flip(k);
      rivals_.push_back(fitted(changed(best_, toggled)));
      for (Index j = 0; j <= place_of(TermKind::coulomb_friction) && best_.free[k]; ++j) {
        if (optional_[j] && !best_.free[j] && k <= place_of(TermKind::coulomb_friction)) {
          rivals_.push_back(fitted(changed(best_, Freedoms(toggled).set(j))));
        }
      }
    }
    // The wrong rig is easily mistaken for a term, so each other one is tried without those too.
    Freedoms plain = best_.free & ~optional_;
    plain[place_of(TermKind::cubic_stiffness)] = best_.free[place_of(TermKind::cubic_stiffness)];
    for (const Rig& rig : rigs_) {
      if (rig != best_.rig) {
        rivals_.push_back(fitted(aligned(moved_to(best_, rig))));
      }
      if (rig != best_.rig && plain != best_.free) {
        rivals_.push_back(fitted(aligned(moved_to(changed(best_, plain), rig))));
      }
    }
    std::erase_if(rivals_, [](const Explanation& one) { return !(one.cost < infinity); });
  }

  /// @returns Whether the best has changed.
  bool choose() {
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
  void try_jumps() {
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

  /// Errors that the best fit's own covariance leaves out.
  void find_unseen_errors() {
    constexpr double reach = 4;  // In sds.
    constexpr Index cubic = place_of(TermKind::cubic_stiffness);
    constexpr Index viscous = place_of(TermKind::linear_damping);
    unseen_.clear();
    // No spring is quite straight, and a bend too slight to show still shifts the peak.
    for (const Explanation& rival : rivals_) {
      if (!best_.free[cubic] && rival.free[cubic]) {
        unseen_.emplace_back(rival.covariance.col(cubic) /
                             std::sqrt(rival.covariance(cubic, cubic)));
      }
    }
    // At one level, viscous damping and drag look much alike. Drag alone counts as 4 sds away, or
    // further if the data speak against it.
    if (constexpr Index drag = place_of(TermKind::quadratic_damping);
        optional_[drag] && !best_.free[drag]) {
      const Explanation dragged =
          fitted(changed(best_, Freedoms(best_.free).reset(viscous).set(drag)));
      const double loss = std::max(0.0, -gain(dragged));
      unseen_.emplace_back((dragged.values - best_.values) / (reach + loss / 2));
    }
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
