/// @file
/// Adds to a model file the terms that its data call for.
///
///     Problem problem{read_model("motor.txt"), run};
///     const Estimate fit = complete(problem);
///     for (const std::string& line : problem.model().lines()) std::cout << line << '\n';
#pragma once

#include "greyfit/equations/text_model.hpp"
#include "greyfit/estimate/system_fit.hpp"

namespace greyfit {

/// Fits the problem, adds the first of Estimate::suggestions that pays, and fits again, for as
/// long as there is one and up to four times. `problem` gets the completed model, and the estimate
/// an `added_term` warning for each. A candidate of your own must be named in the syntax of model
/// files.
/// @throws Error as SystemFit::estimate() and TextModel::with_term() do.
GREYFIT_LAZY [[nodiscard]] Estimate complete(Problem<TextModel>& problem,
                                             const SystemFit& estimator = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/equations/completion-inl.hpp"
#endif
