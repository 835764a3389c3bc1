/// @file
/// Whether Markov chains have mixed, and how many independent draws they are worth, after
/// Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021), "Rank-normalization, folding, and
/// localization: an improved R-hat for assessing convergence of MCMC".
#pragma once

#include "greyfit/core/error.hpp"
#include "greyfit/core/posterior.hpp"

namespace greyfit {

/// The diagnostics of one quantity. Chains that never move, or have fewer than 4 draws, get an
/// infinite R-hat and no effective samples.
struct ChainDiagnostics {
  double r_hat = infinity;  ///< Rank-normalised split R-hat: the worse of bulk and folded.
  double bulk_ess = 0;      ///< Effective sample size of the rank-normalised draws.
  double tail_ess = 0;      ///< The lesser of those of the 5% and the 95% quantile.

  /// Whether R-hat is under 1.01 and both effective sample sizes reach 400.
  [[nodiscard]] bool converged() const;
};

/// Diagnoses any quantity, such as a function of the parameters.
/// @param chains A column for each chain and a row for each draw.
/// @throws InvalidArgument if there is no chain.
GREYFIT_LAZY [[nodiscard]] ChainDiagnostics diagnose_chains(const Eigen::MatrixXd& chains);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/sampling/chain_diagnostics-inl.hpp"
#endif
