/// @file
/// The table and the plots that judge a modal fit.
///
///     report.add(mode_table(fit.modes)).add(shape_plots(fit.modes));
///     report.add(synthesis_plot(responses[0], fit.responses[0]));
#pragma once

#include <vector>

#include "greyfit/modal/modal_fit.hpp"
#include "greyfit/modal/modal_test.hpp"
#include "greyfit/report/plot.hpp"
#include "greyfit/report/table.hpp"

namespace greyfit {

/// Each mode's frequency in Hz and damping in percent, with their sds.
[[nodiscard]] Table mode_table(const std::vector<Mode>& modes);

/// The MAC of each mode with each other one. Large values off the diagonal mean that the points do
/// not tell those shapes apart.
GREYFIT_LAZY [[nodiscard]] Table mac_table(const std::vector<Mode>& modes);

/// A plot of each mode's real_shape(), with its error bars, over the numbers of the responses.
GREYFIT_LAZY [[nodiscard]] Figure shape_plots(const std::vector<Mode>& modes);

/// The measured lines of a response, under the function that was fitted to them.
/// @throws InvalidArgument as FittedResponse::synthesise(), or unless each frequency has a value.
GREYFIT_LAZY [[nodiscard]] Figure synthesis_plot(const FrequencyResponse& measured,
                                                 const FittedResponse& fitted);

/// The poles of each order, with a line at each mode of the fit, over its summed response.
GREYFIT_LAZY [[nodiscard]] Plot stabilisation_plot(const std::vector<StabilisationPole>& poles,
                                                   const ModalEstimate& fit);

/// The power of all of a fit's measured lines, each response scaled to the same median, with a line
/// at each mode. @throws InvalidArgument if the fit holds no lines.
GREYFIT_LAZY [[nodiscard]] Plot summed_response_plot(const ModalEstimate& fit);

/// The coherence of each response that has one; at most 8 of them.
GREYFIT_LAZY [[nodiscard]] Plot coherence_plot(const std::vector<MeasuredFrf>& responses);

/// The amplitude spectrum of the forces of each record's first run; at most 8 of them.
/// @throws InvalidArgument as cross_spectra().
GREYFIT_LAZY [[nodiscard]] Plot force_spectrum_plot(const std::vector<ModalRecord>& records);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/modal_plots-inl.hpp"
#endif
