/// @file
/// The moments and diagnostics of a sampler's draws, and what they make of its status and verdict.
#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/posterior.hpp"

namespace greyfit {

struct ChainDiagnostics;

namespace detail {

/// Fewer draws could hardly hold the 400 effective ones that convergence needs, however thinned.
inline constexpr Index draws_worth_retrying = 1000;

/// Each chain, a column, becomes two; the middle draw of an odd length is left out.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd split_chains(
    const Eigen::Ref<const Eigen::MatrixXd>& chains);

/// The effective sample size for the mean of two or more chains, by Geyer's initial monotone
/// sequence.
GREYFIT_LAZY [[nodiscard]] double effective_size(const Eigen::MatrixXd& chains);

/// Diagnoses quantities with the same number of draws, which share their normal scores.
class ChainDiagnoser {
 public:
  GREYFIT_LAZY [[nodiscard]] ChainDiagnostics operator()(
      const Eigen::Ref<const Eigen::MatrixXd>& chains);

 private:
  using Draw = std::pair<double, Index>;  ///< A value and where it came from.
  static constexpr auto by_value = [](const Draw& a, const Draw& b) { return a.first < b.first; };

  /// Replaces sorted draws by their distances from the median, sorted.
  static void fold(std::vector<Draw>& draws, double median);

  /// The normal quantile of each draw's rank; tied draws share their mean rank.
  GREYFIT_LAZY Eigen::MatrixXd normal_scores(const std::vector<Draw>& sorted, Index length);

  std::vector<double> scores_;  ///< By twice the rank, filled on demand.
};

/// The first `length` draws of each chain, chain after chain.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd stack_chains(const std::vector<Eigen::MatrixXd>& chains,
                                                        Index length);

/// One column of draws that are stored chain after chain, with a column for each chain.
GREYFIT_LAZY [[nodiscard]] Eigen::Map<const Eigen::MatrixXd> chains_of(const Eigen::MatrixXd& draws,
                                                                       Index column, Index chains);

/// Stores each free parameter's diagnostics and sets the status, with a warning on failure.
GREYFIT_LAZY void judge_chains(Posterior& posterior,
                               const std::vector<ChainDiagnostics>& diagnostics,
                               std::string_view remedy);

void doubt_unfinished_chains(Posterior& posterior);

/// The sample covariance of the rows.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd covariance_of_rows(const Eigen::MatrixXd& rows);

/// Sets the values and covariance to the moments of the rows; a fixed parameter keeps its value.
GREYFIT_LAZY void set_moments(Estimate& estimate, std::span<const Parameter> parameters,
                              const Eigen::MatrixXd& rows);

/// Takes away the error bar that an undetermined parameter's draws happen to give it.
void mark_undetermined(Estimate& estimate, Index parameter);

}  // namespace detail
}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/sampling/draw_statistics-inl.hpp"
#endif
