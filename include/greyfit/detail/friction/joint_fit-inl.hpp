/// @file
/// The bodies of friction/joint_fit.hpp.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/drive_fitter.hpp"
#include "greyfit/friction/joint_fit.hpp"

namespace greyfit {

GREYFIT_INLINE DriveFit JointFit::identify(const Problem<DriveModel>& problem,
                                           const LogInspection& inspection) const {
  namespace driving = detail::driving;
  // The stops are fitted if that lowers the error over the whole logs by this factor. A smaller
  // gain is not worth the bias from forces that static friction leaves to chance.
  constexpr double worthwhile = 1.5;
  driving::DriveFitter fitter(problem, inspection, fit);
  const auto whole_logs = driving::filtered_logs(problem.model(), problem.experiments());
  std::vector<driving::FilteredLog> logs = whole_logs;
  for (driving::FilteredLog& log : logs) {
    log.leave_out_stops(stop_margin);
  }
  const auto solve_on = [&fitter](const std::vector<driving::FilteredLog>& rows) -> driving::Solve {
    return [&fitter, &rows](const std::vector<Parameter>& parameters, const LeastSquares& options,
                            driving::Start start) {
      return fitter.fit_rows(parameters, rows, driving::Parity::whole, options, start);
    };
  };
  const driving::Solve solve = solve_on(logs);
  Estimate best = solve(fitter.parameters(), fit, driving::Start::unknown);
  std::vector<Warning> notes;
  if (fit_stops_if_needed && stop_margin != 0 && best.status != Status::cancelled &&
      inspection.wiring.empty()) {
    const double whole = fitter.errors_of(best).whole;
    // New amplitudes alone show cheaply whether a new search is worth its time.
    if (whole > worthwhile * best.rmse &&
        whole > std::sqrt(worthwhile) * fitter.refit(best, solve_on(whole_logs)).rmse) {
      Estimate all = solve_on(whole_logs)(fitter.parameters(), fit, driving::Start::unknown);
      if (all.status == Status::cancelled ||
          (all.status == Status::converged && worthwhile * all.rmse < whole)) {
        notes.push_back(
            {"stops_fitted",
             detail::concat("a fit without the stops left an error of ", detail::rounded(whole, 3),
                            " over the whole logs, so the stops were fitted too; give a "
                            "stop margin of 0 to start so")});
        best = std::move(all);
        logs = whole_logs;
      }
    }
  }
  DriveFit result = fitter.finish(std::move(best), solve, logs, std::move(notes));
  result.estimate.method = "joint fit";
  return result;
}

GREYFIT_INLINE DriveFit JointFit::identify(const Problem<DriveModel>& problem) const {
  return identify(problem, inspect_logs(problem));
}

GREYFIT_INLINE Estimate JointFit::estimate(const Problem<DriveModel>& problem) const {
  return identify(problem).estimate;
}

}  // namespace greyfit
