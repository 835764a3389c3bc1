/// @file
/// How a prediction is compared with a measurement.
#pragma once

#include <cstdint>

namespace greyfit {

/// The residual of one sample, before its weight.
enum class Residual : std::uint8_t {
  difference,  ///< predicted - measured, for noise of constant size.
  log_ratio,   ///< log(predicted / measured), for noise that is a share of the signal.
};

}  // namespace greyfit
