/// @file
/// Populations: specimens of one design, each with its own parameter values.
///
///     std::vector<Objective> specimens;
///     for (const Experiment& run : runs) specimens.push_back(Problem{model, run});
///     const Population population = SeparateFits{}.estimate(specimens);
///
/// Pooling all specimens in one Problem answers another question: it finds the mean specimen, with
/// error bars that shrink as specimens are added, and so predicts none of them.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <vector>

#include "greyfit/core/batch.hpp"
#include "greyfit/core/concepts.hpp"
#include "greyfit/core/population.hpp"
#include "greyfit/core/posterior.hpp"
#include "greyfit/estimate/chain_diagnostics.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit {

/// Fits each specimen by itself, and a normal to the results. The spread includes the error of the
/// fits, so it is too wide where that is not small; Hierarchical takes it out. There are no Markov
/// chains: the draws are independent, and R-hat and the effective sample sizes are NaN.
struct SeparateFits {
  bool independent = false;  ///< Ignores the correlations between parameters.
  Index draws = 4000;        ///< New specimens to draw.
  // With braces, g++ 12 at -O3 gives users a false warning of an uninitialised member.
  LeastSquares fit = LeastSquares();  ///< Fits each specimen.
  std::uint64_t seed = 0;             ///< For the draws.
  AnyExecutor executor{};             ///< Shares out the specimens.
  ProgressCallback progress{};        ///< Counts specimens. Cancelling keeps those fitted so far.

  /// It has converged if every fit has; the fits' warnings are counted by code.
  /// @throws InvalidArgument for under two specimens or ones whose parameters differ, and whatever
  /// a fit throws, with the specimen's number.
  GREYFIT_LAZY [[nodiscard]] Population estimate(const std::vector<Objective>& specimens) const;

  /// The same with another estimator in place of `fit`, such as OutputError or JointFit.
  /// @throws InvalidArgument also if `fit` is set, or a result lacks a parameter of the model.
  template <std::derived_from<Objective> P, Estimator<P> E>
  [[nodiscard]] Population estimate(const std::vector<P>& specimens, const E& estimator) const {
    return estimate_by({specimens.begin(), specimens.end()}, [&](Index specimen) -> Estimate {
      return estimator.estimate(specimens[specimen]);
    });
  }

 private:
  GREYFIT_LAZY [[nodiscard]] Population estimate_by(
      const std::vector<Objective>& specimens, const std::function<Estimate(Index)>& other) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/sampling/population-inl.hpp"
#endif
