/// @file
/// Inertia and friction together, from logs of any motion.
///
/// Forces and model go through the same zero-phase filter and are fitted by least
/// squares, with each drive weighted by its own noise. The model's FrictionLaw makes the
/// method: `coulomb_viscous` is the traditional one (TM), and `dahl` the one to start with.
#pragma once

#include <vector>

#include "greyfit/detail/friction/filtered_problem.hpp"

namespace greyfit {

/// An Estimator for a DriveModel. It needs no starting values, and keeps to fixed values,
/// bounds and priors. Its `rmse` is that of the filtered forces that it fitted. It adds the
/// warning `unphysical` to those of LeastSquares.
struct JointFit {
  /// s; left out on each side of an instant at which all drives stand still, where static
  /// friction can take any value. It is halved until three quarters of the squared
  /// acceleration is kept. 0 keeps every sample.
  double stop_margin = 0.5;

  LeastSquares fit{.tolerance = 1e-3};  ///< For the friction's shapes.

  /// Fits the free parameters.
  /// @throws InvalidArgument if a log shows no motion, or too little of it is left.
  [[nodiscard]] Estimate estimate(const Problem<DriveModel>& problem) const {
    const DriveModel& model = problem.model();
    std::vector<detail::FilteredLog> logs;
    for (const Experiment& log : problem.experiments()) {
      logs.emplace_back(log, model.process(log), 0.5 * static_cast<double>(log.samples() - 1),
                        stop_margin);
    }
    Estimate result = detail::fit_filtered(problem.parameters(), model.equations_, logs,
                                           detail::Parity::whole, fit);
    result.method = "joint fit";
    detail::review_drive_fit(result, *model.mechanism_, logs);
    return result;
  }
};

}  // namespace greyfit
