/// @file
/// What a fit found in its records that the model as written does not hold.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "greyfit/core/types.hpp"

namespace greyfit {

/// A fault of a sensor or of the drive that a fit allowed for.
struct Repair {
  /// Each is also the code of the warning that tells of it.
  enum class Kind : std::uint8_t {
    offset,         ///< A constant is added to an output.
    drift,          ///< So is a straight line in time.
    hum,            ///< So is a steady tone.
    sensor_lag,     ///< An output passes through a low-pass filter of first order.
    ac_coupling,    ///< Or through a high-pass filter.
    delay,          ///< An output follows the inputs late.
    outliers,       ///< Wild readings were left out.
    clipped,        ///< So were those at the end of a sensor's range,
    dropouts,       ///< and those that were held while the signal went on.
    unequal_noise,  ///< An output's noise grows with its size.
    jitter,         ///< Or with its slope, as when it is read at the wrong instants.
    held_input,     ///< An input is constant from one sample to the next.
    smooth_input,   ///< One that looks like a staircase is not.
    noisy_input,    ///< An input was logged with noise that the system did not feel.
    gap,            ///< The simulation starts afresh after a gap in the log.
    start_time,     ///< The fixed initial states hold at time 0, before the first sample.
    initial_state,  ///< They do not hold at the first sample, which comes later, and were fitted.
    disturbance,    ///< An unmeasured force was fitted as process noise.
    input_spikes,   ///< An input was logged with wild values that the system did not feel.
  };

  /// The kinds' names, in order.
  static constexpr auto names = std::to_array<std::string_view>(
      {"offset", "drift", "hum", "sensor_lag", "ac_coupling", "delay", "outliers", "clipped",
       "dropouts", "unequal_noise", "jitter", "held_input", "smooth_input", "noisy_input", "gap",
       "start_time", "initial_state", "disturbance", "input_spikes"});

  Kind kind = Kind::offset;  ///< What is wrong.
  Index channel = 0;         ///< The output or input, from 0; -1 for all outputs alike.

  bool operator==(const Repair&) const = default;
};

/// The kind as it is spelled in JSON and in warnings.
[[nodiscard]] constexpr std::string_view to_string(Repair::Kind kind) {
  return Repair::names[static_cast<std::size_t>(kind)];
}

/// A term that the data say is missing from a rate.
struct Suggestion {
  std::string state{};  ///< The name of the state whose rate lacks it.
  std::string term{};   ///< In the syntax of model files, such as `v*abs(v)`.
  double value = 0;     ///< Its coefficient in that rate, to first order.
  double sd = missing;  ///< Of that.
};

}  // namespace greyfit
