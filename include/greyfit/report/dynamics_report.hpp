/// @file
/// Forecasts, linear forms and forced responses as people read them.
#pragma once

#include <string>
#include <vector>

#include "greyfit/analysis/forced_response.hpp"
#include "greyfit/io/labels.hpp"
#include "greyfit/report/plot.hpp"
#include "greyfit/report/table.hpp"

namespace greyfit {

/// A plot for each output, with its band. It shows the experiment's outputs too, if it has any.
/// @throws InvalidArgument if the forecast or the labels do not fit the experiment.
GREYFIT_LAZY [[nodiscard]] Figure forecast_plot(const Experiment& experiment,
                                                const Forecast& forecast,
                                                const Labels& labels = {});

/// A row for each real pole and each pair.
[[nodiscard]] Table pole_table(const LinearForm& form);

/// The magnitude above the phase, with their 95% bands, of an output and an input counted from 0.
/// @throws InvalidArgument if there are no such.
GREYFIT_LAZY [[nodiscard]] Figure bode_plot(const LinearForm& form, Index output = 0,
                                            Index input = 0, const std::string& title = "");

/// The amplitude above the phase in rad. Unstable solutions are dashed, and stable ones have a 95%
/// band. Add measured points to either plot with Plot::points().
GREYFIT_LAZY [[nodiscard]] Figure forced_response_plot(const ForcedResponse& curve,
                                                       const std::string& amplitude = "amplitude");

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/dynamics_report-inl.hpp"
#endif
