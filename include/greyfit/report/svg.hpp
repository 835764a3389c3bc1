/// @file
/// Plots as SVG that stands alone: no script, style sheet, font or link.
///
///     write_file("decay.svg", to_svg(plot));
#pragma once

#include <string>

#include "greyfit/report/plot.hpp"

namespace greyfit {

/// Draws a plot. Points that would not change the picture are left out, and peaks are kept.
/// @throws InvalidArgument for an empty range or a size outside 20 to 10000 pixels.
GREYFIT_LAZY [[nodiscard]] std::string to_svg(const Plot& plot);

/// Draws a grid of plots. @throws InvalidArgument as for a plot, or if it has no columns.
GREYFIT_LAZY [[nodiscard]] std::string to_svg(const Figure& figure);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/svg-inl.hpp"
#endif
