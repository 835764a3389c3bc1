/// @file
/// The bodies of estimate/prediction_error.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/detail/challenge/words.hpp"
#include "greyfit/detail/filter/filter_assessment.hpp"
#include "greyfit/detail/filter/scoring.hpp"
#include "greyfit/estimate/least_squares.hpp"
#include "greyfit/estimate/prediction_error.hpp"

namespace greyfit {
namespace detail {

/// Descends in rounds, since the initial prior and the steps depend on the values.
class PredictionErrorSearch {
 public:
  GREYFIT_LAZY PredictionErrorSearch(FilterProblem& problem, const PredictionError& options)
      : problem_(problem), options_(options), objective_(problem, Differences::forward) {}

  /// The least-squares estimate of the ScoringObjective.
  GREYFIT_LAZY [[nodiscard]] Estimate run() && {
    constexpr double closely = 0.01;
    constexpr Index round_iterations = 40;
    constexpr int rough_rounds = 4;
    constexpr Index short_way = 5;          // Iterations. After more, other steps may be needed.
    constexpr double rough_distance = 0.1;  // For each measurement, in its sds.
    const double count =
        problem_.given().observations().sum() / static_cast<double>(objective_.experiment_count());
    for (int round = 0; round < rough_rounds && fit_.status == Status::not_converged; ++round) {
      prepare(rough_distance * std::sqrt(count));
      descend(Differences::forward, within_an_sd, round_iterations,
              round == 0 ? options_.starts : 1);
    }
    prepare(negligible_distance);
    if (problem_.restarts() > 0 && gaps_are_harmless()) {
      problem_.bridge_gaps();
      prepare(negligible_distance);
    }
    const Index roughly = fit_.iterations;
    descend(Differences::forward, closely, 2 * round_iterations);
    if (fit_.iterations - roughly > short_way) {
      prepare(negligible_distance);
    }
    descend(Differences::central, 2 * closely, options_.max_iterations);
    return std::move(fit_);
  }

  /// A few steps from the end of another search: enough to compare the two.
  GREYFIT_LAZY [[nodiscard]] Estimate glance_from(const Estimate& other) && {
    constexpr Index few = 5;
    objective_.start_from(other);
    prepare(negligible_distance);
    descend(Differences::forward, within_an_sd, few);
    return std::move(fit_);
  }

 private:
  /// The solver counts in units of the rows' RMS, which is about 4.
  static constexpr double within_an_sd = 0.25;

  /// Whether the inputs can be interpolated across the gaps, as in a record that is only uneven.
  /// The restarts then take no more from the innovations' squares than any unknowns would.
  GREYFIT_LAZY [[nodiscard]] bool gaps_are_harmless() const {
    FilterProblem bridged = problem_;
    bridged.bridge_gaps();
    double loss = 0;
    try {
      for (Index run = 0; run < objective_.experiment_count(); ++run) {
        const Eigen::VectorXd unknowns = objective_.model_values(objective_.values(), run);
        loss += bridged.innovations(run, as_span(unknowns)).standardised.squaredNorm() -
                problem_.innovations(run, as_span(unknowns)).standardised.squaredNorm();
      }
    } catch (const EvaluationError&) {
      return false;
    }
    return loss <
           chi_squared_limit(static_cast<double>(problem_.restarts() * problem_.model().states));
  }

  GREYFIT_LAZY void prepare(double allowed_distance) {
    for (Index run = 0; run < objective_.experiment_count() && fit_.status != Status::cancelled;
         ++run) {
      problem_.prepare(run, as_span(objective_.model_values(objective_.values(), run)),
                       allowed_distance);
    }
  }

  GREYFIT_LAZY void descend(Differences differences, double tolerance, Index most,
                            Index starts = 1) {
    if (fit_.status == Status::cancelled) {
      return;
    }
    const Eigen::VectorXd start = objective_.values();
    objective_ = ScoringObjective(problem_, differences);
    objective_.set_values(start);
    const Index spent = fit_.iterations;
    const LeastSquares solver{.tolerance = tolerance,
                              .max_iterations = std::min(most, options_.max_iterations - spent),
                              .starts = starts,
                              .seed = options_.seed,
                              .check_residuals = false,
                              .executor = options_.executor,
                              .progress = options_.progress};
    fit_ = run_least_squares(objective_, solver, {}, "prediction error");
    fit_.iterations += spent;
    objective_.set_values(fit_.values());
  }

  FilterProblem& problem_;
  const PredictionError& options_;
  ScoringObjective objective_;
  Estimate fit_;
};

GREYFIT_LAZY [[nodiscard]] inline double filter_likelihood(const FilterProblem& problem,
                                                           const Estimate& scored) {
  const ScoringObjective layout(problem, Differences::forward);
  double sum = 0;
  for (Index run = 0; run < layout.experiment_count(); ++run) {
    sum += problem.innovations(run, as_span(layout.model_values(scored.values(), run)))
               .log_likelihood();
  }
  return sum;
}

/// For each input, the other way to read it between samples, if the data bear that out.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Repair> likelier_inputs(
    const PredictionError& options, const FilterProblem& problem, const Estimate& scored,
    const std::vector<Experiment>& experiments) {
  const Integration& given = problem.model().integration;
  const Experiment& first = experiments.front();
  const Interpolant read(first.axis, first.inputs, given.interpolation, given.held_inputs,
                         given.smooth_inputs);
  const bool open = given.interpolation == Interpolation::automatic && first.inputs.size() > 0 &&
                    scored.status != Status::cancelled;
  std::vector<Repair> repairs;
  for (Index input = 0;
       open && input < std::min(first.inputs.cols(), std::ssize(given.held_inputs)); ++input) {
    const bool held = read.kind(input) == Interpolation::hold;
    const Repair other{held ? Repair::Kind::smooth_input : Repair::Kind::held_input, input};
    if (first.inputs.col(input).minCoeff() == first.inputs.col(input).maxCoeff()) {
      continue;
    }
    ErasedOdeModel model = problem.model();
    model.integration = with_inputs_as_in({&other, 1}, given);
    try {
      FilterProblem rival(model, problem.given(), experiments, problem.disturbances());
      if (problem.restarts() == 0) {
        rival.bridge_gaps();
      }
      const Estimate glance = PredictionErrorSearch(rival, options).glance_from(scored);
      if (2 * (filter_likelihood(rival, glance) - filter_likelihood(problem, scored)) >
          chi_squared_limit(1)) {
        repairs.push_back(other);
      }
    } catch (const EvaluationError&) {
      continue;
    }
  }
  return repairs;
}

GREYFIT_LAZY FilterEstimate run_prediction_error(const PredictionError& options,
                                                 ErasedOdeModel model, const Objective& objective,
                                                 const std::vector<Experiment>& experiments,
                                                 bool tries_holding) {
  FilterProblem problem(model, objective, experiments, options.disturbances);
  const std::size_t unknowns =
      objective.free_parameters().size() + free_indices(problem.noise()).size();
  require(objective.observations().sum() > static_cast<double>(unknowns), "the fit has ", unknowns,
          " unknowns with the noise, but only ", objective.observations().sum(),
          " values were measured");
  const Estimate scored = PredictionErrorSearch(problem, options).run();
  const std::vector<Repair> repairs = tries_holding
                                          ? likelier_inputs(options, problem, scored, experiments)
                                          : std::vector<Repair>();
  if (repairs.empty()) {
    return FilterAssessment(problem, scored).estimate();
  }
  model.integration = with_inputs_as_in(repairs, model.integration);
  FilterEstimate estimate =
      run_prediction_error(options, std::move(model), objective, experiments, false);
  for (const Repair& repair : repairs) {
    estimate.repairs.push_back(repair);
    estimate.warnings.push_back(
        challenge::repair_warning(repair, concat("input_", repair.channel + 1)));
  }
  return estimate;
}

}  // namespace detail

GREYFIT_LAZY Density PredictionError::density(const detail::ErasedOdeModel& model,
                                              const Objective& objective,
                                              const std::vector<Experiment>& experiments,
                                              const Estimate& fit) const {
  Objective started = objective;
  started.start_from(fit);
  for (const Parameter& parameter : objective.parameters()) {
    if (const ParameterEstimate& found = fit[parameter.name]; found.fixed) {
      started.fix(parameter.name, found.value);
    }
  }
  detail::FilterProblem problem(model, started, experiments, disturbances);
  if (std::ranges::count(fit.repairs, Repair{Repair::Kind::gap}) == 0) {
    problem.bridge_gaps();
  }
  const detail::ScoringObjective layout(problem, detail::Differences::forward);
  std::vector<Parameter> parameters = layout.parameters();
  std::vector<Index> sizes;  // The density has sds where the problem has variances.
  for (const Parameter& noise : problem.noise()) {
    const double unit = problem.noise_units()[std::ssize(sizes)];
    Parameter& size = parameters[sizes.emplace_back(detail::require_one(parameters, noise.name))];
    const ParameterEstimate& found = fit[noise.name];
    size.lower = unit * std::sqrt(noise.lower);
    size.value = noise.fixed ? unit : std::max(size.lower, found.value);
    // A chain needs room on both sides of its start.
    size.value += !noise.fixed && found.at_bound && std::isfinite(found.sd) ? found.sd / 2 : 0;
  }
  const auto unknowns_at = [sizes, units = problem.noise_units()](Eigen::VectorXd values) {
    for (Index k = 0; k < units.size(); ++k) {
      values[sizes[k]] = units[k] > 0 ? std::pow(values[sizes[k]] / units[k], 2) : 0;
    }
    return values;
  };
  const Eigen::VectorXd start = unknowns_at(detail::values_of(parameters));
  for (Index run = 0; run < layout.experiment_count(); ++run) {
    problem.prepare(run, detail::as_span(layout.model_values(start, run)),
                    detail::negligible_distance);
  }
  return {std::move(parameters), [problem, layout, unknowns_at](std::span<const double> values) {
            const Eigen::VectorXd unknowns = unknowns_at(detail::as_vector(values));
            double sum = 0;
            for (Index run = 0; run < layout.experiment_count(); ++run) {
              sum += problem.innovations(run, detail::as_span(layout.model_values(unknowns, run)))
                         .log_likelihood();
            }
            return sum;
          }};
}

}  // namespace greyfit
