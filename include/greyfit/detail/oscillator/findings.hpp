/// @file
/// Tells the user what OscillatorFit left out of the records, and what it allowed for in them.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

#include "greyfit/detail/oscillator/faults.hpp"
#include "greyfit/detail/oscillator/term_choice.hpp"
#include "greyfit/numeric/random.hpp"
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
    add_finding(result, oscillator_finding::disturbed,
                "a force that was not measured seems to disturb the motion, and hides the damping");
  }
}

/// A model that leaves a pattern in the residuals may have absorbed as much again. That would put
/// the damping off by the pattern's share of the signal, and the frequency by as much of a
/// bandwidth.
GREYFIT_LAZY inline void allow_for_misfit(OscillatorEstimate& result, const WorkingFit& fit) {
  std::vector<Eigen::VectorXd> residuals(fit.runs().size());
  for (Index run = 0; run < std::ssize(residuals); ++run) {
    residuals[run] = fit.residuals(run);
  }
  const double share = worst_misfit(fit.problem(), residuals).share;
  const double resolution = 1 / (fit.frequency() * duration_of(fit.longest_run()));
  widen_motion(result, [&](const EquivalentLinear& at) {
    const double error = share * std::max(std::abs(at.damping_ratio.value), resolution);
    return std::pair(error * at.frequency_hz.value, error);
  });
}

/// Widens the error bars by a share of the way from the typical values to a linear fit's.
GREYFIT_LAZY inline void widen_towards(OscillatorEstimate& result, const WorkingFit& linear,
                                       double share = 1) {
  const double hz = result.typical.frequency_hz.value - linear.frequency() / (2 * std::numbers::pi);
  const double ratio = result.typical.damping_ratio.value - linear.damping_ratio();
  widen_motion(result,
               [&](const EquivalentLinear&) { return std::pair(share * hz, share * ratio); });
}

/// The echo of an input's noise looks much like a change in the values, and so hides in them. So
/// as much noise is added a few times more, and the error bars grow by what that changes.
GREYFIT_LAZY inline void allow_for_input_noise(Estimate& result, const WorkingFit& fit) {
  constexpr int draws = 8;  // They give that sd to a quarter.
  const double noise = idle_noise(fit.longest_run());
  Random random(fit.task().options.seed);
  for (int draw = 0; draw < draws && noise > 0 && result.verdict != Verdict::unreliable; ++draw) {
    std::vector<Experiment> runs = fit.runs();
    for (Experiment& run : runs) {
      run.inputs += noise * random.normals(run.samples());
    }
    Problem<SensedOscillator> other(fit.problem().model(), std::move(runs));
    other.copy_settings(fit.problem());
    if (const std::optional<Fit> moved =
            try_descent(other, {.max_iterations = 1, .loss = fit.suited(fit.task().options).loss},
                        other.values())) {
      widen_by(result, (moved->values - other.values()) / std::sqrt(draws));
    }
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
    add_finding(result, oscillator_finding::idle_drive, "the drive explains nothing of the motion");
  }
}

/// Causes of a small error that leaves no pattern.
GREYFIT_LAZY inline void judge_unseen_bias(OscillatorEstimate& result, const WorkingFit& fit) {
  if (std::ranges::count(result.repairs, Repair{Repair::Kind::noisy_input}) > 0) {
    add_finding(result, oscillator_finding::noisy_input,
                "the input's noise near the resonance cannot be filtered out");
  }
  if (result.oscillator.forcing != Forcing::none || !(result.typical.damping_ratio.value > 1)) {
    return;
  }
  const bool late = result.spans.front().first > 0 || fit.weighted();
  const bool misses_start = std::ranges::binary_search(result.faults.front().outliers, 0);
  // Such a motion creeps to rest, but what is AC-coupled must pass its zero and creep back.
  const Eigen::ArrayXd swing =
      result.spans.front().predicted.array() - result["output_offset"].value;
  if ((late || misses_start) && result.oscillator.measured == Measured::displacement &&
      std::min(swing.maxCoeff(), -swing.minCoeff()) > result.rmse) {
    add_finding(result, oscillator_finding::sensor_creeps,
                "the motion does not oscillate, yet passes its rest, so its slow part may be the "
                "sensor's");
  }
  if (late) {
    add_finding(
        result, oscillator_finding::vague_span,
        "the motion does not oscillate, so the record tells only roughly when it became free");
  }
}

/// Whether a fit has left out more of the motion than it explains, as long bursts of outliers.
GREYFIT_LAZY [[nodiscard]] inline bool drops_the_motion(const WorkingFit& fit) {
  constexpr Index longest_burst = 3;  // Of wild readings.
  const std::vector<SensorFaults> faults = fit.left_out();
  double balance = 0;
  for (Index run = 0; run < std::ssize(fit.runs()); ++run) {
    const Rows& rows = fit.rows()[run];
    const std::vector<Index>& outliers = faults[rows.record].outliers;
    if (std::ssize(outliers) <= longest_burst) {
      continue;
    }
    const Eigen::VectorXd predicted = fit.predicted(run);
    balance -= fit.motion(run).squaredNorm();
    for (const Index row : outliers) {
      if (row >= rows.first && row < rows.end() && burst_at(outliers, row) > longest_burst) {
        const Index own = row - rows.first;
        balance += std::pow(fit.runs()[run].outputs(own, 0) - predicted[own], 2);
      }
    }
  }
  return balance > 0;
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
      widest < minor_swing * swing(weighed_output(record)) && fit.faults().front().outliers.empty();
  // A brief decay may be the blow itself, with the real motion taken for a drift or for outliers.
  const bool drifts =
      fit.background().drift_degree > 0 && 2 * fit.rows().front().count < record.samples();
  SensorFaults faults = fit.faults().front();
  for (Index row = fit.rows().front().first; std::erase(faults.outliers, row) > 0; ++row) {
    // Those that begin the decay are a filter's.
  }
  const bool bursts =
      faults.outliers.size() > without_clusters(faults).outliers.size() + 2;  // A pair is chance.
  if (minor || (fit.barely_swings() && (drifts || bursts)) ||
      (fit.oscillator().forcing == Forcing::none && drops_the_motion(fit))) {
    add_finding(result, oscillator_finding::wrong_span,
                "the decay that was found is a small part of a larger motion");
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
  constexpr double vague = 0.1;  // Of a frequency.
  bool rings_freely = false;
  for (std::size_t number = 1; const BackgroundTone& tone : background.tones) {
    const std::string name = concat("tone_", number++);
    const ParameterEstimate& frequency = result[name + "_frequency_hz"];
    const ParameterEstimate& rate = result[name + "_decay_rate"];
    const std::string hertz = rounded(std::abs(frequency.value), 4);
    if (tone.driven && frequency.sd > vague * frequency.value) {
      result.warnings.push_back(
          {"other_mode", "the input also bends a mode beyond its band; that is allowed for"});
    } else if (frequency.fixed) {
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
      rings_freely = rings_freely || !tone.driven;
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
  if (result.oscillator.forcing != Forcing::none && rings_freely) {
    add_finding(result, oscillator_finding::forced_mode,
                "only the free ringing of the other mode is allowed for, not its forced motion");
  }
}

}  // namespace greyfit::detail
