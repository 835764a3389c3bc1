/// @file
/// Tells the user what OscillatorFit left out of the records, and what it allowed for in them.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

#include "greyfit/detail/oscillator/term_choice.hpp"
#include "greyfit/oscillator/oscillator_estimate.hpp"

namespace greyfit::detail {

inline void tell_of_record(OscillatorEstimate& result, const Experiment& record, Index position) {
  const std::string label = label_of(record, position);
  const auto tell = [&](const char* code, const std::string& words) {
    result.warnings.push_back({code, label + ": " + words});
  };
  std::string spans;
  Index fitted = 0;
  for (const FittedSpan& span : result.spans) {
    if (span.record == position) {
      spans += concat(spans.empty() ? "" : ", ", rounded(span.time.lower, 6), " to ",
                      rounded(span.time.upper, 6), " s");
      fitted += span.samples;
    }
  }
  if (fitted < record.samples()) {
    tell("partial_record", concat("only the free decay was fitted, ", spans,
                                  "; OscillatorFit::find_decays overrides that"));
  }
  const SensorFaults& faults = result.faults[position];
  if (!faults.clipped.empty()) {
    const bool both = std::isfinite(faults.range.upper - faults.range.lower);
    const double one = std::isfinite(faults.range.lower) ? faults.range.lower : faults.range.upper;
    tell("clipped",
         concat("the sensor clips at ", rounded(one, 3),
                both ? " and " + rounded(faults.range.upper, 3) : "", ", so ",
                faults.clipped.size(), " samples were left out; widen its range, or excite less"));
  }
  if (!faults.dropouts.empty()) {
    tell("dropouts",
         concat(faults.dropouts.size(), " samples only hold an earlier reading, the first at ",
                rounded(record.axis[faults.dropouts.front()], 6), " s, and were left out"));
  }
  if (!faults.outliers.empty()) {
    tell("outliers", concat(faults.outliers.size(), " outliers were left out, the first at ",
                            rounded(record.axis[faults.outliers.front()], 6), " s"));
  }
}

/// Residuals that ring at the natural frequency of a forced record are the response to a force
/// that was not measured. A simulation can take that for damping of another kind.
inline void judge_disturbance(OscillatorEstimate& result, const WorkingFit& fit) {
  constexpr double ringing = 10;  // Times the residuals' mean power.
  constexpr double promised = 0.1;
  if (result.verdict != Verdict::approximate || fit.oscillator().forcing != Forcing::input ||
      !has_parameter(fit.problem(), "linear_damping")) {
    return;
  }
  const ParameterEstimate& damping = result["linear_damping"];
  if (damping.sd > promised * std::abs(damping.value) &&
      power_ratio_near(fit.runs().front().axis, fit.errors(0), fit.frequency()) > ringing) {
    result.doubt(Verdict::unreliable,
                 "a force that was not measured seems to disturb the motion, and hides the damping",
                 "measure it, or fit it with ProcessNoiseFit");
  }
}

inline void tell_of_background(OscillatorEstimate& result, const Background& background) {
  if (background.drift_degree >= 0) {
    result.warnings.push_back(
        {"drift",
         background.drift_degree == 0
             ? "the sensor's zero differs from run to run; that is allowed for"
             : concat("the sensor's zero drifts; that is allowed for by a polynomial of degree ",
                      background.drift_degree)});
  }
  for (std::size_t number = 1; number <= background.tones.size(); ++number) {
    const std::string name = "tone_" + std::to_string(number);
    const ParameterEstimate& frequency = result[name + "_frequency_hz"];
    const ParameterEstimate& rate = result[name + "_decay_rate"];
    const std::string hertz = rounded(std::abs(frequency.value), 4);
    if (frequency.fixed) {
      result.warnings.push_back(
          {"drift",
           concat("the sensor's zero settles with a time constant of ", rounded(1 / rate.value, 3),
                  " s, as under AC coupling; that is allowed for")});
    } else if (rate.fixed) {
      result.warnings.push_back({"hum", concat("there is hum, or a mode that does not decay, at ",
                                               hertz, " Hz; it is allowed for")});
    } else {
      const Derived ratio = derive(result, [&](const ParameterValues& values) {
        return values[rate.name] /
               std::hypot(values[rate.name], 2 * std::numbers::pi * values[frequency.name]);
      });
      result.other_modes.push_back({{std::abs(frequency.value), frequency.sd}, ratio});
      const double multiple = std::abs(frequency.value) / result.typical.frequency_hz.value;
      const bool harmonic =
          multiple > 1.5 && std::abs(multiple - std::round(multiple)) < 0.01 * multiple;
      result.warnings.push_back(
          {"other_mode", concat("another mode", harmonic ? ", or a harmonic of the motion," : "",
                                " rings at ", hertz, " Hz with a damping ratio of ",
                                rounded(ratio.value, 2), "; it is allowed for")});
    }
  }
}

}  // namespace greyfit::detail
