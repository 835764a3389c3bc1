/// @file
/// What a prediction-error fit returns.
#pragma once

#include "greyfit/core/estimate.hpp"

namespace greyfit {

/// The result of PredictionError. Its parameters are the problem's, and after them
/// `process_noise_1` for state 1 and so on, `measurement_noise_1` for output 1 and so on, and a
/// fixed `feedthrough_OUTPUT_STATE` for each Disturbance::read_by. Its `rmse` is that of the
/// predictions one sample ahead.
struct FilterEstimate : Estimate {
  /// The most that the filter took in any experiment; Integration::steps_per_sample overrides it.
  Index steps_per_sample = 0;
};

}  // namespace greyfit
