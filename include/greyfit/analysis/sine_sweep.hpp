/// @file
/// How forced_response() drives a model.
#pragma once

#include "greyfit/analysis/linear_form.hpp"

namespace greyfit {

/// One input is its constant value plus `amplitude` cos(2 pi f t).
struct SineSweep {
  Interval hz{};         ///< The range of f. From 0 means from a hundredth of the upper end.
  double amplitude = 1;  ///< In the input's unit.
  Index input = 0;       ///< The one that is driven, from 0.
  Index output = 0;      ///< The one that is reported, from 0.
  OperatingPoint at{};   ///< The constant inputs, and the state from which the model settles.
  Index points = 200;    ///< About so many for one resonance. They crowd where the curve is steep.
  bool backbone = true;  ///< Whether to find it too.
};

}  // namespace greyfit
