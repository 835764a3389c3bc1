/// @file
/// The bodies of signal/frf.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/numeric/median.hpp"
#include "greyfit/signal/frf.hpp"

namespace greyfit {

namespace detail {

GREYFIT_LAZY [[nodiscard]] inline MeasuredFrf ratio_of_spectra(const CrossSpectra& spectra,
                                                               FrfEstimator estimator,
                                                               ResponseKind kind,
                                                               const std::string& name) {
  constexpr double least_input = 1e-26;  // Of the greatest power; less is rounding error.
  const Index lines = spectra.cross.size();
  const double greatest = spectra.input_power.maxCoeff();
  require(greatest > 0, "the input is constant, so there is no frequency response");
  MeasuredFrf frf{{.frequency_hz = spectra.frequency_hz, .kind = kind, .name = name}};
  frf.values.setConstant(lines, missing);
  frf.coherence.setConstant(lines, missing);
  frf.averages = spectra.averages;
  for (Index line = 0; line < lines; ++line) {
    const double input = spectra.input_power[line];
    const double output = spectra.output_power[line];
    const std::complex<double> cross = spectra.cross[line];
    if (input > least_input * greatest) {
      const bool by_input = estimator == FrfEstimator::h1 || output == 0;
      frf.values[line] = by_input ? cross / input : output / std::conj(cross);
      if (spectra.averages > 1 && output > 0) {
        frf.coherence[line] = std::min(std::norm(cross) / (input * output), 1.0);
      }
    }
  }
  return frf;
}

/// Whether each stamp is the one before plus the first step, summed in single precision, as some
/// analysers keep time. Such a clock drifts by many samples, though the samples are even.
[[nodiscard]] inline bool is_summed_in_single_precision(const Eigen::VectorXd& time) {
  if (time.size() < 2 || time[0] != 0 || time[1] <= 0) {
    return false;
  }
  float clock = 0;
  return std::ranges::all_of(as_span(time), [&](double stamp) {
    return stamp == std::exchange(clock, clock + static_cast<float>(time[1]));
  });
}

GREYFIT_LAZY double even_interval(const Eigen::VectorXd& time) {
  return is_summed_in_single_precision(time) ? time[1] : sample_interval(time);
}

/// Checks that a record has one input and one output, and returns its sample interval.
GREYFIT_LAZY [[nodiscard]] inline double frf_interval(const Experiment& record, Index position) {
  const std::string label = label_of(record, position);
  check_experiment(record, label);
  require(record.inputs.cols() == 1 && record.outputs.cols() == 1, label, " has ",
          record.inputs.cols(), " inputs and ", record.outputs.cols(),
          " outputs; a frequency response needs one of each");
  require_gapless(record.outputs, "take the spectrum of");
  return even_interval(record.axis);
}

/// Whether the force, once it has died down, again reaches a tenth of its peak.
GREYFIT_LAZY [[nodiscard]] inline bool has_second_hit(const Eigen::VectorXd& force, Index peak) {
  constexpr double died_down = 0.03;   // Of the peak; about the noise and ringing of a hammer.
  constexpr double another_hit = 0.1;  // It ripples the spectrum by as much.
  const Eigen::VectorXd share = force / force[peak];
  Index first = peak;
  Index end = peak;
  while (first > 0 && share[first] > died_down) {
    --first;
  }
  while (end < share.size() && share[end] > died_down) {
    ++end;
  }
  const auto is_hit = [](double value) { return value > another_hit; };
  return std::any_of(share.begin(), share.begin() + first, is_hit) ||
         std::any_of(share.begin() + end, share.end(), is_hit);
}

/// Adds one hit, without the offsets of its sensors. Returns whether it still rings at its end.
GREYFIT_LAZY [[nodiscard]] inline bool add_impact(const Experiment& hit, const std::string& label,
                                                  double interval, const ImpactOptions& options,
                                                  SpectrumAverage& average,
                                                  std::vector<Warning>& warnings) {
  constexpr double still_ringing = 0.02;  // Of the peak; the error of a peak is about as large.
  const Index samples = hit.samples();
  const Index tail = std::max<Index>(samples / 10, 1);
  Eigen::VectorXd force = hit.inputs.col(0).array() - middle_value(hit.inputs);
  Eigen::VectorXd response = hit.outputs.col(0).array() - middle_value(hit.outputs);
  Index peak = 0;
  force.cwiseAbs().maxCoeff(&peak);
  if (has_second_hit(force, peak)) {
    warnings.push_back({"double_hit", label + " holds more than one hit, which leaves notches in "
                                              "the force's spectrum; repeat it, or at least put no "
                                              "window on the force"});
  }
  for (Index n = 0; n < samples; ++n) {
    const double elapsed = static_cast<double>(n - peak) * interval;
    const double decay = std::exp(-options.decay_rate * static_cast<double>(n) * interval);
    force[n] *= elapsed <= options.force_window ? decay : 0;
    response[n] *= decay;
  }
  const double left = response.tail(tail).norm() / std::sqrt(static_cast<double>(tail));
  const bool rings = left > still_ringing * response.cwiseAbs().maxCoeff();
  if (rings) {
    warnings.push_back({"leakage", "the response of " + label +
                                       " has not died away by its end, which blunts the peaks; "
                                       "record for longer, or fit the record itself"});
  }
  average.add(force, response);
  return rings;
}

}  // namespace detail

GREYFIT_LAZY MeasuredFrf estimate_frf(const Experiment& record, const FrfOptions& options) {
  const double interval = detail::frf_interval(record, 0);
  Welch welch = options.welch;
  if (options.period != 0) {
    constexpr double slip = 0.02;  // Of a sample; a period that is farther off leaks.
    const double samples = options.period / interval;
    detail::require(samples >= 2 && samples <= static_cast<double>(record.samples()) &&
                        std::abs(samples - std::round(samples)) < slip,
                    "a period must be a whole number of the record's samples, but ", options.period,
                    " s are ", samples);
    welch = {.segment_length = static_cast<Index>(std::round(samples)),
             .overlap = 0,
             .window = Window::rectangular};
  }
  MeasuredFrf frf =
      detail::ratio_of_spectra(cross_spectra(record.inputs, record.outputs, interval, welch),
                               options.estimator, options.kind, record.name);
  if (options.period == 0 && frf.frequency_hz.size() > 1) {
    constexpr Index samples = 64;  // Enough to give the window's noise bandwidth, in lines.
    const Eigen::VectorXd window = window_weights(welch.window, samples);
    frf.blur_hz =
        frf.frequency_hz[1] * samples * window.squaredNorm() / std::pow(window.sum(), 2) / 2;
  }
  return frf;
}

GREYFIT_LAZY MeasuredFrf impact_frf(const std::vector<Experiment>& hits,
                                    const ImpactOptions& options) {
  constexpr double same_rate = 1e-4;  // Rounded time stamps change a rate by less.
  detail::require(!hits.empty(), "an impact test needs at least one hit");
  detail::require(
      options.force_window > 0 && options.decay_rate >= 0 && options.decay_rate < infinity,
      "the force window must be positive, and the decay rate 0 or more");
  const Index samples = hits.front().samples();
  const double interval = detail::frf_interval(hits.front(), 0);
  detail::SpectrumAverage average(samples, interval, static_cast<double>(samples));
  std::vector<Warning> warnings;
  bool rings = false;
  for (Index i = 0; i < std::ssize(hits); ++i) {
    const std::string label = detail::label_of(hits[i], i);
    detail::require(hits[i].samples() == samples &&
                        std::abs(detail::frf_interval(hits[i], i) / interval - 1) < same_rate,
                    label, " differs from the first hit in length or sample rate");
    rings = detail::add_impact(hits[i], label, interval, options, average, warnings) || rings;
  }
  MeasuredFrf frf =
      detail::ratio_of_spectra(average.mean(), options.estimator, options.kind, hits.front().name);
  frf.warnings = std::move(warnings);
  frf.blur_hz = rings ? 0.5 / (interval * static_cast<double>(samples)) : 0;
  return frf;
}

GREYFIT_INLINE double frac(const Eigen::VectorXcd& first, const Eigen::VectorXcd& second) {
  detail::require(first.size() == second.size(), "cannot compare responses of ", first.size(),
                  " and ", second.size(), " lines");
  std::complex<double> product = 0;
  double first_norm = 0;
  double second_norm = 0;
  for (Index line = 0; line < first.size(); ++line) {
    if (std::isfinite(std::norm(first[line]) + std::norm(second[line]))) {
      product += std::conj(first[line]) * second[line];
      first_norm += std::norm(first[line]);
      second_norm += std::norm(second[line]);
    }
  }
  return std::norm(product) / (first_norm * second_norm);
}

}  // namespace greyfit
