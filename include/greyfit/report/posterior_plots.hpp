/// @file
/// Plots of draws. Each takes the parameters that `names` lists, or else all that are not fixed,
/// and throws InvalidArgument for an unknown name or if the draws do not match the parameters.
#pragma once

#include <string>
#include <vector>

#include "greyfit/core/posterior.hpp"
#include "greyfit/io/labels.hpp"
#include "greyfit/report/plot.hpp"

namespace greyfit {

/// Each parameter's draws in order, a colour for each chain. Chains that have mixed overlap.
GREYFIT_LAZY [[nodiscard]] Figure trace_plot(const Posterior& posterior,
                                             const std::vector<std::string>& names = {});

/// Each parameter's histogram on the diagonal, and each pair's draws below it.
GREYFIT_LAZY [[nodiscard]] Figure corner_plot(const Posterior& posterior,
                                              const std::vector<std::string>& names = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/posterior_plots-inl.hpp"
#endif
