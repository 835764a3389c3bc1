/// @file
/// The way to a problem's evaluator, for the code that simulates it in parts.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "greyfit/estimate/objective.hpp"

namespace greyfit::detail {

/// A problem with another evaluator of the same measurements.
class Rerouted : public Objective {
 public:
  Rerouted(const Objective& problem, std::shared_ptr<const Evaluator> evaluator)
      : Objective(problem, std::move(evaluator)) {}

  /// A new problem, of any measurements.
  GREYFIT_LAZY Rerouted(const std::vector<Parameter>& of_model,
                        std::shared_ptr<const Evaluator> evaluator)
      : Objective(of_model, std::move(evaluator)) {}

  using Objective::evaluator_of;
  using Objective::layout_of;
};

}  // namespace greyfit::detail
