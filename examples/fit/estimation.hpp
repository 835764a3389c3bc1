// Runs the estimator that the flags and the model ask for.
#pragma once

#include <span>

#include "results.hpp"

namespace fit {

inline std::span<const greyfit::Parameter> states_of(const greyfit::TextModel& model) {
  return std::span(model.parameters()).last(model.states());
}

Result estimate(const support::Program& program, const Options& options,
                const TextProblem& problem);

}  // namespace fit
