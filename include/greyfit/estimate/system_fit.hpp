/// @file
/// The estimator for a system's equations and its records as they came.
///
///     const Estimate fit = SystemFit{}.estimate(Problem{OdeModel{Duffing{}}, run});
///
/// It searches for starts, fits by least squares, and then allows for what the sensors and the
/// drive did: see Repair. A disturbance takes it over to PredictionError. It never changes the
/// equations, but suggests a term that they lack.
#pragma once

#include <functional>
#include <vector>

#include "greyfit/detail/filter/dynamics.hpp"
#include "greyfit/estimate/candidate_term.hpp"
#include "greyfit/estimate/disturbance.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit {

/// The estimate has the problem's parameters, and after them those of its repairs, such as
/// `output_1.delay`; as_fitted() gives the problem that they belong to. Each repair is also a
/// warning. Further warnings are `missing_term`, `second_solution` and those of LeastSquares.
struct SystemFit {
  LeastSquares fit{};                  ///< The options of each descent, and the seed of the search.
  std::vector<CandidateTerm> terms{};  ///< Tried beside powers and products of states and inputs.

  /// Where process noise is known to enter. The fit is then one by PredictionError in any case.
  std::vector<Disturbance> disturbances{};

  /// Fits the free parameters of an OdeModel or a TextModel, whose values are only hints.
  /// @throws Error as LeastSquares::estimate() does, or with `disturbances` PredictionError.
  template <detail::Filterable M>
  [[nodiscard]] Estimate estimate(const Problem<M>& problem) const {
    return estimate(problem, [&] { return detail::erase_type(problem.model()); });
  }

 private:
  GREYFIT_LAZY [[nodiscard]] Estimate estimate(
      const Objective& objective, const std::function<detail::ErasedOdeModel()>& erased) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/search/system_fit-inl.hpp"
#endif
