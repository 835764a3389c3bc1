/// @file
/// What the rivals that are left mean for an estimate: wider error bars, warnings and the verdict.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/mending.hpp"
#include "greyfit/detail/challenge/settling.hpp"
#include "greyfit/detail/challenge/widening.hpp"
#include "greyfit/detail/challenge/words.hpp"

namespace greyfit::detail::challenge {

/// Puts the problem's own parameters first, in its order. The states after gaps are left out.
inline void arrange(Estimate& estimate, const Objective& given, const Repaired& problem) {
  std::vector<Index> order;
  for (Index i = 0; i < std::ssize(problem.parameters()); ++i) {
    if (std::ssize(order) < std::ssize(given.parameters()) &&
        problem.parameters()[i].name == given.parameters()[order.size()].name) {
      order.push_back(i);
    }
  }
  for (Index i = problem.rig().of_model; i < problem.rig().of_sensors; ++i) {
    for (Index run = 0;
         run < (problem.rig().parameters[i].per_experiment ? problem.experiment_count() : 1);
         ++run) {
      order.push_back(problem.position(run, i));
    }
  }
  std::vector<ParameterEstimate> parameters(order.size());
  Eigen::MatrixXd covariance(order.size(), order.size());
  for (Index i = 0; i < covariance.rows(); ++i) {
    parameters[i] = estimate.parameters[order[i]];
    for (Index j = 0; j < covariance.cols(); ++j) {
      covariance(j, i) = estimate.covariance(order[j], order[i]);
    }
  }
  estimate.parameters = std::move(parameters);
  estimate.covariance = std::move(covariance);
}

/// A shift of a survey's unknowns, as one of an estimate's parameters.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd shift_in(const Estimate& estimate,
                                                           const Survey& survey,
                                                           const Eigen::VectorXd& of_unknowns) {
  Eigen::VectorXd shift = Eigen::VectorXd::Zero(std::ssize(estimate.parameters));
  for (Index column = 0; column < std::ssize(survey.unknowns); ++column) {
    const std::string& name = survey.problem.parameters()[survey.unknowns[column]].name;
    if (const Index i = position_in(estimate, name); i >= 0) {
      shift[i] = of_unknowns[column];
    }
  }
  return shift;
}

/// The share of an estimate's samples that a survey has.
[[nodiscard]] inline double surveyed_share(const Estimate& estimate, const Survey& survey) {
  return std::min(1.0,
                  survey.problem.observations().sum() / static_cast<double>(estimate.observations));
}

/// A delay or a filter that the data only hint at is not fitted, but may well be there. So the
/// error bars grow by what each would change, in proportion to its chance.
GREYFIT_LAZY inline void widen_by_hints(Estimate& estimate, const Rivalry& rivalry) {
  const Index unknowns = std::ssize(rivalry.survey.unknowns);
  const Solution without = rivalry.regression->solve();
  for (Index k = 0; k < std::ssize(rivalry.rivals); ++k) {
    const Rival& rival = rivalry.rivals[k];
    if (rival.term ||
        (rival.repair.kind != Kind::delay && rival.repair.kind != Kind::ac_coupling &&
         !rival.refines) ||
        std::ranges::count(rivalry.chosen, k) > 0) {
      continue;
    }
    const Solution with = rivalry.regression->solve(rivalry.rivals, {&k, 1});
    // A colour that is not the noise's own feigns gains, above all for an output that is early.
    if (with.shift[unknowns] > 0 || rival.refines ||
        (rival.repair.kind == Kind::delay && rivalry.white)) {
      const double gain = rivalry.white ? rival.gain : std::min(rival.gain, rivalry.plain_gain(k));
      const double weight = chance_of_hint(gain) * surveyed_share(estimate, rivalry.survey);
      widen_by(estimate, std::sqrt(weight) *
                             shift_in(estimate, rivalry.survey,
                                      with.shift.head(unknowns) - without.shift.head(unknowns)));
    }
  }
}

/// The terms that have not won, the likeliest first, and as many as there is time to solve for.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Index> likeliest_terms(const Rivalry& rivalry) {
  constexpr Index most_work =
      500'000'000;  // Rows times the square of the columns: a second or less.
  const Eigen::MatrixXd& slopes = rivalry.survey.slopes;
  std::vector<Index> terms;
  for (Index k = 0; k < std::ssize(rivalry.rivals); ++k) {
    if (rivalry.rivals[k].term && !rivalry.rivals[k].in_model &&
        std::ranges::count(rivalry.chosen, k) == 0) {
      terms.push_back(k);
    }
  }
  std::ranges::sort(terms, std::greater{}, [&](Index k) { return rivalry.rivals[k].gain; });
  terms.resize(std::min(std::ssize(terms), 1 + most_work / (1 + slopes.size() * slopes.cols())));
  return terms;
}

/// Noise with a colour takes up most of a missing term, but not its bias. So each error bar grows
/// by the most that a term would change beside the winners, in proportion to its chance. One that
/// gains enough to be proposed has been heard already, and turned down.
GREYFIT_LAZY inline void widen_by_likely_terms(Estimate& estimate, const Rivalry& rivalry) {
  const Index unknowns = std::ssize(rivalry.survey.unknowns);
  const Solution without = rivalry.regression->solve(rivalry.rivals, rivalry.chosen);
  std::vector<Index> all = rivalry.chosen;
  all.emplace_back();
  Eigen::VectorXd most = Eigen::VectorXd::Zero(unknowns);
  for (const Index k : likeliest_terms(rivalry)) {
    const Rival& rival = rivalry.rivals[k];
    all.back() = k;
    const Solution with = rivalry.regression->solve(rivalry.rivals, all);
    const double gain = with.gains.tail(1)[0];  // Under the colour that the noise has without it.
    if (gain < colour_allowance * chance_gain(1, rival.choices)) {
      most = most.cwiseMax(chance_of_hint(gain - 2 * std::log(rival.choices)) *
                           (with.shift.head(unknowns) - without.shift.head(unknowns)).cwiseAbs2());
    }
  }
  const Eigen::VectorXd more = shift_in(estimate, rivalry.survey, most);
  widen_by(estimate, 0 * more, more);
}

/// Whether a shift moves any shared value by more than its error bar holds already.
[[nodiscard]] inline bool matters(const Estimate& estimate, const Eigen::VectorXd& shift) {
  constexpr double sds = 2;
  for (Index i = 0; i < shift.size(); ++i) {
    const ParameterEstimate& one = estimate.parameters[i];
    if (!one.per_experiment && std::abs(shift[i]) > sds * one.sd) {
      return true;
    }
  }
  return false;
}

/// Of a rival that is a term, with its coefficient in the units of the model's own time.
[[nodiscard]] inline Suggestion suggestion_of(const Rivalry& rivalry, Index rival, double value,
                                              double variance) {
  const double unit = rivalry.problem.rig().model(0).time_unit();
  return {rivalry.rivals[rival].subject, rivalry.rivals[rival].term->term.name, unit * value,
          unit * std::sqrt(variance)};
}

/// Names a term that fits as well as a repair, and widens for it, if the values depend on which.
GREYFIT_LAZY inline void allow_for_term(Estimate& estimate, const DisplacedTerm& term) {
  const Rivalry& rivalry = *term.rivalry;
  const Survey& survey = rivalry.survey;
  const Index unknowns = std::ssize(survey.unknowns);
  const Solution with = rivalry.regression->solve(rivalry.rivals, {&term.position, 1});
  Eigen::VectorXd shift = Eigen::VectorXd::Zero(std::ssize(estimate.parameters));
  for (Index column = 0; column < unknowns; ++column) {
    const Parameter& before = survey.problem.parameters()[survey.unknowns[column]];
    if (const Index i = position_in(estimate, before.name); i >= 0) {
      shift[i] = before.value + with.shift[column] - estimate.parameters[i].value;
    }
  }
  if (matters(estimate, std::sqrt(surveyed_share(estimate, survey)) * shift)) {
    widen_by(estimate, shift);
    estimate.suggestions.push_back(
        suggestion_of(rivalry, term.position, with.shift[unknowns], with.variance[unknowns]));
    const std::string fault =
        term_fault(estimate.suggestions.back()) + ", which fits as well as the last repair";
    estimate.warnings.push_back(allowed_for("missing_term", fault));
    add_finding(estimate, finding::rival, fault, "check the sensor, or add the suggested term");
  }
}

/// Allows for first readings that a filter had not settled on: for those that the data show, and
/// with `hints` for the others in proportion to their chance.
GREYFIT_LAZY inline void allow_for_settling(Estimate& estimate, const Survey& survey,
                                            const std::vector<Settling>& settlings, bool hints) {
  for (std::size_t k = 0; k < settlings.size(); ++k) {
    const Settling& settling = settlings[k];
    const Eigen::VectorXd shift =
        surveyed_share(estimate, survey) * shift_in(estimate, survey, settling.shift);
    const bool shown = settling.shown && matters(estimate, shift);
    if (shown || hints) {
      widen_by(estimate, std::sqrt(settling.chance) * shift);
    }
    if (shown) {
      add_finding(estimate, finding::settling,
                  concat("the first ", settling.rows, " readings of '",
                         output_label(survey.problem.rig().model(0), survey.series[k].output),
                         "' stray, as while a filter settles, and the error bars allow for that"));
    }
  }
}

/// Empty for the only input or output, if that has no name.
[[nodiscard]] inline std::string subject_of(const Repair& repair, const Simulator& model) {
  if (concerns_input(repair.kind)) {
    return model.course.input_count() == 1 ? model.input_name(0)
                                           : input_label(model, repair.channel);
  }
  return model.course.experiment.outputs.cols() == 1 ? model.output_name(0)
                                                     : output_label(model, repair.channel);
}

[[nodiscard]] inline std::string suspicion(const Repair& repair, const Simulator& model) {
  return "it seems that " + words_for(repair, subject_of(repair, model), 0).fault;
}

inline void tell_of_repair(Estimate& estimate, const Repair& repair, const Simulator& model,
                           Index count = 0) {
  estimate.repairs.push_back(repair);
  estimate.warnings.push_back(repair_warning(repair, subject_of(repair, model), count));
}

/// Widens the error bars by what the winning rivals would change, and lowers the verdict for them.
class Conclusion {
 public:
  /// @param weighted Whether the estimate has the rivalry's weights in it already.
  GREYFIT_LAZY Conclusion(Estimate& estimate, const Rivalry& rivalry, bool weighted)
      : estimate_(estimate),
        rivalry_(rivalry),
        weighted_(weighted),
        with_(rivalry.regression->solve(rivalry.rivals, rivalry.chosen)) {}

  GREYFIT_LAZY void draw() && {
    constexpr double beyond_chance = 3;  // In sds; weighing the rows anew moves a value by less.
    constexpr double much_wider = 1.25;  // An error bar that is too tight by less still holds.
    if (rivalry_.chosen.empty() && rivalry_.white && rivalry_.weighting.repairs.empty()) {
      return;
    }
    compare();
    const bool reweighs = !weighted_ && !rivalry_.weighting.repairs.empty();
    if (rivalry_.chosen.empty() && most_moved_ < beyond_chance &&
        (!reweighs || most_grown_ < much_wider)) {
      return;
    }
    widen_by(estimate_, shift_, more_);
    tell();
  }

 private:
  GREYFIT_LAZY void compare() {
    constexpr double overturned = 0.5;  // Of a value: no linearisation holds over such a change.
    const Survey& survey = rivalry_.survey;
    const auto applied = weighted_ ? rivalry_.weighting.weights : std::vector<Eigen::MatrixXd>();
    const Solution without = Regression(survey, row_factors(survey, applied)).solve();
    const double share = surveyed_share(estimate_, survey);
    shift_ = more_ = Eigen::VectorXd::Zero(std::ssize(estimate_.parameters));
    for (Index column = 0; column < std::ssize(survey.unknowns); ++column) {
      const Parameter& parameter = survey.problem.parameters()[survey.unknowns[column]];
      const Index i = position_in(estimate_, parameter.name);
      if (i < 0 || !std::isfinite(estimate_.parameters[i].sd)) {
        continue;
      }
      const double variance = std::pow(estimate_.parameters[i].sd, 2);
      const double other = with_.variance[column] * share;
      shift_[i] = with_.shift[column] - without.shift[column];
      const auto known = find_all(rivalry_.given.parameters(), parameter.name);
      if (rivalry_.term_fit && !parameter.per_experiment && !known.empty()) {
        shift_[i] = std::max(shift_[i], rivalry_.term_fit->values[known.front()] - parameter.value,
                             [](double a, double b) { return std::abs(a) < std::abs(b); });
      }
      more_[i] = std::max(0.0, other - variance);
      if (!parameter.per_experiment) {
        const double moved = std::abs(shift_[i]) * std::sqrt(share / std::max(variance, other));
        most_moved_ = std::fmax(most_moved_, moved);
        most_grown_ = std::fmax(
            most_grown_, std::sqrt((std::max(variance, other) + shift_[i] * shift_[i]) / variance));
        const double size = std::abs(parameter.value);  // One that may be 0 cannot be overturned.
        lost_ += std::abs(shift_[i]) > overturned * size && size * size > variance ? 1 : 0;
        ++shared_;
      }
    }
  }

  void tell() {
    std::string first;
    const auto name = [&](std::string_view code, const std::string& fault) {
      estimate_.warnings.push_back(allowed_for(code, fault));
      first = first.empty() ? fault : first;
    };
    Index column = std::ssize(rivalry_.survey.unknowns);
    for (const Index k : rivalry_.chosen) {
      const Rival& rival = rivalry_.rivals[k];
      if (rival.term) {
        const double value =
            rivalry_.term_fit ? rivalry_.term_fit->coefficient : with_.shift[column];
        estimate_.suggestions.push_back(suggestion_of(rivalry_, k, value, with_.variance[column]));
        name("missing_term", term_fault(estimate_.suggestions.back()));
      } else {
        name(to_string(rival.repair.kind),
             suspicion(rival.repair, rivalry_.problem.rig().model(0)));
      }
      column += rival.columns.cols();
    }
    const Weighting& weighting = rivalry_.weighting;
    for (std::size_t k = 0; k < weighting.repairs.size() && !weighted_; ++k) {
      const Repair& repair = weighting.repairs[k];
      name(to_string(repair.kind),
           words_for(repair, subject_of(repair, rivalry_.problem.rig().model(0)),
                     weighting.counts[k])
               .fault);
    }
    if (first.empty()) {
      name("disturbance",
           "the values depend on how the pattern in the residuals is weighed, as under feedback or "
           "a disturbance");
    }
    const bool by_term = !rivalry_.chosen.empty() && rivalry_.rivals[rivalry_.chosen.front()].term;
    const std::string advice = by_term     ? "add the suggested term, and validate on other data"
                               : weighted_ ? "write that into the model, and validate on other data"
                                           : "let SystemFit allow for that";
    if (estimate_.verdict == Verdict::approximate && !rivalry_.chosen.empty()) {
      estimate_.reason += ": " + first;
      estimate_.advice = advice;
    }
    Findings findings;
    findings.add(finding::rival, first, advice);
    if (2 * lost_ > shared_) {
      findings.add(finding::overturned, first + ", which would change most values by over half",
                   advice);
    }
    findings.amend(estimate_);
  }

  Estimate& estimate_;
  const Rivalry& rivalry_;
  bool weighted_;
  Solution with_;
  Eigen::VectorXd shift_;  ///< Of the estimate's parameters,
  Eigen::VectorXd more_;   ///< and the growth of their variances.
  double most_moved_ = 0;  ///< Of a shared parameter, in sds.
  double most_grown_ = 1;  ///< The factor on such a one's sd.
  Index shared_ = 0;
  Index lost_ = 0;  ///< Those of them that would be overturned.
};

}  // namespace greyfit::detail::challenge
