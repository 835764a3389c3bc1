/// @file
/// The filter's likelihood in a form that the least-squares solver takes.
///
/// With innovations e of variance s, z = e / sqrt(s) and l = log s, the cost -2 log L is the sum of
/// z^2 + l, and the Fisher information is the sum of de de' / s + dl dl' / 2. These rows have that
/// cost and its gradient, and their Gauss-Newton step is a step of Fisher scoring:
///
/// | Row | Residual | Derivatives |
/// |---|---|---|
/// | For each measurement | z | de / sqrt(s) |
/// | After each of those | 0 | dl / sqrt(2) |
/// | The last | r = sqrt(sum of l - l0) | sum of (1 - z^2) dl / (2 r) |
///
/// l0 lies below every l. The last row adds next to no information, and none at the optimum.
/// Exact derivatives of s would need second derivatives of the system, so all are differences,
/// whose filters run side by side in lanes.
#pragma once

#include <cstdint>

#include "greyfit/detail/filter/filter_problem.hpp"

namespace greyfit::detail {

enum class Differences : std::uint8_t {
  forward,  ///< Half the work, and good enough to descend by.
  central,  ///< Good enough to tell what the data cannot determine.
};

/// The rows as an Objective, at the problem's starting values.
class ScoringObjective : public Objective {
 public:
  GREYFIT_LAZY ScoringObjective(const FilterProblem& problem, Differences differences);
};

/// The covariance of the free parameters' scores, summed over stretches of each record that are
/// long enough to be independent. If the model holds, this is the information.
GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd score_covariance(const ScoringObjective& objective,
                                                            const Eigen::VectorXd& values);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/filter/scoring-inl.hpp"
#endif
