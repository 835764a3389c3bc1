/// @file
/// The problem, the options and the count of iterations that all steps of an OscillatorFit share.
#pragma once

#include <algorithm>
#include <vector>

#include "greyfit/detail/oscillator/starting_values.hpp"

namespace greyfit::detail {

struct FitTask {
  static constexpr Index usual_patience = 40;  ///< Iterations of a trial fit.

  const OscillatorProblem& given;
  LeastSquares options;
  Index iterations = 0;
  bool cancelled = false;

  GREYFIT_LAZY [[nodiscard]] const std::vector<Experiment>& records() const {
    return given.experiments();
  }
  GREYFIT_LAZY [[nodiscard]] const Oscillator& oscillator() const { return given.model().system(); }

  /// For a fit that need only be within a fraction of an sd.
  [[nodiscard]] LeastSquares trial_options(Index patience = usual_patience) const {
    LeastSquares trial = options;
    trial.tolerance = 0.2;
    trial.max_iterations = cancelled ? 0 : std::min(patience, options.max_iterations);
    trial.starts = 1;
    trial.check_residuals = trial.challenge = false;
    return trial;
  }

  Estimate counted(Estimate fit) {
    iterations += fit.iterations;
    cancelled = cancelled || fit.status == Status::cancelled;
    return fit;
  }
};

}  // namespace greyfit::detail
