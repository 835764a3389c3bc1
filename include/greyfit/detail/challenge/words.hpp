/// @file
/// What a user is told of rivals and repairs.
#pragma once

#include <string>
#include <string_view>

#include "greyfit/core/error.hpp"
#include "greyfit/core/repair.hpp"
#include "greyfit/core/warning.hpp"
#include "greyfit/detail/assess/findings.hpp"
#include "greyfit/detail/challenge/sensor.hpp"

namespace greyfit::detail::challenge {

namespace finding {
inline constexpr FindingKind rival{"", Verdict::approximate};
inline constexpr FindingKind overturned{"", Verdict::unreliable};
inline constexpr FindingKind settling{"settling", Verdict::approximate, "leave them out"};
inline constexpr FindingKind untried{"", Verdict::approximate, "validate on other data"};
inline constexpr FindingKind open_start{"", Verdict::unreliable,
                                        "give the start time, as Integration::initial_time"};
}  // namespace finding

struct Words {
  std::string fault;
  std::string repair;
};

/// `subject` is the name of the input or output, or empty for one that needs none. `count` is the
/// number of samples that are concerned.
[[nodiscard]] inline Words words_for(const Repair& repair, const std::string& subject,
                                     Index count) {
  using Kind = Repair::Kind;
  const std::string unnamed = concerns_input(repair.kind) ? "the input" : "the output";
  const std::string it = repair.channel < 0 ? "every output"
                         : subject.empty()  ? unnamed
                                            : "'" + subject + "'";
  const std::string readings = concat(count, count == 1 ? " reading of " : " readings of ", it);
  const std::string are = count == 1 ? " is " : " are ";
  const std::string fitted = "that was fitted too";
  const std::string left_out = count == 1 ? "it was left out" : "they were left out";
  const std::string reweighed = "each reading was weighed by its noise";
  switch (repair.kind) {
    case Kind::offset:
      return {it + " has an offset", fitted};
    case Kind::drift:
      return {it + " drifts", fitted};
    case Kind::hum:
      return {it + " carries a steady tone", fitted};
    case Kind::sensor_lag:
      return {it + " comes through a sensor that lags", fitted};
    case Kind::ac_coupling:
      return {it + " is AC-coupled", fitted};
    case Kind::delay:
      return {it + " is shifted in time", fitted};
    case Kind::outliers:
      return {readings + are + "wild", left_out};
    case Kind::clipped:
      return {readings + are + "at the end of the sensor's range", left_out};
    case Kind::dropouts:
      return {readings + are + "held while the signal goes on", left_out};
    case Kind::unequal_noise:
      return {"the noise of " + it + " grows with its size", reweighed};
    case Kind::jitter:
      return {"the noise of " + it + " grows with its slope, as when a clock jitters", reweighed};
    case Kind::held_input:
      return {it + " is held from one sample to the next",
              "it was simulated so, which an explicit interpolation overrides"};
    case Kind::smooth_input:
      return {it + " looks like a staircase, but moves between its samples",
              "it was simulated so, which an explicit interpolation overrides"};
    case Kind::noisy_input:
      return {it + " was logged with noise that the system did not feel", "that was filtered out"};
    case Kind::input_spikes:
      return {it + " was logged with spikes that the system did not feel",
              "they were interpolated"};
    case Kind::gap:
      return {"the inputs are unknown across a gap in the log",
              "the state after it was fitted anew"};
    case Kind::start_time:
      return {"the fixed states hold at time 0, before the first sample",
              "the simulation starts there, which Integration::initial_time overrides"};
    case Kind::initial_state:
      return {"the fixed states do not hold at the first sample",
              "they were fitted, since Integration::initial_time does not say when they hold"};
    case Kind::disturbance:
      break;
  }
  return {"an unmeasured force disturbs the system", "it was fitted as process noise"};
}

[[nodiscard]] inline Warning repair_warning(const Repair& repair, const std::string& subject,
                                            Index count = 0) {
  const Words words = words_for(repair, subject, count);
  return {std::string(to_string(repair.kind)), words.fault + "; " + words.repair};
}

/// Of a rival that was not repaired.
[[nodiscard]] inline Warning allowed_for(std::string_view code, const std::string& fault) {
  return {std::string(code), fault + "; the error bars allow for what that would change"};
}

[[nodiscard]] inline std::string term_fault(const Suggestion& term) {
  return concat("the rate of '", term.state, "' seems to lack ", rounded(term.value, 2),
                term.term == "1" ? "" : "*" + term.term);
}

}  // namespace greyfit::detail::challenge
