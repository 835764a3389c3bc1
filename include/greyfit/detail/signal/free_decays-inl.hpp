/// @file
/// The bodies of signal/free_decays.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "greyfit/detail/signal/envelope_shape.hpp"
#include "greyfit/signal/free_decays.hpp"

namespace greyfit {
namespace detail {

[[nodiscard]] inline bool has_amplitudes(const Demodulation& envelope) {
  return std::ranges::count_if(envelope.amplitude, [](double one) { return one > 0; }) > 2;
}

/// The strongest tone, unless it is steady and a fair rival is not.
GREYFIT_LAZY [[nodiscard]] inline Tone ringing_tone(const Samples& time, const Samples& samples,
                                                    const std::vector<Tone>& tones) {
  constexpr double fair_share = 0.02;  // Of the strongest tone's energy.
  for (const Tone& tone : tones) {
    if (tones.size() == 1 || tone.share < fair_share * tones.front().share) {
      break;
    }
    const Demodulation envelope(time, samples, tone.frequency);
    if (!has_amplitudes(envelope)) {
      return tone;
    }
    // Hum is as strong at the end as it is on the whole.
    const Eigen::VectorXd level = EnvelopeShape(envelope).level();
    const double late = middle_value(level.tail(1 + level.size() / 4));
    if (late < 0.95 * middle_value(level) ||
        late * late < 0.1 * level.squaredNorm() / static_cast<double>(level.size())) {
      return tone;
    }
  }
  return tones.front();
}

/// The last time within `window` at which the motion is about as far from rest as it ever is there.
/// Whatever held, pulled or hit the system has let go of it by then. Rest is where `tail` ends up.
GREYFIT_LAZY [[nodiscard]] inline double after_extreme(const Experiment& record,
                                                       const Interval& window, const Interval& tail,
                                                       double period) {
  const Experiment part = record.segment(Interval{window.lower, tail.upper});
  std::vector<double> times;
  std::vector<double> values;
  for (Index i = 0; i < part.samples(); ++i) {
    if (!std::isnan(part.outputs(i, 0))) {
      times.push_back(part.axis[i]);
      values.push_back(part.outputs(i, 0));
    }
  }
  const Index count = std::ranges::upper_bound(times, window.upper) - times.begin();
  if (count < 3) {
    return window.lower;
  }
  const auto all = as_vector(values);
  const double rest = middle_value(all.tail(1 + all.size() / 4));
  const double noise =
      middle_value((all.tail(all.size() - 1) - all.head(all.size() - 1)).cwiseAbs());

  // Averaging over a sixteenth of a period hardly lowers a peak.
  const double interval = (times.back() - times.front()) / static_cast<double>(times.size() - 1);
  const Index width = std::clamp<Index>(std::lround(period / (16 * interval)), 1,
                                        1 + std::min<Index>(count / 32, 64));
  Eigen::VectorXd distance(count - width + 1);
  for (Index i = 0; i < distance.size(); ++i) {
    distance[i] = std::abs(all.segment(i, width).mean() - rest);
  }
  const double top = distance.maxCoeff();
  const double near_top =
      top - std::clamp(5 * noise / std::sqrt(static_cast<double>(width)), 0.01 * top, 0.25 * top);
  Index last = distance.size() - 1;
  while (distance[last] < near_top) {
    --last;
  }
  return times[std::min(last + (width + 1) / 2, count - 1)];
}

/// The times of a stretch that are safely within its decay.
GREYFIT_LAZY [[nodiscard]] inline Interval span_of(const EnvelopeStretch& stretch,
                                                   const EnvelopeShape& shape,
                                                   const Demodulation& envelope,
                                                   const Experiment& record, double period) {
  const double blur =
      envelope.reach * (1 + static_cast<double>(shape.smoothing()) / Demodulation::hops_a_side);
  Interval span{envelope.time[stretch.first], record.axis[record.samples() - 1]};
  if (stretch.interrupted) {
    span.upper = envelope.time[stretch.last] - blur;
  }
  const Index later = std::min(stretch.last, stretch.first + Demodulation::hops_a_side);
  constexpr double heavy_damping = 0.65;  // Waiting for a period would lose most of the energy.
  if (stretch.after_drive) {
    span.lower += blur;
  } else if (shape.level()[later] < heavy_damping * shape.level()[stretch.first]) {
    span.upper = std::max(span.upper, envelope.time[stretch.last]);
    span.lower =
        after_extreme(record, {span.lower - 1.5 * blur, span.lower + 0.75 * blur}, span, period);
  } else {
    span.lower += (blur - envelope.reach) + envelope.reach / 4;
  }
  return span;
}

}  // namespace detail

GREYFIT_LAZY FreeDecays find_free_decays(const Experiment& record) {
  constexpr Index fewest = 8;
  const std::string label = detail::label_of(record, 0);
  detail::check_experiment(record, label);
  detail::require_increasing(record.axis, label);
  detail::require(record.samples() >= fewest && record.outputs.cols() > 0, label,
                  " has too few samples to find a decay in");
  const auto samples = record.outputs.col(0);
  const std::vector<detail::Tone> tones = detail::find_tones(record.axis, samples);
  if (tones.empty()) {
    return {};
  }
  const detail::Tone tone = detail::ringing_tone(record.axis, samples, tones);
  const double period = 2 * std::numbers::pi / tone.frequency;
  FreeDecays found{.frequency_hz = 1 / period, .oscillates = tone.resonant};
  const detail::Demodulation envelope(record.axis, samples, tone.frequency);
  double energy = 0;
  if (tone.resonant && detail::has_amplitudes(envelope)) {
    const detail::EnvelopeShape shape(envelope);
    for (const detail::EnvelopeStretch& stretch : shape.decays()) {
      const Interval span = detail::span_of(stretch, shape, envelope, record, period);
      if (span.upper - span.lower > period) {
        found.decays.push_back({span, stretch.energy});
        energy += stretch.energy;
      }
    }
  }
  for (FreeDecay& decay : found.decays) {
    decay.share /= energy;
  }
  if (found.decays.empty()) {
    const Interval whole{record.axis[0], record.axis[record.samples() - 1]};
    const Interval early{whole.lower, std::lerp(whole.lower, whole.upper, 0.6)};
    const bool swings = tone.resonant && whole.upper - whole.lower < 4 * period;
    found.decays.push_back(
        {{swings ? whole.lower : detail::after_extreme(record, early, whole, period), whole.upper},
         1});
  }
  return found;
}

GREYFIT_LAZY std::vector<const Channel*> oscillating_channels(const Record& record) {
  constexpr double ruling_share = 0.15;  // Of the variance; noise on a level has tones with less.
  constexpr double rounding = 1e-4;      // Of the range: a counter's stray from its straight line.
  std::vector<const Channel*> found;
  if (!record.axis || record.rows() < 8) {
    return found;
  }
  const Eigen::VectorXd& time = record.axis->values;
  detail::require_increasing(time, record.name);
  for (const Channel& channel : record.channels) {
    const Eigen::VectorXd& values = channel.values;
    if (!channel.labels.empty() || values.size() != time.size() || values.array().isNaN().all()) {
      continue;
    }
    const double range =
        values.maxCoeff<Eigen::PropagateNumbers>() - values.minCoeff<Eigen::PropagateNumbers>();
    const double swing = detail::detrended(time, values).maxCoeff<Eigen::PropagateNumbers>();
    const std::vector<detail::Tone> tones = detail::find_tones(time, values);
    const double duration = time[time.size() - 1] - time[0];
    if (range > 0 && swing > rounding * range && !tones.empty() && tones.front().resonant &&
        tones.front().share > ruling_share &&
        tones.front().frequency * duration > 4 * std::numbers::pi) {
      found.push_back(&channel);
    }
  }
  return found;
}

}  // namespace greyfit
