/// @file
/// Where a record rings down freely, found with no model of what rings.
///
///     for (const FreeDecay& decay : find_free_decays(record).decays) {
///       runs.push_back(record.segment(decay.span));
///     }
#pragma once

#include <string>
#include <vector>

#include "greyfit/core/experiment.hpp"
#include "greyfit/core/record.hpp"

namespace greyfit {

/// One free decay.
struct FreeDecay {
  Interval span{};   ///< In s. It errs on the short side, by about a period at each end.
  double share = 0;  ///< Its part of the energy of all the record's decays.
};

/// What find_free_decays() found.
struct FreeDecays {
  double frequency_hz = missing;    ///< Of the strongest oscillation, roughly; NaN for mere noise.
  bool oscillates = false;          ///< If not, `frequency_hz` is only the motion's time scale.
  std::vector<FreeDecay> decays{};  ///< In order; at least one unless the record is mere noise.
};

/// Looks at the first output of a record in time. It passes over rest, a hand that holds or pulls,
/// a hit and a steady drive before a decay, and over a hand that stops one. A steady tone, such as
/// hum, is taken for the oscillation only if nothing else oscillates. Missing values are skipped.
/// @throws InvalidArgument if the record is malformed, or has fewer than 8 samples.
GREYFIT_LAZY [[nodiscard]] FreeDecays find_free_decays(const Experiment& record);

/// The channels of a record in time that oscillate, in the record's order.
GREYFIT_LAZY [[nodiscard]] std::vector<const Channel*> oscillating_channels(const Record& record);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/signal/free_decays-inl.hpp"
#endif
