/// @file
/// Estimates and posteriors as people read them.
///
///     std::cout << fit;
///     std::cout << summary(fit, {.truth = {{"damping", 0.5}}, .output_unit = "m"});
#pragma once

#include <map>
#include <ostream>
#include <string>
#include <string_view>

#include "greyfit/core/posterior.hpp"
#include "greyfit/report/format.hpp"
#include "greyfit/report/table.hpp"

namespace greyfit {

/// What a summary shows besides the estimate.
struct SummaryOptions {
  std::map<std::string, double> truth{};  ///< Known values by name, to show beside the estimates.
  std::string output_unit{};              ///< The unit of the rmse.
  bool warnings = true;                   ///< Whether to list the warnings.
  bool verdict = true;                    ///< Whether to begin with the verdict.
};

/// The lines that a summary begins with, for any result that has a verdict; none if that is
/// unknown.
///
///     verdict: unreliable - the fit did not converge
///     next: start closer
GREYFIT_LAZY [[nodiscard]] std::string verdict_text(Verdict verdict, std::string_view reason,
                                                    std::string_view advice = {});

/// The verdict, the status, the parameters with the digits that their sds support, the misfit, the
/// noise, the validation scores and the warnings.
GREYFIT_LAZY [[nodiscard]] std::string summary(const Estimate& estimate,
                                               const SummaryOptions& options = {});

/// The same with 95% intervals, R-hat, and the smaller of the bulk and tail effective sample sizes.
GREYFIT_LAZY [[nodiscard]] std::string summary(const Posterior& posterior,
                                               const SummaryOptions& options = {});

/// Prints summary(estimate).
GREYFIT_LAZY std::ostream& operator<<(std::ostream& stream, const Estimate& estimate);

/// Prints summary(posterior).
GREYFIT_LAZY std::ostream& operator<<(std::ostream& stream, const Posterior& posterior);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/text-inl.hpp"
#endif
