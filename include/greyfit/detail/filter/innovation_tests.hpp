/// @file
/// The verdict on a prediction-error fit. If the model holds, its standardised innovations are
/// white noise of variance 1.
#pragma once

#include <string>
#include <vector>

#include "greyfit/detail/filter/filter_problem.hpp"

namespace greyfit::detail {

struct InnovationFindings {
  double log_likelihood = 0;
  double rmse = 0;     ///< Of the predictions one sample ahead.
  bool exact = false;  ///< The innovations are only rounding and integration error.
  bool white = true;
  double correlation = 0;  ///< The largest autocorrelation.
  double misfit =
      0;  ///< The pattern's share of the innovations, times that of noise in the motion.
  double largest =
      0;  ///< The innovation that lies furthest out, in sds, if chance cannot explain it.
  std::string largest_at;
  double wrong_size = 1;  ///< The RMS of a series whose size is not as modelled; else 1.
  std::string wrong_size_at;

  [[nodiscard]] bool as_modelled() const { return white && largest == 0 && wrong_size == 1; }
};

/// @param unknowns Those of each experiment.
GREYFIT_LAZY [[nodiscard]] InnovationFindings examine_innovations(
    const FilterProblem& problem, const std::vector<Eigen::VectorXd>& unknowns);

/// Adds the warnings, and lowers the verdict to match.
GREYFIT_LAZY void judge_innovations(Estimate& estimate, const FilterProblem& problem,
                                    const InnovationFindings& findings);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/filter/innovation_tests-inl.hpp"
#endif
