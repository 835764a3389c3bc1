/// @file
/// The calibrations of beam/batch_calibration.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/analysis/draws.hpp"
#include "greyfit/beam/batch_calibration.hpp"
#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/detail/numeric/median.hpp"
#include "greyfit/estimate/hierarchical.hpp"
#include "greyfit/estimate/metropolis.hpp"
#include "greyfit/signal/resonance.hpp"

namespace greyfit {
namespace detail {
namespace batch_finding {

inline constexpr FindingKind pooled{
    "", Verdict::approximate, "to predict a new specimen, use the method 'hierarchical'", true};
inline constexpr FindingKind poor_fit{
    "poor_fit", Verdict::approximate,
    "check the geometry, the bounds, and the unit of the responses"};
inline constexpr FindingKind flipped{
    "flipped_sign", Verdict::unreliable,
    "check the wiring and the convention: a lag has a negative phase", true};
inline constexpr FindingKind narrow_band{"poor_coverage", Verdict::approximate};
inline constexpr FindingKind useless_band{"poor_coverage", Verdict::unreliable};

}  // namespace batch_finding

GREYFIT_LAZY [[nodiscard]] inline std::vector<Objective> specimen_problems(
    const BeamModel& model, const std::vector<BeamSpecimen>& specimens, Residual residual) {
  std::vector<Objective> problems;
  for (const BeamSpecimen& specimen : specimens) {
    problems.push_back(Problem{model, specimen.lines()});
    problems.back().set_residual(residual);
  }
  return problems;
}

/// With one specimen there is no spread to find, only that specimen's error bars.
GREYFIT_LAZY [[nodiscard]] inline Population lone_specimen(const Objective& problem,
                                                           std::uint64_t seed) {
  Population population;
  Estimate& fit = population;
  fit = LeastSquares{}.estimate(problem);
  population.specimens = {fit};
  population.specimen_values = fit.values().transpose();
  if (fit.covariance.allFinite()) {
    population.draws = draw_parameters(problem.parameters(), fit, SeparateFits{}.draws, seed);
  }
  fit.warnings.push_back({"few_specimens",
                          "one specimen shows nothing of the spread between specimens, so these "
                          "error bars hold for this one alone"});
  return population;
}

/// The features of every curve that has a peak.
struct FeatureTable {
  std::map<double, std::vector<std::array<double, 3>>> by_load;
  Eigen::VectorXd sd = Eigen::VectorXd::Zero(3);  // The root mean square over the curves.
  std::vector<Warning> warnings;

  GREYFIT_LAZY explicit FeatureTable(const std::vector<BeamSpecimen>& specimens) {
    std::vector<std::string> failures;
    double count = 0;
    for (const BeamSpecimen& specimen : specimens) {
      for (const auto& [load, response] : specimen.curves) {
        try {
          const FrfFeatures features = frf_features(response);
          by_load[load].push_back(features.values);
          for (Index k = 0; k < 3; ++k) {
            sd[k] += features.sd[k] * features.sd[k];
          }
          ++count;
        } catch (const EvaluationError& error) {
          failures.emplace_back(error.what());
        }
      }
    }
    if (count == 0) {
      fail(failures.front(), ", or use another method than 'pooled'");
    }
    if (!failures.empty()) {
      warnings.push_back({"no_peak", concat(failures.size(), " curves are left out; the first: ",
                                            failures.front())});
    }
    for (double& value : sd) {
      value = std::sqrt(value / count);
    }
  }

  // A sum of squares over n specimens is n times the square about their mean, plus a constant.
  GREYFIT_LAZY [[nodiscard]] Experiment means() const {
    const Index loads = std::ssize(by_load);
    Experiment means{.axis = Eigen::VectorXd(loads),
                     .outputs = Eigen::MatrixXd::Zero(loads, 3),
                     .weights = Eigen::MatrixXd(loads, 3)};
    Index row = 0;
    for (const auto& [load, all] : by_load) {
      const auto count = static_cast<double>(all.size());
      for (Index k = 0; k < 3; ++k) {
        for (const std::array<double, 3>& features : all) {
          means.outputs(row, k) += features[k] / count;
        }
        means.weights(row, k) = std::sqrt(count);
      }
      means.axis[row++] = load;
    }
    return means;
  }
};

/// The paper's Algorithm 1. Its start and its proposal come from a `pilot`, and short trials scale
/// that to the acceptance which the paper reports.
GREYFIT_LAZY [[nodiscard]] inline Posterior plain_chain(const BatchCalibration& options,
                                                        Objective problem, const Posterior& pilot) {
  constexpr double reported_acceptance = 0.27;
  constexpr int trials = 8;
  constexpr Index trial_draws = 1000;
  if (pilot.status == Status::cancelled) {
    return pilot;
  }
  const std::vector<Index> free = problem.free_parameters();
  Metropolis chain{.draws = trial_draws,
                   .chains = 1,
                   .proposal = pilot.covariance(free, free),
                   .fit = {.check_residuals = false},
                   .seed = options.seed};
  problem.set_values(pilot.draws.row(pilot.draws.rows() - 1));
  for (int trial = 0; trial < trials; ++trial) {
    chain.proposal *=
        std::clamp(chain.estimate(problem).acceptance_rate / reported_acceptance, 0.1, 10.0);
  }
  chain.draws = options.draws;
  chain.progress = options.progress;
  return chain.estimate(problem);
}

/// The paper's eq. 10, with its minus sign restored.
GREYFIT_LAZY [[nodiscard]] inline Population pooled_posterior(
    const BatchCalibration& options, const BeamModel& model,
    const std::vector<BeamSpecimen>& specimens) {
  constexpr Index chains = 4;
  const FeatureTable table(specimens);
  Problem problem{BeamFeatureModel{model}, table.means()};
  problem.set_noise(options.feature_sd.size() > 0 ? options.feature_sd : table.sd);
  Population population;
  Posterior& posterior = population;
  posterior = Metropolis{.draws = (options.draws + chains - 1) / chains,
                         .chains = chains,
                         .fit = {.check_residuals = false},
                         .seed = options.seed,
                         .executor = options.executor,
                         .progress = options.progress}
                  .estimate(problem);
  if (options.method == BatchCalibration::Method::pooled_paper) {
    posterior = plain_chain(options, problem, posterior);
  }
  posterior.warnings.insert(posterior.warnings.end(), table.warnings.begin(), table.warnings.end());
  // The features have three units, so give the misfit of the responses, as the other methods do.
  double squares = 0;
  double count = 0;
  for (const Objective& one : specimen_problems(model, specimens, Residual::difference)) {
    const Eigen::VectorXd residuals = one.residuals(posterior.values(), 0);
    squares += residuals.squaredNorm();
    count += static_cast<double>(residuals.size());
  }
  posterior.rmse = std::sqrt(squares / count);
  posterior.degrees_of_freedom += std::lround(count) - posterior.observations;
  posterior.observations = std::lround(count);
  return population;
}

/// Finds whether fits of log residuals miss the curves by far more than their roughness.
GREYFIT_LAZY inline void find_misfit(const Population& population,
                                     const std::vector<BeamSpecimen>& specimens,
                                     Findings& findings) {
  constexpr double harmless = 0.02;  // A misfit that leaves the values right to a few percent.
  constexpr double far_more = 3;
  std::vector<std::size_t> poor;
  for (std::size_t i = 0; i < population.specimens.size(); ++i) {
    if (population.specimens[i].noise_sd[0] > harmless + far_more * specimens[i].relative_noise()) {
      poor.push_back(i);
    }
  }
  if (!poor.empty()) {
    findings.add(batch_finding::poor_fit,
                 concat("the model misses ", poor.size(), " of ", specimens.size(),
                        " specimens by far more than their noise, such as specimen ",
                        specimens[poor[0]].name));
  }
}

/// What is wrong with the sign of a specimen's curves; empty if nothing is. The sign of the static
/// gain and that of the damping do not depend on just where the model has its peak.
GREYFIT_LAZY [[nodiscard]] inline std::string sign_fault(const BeamModel& model,
                                                         const Eigen::VectorXd& values,
                                                         const BeamSpecimen& specimen) {
  const ComplexExperiment lines = specimen.lines();
  const Eigen::ArrayXcd predicted = predict(model, values, lines);
  const Eigen::ArrayXcd measured = lines.outputs;
  const bool in_phase = (predicted.real().sign() * measured.real().sign()).sum() >= 0;
  const bool lags = predicted.imag().sum() * measured.imag().sum() >= 0;
  if (in_phase) {
    return lags ? ""
                : "the sign of the phase is flipped: it is the conjugate of the model's response";
  }
  return lags ? "the sign of the real part is flipped" : "the sign of the response is flipped";
}

GREYFIT_LAZY inline void find_flipped_sign(const Population& population, const BeamModel& model,
                                           const std::vector<BeamSpecimen>& specimens,
                                           Findings& findings) {
  for (Index i = 0; i < std::ssize(specimens); ++i) {
    // A fit of a flipped curve ends anywhere, so the sign is that of the nominal beam.
    const std::string fault = sign_fault(model, values_of(model.parameters()), specimens[i]);
    const bool fits =
        i < std::ssize(population.specimens) && population.specimens[i].verdict == Verdict::good;
    if (!fault.empty() && !fits) {
      findings.add(batch_finding::flipped, concat("in specimen ", specimens[i].name, " ", fault));
      return;
    }
  }
}

}  // namespace detail

GREYFIT_INLINE ComplexExperiment BeamSpecimen::lines() const {
  Index rows = 0;
  for (const BeamCurve& curve : curves) {
    detail::require(curve.response.values.size() == curve.response.frequency_hz.size(), "specimen ",
                    name, " needs a value for each frequency at ", curve.load, " N");
    rows += curve.response.values.size();
  }
  ComplexExperiment all{.axis = Eigen::VectorXd(rows),
                        .inputs = Eigen::MatrixXd(rows, 1),
                        .outputs = Eigen::MatrixXcd(rows, 1),
                        .name = "specimen " + name};
  Index row = 0;
  for (const auto& [load, response] : curves) {
    for (Index line = 0; line < response.values.size(); ++line, ++row) {
      all.axis[row] = response.frequency_hz[line];
      all.inputs(row) = load;
      all.outputs(row) = response.values[line];
    }
  }
  return all;
}

GREYFIT_LAZY double BeamSpecimen::relative_noise() const {
  constexpr double median_of_normal = 0.6745;  // Of the size of a standard normal value.
  std::vector<double> bends;
  for (const BeamCurve& curve : curves) {
    const Eigen::VectorXcd& h = curve.response.values;
    for (Index i = 1; i + 1 < h.size(); ++i) {
      bends.push_back(std::abs(std::log(std::abs(h[i - 1] * h[i + 1]) / std::norm(h[i]))));
    }
  }
  return bends.empty()
             ? 0
             : detail::middle_value(detail::as_vector(bends)) / (median_of_normal * std::sqrt(6.0));
}

GREYFIT_LAZY Population BatchCalibration::estimate(
    const BeamModel& model, const std::vector<BeamSpecimen>& specimens) const {
  constexpr Index least_sweeps = 2000;
  constexpr Index draws_for_a_sweep = 25;  // A sweep moves every specimen.
  detail::require(!specimens.empty(), "a calibration needs at least one specimen");
  detail::require(model.outputs() == 1,
                  "a batch is calibrated from one response, but the beam has ", model.outputs());
  detail::require(draws > 0, "the number of draws must be positive, not ", draws);
  const bool as_printed = method == Method::forward_paper;
  const std::vector<Objective> problems = detail::specimen_problems(
      model, specimens, as_printed ? Residual::difference : Residual::log_ratio);
  Population population;
  detail::Findings findings;
  if (is_pooled()) {
    population = detail::pooled_posterior(*this, model, specimens);
    if (specimens.size() > 1) {
      findings.add(detail::batch_finding::pooled,
                   "one posterior describes the mean specimen, and not the spread between them");
    }
  } else if (method == Method::hierarchical) {
    population = Hierarchical{.draws = std::max(least_sweeps, draws / draws_for_a_sweep),
                              .seed = seed,
                              .executor = executor,
                              .progress = progress}
                     .estimate(problems);
  } else if (problems.size() == 1) {
    population = detail::lone_specimen(problems.front(), seed);
  } else {
    population =
        SeparateFits{
            .independent = as_printed, .seed = seed, .executor = executor, .progress = progress}
            .estimate(problems);
  }
  if (!as_printed) {
    detail::find_misfit(population, specimens, findings);
  }
  detail::find_flipped_sign(population, model, specimens, findings);
  findings.amend(population);
  return population;
}

GREYFIT_INLINE void BatchCalibration::judge(const BandCoverage& coverage,
                                            Estimate& estimate) const {
  if (coverage.fails()) {
    detail::Findings()
        .add(coverage.with_noise < 0.5 ? detail::batch_finding::useless_band
                                       : detail::batch_finding::narrow_band,
             detail::concat("the 95% band fails to cover: it holds only ",
                            detail::rounded(100 * coverage.with_noise, 2),
                            "% of the magnitudes of specimens that it has not seen"),
             is_pooled()
                 ? "it describes the mean specimen alone, so predict with the method 'hierarchical'"
                 : "measure more specimens before predicting with it")
        .amend(estimate);
  }
}

}  // namespace greyfit
