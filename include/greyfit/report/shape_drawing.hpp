/// @file
/// Mode shapes drawn on the structure, seen from above and aside with Z upwards.
#pragma once

#include <string>

#include "greyfit/modal/geometry.hpp"
#include "greyfit/report/plot.hpp"

namespace greyfit {

/// Each mode over the structure at rest. @throws InvalidArgument as nodal_shape(), or if the
/// geometry is malformed.
GREYFIT_LAZY [[nodiscard]] Figure shape_drawings(const ModalEstimate& fit,
                                                 const Geometry& geometry);

/// The same as one SVG picture in which the modes move. It needs no script. @throws as above.
GREYFIT_LAZY [[nodiscard]] std::string shape_animation(const ModalEstimate& fit,
                                                       const Geometry& geometry);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/shape_drawing-inl.hpp"
#endif
