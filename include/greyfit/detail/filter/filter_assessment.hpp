/// @file
/// From the end of a prediction-error search to its estimate: error bars, warnings and verdict.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/detail/assess/verdict.hpp"
#include "greyfit/detail/challenge/words.hpp"
#include "greyfit/detail/filter/innovation_tests.hpp"
#include "greyfit/detail/filter/scoring.hpp"
#include "greyfit/estimate/filter_estimate.hpp"

namespace greyfit::detail {

/// Turns the estimate of a ScoringObjective into one of the problem as it was given.
class FilterAssessment {
 public:
  GREYFIT_LAZY FilterAssessment(const FilterProblem& problem, const Estimate& scored)
      : problem_(problem),
        scored_(scored),
        objective_(problem, Differences::forward),
        values_(scored.values()),
        covariance_(scored.covariance.array().isFinite().select(scored.covariance, 0.0)),
        parameters_(problem.given().parameters()) {}

  GREYFIT_LAZY [[nodiscard]] FilterEstimate estimate() && {
    std::vector<Eigen::VectorXd> unknowns(objective_.experiment_count());
    for (Index run = 0; run < std::ssize(unknowns); ++run) {
      unknowns[run] = objective_.model_values(values_, run);
    }
    const InnovationFindings findings = examine_innovations(problem_, unknowns);
    if (!findings.as_modelled() && !findings.exact) {
      widen_error_bars();
    }
    describe_parameters();
    describe_fit(findings);
    warn();
    judge_parameters();
    judge_innovations(result_, problem_, findings);
    judge_steps(findings);
    return std::move(result_);
  }

 private:
  /// Widens each to the sandwich estimate, which holds whatever the noise is like.
  GREYFIT_LAZY void widen_error_bars() {
    const Eigen::MatrixXd half = covariance_.lazyProduct(score_covariance(objective_, values_));
    Eigen::VectorXd growth(values_.size());
    for (Index i = 0; i < growth.size(); ++i) {
      growth[i] =
          std::sqrt(std::fmax(1.0, half.row(i).dot(covariance_.col(i)) / covariance_(i, i)));
    }
    covariance_ = growth.asDiagonal() * covariance_ * growth.asDiagonal();
  }

  /// Every parameter of the result is a function of the unknowns, and the initial states are also
  /// uncertain by themselves.
  GREYFIT_LAZY void describe_parameters() {
    const Index first_noise = std::ssize(parameters_);
    parameters_.insert(parameters_.end(), problem_.noise().begin(), problem_.noise().end());
    for (const Disturbance& disturbance : problem_.disturbances()) {
      if (disturbance.read_by) {
        parameters_.push_back({.name = feedthrough_name(*disturbance.read_by, disturbance.state),
                               .value = 1,
                               .fixed = true});
      }
    }
    const Index count = std::ssize(parameters_);
    Eigen::VectorXd values = values_of(parameters_);
    Eigen::MatrixXd slopes = Eigen::MatrixXd::Zero(count, values_.size());
    Eigen::MatrixXd covariance = Eigen::MatrixXd::Zero(count, count);
    for (Index i = 0; i < values_.size(); ++i) {
      const Index at = require_one(parameters_, scored_.parameters[i].name);
      values[at] = values_[i];
      slopes(at, i) = 1;
      covariance(at, at) = std::isinf(scored_.parameters[i].sd) ? infinity : 0;
      if (at >= first_noise) {
        // The secant over one sd, because the root has no finite slope at 0.
        const double unit = problem_.noise_units()[at - first_noise];
        const double roots =
            std::sqrt(values_[i]) + std::sqrt(values_[i] + std::sqrt(covariance_(i, i)));
        values[at] = unit * std::sqrt(values_[i]);
        slopes(at, i) = roots > 0 ? unit / roots : 0;
        parameters_[at].lower = unit * std::sqrt(parameters_[at].lower);
      }
    }
    for (Index run = 0; run < objective_.experiment_count(); ++run) {
      describe_initial_state(run, values, slopes, covariance);
    }
    const Eigen::MatrixXd half = slopes * covariance_;
    covariance += half * slopes.transpose();
    set_parameters(result_, parameters_, values, covariance);
  }

  GREYFIT_LAZY void describe_initial_state(Index run, Eigen::VectorXd& values,
                                           Eigen::MatrixXd& slopes,
                                           Eigen::MatrixXd& covariance) const {
    constexpr double nudge = 1e-2;  // Of an sd: far above rounding, and still linear.
    const auto initial_at = [&](const Eigen::VectorXd& all) {
      return smoothed_initial_state(
          problem_.model(), problem_.record(run),
          problem_.values(run, as_span(objective_.model_values(all, run))),
          problem_.prepared(run).steps);
    };
    const InitialState initial = initial_at(values_);
    std::vector<Index> at(problem_.model().states);
    for (Index state = 0; state < std::ssize(at); ++state) {
      const Parameter& parameter = problem_.initial_state(run, state);
      at[state] = &parameter - problem_.given().parameters().data();
      values[at[state]] = parameter.fixed
                              ? parameter.value
                              : std::clamp(initial.mean[state], parameter.lower, parameter.upper);
    }
    covariance(at, at) = initial.covariance;
    for (const Index i : objective_.free_parameters(run)) {
      const Parameter& parameter = objective_.parameters()[i];
      const double step = nudge * std::sqrt(covariance_(i, i));
      Eigen::VectorXd moved = values_;
      moved[i] += values_[i] + step <= parameter.upper ? step : -step;
      moved[i] = std::max(moved[i], parameter.lower);
      try {
        if (moved[i] != values_[i]) {
          slopes(at, i) = (initial_at(moved).mean - initial.mean) / (moved[i] - values_[i]);
        }
      } catch (const EvaluationError&) {  // The parameter is so vague that its nudge is a leap.
        for (const Index position : at) {
          covariance(position, position) = parameters_[position].fixed ? 0 : infinity;
        }
      }
    }
  }

  GREYFIT_LAZY void describe_fit(const InnovationFindings& findings) {
    const Objective& given = problem_.given();
    result_.method = scored_.method;
    result_.status = scored_.status;
    result_.iterations = scored_.iterations;
    result_.rmse = findings.rmse;
    result_.log_likelihood = findings.log_likelihood;
    result_.observations = static_cast<Index>(given.observations().sum());
    result_.degrees_of_freedom = result_.observations - std::ssize(free_indices(parameters_));
    result_.noise_known = given.noise().size() > 0;
    result_.noise_factors = given.noise_factors();
    result_.noise_sd.resize(given.outputs());
    for (Index output = 0; output < given.outputs(); ++output) {
      result_.noise_sd[output] = result_[measurement_noise_name(output)].value;
    }
  }

  /// The solver's warnings about the size of its rows mean nothing here, and a noise that is 0 or
  /// vague is an answer like any other.
  GREYFIT_LAZY void warn() {
    const Objective& given = problem_.given();
    bool vague = false;
    for (const ParameterEstimate& scored : scored_.parameters) {
      const Index i = result_.index_of(scored.name);
      result_.parameters[i].vague = scored.vague;
      vague = vague || (scored.vague && i < std::ssize(given.parameters()));
    }
    for (const Warning& warning : scored_.warnings) {
      if (warning.code == "unidentifiable"
              ? vague
              : warning.code != "poor_fit" && warning.code != "at_bound") {
        result_.warnings.push_back(warning);
      }
    }
    for (const Index i : given.free_parameters()) {
      if (const ParameterEstimate& parameter = result_.parameters[i]; parameter.at_bound) {
        result_.warnings.push_back(
            {"at_bound", concat("'", parameter.name, "' ended on its bound ", parameter.value,
                                "; its error bar holds on one side only")});
      }
    }
    if (problem_.restarts() > 0) {
      result_.warnings.push_back(challenge::repair_warning({Repair::Kind::gap}, ""));
      result_.repairs.push_back({Repair::Kind::gap});
    }
    Index lost = 0;
    for (Index run = 0; run < given.experiment_count(); ++run) {
      const Measurements& data = given.measurements(run);
      for (Index at = 0; at < std::ssize(data.values); ++at) {
        lost +=
            std::isnan(data.values[at]) && (data.weights.empty() || data.weights[at] > 0) ? 1 : 0;
      }
    }
    if (lost > 0) {
      result_.warnings.push_back(
          {"missing_samples", concat(lost, " missing output values were left out of the fit")});
    }
  }

  /// The sizes of the noise are not what was asked for, so they may be vague or 0.
  void judge_parameters() {
    Estimate asked{
        .status = result_.status, .parameters = result_.parameters, .warnings = result_.warnings};
    asked.parameters.resize(problem_.given().parameters().size());
    judge_status_and_parameters(asked);
    result_.doubt(asked.verdict, asked.reason, asked.advice);
    if (result_.has_warning("prior_ignored")) {
      add_finding(result_, common_finding::prior_ignored, "a custom prior was left out");
    }
  }

  void judge_steps(const InnovationFindings& findings) {
    bool accurate = true;
    for (Index run = 0; run < objective_.experiment_count(); ++run) {
      result_.steps_per_sample = std::max(result_.steps_per_sample, problem_.prepared(run).steps);
      accurate = accurate && problem_.prepared(run).accurate;
    }
    if (!accurate && !findings.exact) {
      const std::string what = concat("the filter is not accurate with ", result_.steps_per_sample,
                                      " steps for each sample");
      result_.warnings.push_back({"coarse_steps", what + "; the system may be stiff"});
      add_finding(result_, common_finding::inexact, what, "set a larger steps_per_sample");
    }
  }

  const FilterProblem& problem_;
  const Estimate& scored_;
  ScoringObjective objective_;
  Eigen::VectorXd values_;      ///< Of the unknowns.
  Eigen::MatrixXd covariance_;  ///< Likewise, with 0 for those that are not determined.
  std::vector<Parameter> parameters_;
  FilterEstimate result_;
};

}  // namespace greyfit::detail
