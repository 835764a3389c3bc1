/// @file
/// A number with its error bar.
#pragma once

#include "greyfit/core/types.hpp"

namespace greyfit {

/// What derive() and a KalmanFilter give.
struct Uncertain {
  double value = missing;  ///< NaN where it has no meaning.
  double sd = missing;     ///< Infinite if it rests on an undetermined parameter.
};

}  // namespace greyfit
