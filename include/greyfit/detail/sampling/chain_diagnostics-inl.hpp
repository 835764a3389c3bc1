/// @file
/// The bodies of estimate/chain_diagnostics.hpp.
#pragma once

#include "greyfit/detail/sampling/draw_statistics.hpp"
#include "greyfit/estimate/chain_diagnostics.hpp"

namespace greyfit {

GREYFIT_INLINE bool ChainDiagnostics::converged() const {
  return r_hat < 1.01 && bulk_ess >= 400 && tail_ess >= 400;
}

GREYFIT_LAZY ChainDiagnostics diagnose_chains(const Eigen::MatrixXd& chains) {
  detail::require(chains.cols() > 0, "there is no chain to diagnose");
  return detail::ChainDiagnoser{}(chains);
}

}  // namespace greyfit
