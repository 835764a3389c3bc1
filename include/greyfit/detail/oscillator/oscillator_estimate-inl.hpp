/// @file
/// The bodies of oscillator/oscillator_estimate.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>
#include <vector>

#include "greyfit/detail/oscillator/amplitudes.hpp"
#include "greyfit/detail/oscillator/finding_kinds.hpp"
#include "greyfit/detail/oscillator/recorded_oscillator.hpp"
#include "greyfit/detail/oscillator/spans.hpp"
#include "greyfit/estimate/as_fitted.hpp"
#include "greyfit/estimate/smoothing.hpp"
#include "greyfit/oscillator/oscillator_estimate.hpp"

namespace greyfit {
namespace detail {

GREYFIT_INLINE void judge_resonance(Estimate& estimate, const EquivalentLinear& typical,
                                    const std::vector<EquivalentLinear>& backbone) {
  constexpr double significant = 3;  // In sds.
  constexpr double rounding = 1e-9;  // A damping ratio below it is that of an undamped simulation.
  const auto negative = [&](const EquivalentLinear& at) {
    return at.damping_ratio.value < -std::fmax(significant * at.damping_ratio.sd, rounding);
  };
  const auto worst = std::ranges::find_if(backbone, negative);
  if (negative(typical) || worst != backbone.end()) {
    const bool hopeless = negative(typical) || estimate.has_warning("unidentifiable");
    add_finding(estimate, hopeless ? oscillator_finding::grows : oscillator_finding::partly_grows,
                concat("the damping is negative at an amplitude of ",
                       rounded(negative(typical) ? typical.amplitude : worst->amplitude, 3),
                       ", so the motion would grow by itself"));
  }
  // The promise of `approximate` is 10%, which a wide error bar that may be too tight cannot keep.
  const double vague = estimate.verdict == Verdict::good ? 1 : 0.5;
  if (typical.frequency_hz.sd > 0.25 * vague * typical.frequency_hz.value) {
    add_finding(estimate, oscillator_finding::no_frequency,
                "the record shows no oscillation from which to tell the natural frequency");
  }
  if (typical.damping_ratio.sd >
      std::max(vague * std::abs(typical.damping_ratio.value), rounding)) {
    add_finding(estimate, oscillator_finding::no_damping,
                "the record is too short or too noisy to show the damping");
  }
}

GREYFIT_LAZY Eigen::MatrixXd simulated_states(const RecordedOscillator& model,
                                              const Eigen::VectorXd& values,
                                              const Experiment& run) {
  Eigen::MatrixXd states(run.samples(), 2);
  Oscillator sensor = model.oscillator();
  for (const Measured kind : {Measured::displacement, Measured::velocity}) {
    sensor.measured = kind;
    const RecordedOscillator other(OscillatorModel(sensor, model.model().integration()),
                                   model.linear_decay());
    states.col(static_cast<Index>(kind)) =
        inner_prediction(other, as_span(values), run).array() -
        values[static_cast<Index>(offset_position(sensor.terms, sensor.forcing))];
  }
  return states;
}

GREYFIT_LAZY void describe_motion(OscillatorEstimate& result, const std::vector<Experiment>& runs,
                                  bool decays, const std::function<Eigen::MatrixXd(Index)>& states,
                                  const std::function<Eigen::VectorXd(Index)>& motion) {
  constexpr Index rows = 25;
  constexpr double smallest_share =
      0.01;  // Of the largest amplitude, for the backbone's first row.
  const auto equivalent = [&](double amplitude) {
    return amplitude > 0 && amplitude < infinity
               ? equivalent_linear(result.oscillator, result, amplitude)
               : EquivalentLinear{};
  };
  const Eigen::VectorXd first = motion(0);
  const double swing =
      first.maxCoeff<Eigen::PropagateNumbers>() - first.minCoeff<Eigen::PropagateNumbers>();
  // Between two wells there is no one frequency: the force must pull back at the smallest swings.
  const double smallest = equivalent(1e-3 * swing).frequency_hz.value;
  if (std::isnan(smallest)) {
    // A real well has swings within it, and a hump beside it that is sure.
    const Index damping = position_of(result.oscillator, TermKind::linear_damping);
    const Index stiffness = position_of(result.oscillator, TermKind::linear_stiffness);
    constexpr double significant = 4;  // In sds.
    if (damping < 0 || stiffness < 0 ||
        std::abs(result["linear_stiffness"].value) < significant * result["linear_stiffness"].sd ||
        std::pow(result["linear_damping"].value, 2) >
            std::abs(result["linear_stiffness"].value) * result["mass"].value) {
      add_finding(result, oscillator_finding::no_spring,
                  "the record shows no oscillation, and the fit no spring");
    }
    return;
  }
  const double middling = equivalent(swing / 4).frequency_hz.value;
  const double frequency = 2 * std::numbers::pi * (std::isnan(middling) ? smallest : middling);
  AmplitudeSurvey survey(result.oscillator, frequency, decays);
  try {
    for (Index run = 0; run < std::ssize(runs); ++run) {
      survey.add(runs[run].axis, states(run));
    }
  } catch (const EvaluationError& error) {  // The fit may have needed a repair to stay stable.
    add_finding(result, oscillator_finding::no_spring, error.what());
    return;
  }
  result.typical = equivalent(survey.typical());
  const double highest = survey.range().upper;
  const double lowest =
      std::clamp(survey.range().lower, smallest_share * highest, (1 - smallest_share) * highest);
  // Damping changes fastest at small amplitudes, so the rows are closer there.
  for (const double root :
       Eigen::VectorXd::LinSpaced(rows, std::sqrt(lowest), std::sqrt(highest)).eval()) {
    if (const EquivalentLinear row = equivalent(root * root); !std::isnan(row.frequency_hz.value)) {
      result.backbone.push_back(row);
    }
  }
  for (Index run = 0; run < std::ssize(runs) && decays && result.typical.damping_ratio.value < 0.2;
       ++run) {
    for_each_cycle(
        runs[run].axis, motion(run), frequency, [&](double amplitude, double natural, double rate) {
          result.cycles.push_back({amplitude, natural / (2 * std::numbers::pi), rate / natural});
        });
  }
  if (std::isnan(result.typical.frequency_hz.value)) {
    add_finding(result, oscillator_finding::no_spring,
                "the fitted spring gives way within the amplitudes of the record");
  }
  judge_resonance(result, result.typical, result.backbone);
}

GREYFIT_INLINE FittedSpan fitted_span(const Rows& rows, const Experiment& run,
                                      Eigen::VectorXd predicted) {
  return {rows.record,
          rows.first,
          rows.count,
          {run.axis[0], run.axis[rows.count - 1]},
          std::move(predicted)};
}

GREYFIT_LAZY [[nodiscard]] inline OscillatorEstimate of_whole_records(
    const Problem<OscillatorModel>& problem, const Estimate& estimate) {
  OscillatorEstimate result{estimate, problem.model().system(), problem.model().integration()};
  for (const Experiment& run : problem.experiments()) {
    result.spans.push_back(fitted_span({std::ssize(result.spans), 0, run.samples()}, run,
                                       Eigen::VectorXd::Constant(run.samples(), missing)));
    result.faults.emplace_back();
  }
  return result;
}

}  // namespace detail

GREYFIT_LAZY OscillatorEstimate describe(const Problem<OscillatorModel>& problem,
                                         const Estimate& estimate) {
  const OscillatorModel& model = problem.model();
  const std::vector<Experiment>& runs = problem.experiments();
  OscillatorEstimate result = detail::of_whole_records(problem, estimate);
  try {
    const Objective fitted = as_fitted(problem, estimate);
    for (Index run = 0; run < std::ssize(runs); ++run) {
      result.spans[run].predicted = fitted.prediction(fitted.values(), run);
    }
    if (estimate.horizon > 0) {
      return result;  // Chaos has no frequency.
    }
    detail::describe_motion(
        result, runs, model.system().forcing == Forcing::none,
        [&](Index run) {
          return detail::simulated_states({model, false}, model_values(model, estimate, run),
                                          runs[run]);
        },
        [&](Index run) { return detail::weighed_output(runs[run]); });
  } catch (const EvaluationError& error) {
    detail::add_finding(result, detail::oscillator_finding::unsound_method, error.what());
  }
  return result;
}

GREYFIT_LAZY OscillatorEstimate describe(const Problem<OscillatorModel>& problem,
                                         const FilterEstimate& estimate) {
  const OscillatorModel& model = problem.model();
  const std::vector<Experiment>& runs = problem.experiments();
  OscillatorEstimate result = detail::of_whole_records(problem, estimate);
  std::vector<Eigen::MatrixXd> states;
  for (Index run = 0; run < std::ssize(runs); ++run) {
    Smoothed motion = smooth_states(model, filter_values(model, estimate, run), runs[run]);
    result.spans[run].predicted = motion.outputs.mean;
    states.push_back(std::move(motion.states.mean));
  }
  detail::describe_motion(
      result, runs, false, [&](Index run) { return states[run]; },
      [&](Index run) { return detail::weighed_output(runs[run]); });
  return result;
}

GREYFIT_LAZY std::vector<Experiment> fitted_runs(const std::vector<Experiment>& records,
                                                 const OscillatorEstimate& estimate) {
  detail::require(records.size() == estimate.faults.size(), "the estimate is of ",
                  estimate.faults.size(), " records, not of ", records.size());
  std::vector<Experiment> runs;
  runs.reserve(estimate.spans.size());
  for (const FittedSpan& span : estimate.spans) {
    runs.push_back(detail::run_of(records, {span.record, span.first, span.samples},
                                  estimate.faults[span.record]));
  }
  return runs;
}

}  // namespace greyfit
