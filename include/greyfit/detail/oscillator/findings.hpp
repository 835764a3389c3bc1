/// @file
/// Tells the user what OscillatorFit left out of the records, and what it allowed for in them.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

#include "greyfit/detail/oscillator/sensor_steps.hpp"
#include "greyfit/detail/oscillator/term_choice.hpp"
#include "greyfit/oscillator/oscillator_estimate.hpp"

namespace greyfit::detail {

GREYFIT_LAZY inline void tell_of_record(OscillatorEstimate& result, const Experiment& record,
                                        Index position) {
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
  if (result.oscillator.forcing == Forcing::input &&
      (fitted < record.samples() ||
       std::ranges::count(result.spans, position, &FittedSpan::record) > 1)) {
    tell("gap",
         "the input is unknown across a gap in the log, so these parts were fitted, each from a "
         "state of its own: " +
             spans);
  } else if (fitted < record.samples()) {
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
GREYFIT_LAZY inline void judge_disturbance(OscillatorEstimate& result, const WorkingFit& fit) {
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

/// A model that leaves a pattern in the residuals may have absorbed as much again. That would put
/// the damping off by the pattern's share of the signal, and the frequency by as much of a
/// bandwidth.
GREYFIT_LAZY inline void allow_for_misfit(OscillatorEstimate& result, const WorkingFit& fit) {
  if (!result.has_warning("correlated_residuals")) {
    return;
  }
  std::vector<Eigen::VectorXd> residuals;
  double longest = 0;
  for (Index run = 0; run < std::ssize(fit.runs()); ++run) {
    residuals.push_back(fit.problem().residuals(fit.problem().values(), run));
    longest = std::max(longest, duration_of(fit.runs()[run]));
  }
  const double share = worst_misfit(fit.problem(), residuals).share;
  const auto widen = [&](EquivalentLinear& at) {
    const double bandwidth =
        std::max(std::abs(at.damping_ratio.value), 1 / (fit.frequency() * longest));
    at.frequency_hz.sd = std::hypot(at.frequency_hz.sd, share * bandwidth * at.frequency_hz.value);
    at.damping_ratio.sd = std::hypot(at.damping_ratio.sd, share * bandwidth);
  };
  widen(result.typical);
  std::ranges::for_each(result.backbone, widen);
}

/// Widens the error bars by a share of the way to a linear fit.
GREYFIT_LAZY inline void widen_towards(EquivalentLinear& at, const WorkingFit& linear,
                                       double share = 1) {
  const auto widen = [&](Uncertain& found, double other) {
    found.sd = std::hypot(found.sd, share * (found.value - other));
  };
  widen(at.frequency_hz, linear.frequency() / (2 * std::numbers::pi));
  widen(at.damping_ratio, linear.damping_ratio());
}

/// Terms that leave a pattern may have taken up some of its cause. So what they changed in a linear
/// fit is doubted, by the share of its residuals that is left.
GREYFIT_LAZY inline void doubt_terms(OscillatorEstimate& result, const WorkingFit& linear) {
  if (result.has_warning("correlated_residuals") && result.rmse < linear.estimate().rmse) {
    widen_towards(result.typical, linear, result.rmse / linear.estimate().rmse);
  }
}

/// The doubt about the terms can take away all that the chosen ones seem to tell.
inline void judge_doubt(OscillatorEstimate& result) {
  constexpr double hopeless = 3;  // Times the value.
  const Uncertain& ratio = result.typical.damping_ratio;
  if (ratio.value > 1 && ratio.sd > hopeless * ratio.value) {
    result.doubt(Verdict::unreliable,
                 "the motion does not oscillate, and other terms fit it as well",
                 "record a motion that swings, or fix the stiffness");
  }
}

/// A forced fit in which the drive does nothing has taken the forced motion for a free one.
GREYFIT_LAZY inline void judge_drive(OscillatorEstimate& result) {
  constexpr double significant = 3;  // In sds.
  const std::vector<Index> gains = find_all(
      result.parameters, result.oscillator.forcing == Forcing::input ? "input_gain" : "amplitude");
  const auto shows = [&](Index i) {
    return !(std::abs(result.parameters[i].value) < significant * result.parameters[i].sd);
  };
  const Uncertain& frequency = result.typical.frequency_hz;
  // Where all is vague, the error bars say so.
  if (!gains.empty() && std::ranges::none_of(gains, shows) && 10 * frequency.sd < frequency.value) {
    result.doubt(Verdict::unreliable, "the drive explains nothing of the motion",
                 "check the input and the sensor, or fit the record as a free decay");
  }
}

/// Causes of a small error that leaves no pattern.
inline void judge_unseen_bias(OscillatorEstimate& result) {
  if (std::ranges::count(result.repairs, Repair{Repair::Kind::noisy_input}) > 0) {
    result.doubt(Verdict::approximate,
                 "the input's noise near the resonance cannot be filtered out",
                 "log the input with less noise, or fit it with ProcessNoiseFit");
  }
  if (result.oscillator.forcing == Forcing::none && result.typical.damping_ratio.value > 1 &&
      result.spans.front().first > 0) {
    result.doubt(
        Verdict::approximate,
        "the motion does not oscillate, so the record tells only roughly when it became free",
        "choose the span yourself: see OscillatorFit::find_decays");
  }
}

/// A small ripple may be all that oscillates in a record whose main motion does not.
GREYFIT_LAZY inline void judge_spans(OscillatorEstimate& result, const WorkingFit& fit) {
  constexpr double minor_swing = 0.15;
  constexpr double minor_energy = 0.05;
  const auto swing = [](const Eigen::VectorXd& values) {
    return values.maxCoeff<Eigen::PropagateNumbers>() - values.minCoeff<Eigen::PropagateNumbers>();
  };
  double widest = 0;
  for (const FittedSpan& span : result.spans) {
    widest = std::max(widest, swing(span.predicted));
  }
  const Experiment& record = fit.task().records().front();
  // A quick decay that is fitted late was far larger at the record's extreme. A ripple is slow.
  constexpr double quick = 0.1;  // A damping ratio.
  Index extreme = 0;
  (weighed_output(record).array() - fit.value("output_offset"))
      .abs()
      .maxCoeff<Eigen::PropagateNumbers>(&extreme);
  const double ratio = fit.damping_ratio();
  const double rate =
      ratio > quick ? fit.frequency() * (ratio + std::sqrt(std::max(0.0, ratio * ratio - 1))) : 0;
  widest *= std::exp(std::fmax(0, rate * (result.spans.front().time.lower - record.axis[extreme])));
  const bool minor =
      signal_squares(fit.problem()).sum() < minor_energy * signal_squares(fit.task().given).sum() &&
      widest < minor_swing * swing(weighed_output(record)) &&
      result.faults.front().outliers.empty();
  // A brief decay may be the blow itself, with the real motion taken for a drift or for outliers.
  const bool drifts =
      fit.background().drift_degree > 0 && 2 * fit.rows().front().count < record.samples();
  const SensorFaults& faults = result.faults.front();
  const bool bursts =
      faults.outliers.size() > without_clusters(faults).outliers.size() + 2;  // A pair is chance.
  if (minor || (fit.barely_swings() && (drifts || bursts))) {
    result.doubt(Verdict::unreliable, "the decay that was found is a small part of a larger motion",
                 "choose the span yourself: see OscillatorFit::find_decays");
  }
}

GREYFIT_LAZY inline void tell_of_background(OscillatorEstimate& result,
                                            const Background& background) {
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
      const Uncertain ratio = derive(result, [&](const ParameterValues& values) {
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
  if (result.oscillator.forcing != Forcing::none && !result.other_modes.empty()) {
    result.doubt(Verdict::approximate,
                 "only the free ringing of the other mode is allowed for, not its forced motion",
                 "fit a model with both modes");
  }
}

}  // namespace greyfit::detail
