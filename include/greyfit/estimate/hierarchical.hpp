/// @file
/// A population whose specimens are drawn from N(mean, S), with the mean and S inferred.
///
///     const Population population = Hierarchical{.seed = 1}.estimate(specimens);
///
/// Unlike SeparateFits, it tells the spread between specimens from the error of measuring them, and
/// allows for how few there are. The parameters' bounds and priors apply to the mean; S has a
/// half-t prior on each sd and a uniform one on each correlation.
///
/// Three things are approximate:
///
/// - Each specimen's model is linearised: at its fit, and then twice at its posterior mean. This is
///   exact for a linear model, and good if the model is nearly linear over a specimen's error bars.
/// - Each specimen's noise is taken from its fit, widened if the residuals are correlated.
/// - Only the mean and new specimens are held within the bounds, not the measured specimens.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <vector>

#include "greyfit/core/concepts.hpp"
#include "greyfit/estimate/population.hpp"

namespace greyfit {

/// The hierarchical estimator. R-hat and the effective sample sizes of a parameter are the worst of
/// those of its population mean and sd, and `specimen_values` are posterior means. Chains that have
/// not converged are run again, at most twice, with 3 and then 9 sweeps for each draw.
struct Hierarchical {
  Index draws = 2000;           ///< New specimens from each chain.
  Index warmup = 300;           ///< Sweeps of each chain before the first draw.
  Index chains = 4;             ///< R-hat needs several to be of much use.
  LeastSquares fit{};           ///< Fits each specimen first.
  std::uint64_t seed = 0;       ///< With the other options, it determines the draws.
  AnyExecutor executor{};       ///< Shares out the specimens, then the chains.
  ProgressCallback progress{};  ///< Counts specimens, then draws.

  /// It has converged if the chains and every fit have. If cancelled before the first draw, it
  /// returns the moments of the fits so far.
  /// @throws InvalidArgument for bad options or a specimen whose noise cannot be estimated, and
  /// whatever SeparateFits throws.
  GREYFIT_LAZY [[nodiscard]] Population estimate(const std::vector<Objective>& specimens) const;

  /// The same with another estimator in place of `fit`, such as OutputError or JointFit. A
  /// specimen's likelihood is then the normal with its fit's values and covariance, and the fit is
  /// made without the priors, which apply to the mean.
  /// @throws InvalidArgument also if `fit` is set, or a result lacks a parameter of the model.
  template <std::derived_from<Objective> P, Estimator<P> E>
  [[nodiscard]] Population estimate(std::vector<P> specimens, const E& estimator) const {
    const std::vector<Objective> given(specimens.begin(), specimens.end());
    for (Objective& specimen : specimens) {
      for (Parameter& parameter : specimen.mutable_parameters()) {
        if (!parameter.per_experiment) {
          parameter.prior = {};
        }
      }
    }
    return estimate_by(
        given, [&](Index specimen) -> Estimate { return estimator.estimate(specimens[specimen]); });
  }

 private:
  GREYFIT_LAZY [[nodiscard]] Population estimate_by(
      const std::vector<Objective>& specimens, const std::function<Estimate(Index)>& other) const;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/sampling/hierarchical-inl.hpp"
#endif
