/// @file
/// The bodies of detail/challenge/challenge.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/challenge.hpp"
#include "greyfit/detail/challenge/conclusion.hpp"
#include "greyfit/detail/challenge/disturbed.hpp"

namespace greyfit::detail {
namespace challenge {

/// Whether a fit leaves anything for a rival to explain, and samples enough to tell by.
GREYFIT_LAZY [[nodiscard]] inline bool is_open(const Objective& given, const Estimate& fit) {
  constexpr double negligible = 1e-5;  // Of a signal: less is a file's rounding, or interpolation.
  constexpr Index fewest_spare = 3;
  const Eigen::VectorXd signal =
      signal_squares(given).cwiseQuotient(given.observations()).cwiseSqrt();
  return fit.status != Status::cancelled && fit.horizon == 0 &&
         fit.degrees_of_freedom >= fewest_spare &&
         (fit.noise_sd.array() > negligible * signal.array()).any();
}

/// The weights of all records, for a fit with some repairs and noise of known shapes.
GREYFIT_LAZY [[nodiscard]] inline Weighting weighting_of_whole(
    const Objective& given, const Setup& setup, const Estimate& fit,
    const std::vector<NoiseShape>& shapes) {
  const Repaired problem = repaired_at(given, setup, fit);
  Weighting weighting;
  for (Index run = 0; run < given.experiment_count(); ++run) {
    const Experiment& record = problem.rig().record(run);
    const Eigen::VectorXd values = problem.model_values(problem.values(), run);
    const Eigen::MatrixXd predicted =
        problem.prediction(problem.values(), run).reshaped(record.samples(), given.outputs());
    for (Index output = 0; output < given.outputs(); ++output) {
      weighting.screen(record, run, output, predicted.col(output),
                       problem.rig().sensors[output].delay(as_span(values)));
    }
    for (const NoiseShape& shape : shapes) {
      weighting.shape(shape, record, run, predicted.col(shape.repair.channel));
    }
  }
  return weighting;
}

struct Mended {
  Setup setup;
  Estimate fit;
  Weighting weighting{};
};

/// The last fit: of all the records, with the repairs that the sample called for.
GREYFIT_LAZY [[nodiscard]] inline Mended fit_whole(const Objective& given, const Estimate& first,
                                                   const Mending& mending,
                                                   const Challenger& challenger) {
  const Repaired& sample = mending.rivalry->problem;
  const bool sample_is_whole = sample.observations().sum() == given.observations().sum();
  const bool adds_parameters = std::ssize(sample.rig().parameters) > sample.rig().of_model;
  Mended mended{{mending.best.setup.repairs, {}, adds_parameters ? mending.best.setup.steps : 0},
                first};
  const auto refit = [&](const Estimate& start) {
    Repaired problem = repaired_at(given, mended.setup, first);
    problem.start_from(start);
    const Index spent = mended.fit.iterations;
    mended.fit = challenger.descend(problem, false);
    mended.fit.iterations += spent;
  };
  const bool repaired = !mended.setup.repairs.empty() || !first.repairs.empty();
  if (repaired && !sample_is_whole) {
    refit(mending.best.fit);
  }
  if (challenger.repairs) {
    mended.weighting = sample_is_whole ? mending.rivalry->weighting
                                       : weighting_of_whole(given, mended.setup, mended.fit,
                                                            mending.rivalry->shapes);
  }
  const auto weighs = [](const Eigen::MatrixXd& weights) { return weights.minCoeff() < 1; };
  if (std::ranges::any_of(mended.weighting.weights, weighs)) {
    mended.setup.weights = mended.weighting.weights;
  }
  if (!mended.setup.weights.empty() || (repaired && sample_is_whole)) {
    refit(sample_is_whole ? mending.best.fit : mended.fit);
  }
  return mended;
}

/// Repairs that leave a pattern may have taken up some of its cause, so the values are doubted by
/// as much of their move as is left of the residuals.
GREYFIT_LAZY inline void doubt_repairs(Estimate& estimate, const Estimate& first,
                                       const Mending& mending, bool filtered) {
  if (estimate.verdict != Verdict::good && first.verdict != Verdict::unreliable && !filtered &&
      estimate.rmse < first.rmse) {
    widen_towards(estimate, first, estimate.rmse / first.rmse);
  }
  for (const Estimate& other : mending.runners_up) {
    widen_towards(estimate, other, 0.5);
  }
  if (mending.displaced && !mending.rivalry->finds_term()) {
    allow_for_term(estimate, *mending.displaced);
  }
  if (mending.start_time_open) {
    add_finding(
        estimate, finding::open_start,
        "the values depend on whether the fixed states hold at time 0 or at the first sample");
  }
}

GREYFIT_LAZY [[nodiscard]] inline Estimate concluded(const Objective& given, const Estimate& first,
                                                     const Mending& mending,
                                                     const Challenger& challenger) {
  const Rivalry& rivalry = *mending.rivalry;
  Mended mended = fit_whole(given, first, mending, challenger);
  Estimate estimate = std::move(mended.fit);
  if (!mended.setup.repairs.empty()) {
    arrange(estimate, given, Repaired(given, mended.setup));
  }
  if (challenger.filter && estimate.verdict != Verdict::good && rivalry.may_be_disturbed() &&
      can_be_cleaned(mended.setup, given.outputs())) {
    Setup disturbed = mended.setup;
    add_noisy_inputs(disturbed, rivalry);
    if (std::optional<Estimate> filtered =
            filtered_fit(given, disturbed, estimate, rivalry, challenger)) {
      estimate = std::move(*filtered);
      mended.setup = with_repair(disturbed, {Kind::disturbance});
    }
  }
  const Simulator& model = rivalry.problem.rig().model(0);
  for (const Repair& repair : mended.setup.repairs) {
    tell_of_repair(estimate, repair, model);
  }
  for (std::size_t k = 0; k < mended.weighting.repairs.size(); ++k) {
    tell_of_repair(estimate, mended.weighting.repairs[k], model, mended.weighting.counts[k]);
  }
  if (challenger.filter_with_sensors && !mended.setup.has(Kind::disturbance) &&
      !rivalry.finds_term()) {
    estimate = challenger.filter_with_sensors(given, std::move(estimate));
  }
  const bool filtered = std::ranges::count(estimate.repairs, Kind::disturbance, &Repair::kind) > 0;
  doubt_repairs(estimate, first, mending, filtered);
  if (!filtered || rivalry.finds_fault()) {
    if (!rivalry.term_fit || !rivalry.term_fit->white) {  // Or the term explains the start too.
      allow_for_settling(estimate, rivalry.survey, find_settling(rivalry), false);
    }
    Conclusion(estimate, rivalry, challenger.repairs).draw();
  }
  if (challenger.repairs && (filtered || !rivalry.white)) {
    widen_by_likely_terms(estimate, rivalry);
    if (rivalry.has_noisy_input()) {
      widen_by_hints(estimate, rivalry);
    }
  }
  return estimate;
}

/// No one simulation follows a chaotic motion, so the rivals are heard on its beginning. A fault
/// may have feigned the chaos, and then a simulation with the repairs follows all of the record.
/// Otherwise the fit in segments stands, and is widened for what was found.
GREYFIT_LAZY [[nodiscard]] inline Estimate heard_on_beginning(const Objective& given,
                                                              Estimate first,
                                                              Challenger challenger) {
  constexpr Index horizons = 3;  // An error grows twentyfold in these, which a descent can bear.
  challenger.seen = nullptr;
  challenger.likeliest_start = nullptr;
  Objective beginning = sample_of(given, horizons * first.horizon * given.outputs());
  beginning.start_from(first);
  const Estimate early = challenger.descend(beginning, false);
  if (early.status != Status::converged || !is_open(beginning, early)) {
    return first;
  }
  const Mending mending(beginning, early, challenger);
  const std::vector<Repair>& repairs = mending.best.setup.repairs;
  if (mending.cancelled() || is_lost(beginning, mending.best.fit) ||
      (repairs.empty() && mending.rivalry->chosen.empty())) {
    return first;
  }
  if (!repairs.empty()) {
    Repaired problem = repaired_at(given, {repairs}, first);
    problem.start_from(mending.best.fit);
    if (Estimate whole = challenger.descend(problem, true);
        whole.horizon == 0 && whole.rmse < first.rmse) {
      whole.repairs = repairs;
      return whole;
    }
  }
  widen_towards(first, mending.best.fit, 1);
  for (const Repair& repair : repairs) {
    first.warnings.push_back(
        allowed_for(to_string(repair.kind), suspicion(repair, *simulator_at(given, 0))));
  }
  Conclusion(first, *mending.rivalry, false).draw();
  return first;
}

/// How a fit was made, as far as its estimate tells.
GREYFIT_LAZY [[nodiscard]] inline Setup setup_of(const Objective& given, const Estimate& fit) {
  Setup setup;
  std::ranges::copy_if(fit.repairs, std::back_inserter(setup.repairs), changes_prediction,
                       &Repair::kind);
  if (!fit.repairs.empty() && !setup.has(Kind::gap)) {
    setup.weights = weighting_of_whole(given, setup, fit, {}).weights;
  }
  return setup;
}

/// Says which inputs were held for their looks alone.
inline void tell_of_staircases(Estimate& estimate, const Objective& given) {
  const auto model = simulator_at(given, 0);
  const Course& course = model->course;
  const Integration known = with_inputs_as_in(estimate.repairs, course.integration);
  for (Index input = 0; input < std::min(course.input_count(), std::ssize(known.held_inputs));
       ++input) {
    if (known.interpolation == Interpolation::automatic && !known.held_inputs[input] &&
        !known.smooth_inputs[input] && course.inputs().kind(input) == Interpolation::hold) {
      estimate.warnings.push_back(
          repair_warning({Kind::held_input, input}, subject_of({Kind::held_input, input}, *model)));
    }
  }
}

inline void tell_of_failure(Estimate& estimate, const EvaluationError& error) {
  add_finding(estimate, finding::untried, concat("no rival could be tried, since ", error.what()));
}

/// A Mending, with all that it refers to.
struct Hearing {
  GREYFIT_LAZY Hearing(const Objective& given, const Estimate& first, Challenger lent)
      : sample(sample_of(given, challenged_values)),
        challenger(std::move(lent)),
        mending(sample, first, challenger),
        settlings(mending.cancelled() ? std::vector<Settling>() : find_settling(*mending.rivalry)) {
  }

  Objective sample;
  Challenger challenger;
  Mending mending;
  std::vector<Settling> settlings;

  /// A misfit that is left can feign noise of any shape, so that is then only allowed for.
  [[nodiscard]] bool weighs() const {
    return challenger.weighs() &&
           (mending.rivalry->shapes.empty() || mending.rivalry->chosen.empty());
  }

  /// Missing terms are left to the field, which knows the ones that it can have.
  GREYFIT_LAZY void conclude(Estimate& estimate) const {
    const Rivalry& rivalry = *mending.rivalry;
    const Simulator& model = rivalry.problem.rig().model(0);
    for (const Repair& repair : mending.best.setup.repairs) {
      tell_of_repair(estimate, repair, model);
    }
    if (weighs() && !rivalry.shapes.empty()) {
      tell_of_repair(estimate, rivalry.shapes.front().repair, model);
    }
    if (!rivalry.finds_term()) {
      Conclusion(estimate, rivalry, weighs()).draw();

      if (rivalry.white && is_driven(model.course.experiment)) {
        widen_by_hints(estimate, rivalry);
      }
    }
    allow_for_settling(estimate, rivalry.survey, settlings, true);
    tell_of_staircases(estimate, sample);
  }
};

}  // namespace challenge

GREYFIT_INLINE bool can_be_challenged(const Objective& problem) {
  for (Index k = 0; k < problem.experiment_count(); ++k) {
    if (problem.measurements(k).samples < 2) {
      return false;
    }
  }
  return challenge::simulator_at(problem, 0) != nullptr;
}

GREYFIT_LAZY Estimate challenged(const Objective& given, Estimate first,
                                 const Challenger& challenger) {
  try {
    if (first.horizon > 0 && first.verdict != Verdict::good && first.repairs.empty() &&
        first.status == Status::converged) {
      first = challenge::heard_on_beginning(given, first, challenger);
    }
    if (!first.repairs.empty() || (challenge::is_open(given, first) &&
                                   (challenger.repairs || first.status == Status::converged))) {
      const Objective sample = challenge::sample_of(given, challenged_values);
      const challenge::Mending mending(sample, first, challenger);
      if (mending.cancelled()) {
        first.status = Status::cancelled;
        add_finding(first, common_finding::cancelled, "the fit was cancelled");
      } else {
        first = challenge::concluded(given, first, mending, challenger);
      }
    }
  } catch (const EvaluationError& error) {
    challenge::tell_of_failure(first, error);
  }
  challenge::tell_of_staircases(first, given);
  return first;
}

GREYFIT_LAZY Counsel counsel_on(const Objective& given, const Estimate& first,
                                const Challenger& challenger) {
  Counsel counsel{first};
  if (first.repairs.empty() && !challenge::is_open(given, first)) {
    return counsel;
  }
  try {
    const auto hearing = std::make_shared<const challenge::Hearing>(given, first, challenger);
    const challenge::Mending& mending = hearing->mending;
    if (mending.cancelled()) {
      return counsel;
    }
    counsel.fit = mending.best.fit;
    counsel.fit.repairs = mending.best.setup.repairs;
    if (hearing->weighs() && !mending.rivalry->shapes.empty()) {
      counsel.weights = [shape = mending.rivalry->shapes.front()](
                            const Eigen::VectorXd& axis, const Eigen::VectorXd& predicted) {
        return shape.weights(shape.size(axis, predicted));
      };
    }
    for (const challenge::Settling& settling : hearing->settlings) {
      // What is left of it below the noise still adds up.
      counsel.unsettled.push_back(settling.shown && challenger.weighs() ? 1 + settling.rows * 3 / 2
                                                                        : 0);
    }
    counsel.conclude = [hearing](Estimate& estimate) { hearing->conclude(estimate); };
    counsel.runners_up = mending.runners_up;
    counsel.white = mending.rivalry->white && mending.rivalry->chosen.empty();
    counsel.finds_term = mending.rivalry->finds_term();
  } catch (const EvaluationError& error) {
    counsel.conclude = [error, repairs = counsel.fit.repairs](Estimate& estimate) {
      estimate.repairs = repairs;
      challenge::tell_of_failure(estimate, error);
    };
  }
  return counsel;
}

GREYFIT_LAZY std::vector<Parameter> parameters_of(const Objective& given,
                                                  std::vector<Repair> repairs) {
  const challenge::Rig<> rig(given, {std::move(repairs)});
  return {rig.parameters.begin() + rig.of_model, rig.parameters.end()};
}

GREYFIT_LAZY Objective with_repairs(const Objective& given, std::vector<Repair> repairs,
                                    double steps) {
  if (repairs.empty() || !can_be_challenged(given)) {
    return given;
  }
  const Experiment& record = challenge::simulator_at(given, 0)->course.experiment;
  for (const auto& [kind, channel] : repairs) {
    const bool of_input = challenge::concerns_input(kind);
    require(channel >= (kind == Repair::Kind::delay ? -1 : 0) &&
                channel < (of_input ? challenge::input_count(record) : given.outputs()),
            "the estimate has the repair '", to_string(kind), "' on ",
            of_input ? "input " : "output ", channel + 1, ", which the problem lacks");
  }
  return challenge::Repaired(given, {std::move(repairs), {}, steps});
}

GREYFIT_LAZY Objective as_mended(const Objective& given, const Estimate& fit) {
  return challenge::repaired_at(given, challenge::setup_of(given, fit), fit);
}

GREYFIT_LAZY Objective as_cleaned(const Objective& given, const Estimate& fit) {
  Objective clean = challenge::cleaned(
      given, challenge::repaired_at(given, challenge::setup_of(given, fit), fit));
  clean.copy_parameters(given);
  return clean;
}

GREYFIT_LAZY std::vector<Repair> lasting_repairs(const Estimate& estimate, const Objective& other,
                                                 const Objective& beginning, bool of_data_alone) {
  using Kind = Repair::Kind;
  if (!can_be_challenged(other) || !can_be_challenged(beginning)) {
    return {};
  }
  const Experiment& record = challenge::simulator_at(other, 0)->course.experiment;
  const bool all_refitted = beginning.measurements(0).samples == record.samples();
  std::vector<Repair> lasting;
  std::ranges::copy_if(estimate.repairs, std::back_inserter(lasting), [&](const Repair& repair) {
    const Kind kind = repair.kind;
    return challenge::concerns_input(kind) ||
           (kind == Kind::start_time && record.axis[0] >= 0 && !challenge::is_driven(record)) ||
           (!of_data_alone && (challenge::needs_thirds(kind) || kind == Kind::offset ||
                               (kind == Kind::gap && all_refitted)));
  });
  return lasting;
}

}  // namespace greyfit::detail
