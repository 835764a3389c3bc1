/// @file
/// The bodies of detail/filter/innovation_tests.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/detail/assess/verdict.hpp"
#include "greyfit/detail/filter/innovation_tests.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"

namespace greyfit::detail {

/// The share of an output's motion that the model cannot foresee over the time that the motion
/// takes. Where that is small, the values hardly depend on what is assumed of the disturbance.
GREYFIT_LAZY [[nodiscard]] inline double disturbed_share(const FilterProblem& problem, Index run,
                                                         Index output, const FilterValues& values) {
  const FilterRecord& record = problem.record(run);
  const Index lag = lag_of_change(record, output);
  const std::vector<Index> samples = record.measured_samples(output, record.experiment.samples());
  RecordFilter filter(problem.model(), record, values, problem.prepared(run).steps);
  RecordFilter ahead(problem.model(), record, values, problem.prepared(run).steps);
  double squares = 0;
  double count = 0;
  for (Index k = lag, next = 0; k < std::ssize(samples); k += lag) {
    for (; next <= samples[k]; ++next) {
      filter.move_to(next);
      filter.measure(next);
      ahead.move_to(next);
    }
    ahead.observe_at(samples[k]);
    if (k > lag) {  // The first stretch only finds the state.
      const double error = record.experiment.outputs(samples[k], output) - ahead.predicted(output);
      squares += std::pow(error * record.weight(samples[k], output), 2);
      ++count;
    }
    ahead.belief = filter.belief;
  }
  const double change = difference_rms(record, output, 1, lag);
  return std::fmin(1.0, std::sqrt(2 * squares / count) / change);
}

/// Tests one output of one experiment for outliers and for its size.
GREYFIT_LAZY inline void examine_sizes(InnovationFindings& findings, const Eigen::VectorXd& series,
                                       const std::vector<Index>& samples, double observations,
                                       const std::string& where) {
  constexpr double false_alarms = 1e-3;  // As for the test of whiteness.
  constexpr double harmless = 1.25;      // A noise that is off by less barely moves the coverage.
  Index at = 0;
  const double largest = series.cwiseAbs().maxCoeff(&at);
  if (largest > findings.largest &&
      observations * std::erfc(largest / std::numbers::sqrt2) < false_alarms) {
    findings.largest = largest;
    findings.largest_at = concat("row ", samples[at] + 1, " of ", where);
  }
  // The logarithm of the RMS of n normals has a variance of 1 / (2 n).
  const auto count = static_cast<double>(series.size());
  const double size = series.norm() / std::sqrt(count);
  const double departure = std::abs(std::log(size));
  if (departure > std::max(std::log(harmless), std::abs(std::log(findings.wrong_size))) &&
      observations / count * std::erfc(departure * std::sqrt(count)) < false_alarms) {
    findings.wrong_size = size;
    findings.wrong_size_at = where;
  }
}

GREYFIT_LAZY InnovationFindings examine_innovations(const FilterProblem& problem,
                                                    const std::vector<Eigen::VectorXd>& unknowns) {
  constexpr double exact_share = 1e-5;  // Of the signal; no sensor is as quiet.
  const Objective& given = problem.given();
  const double observations = given.observations().sum();
  InnovationFindings findings;
  WhitenessTest test;
  Eigen::VectorXd weighted_squares = Eigen::VectorXd::Zero(given.outputs());
  double counted = 0;
  for (Index run = 0; run < given.experiment_count(); ++run) {
    const FilterRecord& record = problem.record(run);
    const Innovations found = problem.innovations(run, as_span(unknowns[run]));
    findings.log_likelihood += found.log_likelihood();
    for (Index output = 0; output < given.outputs(); ++output) {
      std::vector<Index> samples = record.measured_samples(output, record.experiment.samples());
      if (std::ssize(samples) <= problem.model().states) {
        continue;
      }
      // The first predictions say more of the initial prior than of the model.
      samples.erase(samples.begin(), samples.begin() + problem.model().states);
      Eigen::VectorXd series(std::ssize(samples));
      for (Index k = 0; k < series.size(); ++k, ++counted) {
        series[k] = found.standardised(samples[k], output);
        const double square =
            series[k] * series[k] * std::exp(found.log_variance(samples[k], output));
        findings.rmse += square;
        weighted_squares[output] += square * std::pow(record.weight(samples[k], output), 2);
      }
      test.add(series);
      examine_sizes(findings, series, samples, observations,
                    concat("output ", output + 1, " of ", record.label));
      const double unforeseen = std::pow(fit_autoregression(series).innovation_sd, 2) *
                                static_cast<double>(series.size()) / series.squaredNorm();
      if (const double pattern = std::sqrt(1 - unforeseen); pattern > findings.misfit) {
        const FilterValues values = problem.values(run, as_span(unknowns[run]));
        findings.misfit =
            std::max(findings.misfit, pattern * disturbed_share(problem, run, output, values));
      }
    }
  }
  findings.rmse = std::sqrt(findings.rmse / counted);
  findings.white = test.passed();
  findings.correlation = test.strongest();
  const Eigen::VectorXd signal = signal_squares(given);
  findings.exact =
      signal.sum() > 0 && std::sqrt(worst_share(weighted_squares, signal)) < exact_share;
  return findings;
}

/// The log likelihood of a constant for each series, in white noise of the best size.
GREYFIT_LAZY [[nodiscard]] inline double likelihood_of_noise_alone(const Objective& given) {
  const Eigen::VectorXd signal = signal_squares(given);
  double sum = 0;
  for (Index output = 0; output < given.outputs(); ++output) {
    const double count = given.observations()[output];
    if (signal[output] > 0) {
      sum -= count / 2 * (1 + std::log(2 * std::numbers::pi * signal[output] / count));
    }
  }
  for (Index run = 0; run < given.experiment_count(); ++run) {
    const Measurements& data = given.measurements(run);
    for (Index at = 0; at < data.samples * data.outputs; ++at) {
      sum += data.weight(at) > 0 ? std::log(data.weight(at)) : 0;
    }
  }
  return sum;
}

GREYFIT_LAZY void judge_innovations(Estimate& estimate, const FilterProblem& problem,
                                    const InnovationFindings& findings) {
  const auto observations = static_cast<double>(estimate.observations);
  const double unknowns = observations - static_cast<double>(estimate.degrees_of_freedom);
  if (2 * (findings.log_likelihood - likelihood_of_noise_alone(problem.given())) <
      gain_by_chance(unknowns, observations)) {
    Findings()
        .add(common_finding::only_noise, "the fit explains no more than it would of noise alone")
        .amend(estimate);
  }
  if (findings.exact) {
    return;
  }
  if (!findings.white) {
    estimate.warnings.push_back(
        {"correlated_residuals",
         concat("the innovations are not white noise (autocorrelation up to ",
                rounded(findings.correlation, 3),
                "); the error bars allow for that, but they cannot allow for a wrong model")});
    const bool small = findings.misfit <= tolerable_misfit;
    add_finding(estimate, small ? common_finding::misfit : common_finding::large_misfit,
                concat("the innovations have a pattern, of ", rounded(100 * findings.misfit, 2),
                       "% of the motion"),
                "look for a missing term or mode, disturb other states, or give a slow "
                "disturbance a state of its own");
  }
  if (findings.wrong_size != 1) {
    constexpr double gross = 3;  // A filter that is so far off weighs model and data wrongly.
    const std::string what = concat("the innovations of ", findings.wrong_size_at, " are ",
                                    rounded(findings.wrong_size, 2), " times their modelled size");
    estimate.warnings.push_back({"unequal_noise", what});
    add_finding(estimate,
                findings.wrong_size > gross ? common_finding::large_misfit : common_finding::misfit,
                what, "check any noise that was declared, or fit unlike experiments apart");
  }
  if (findings.largest > 0) {
    const std::string what = concat(findings.largest_at, " lies ", rounded(findings.largest, 2),
                                    " sds from its prediction");
    estimate.warnings.push_back({"outliers", what + "; the noise is not normal"});
    add_finding(estimate, common_finding::misfit, what, "give faulty samples a weight of 0");
  }
}

}  // namespace greyfit::detail
