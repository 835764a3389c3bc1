/// @file
/// What an estimator sees of an experiment, whatever the model's type.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "greyfit/core/types.hpp"

namespace greyfit {

/// One experiment's outputs as real numbers: output after output, and within a complex one real
/// and imaginary parts in turn. Objective::residuals() and prediction() have the same order.
struct Measurements {
  std::span<const double> values;   ///< Valid as long as any copy of the problem lives.
  std::span<const double> weights;  ///< One for each position(), or none.
  Index samples = 0;                ///< Of each output.
  Index outputs = 0;                ///< How many there are.
  Index parts = 1;                  ///< Real numbers in a value: 2 if it is complex.
  bool ordered = false;  ///< The samples run along an axis, so neighbours may be correlated.
  std::string label;     ///< The experiment's name or number, for messages.
  std::vector<double> noise_factors{};  ///< Each output's noise over that of the problem, or none.

  /// See Objective::set_noise_factors().
  [[nodiscard]] double noise_factor(Index output) const {
    return noise_factors.empty() ? 1 : noise_factors[output];
  }

  /// Where a sample of an output stands; it starts at `values[position * parts]`.
  [[nodiscard]] Index position(Index sample, Index output) const {
    return output * samples + sample;
  }

  /// The factor on the residual at a position, with the noise factor; 0 if the value is missing.
  [[nodiscard]] double weight(Index at) const {
    if (std::isnan(values[at * parts]) || std::isnan(values[at * parts + parts - 1])) {
      return 0;
    }
    const double given = weights.empty() ? 1 : weights[at];
    return noise_factors.empty() ? given : given / noise_factors[at < samples ? 0 : at / samples];
  }
};

}  // namespace greyfit
