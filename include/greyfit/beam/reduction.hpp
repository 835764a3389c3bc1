/// @file
/// The options of BeamModel::reduced().
#pragma once

#include "greyfit/beam/affine_beam.hpp"

namespace greyfit {

/// The range that a reduced beam must cover. The parameters' range is that of their bounds.
struct BeamReduction {
  double highest_hz = 0;  ///< The band runs from 0 to here.
  Interval loads{0, 0};   ///< Axial, N.
  /// The greatest error allowed in a feature or a response, as a share of its size. Near an
  /// antiresonance that size is taken as a tenth of the response's median over the band.
  double tolerance = 1e-4;
};

}  // namespace greyfit
