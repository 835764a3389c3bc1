/// @file
/// Sets all rivals against one fit, and finds those that the data bear out.
#pragma once

#include <algorithm>
#include <functional>
#include <numbers>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/cleaning.hpp"
#include "greyfit/detail/challenge/drive_rivals.hpp"
#include "greyfit/detail/challenge/physics_rivals.hpp"
#include "greyfit/detail/challenge/weights.hpp"
#include "greyfit/detail/numeric/flush_to_zero.hpp"
#include "greyfit/detail/solver/search.hpp"

namespace greyfit::detail::challenge {

/// The largest share of an output's variance that a fit leaves.
GREYFIT_LAZY [[nodiscard]] inline double unexplained_by(const Objective& problem,
                                                        const Estimate& fit) {
  return worst_share(fit.noise_sd.cwiseAbs2().cwiseProduct(problem.observations()),
                     signal_squares(problem));
}

/// Bad readings go first, since they would swamp all else. The rivals then compete as if the noise
/// were white. What the winners leave shows what the noise is really like, and under that noise
/// they compete again.
class Rivalry {
 public:
  /// The weights of `setup` are not used, but found anew. @throws EvaluationError if the model
  /// fails.
  GREYFIT_LAZY Rivalry(const Objective& of, const Setup& setup, const Estimate& fit,
                       const Challenger& challenger, const Seen* seen = nullptr)
      : given(of),
        unweighted{setup.repairs, {}, setup.steps},
        problem(weighed_by_run(repaired_at(given, unweighted, fit), fit)),
        survey(problem, challenger.loss, seen),
        weighting(screened(survey)) {
    [[maybe_unused]] const FlushToZero flushing;
    regress();
    if (!gather(challenger.terms)) {
      plain_merits.resize(rivals.size());
      return;
    }
    const double before = regression->left().squaredNorm();
    chosen = regression->choose(rivals);
    explained = 1 - regression->left().squaredNorm() / before;
    for (const Rival& rival : rivals) {
      plain_merits.push_back(rival.merit);
    }
    white = regression->leaves_white();
    const Index leader = leading_term();
    if (!chosen.empty() || !unopposed_) {
      shapes = white ? noise_shapes() : std::vector<NoiseShape>();
    }
    if (!white) {
      recolour_once(chosen);
      confirm(regression->choose(rivals));
      if (chosen.empty() && leader >= 0 &&
          rivals[leader].gain > chance_gain(1, rivals[leader].choices)) {
        chosen = {leader};
        recolour(chosen);
      }
    } else if (!shapes.empty()) {
      shape_weights();
      regress();
      chosen = regression->choose(rivals);
    }
    const bool far_off = unexplained_by(given, fit) > slight_misfit;
    if (far_off && (finds_term() || (challenger.repairs && !white)) && shapes.empty() &&
        can_be_cleaned(setup, given.outputs())) {
      // A slight term shows best in the linearisation. A strong one may have led a repair astray,
      // which a fit on cleaned records cannot undo.
      const bool stands = white || (leader >= 0 && finds_term());
      fit_terms(challenger,
                cleaned(given, repaired_at(given, {setup.repairs, weighting.weights}, fit)),
                stands);
    }
  }
  Rivalry(const Rivalry&) = delete;
  Rivalry& operator=(const Rivalry&) = delete;
  ~Rivalry() = default;

  const Objective& given;
  Setup unweighted;
  Repaired problem;
  Survey survey;
  Weighting weighting;
  std::vector<NoiseShape> shapes;
  std::vector<Rival> rivals;
  std::vector<double> plain_merits;  ///< Of the rivals, as if the noise were white.
  std::vector<Index> chosen;         ///< The positions of the winners, the best first.
  bool white = true;                 ///< They leave no pattern.
  double explained = 0;  ///< The share of the errors' squares that the first winners take.
  std::optional<TermFit> term_fit;  ///< Of the one term among the winners, if it was fitted.
  std::optional<Regression> regression;

  [[nodiscard]] bool finds_term() const {
    return std::ranges::any_of(chosen, [&](Index k) { return rivals[k].term.has_value(); });
  }

  [[nodiscard]] bool finds_only_term() const { return chosen.size() == 1 && finds_term(); }

  /// What a rival gains by itself, as if the noise were white.
  GREYFIT_LAZY [[nodiscard]] double plain_gain(Index k) const {
    return plain_merits[k] + chance_gain(rivals[k].columns.cols(), rivals[k].choices);
  }

  /// Whether a winner is left that process noise would not account for.
  [[nodiscard]] bool finds_fault() const {
    return std::ranges::any_of(chosen,
                               [&](Index k) { return rivals[k].repair.kind != Kind::noisy_input; });
  }

  /// Whether an input is logged with noise, and the system may not have felt that.
  [[nodiscard]] bool has_noisy_input() const {
    return unweighted.has(Kind::noisy_input) ||
           (!white && std::ranges::any_of(rivals, [](const Rival& rival) {
             return rival.repair.kind == Kind::noisy_input && rival.gain > 1;
           }));
  }

  /// Process noise can mimic a missing term, and then hides its bias. So it is the cause only where
  /// the winners explain little.
  [[nodiscard]] bool may_be_disturbed() const {
    return !finds_fault() || (!white && explained < 0.5);
  }

  /// The column of a parameter among the unknowns, or their number.
  [[nodiscard]] Index column_of(Index position) const {
    return std::ranges::find(survey.unknowns, position) - survey.unknowns.begin();
  }

 private:
  /// No rival but a term can win, so `shapes` are those of the fit itself.
  bool unopposed_ = false;

  GREYFIT_LAZY [[nodiscard]] static Repaired weighed_by_run(Repaired problem, const Estimate& fit) {
    if (fit.noise_factors.rows() >= problem.experiment_count()) {
      problem.set_noise_factors(fit.noise_factors.topRows(problem.experiment_count()));
    }
    return problem;
  }

  GREYFIT_LAZY void regress(Colours colours = {}) {
    regression.emplace(survey, row_factors(survey, weighting.weights), std::move(colours));
  }

  /// Returns whether any rival may be borne out. If none is, the terms are not among them.
  GREYFIT_LAZY [[nodiscard]] bool gather(std::span<const CandidateTerm> terms) {
    const Eigen::VectorXd pattern =
        regression->leaves_white() ? Eigen::VectorXd() : regression->left();
    for (Index output = 0; output < given.outputs(); ++output) {
      add_sensor_rivals(survey, pattern, output, rivals);
    }
    add_drive_rivals(survey, given, unweighted, pattern.size() > 0, rivals);
    std::optional<Physics> physics;
    if (given.exact_derivatives()) {
      physics.emplace(survey, terms).add_kicks(rivals);
    }
    std::erase_if(rivals, [&](const Rival& rival) {
      const bool repeats = rival.repair.kind != Kind::hum && !rival.refines &&
                           std::ranges::count(unweighted.repairs, rival.repair) > 0;
      return repeats || rival.columns.cols() == 0 || !std::isfinite(rival.columns.sum());
    });
    if (pattern.size() == 0 && physics && survey.is_read_plainly()) {
      unopposed_ = regression->choose(rivals).empty();
      if (!unopposed_) {
        regress();
      } else if (shapes = noise_shapes(); shapes.empty() && physics->lacks_no_term(*regression)) {
        return false;
      }
    }
    if (physics) {
      physics->add_terms(rivals);
    }
    return true;
  }

  /// The first winner if it is a term that takes half of the errors' squares by itself; else -1.
  /// A colour seldom feigns so much, so under one it need not gain twice what chance does.
  [[nodiscard]] Index leading_term() const {
    return !chosen.empty() && rivals[chosen.front()].term &&
                   rivals[chosen.front()].gain > std::numbers::ln2 * given.observations().sum()
               ? chosen.front()
               : -1;
  }

  /// Takes on the colours that go with some rivals. Returns their fit under the colours before.
  GREYFIT_LAZY Solution recolour_once(std::span<const Index> with) {
    Solution solution = regression->solve(rivals, with);
    regress(regression->colours_with(rivals, with, solution.shift));
    return solution;
  }

  /// The same until the colours suit that fit. Returns the cost with them.
  GREYFIT_LAZY double recolour(std::span<const Index> with, bool begun = false) {
    for (int rounds = begun ? 1 : 2; rounds > 0; --rounds) {
      recolour_once(with);
    }
    return regression->cost_of_colours();
  }

  /// A colour that is taken from what a rival leaves flatters it. So each must also beat the colour
  /// that the noise would have without it. One that does so under that very colour needs no other.
  GREYFIT_LAZY void confirm(const std::vector<Index>& proposed) {
    chosen.clear();
    double cost = recolour(chosen);  // NaN while the colours have had only one round.
    for (const Index k : proposed) {
      const Index columns = rivals[k].columns.cols();
      const double chance = colour_allowance * chance_gain(columns, rivals[k].choices);
      Colours without = regression->colours();
      std::vector<Index> with = chosen;
      with.push_back(k);
      if (recolour_once(with).gains.tail(columns).sum() > chance) {
        chosen = with;
        cost = missing;
        continue;
      }
      if (std::isnan(cost)) {
        regress(without);
        cost = recolour(chosen, true);
        without = regression->colours();
        recolour_once(with);
      }
      if (const double less = recolour(with, true); cost - less > chance) {
        chosen = with;
        cost = less;
      } else {
        regress(std::move(without));
      }
    }
    if (std::isnan(cost)) {
      recolour(chosen, true);
    }
  }

  /// The motion may be far from the one that was linearised. That confuses terms of like shape, and
  /// feigns or hides others. So the likeliest few are fitted. If none of those fits gains, a term
  /// that has won is dropped, unless it `stands`.
  GREYFIT_LAZY void fit_terms(const Challenger& challenger, const Objective& clean, bool stands) {
    constexpr std::size_t most = 4;
    std::vector<Index> terms;
    const auto merit = [&](Index k) { return std::max(rivals[k].merit, plain_merits[k]); };
    for (Index k = 0; k < std::ssize(rivals); ++k) {
      if (rivals[k].term && merit(k) > 0) {
        terms.push_back(k);
      }
    }
    const auto rank = [&](Index k) { return std::pair(std::ranges::count(chosen, k), merit(k)); };
    std::ranges::sort(terms, std::greater{}, rank);
    terms.resize(std::min(most, terms.size()));
    double least = terms.empty() ? infinity : challenger.fit_term(clean, nullptr, 0).cost;
    if (least == infinity) {
      return;
    }
    least -= colour_allowance * chance_gain(1, rivals[terms.front()].choices);
    std::vector<Index> others = chosen;
    std::erase_if(others, [&](Index k) { return rivals[k].term.has_value(); });
    chosen = stands ? chosen : others;
    for (const Index k : terms) {
      const double linear = regression->solve(rivals, {&k, 1}).shift[std::ssize(survey.unknowns)];
      if (TermFit fit = challenger.fit_term(clean, &*rivals[k].term, linear); fit.cost < least) {
        chosen = fit.white && !others.empty() && rivals[others.front()].merit < rivals[k].merit
                     ? std::vector<Index>()
                     : others;
        chosen.insert(chosen.begin(), k);
        least = fit.cost;
        term_fit = std::move(fit);
      }
    }
    if (!white) {
      recolour(chosen);
    }
  }

  GREYFIT_LAZY [[nodiscard]] std::vector<NoiseShape> noise_shapes() const {
    std::vector<NoiseShape> found;
    for (Index output = 0; output < problem.outputs() && problem.noise().size() == 0; ++output) {
      if (const NoiseShape shape = noise_shape(survey, *regression, output);
          shape.knee < infinity) {
        found.push_back(shape);
      }
    }
    return found;
  }

  GREYFIT_LAZY void shape_weights() {
    for (const NoiseShape& shape : shapes) {
      for (Index run = 0; run < problem.experiment_count(); ++run) {
        const Series& one = survey.series[run * problem.outputs() + shape.repair.channel];
        weighting.shape(shape, survey.record(one), run, one.of(survey.predicted));
      }
    }
  }
};

}  // namespace greyfit::detail::challenge
