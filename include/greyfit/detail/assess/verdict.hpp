/// @file
/// The verdict on a least-squares fit, from its status, its error bars and its residuals.
#pragma once

#include <string>
#include <vector>

#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/detail/assess/identifiability.hpp"
#include "greyfit/detail/assess/residual_series.hpp"
#include "greyfit/detail/numeric/autoregression.hpp"

namespace greyfit::detail {

/// A pattern in the residuals with more than this share of the signal's RMS leaves room for
/// errors in the values well beyond the 10% that `approximate` promises.
inline constexpr double tolerable_misfit = 0.2;

/// How much `unknowns` parameters may lower the chi-squared of pure noise. The last term is the
/// price of a search, which can pick the best of about as many shapes as there are observations.
GREYFIT_LAZY [[nodiscard]] double gain_by_chance(double unknowns, double observations);

/// Adds a finding if the fit did not converge.
void find_in_status(const Estimate& estimate, Findings& findings);

/// Judges afresh by what needs no residuals. Any estimator can begin with it.
void judge_status_and_parameters(Estimate& estimate);

/// The series whose residuals have the largest pattern.
struct Misfit {
  double share = 0;   ///< The pattern's RMS, over that of the signal.
  std::string where;  ///< Such as " in output 2 of run b"; empty if there is only one series.
};

/// The pattern in a series is what its own past predicts of it.
GREYFIT_LAZY [[nodiscard]] Misfit worst_misfit(const Objective& objective,
                                               const std::vector<Eigen::VectorXd>& residuals,
                                               const AnyExecutor& executor = {});

/// What the assessment of a fit found out about its residuals.
struct ResidualFindings {
  bool exact = false;    ///< They are no more than rounding and integration error.
  bool tested = true;    ///< They were tested for correlation.
  bool white = true;     ///< They passed.
  double inflation = 1;  ///< By how much their correlation multiplies the variance of the values.
};

/// Gives a least-squares estimate its verdict, in place of any that it had.
GREYFIT_LAZY void judge(Estimate& estimate, const Objective& objective,
                        const std::vector<Eigen::VectorXd>& residuals,
                        const ResidualFindings& findings, const AnyExecutor& executor = {});

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/assess/verdict-inl.hpp"
#endif
