// Runs the estimator that the flags and the model ask for.
#pragma once

#include <span>

#include "greyfit/estimate/least_squares.hpp"
#include "results.hpp"

namespace fit {

inline std::span<const greyfit::Parameter> states_of(const greyfit::TextModel& model) {
  return std::span(model.parameters()).last(model.states());
}

greyfit::LeastSquares descent_options(const support::Program& program, const Options& options);

// With --complete, the problem gets the terms that it lacked.
Result estimate(const support::Program& program, const Options& options, TextProblem& problem);

}  // namespace fit
