/// @file
/// The table and the plots that judge a modal fit.
///
///     report.add(mode_table(fit.modes)).add(shape_plots(fit.modes));
///     report.add(synthesis_plot(responses[0], fit.responses[0]));
#pragma once

#include <vector>

#include "greyfit/modal/modal_fit.hpp"
#include "greyfit/report/plot.hpp"
#include "greyfit/report/table.hpp"

namespace greyfit {

/// Each mode's frequency in Hz and damping in percent, with their sds.
[[nodiscard]] Table mode_table(const std::vector<Mode>& modes);

/// The MAC of each mode with each other one. Large values off the diagonal mean that the points do
/// not tell those shapes apart.
[[nodiscard]] Table mac_table(const std::vector<Mode>& modes);

/// A plot of each mode's real_shape(), over the numbers of the responses.
[[nodiscard]] Figure shape_plots(const std::vector<Mode>& modes);

/// The measured lines of a response, under the function that was fitted to them.
/// @throws InvalidArgument as FittedResponse::synthesise(), or unless each frequency has a value.
[[nodiscard]] Figure synthesis_plot(const FrequencyResponse& measured,
                                    const FittedResponse& fitted);

/// The poles of each order, with a line at each mode of the fit.
[[nodiscard]] Plot stabilisation_plot(const std::vector<StabilisationPole>& poles,
                                      const ModalEstimate& fit);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/modal_plots-inl.hpp"
#endif
