/// @file
/// The bodies of friction/joint_fit.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/drive_fitter.hpp"
#include "greyfit/detail/friction/simulated_fit.hpp"
#include "greyfit/friction/joint_fit.hpp"

namespace greyfit {
namespace detail::driving {

GREYFIT_LAZY [[nodiscard]] inline Solve solve_on(const DriveFitter& fitter,
                                                 const std::vector<FilteredLog>& logs) {
  return [&](const std::vector<Parameter>& parameters, const LeastSquares& options, Start start) {
    return fitter.fit_rows(parameters, logs, Parity::whole, options, start);
  };
}

/// The fit of the kept rows of `logs`, or of all their rows if the law needs the stops.
GREYFIT_LAZY [[nodiscard]] inline JudgedFit fit_filtered(const JointFit& joint, DriveFitter& fitter,
                                                         std::vector<FilteredLog> logs,
                                                         bool may_fit_stops, Start start) {
  // The stops are fitted if that lowers the error over the whole logs by this factor. A smaller
  // gain is not worth the bias from forces that static friction leaves to chance.
  constexpr double worthwhile = 1.5;
  const Solve solve = solve_on(fitter, logs);
  Estimate best = solve(fitter.parameters(), joint.fit, start);
  Eigen::VectorXd bias;
  if (may_fit_stops && best.status != Status::cancelled) {
    const double whole = fitter.errors_of(best).whole;
    const std::vector<FilteredLog> whole_logs = fitter.logs(0);
    // New amplitudes alone show cheaply whether a new search is worth its time.
    if (whole > worthwhile * best.rmse &&
        whole > std::sqrt(worthwhile) *
                    fitter.refit(fitter.started_from(best), solve_on(fitter, whole_logs)).rmse) {
      Estimate all = solve_on(fitter, whole_logs)(fitter.parameters(), joint.fit, Start::unknown);
      if (all.status == Status::cancelled ||
          (all.status == Status::converged && worthwhile * all.rmse < whole)) {
        fitter.note(finding::stops_fitted,
                    concat("a fit without the stops left an error of ", rounded(whole, 3),
                           " over the whole logs, so the stops were fitted too; give a "
                           "stop margin of 0 to start so"));
        bias = (all.values() - best.values()).head(fitter.equations().first_shape());
        best = std::move(all);
        logs = whole_logs;
      }
    }
  }
  JudgedFit result =
      fitter.finish(std::move(best), solve, logs, [&](Estimate& estimate, Findings& findings) {
        fitter.challenge_rows(estimate, findings, logs, Parity::whole);
        widen_by(estimate, bias);
      });
  result.estimate.method = "joint fit";
  return result;
}

/// Whether the kept rows hold enough of the logs' acceleration to stand for it. A step has nearly
/// all of its own next to a stop, or to the start of the log.
GREYFIT_LAZY [[nodiscard]] inline bool rows_hold_acceleration(
    const std::vector<FilteredLog>& logs) {
  constexpr double enough = 0.4;  // Of the squares.
  double kept = 0;
  double all = 0;
  for (const FilteredLog& log : logs) {
    const RowFilter& filter = log.filter();
    const Eigen::MatrixXd smooth = filter.smooth(log.motion().acceleration);
    const double noise = std::pow(log.motion().acceleration_noise, 2);
    all += smooth.squaredNorm() - noise * static_cast<double>(smooth.size());
    kept +=
        (filter.pick(smooth).cwiseProduct(log.kept()).squaredNorm() - noise * log.kept().sum()) *
        (filter.instant(1) - filter.instant(0));
  }
  return kept >= enough * all;
}

/// Whether a fit is poor in a way that comes of filtering.
[[nodiscard]] inline bool filters_fail(const Findings& findings) {
  // In a narrow band a simulation would tell the mass from a load by the noise alone. A compliant
  // load makes any band look narrow.
  const bool narrow = findings.has(finding::hidden_load) ||
                      (findings.has(finding::narrow_band) && !findings.has(finding::compliance));
  return !narrow &&
         (findings.has(finding::noisy_acceleration) || findings.has(finding::few_values) ||
          findings.has(finding::unexcited) || findings.has(finding::undetermined));
}

/// Whether one fit is sound, misses nothing that another has, and knows better what it is for.
GREYFIT_LAZY [[nodiscard]] inline bool serves_better(const JudgedFit& one, const JudgedFit& other,
                                                     const Mechanism& mechanism) {
  // A load that leaves a pattern may only stand in for the true one.
  const bool guesses = one.estimate.parameters.size() > other.estimate.parameters.size() &&
                       one.findings.has(finding::correlated);
  return one.estimate.verdict != Verdict::unreliable && !guesses &&
         one.rmse_whole < far_worse * other.rmse_whole &&
         (other.estimate.verdict == Verdict::unreliable || std::ranges::all_of(
                                                               mechanism.essential,
                                                               [&](const std::string& name) {
                                                                 return one.estimate[name].sd <
                                                                        other.estimate[name].sd;
                                                               }));
}

GREYFIT_LAZY [[nodiscard]] inline JudgedFit fit_jointly(const JointFit& joint,
                                                        const Problem<DriveModel>& problem,
                                                        const LogInspection& inspection) {
  DriveFitter fitter(problem, inspection, joint.fit);
  const std::vector<FilteredLog> logs = fitter.logs(joint.stop_margin);
  double kept = 0;
  for (const FilteredLog& log : logs) {
    kept += log.kept().sum();
  }
  // A cutoff that the user gives asks for the filtered fit.
  const bool may_simulate = SimulatedStretches::suits(problem.model()) &&
                            problem.model().options().filters.force_cutoff_hz == 0;
  const auto simulated = [&] { return SimulatedFit(problem, inspection, joint.fit).run(); };
  const bool rows_lost =
      may_simulate && (kept <= 2 * static_cast<double>(fitter.parameters().size()) ||
                       !rows_hold_acceleration(logs));
  if (rows_lost) {
    if (std::optional<JudgedFit> result = simulated()) {
      return *std::move(result);
    }
  }
  JudgedFit filtered =
      fit_filtered(joint, fitter, logs,
                   joint.fit_stops_if_needed && joint.stop_margin != 0 && inspection.wiring.empty(),
                   Start::unknown);
  if (may_simulate && !rows_lost && filtered.estimate.status != Status::cancelled &&
      filters_fail(filtered.findings)) {
    if (std::optional<JudgedFit> result = simulated();
        result && serves_better(*result, filtered, problem.model().mechanism())) {
      return *std::move(result);
    }
  }
  return filtered;
}

}  // namespace detail::driving

GREYFIT_LAZY DriveFit JointFit::identify(const Problem<DriveModel>& problem,
                                         const LogInspection& inspection) const {
  return detail::driving::fit_jointly(*this, problem, inspection);
}

GREYFIT_LAZY DriveFit JointFit::identify(const Problem<DriveModel>& problem) const {
  return identify(problem, inspect_logs(problem));
}

GREYFIT_LAZY Estimate JointFit::estimate(const Problem<DriveModel>& problem) const {
  return identify(problem).estimate;
}

}  // namespace greyfit
