/// @file
/// The modal fit of a record with no measured force: a free decay, or ambient vibration.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/ambient_search.hpp"
#include "greyfit/detail/modal/forced_fit.hpp"

namespace greyfit::detail {

inline constexpr Index least_unforced_samples = 256;

GREYFIT_LAZY inline void scale_to_greatest(Mode& mode) {
  Index greatest = 0;
  mode.shape.cwiseAbs2().maxCoeff(&greatest);
  const std::complex<double> factor = 1.0 / mode.shape[greatest];
  mode.shape *= factor;
  mode.shape_sd *= std::abs(factor);
}

/// The spectrum of a free decay is a sum of poles, as a frequency response is. Nothing if the
/// record does not die away from its greatest sample, or if no such sum fits it.
GREYFIT_LAZY [[nodiscard]] inline std::optional<ModalOutcome> fit_free_decay(
    const ModalRecord& record, ModalSettings settings) {
  constexpr double dying = 0.7;  // Of the energy, in the first third; two time constants give 75%.
  constexpr double least_frac = 0.9;  // The lines of a random signal follow no smooth function.
  const Experiment& run = record.runs.front();
  const Eigen::ArrayXd power = (run.outputs.col(0).array() - run.outputs.col(0).mean()).square();
  Index start = 0;
  power.maxCoeff(&start);
  const Index samples = run.samples() - start;
  if (record.runs.size() > 1 || samples < 8 * least_curve_lines ||
      power.segment(start, samples / 3).sum() < dying * power.tail(samples).sum() ||
      start > samples) {
    return std::nullopt;
  }
  std::vector<MeasuredFrf> spectra(run.outputs.cols());
  for (Index k = 0; k < run.outputs.cols(); ++k) {
    spectra[k] = decay_spectrum(record, 0, k, start);
  }
  settings.driven = false;
  ModalOutcome outcome = fit_forced(spectra, {}, settings);
  const ModalEstimate& fit = outcome.estimate;
  double best = 0;
  for (std::size_t k = 0; k < fit.measured.size(); ++k) {
    // Far below the modes there may be a drift.
    const MeasuredFrf& lines = fit.measured[k];
    const Index above =
        (lines.frequency_hz.array() > (fit.modes.empty() ? 0 : fit.modes[0].frequency_hz / 2))
            .count();
    best = std::max(best, frac(lines.values.tail(above),
                               fit.responses[k].synthesise(lines.frequency_hz.tail(above))));
  }
  if (best < least_frac) {
    return std::nullopt;
  }
  for (Mode& mode : outcome.estimate.modes) {
    scale_to_greatest(mode);
  }
  outcome.findings.add(modal_finding::free_decay,
                       concat("the record dies away, so it is fitted as a free decay from ",
                              rounded(run.axis[start], 6), " s"));
  return outcome;
}

/// Each channel's amplitude spectrum, averaged over lines that are too close to draw apart.
GREYFIT_LAZY inline void describe_channels(ModalEstimate& result, const ModalRecord& record,
                                           const AmbientLines& lines, const Interval& band_hz) {
  constexpr Index least_average = 4;
  constexpr Index finest = 300;
  std::vector<Index> edges{1};
  while (edges.back() < lines.size()) {
    edges.push_back(
        std::min(edges.back() + std::max(least_average, edges.back() / finest), lines.size()));
  }
  for (Index k = 0; k < lines.values.cols(); ++k) {
    MeasuredFrf& spectrum = result.measured.emplace_back(blank_response(record, k, 0));
    spectrum.frequency_hz.resize(std::ssize(edges) - 1);
    spectrum.values.resize(std::ssize(edges) - 1);
    for (Index bin = 0; bin < spectrum.values.size(); ++bin) {
      const Index count = edges[bin + 1] - edges[bin];
      spectrum.frequency_hz[bin] =
          lines.spacing_hz * static_cast<double>(edges[bin] + edges[bin + 1] - 1) / 2;
      spectrum.values[bin] = lines.scales[k] *
                             lines.values.col(k).segment(edges[bin], count).norm() /
                             std::sqrt(static_cast<double>(count));
    }
    result.responses.push_back({.name = spectrum.name,
                                .kind = spectrum.kind,
                                .band_hz = band_hz,
                                .powers = Eigen::VectorXd::Zero(power_count),
                                .point = spectrum.point});
  }
}

/// The shape has the size of the mode's swings.
GREYFIT_LAZY [[nodiscard]] inline Mode mode_of(const AmbientMode& found, const AmbientLines& lines,
                                               double runs) {
  // The ends of each run broaden every peak by 1 / (2 pi) lines.
  const double seen = half_width_of(found.pole);
  const Pole pole(-std::max(seen - runs / (2 * std::numbers::pi), seen / 2), found.pole.imag());
  const double size = std::abs(pole);
  Mode mode{.frequency_hz = lines.spacing_hz * size,
            .frequency_sd_hz = lines.spacing_hz * std::sqrt(found.covariance(0, 0)),
            .damping_ratio = damping_ratio_of(pole),
            .damping_sd = seen / size * std::sqrt(found.covariance(1, 1)),
            .shape = found.shape.cwiseProduct(lines.scales),
            .shape_sd = Eigen::VectorXd::Constant(lines.scales.size(), missing)};
  if (found.shape_sd.size() > 0) {
    mode.shape_sd = found.shape_sd.cwiseProduct(lines.scales);
  }
  const double swing = std::sqrt(found.height * seen + 1e-300);
  mode.shape *= swing;
  mode.shape_sd *= swing;
  return mode;
}

/// Under a random force, modes move independently, but a harmonic follows the product of its
/// factors' motions.
GREYFIT_LAZY [[nodiscard]] inline bool follows_factors(const ModeProduct& harmonic,
                                                       const std::vector<FoundMode>& modes,
                                                       const std::vector<AmbientMode>& found,
                                                       const AmbientLines& lines) {
  constexpr double least_coherence = 0.3;
  constexpr double beyond_chance = 10;  // Times 1 / the number of independent swings.
  constexpr double widths = 5;          // They hold 87% of a pole's power.
  const auto motion = [&](std::size_t m) -> Eigen::ArrayXcd {
    const AmbientMode& mode = found[modes[m].pole];
    const double reach = widths * std::max(half_width_of(mode.pole), 1.0);
    const auto first = static_cast<Index>(std::max(mode.pole.imag() - reach, 1.0));
    const Index count = std::min(static_cast<Index>(2 * reach), lines.size() - 1 - first);
    Eigen::VectorXcd own = Eigen::VectorXcd::Zero(lines.size() - 1);
    own.segment(first, count) = lines.values.middleRows(first, count) * mode.shape.conjugate();
    return inverse_fft(own).normalized();
  };
  Eigen::ArrayXcd product = Eigen::ArrayXcd::Ones(lines.size() - 1);
  for (const ModeProduct::Factor& factor : harmonic.factors) {
    const Eigen::ArrayXcd own = motion(factor.mode);
    product *= factor.conjugate ? Eigen::ArrayXcd(own.conjugate()) : own;
  }
  const double swings = 2 * std::numbers::pi * half_width_of(found[modes[harmonic.mode].pole].pole);
  return std::norm((motion(harmonic.mode) * product.conjugate()).sum()) / product.abs2().sum() >
         std::max(least_coherence, beyond_chance / swings);
}

GREYFIT_LAZY [[nodiscard]] inline AmbientLines calm_lines(CalmPart& calm, double interval) {
  const AmbientLines first(calm.signals, interval);
  for (const double place : first.tones) {
    calm.remove_tone(2 * std::numbers::pi * place * first.spacing_hz * interval);
  }
  AmbientLines lines(calm.signals, interval);
  lines.tones = first.tones;
  return lines;
}

/// Repeated runs end to end, each without its offsets.
GREYFIT_LAZY [[nodiscard]] inline Eigen::MatrixXd joined_runs(const ModalRecord& record,
                                                              double interval) {
  constexpr double same_rate = 1e-4;  // Rounded time stamps change a rate by less.
  Eigen::MatrixXd all(0, record.runs.front().outputs.cols());
  for (const Experiment& run : record.runs) {
    require(std::abs(even_interval(run.axis) / interval - 1) < same_rate, run.name,
            " differs from the first run in its sample rate");
    all.conservativeResize(all.rows() + run.samples(), Eigen::NoChange);
    all.bottomRows(run.samples()) = run.outputs.rowwise() - run.outputs.colwise().mean();
  }
  return all;
}

GREYFIT_LAZY [[nodiscard]] inline ModalOutcome fit_ambient(const ModalRecord& record,
                                                           const ModalSettings& settings) {
  constexpr Index steps = 4;
  constexpr double misshapen = 2;  // Twice the scatter that a steady random force gives.
  const Experiment& first = record.runs.front();
  require(first.samples() >= least_unforced_samples, label_of(first, 0), " has ", first.samples(),
          " samples; a modal fit with no force needs ", least_unforced_samples);
  const double interval = even_interval(first.axis);
  const Eigen::MatrixXd joined =
      record.runs.size() > 1 ? joined_runs(record, interval) : Eigen::MatrixXd();
  const Eigen::MatrixXd& signals = record.runs.size() > 1 ? joined : first.outputs;
  AmbientLines lines(signals, interval);
  const Interval band_hz{std::max(settings.band_hz.lower, 0.0),
                         std::min(settings.band_hz.upper, 0.5 / interval)};
  require(band_hz.upper - band_hz.lower > 2 * least_curve_lines * lines.spacing_hz,
          label_of(first, 0), " has too few lines in the band; widen it, or record for longer");
  std::vector<double> kept = settings.keep_hz;
  for (double& place : kept) {
    place /= lines.spacing_hz;
  }
  Monitor monitor(settings.progress, "finding modes", steps);
  const Interval band{band_hz.lower / lines.spacing_hz, band_hz.upper / lines.spacing_hz};
  std::vector<AmbientMode> all = AmbientSearch(lines, band).run(kept, monitor);
  ModalOutcome outcome;
  auto pieces = static_cast<double>(record.runs.size());
  // A burst hides a weak mode that the calm around it shows, unless the calm is only noise.
  if (CalmPart calm(signals); calm.bursts > 0) {
    AmbientLines rest = calm_lines(calm, interval);
    std::vector<AmbientMode> found = AmbientSearch(rest, band).run(kept, monitor);
    if (std::ranges::count(found, false, &AmbientMode::steady) >=
        std::ranges::count(all, false, &AmbientMode::steady)) {
      lines = std::move(rest);
      all = std::move(found);
      pieces += calm.bursts;
      outcome.findings.add(modal_finding::unsteady,
                           concat("bursts of motion, in ", rounded(100 * (1 - calm.gate.mean()), 2),
                                  "% of the record, are left out"));
    }
  }
  std::vector<FoundMode> modes;
  std::vector<double> tones;
  std::vector<double> distorted;
  std::vector<double> unresolved;
  for (const double place : lines.tones) {
    tones.insert(tones.end(), band.contains(place) ? 1 : 0, place * lines.spacing_hz);
  }
  for (const AmbientMode& found : all) {
    const Mode mode = mode_of(found, lines, pieces);
    if (found.steady && !found.kept) {
      tones.push_back(mode.frequency_hz);
      continue;
    }
    distorted.insert(distorted.end(), found.dispersion > misshapen ? 1 : 0, mode.frequency_hz);
    unresolved.insert(unresolved.end(), half_width_of(found.pole) < 1 ? 1 : 0, mode.frequency_hz);
    modes.push_back({mode, found.clarity, found.kept, &found - all.data()});
  }
  ModalEstimate& result = outcome.estimate;
  result.method = "output-only modal fit";
  result.driven = false;
  result.status = monitor.cancelled() ? Status::cancelled : Status::converged;
  result.observations = 2 * (lines.size() - 1) * lines.values.cols();
  Findings& findings = outcome.findings;
  std::vector<ModeProduct> harmonics = possible_harmonics(modes);
  std::erase_if(harmonics, [&](const ModeProduct& one) {
    return one.under || !follows_factors(one, modes, all, lines);
  });
  drop_products(modes, std::move(harmonics), findings);
  for (FoundMode& found : modes) {
    scale_to_greatest(found.mode);
  }
  choose_modes(modes, settings.modes, settings.drop_hz, findings);
  list_modes(result, modes, Eigen::MatrixXd::Identity(2 * std::ssize(all), 2 * std::ssize(all)));
  describe_channels(result, record, lines, band_hz);
  if (monitor.cancelled()) {
    findings.add(modal_finding::not_converged, "the search was cancelled");
  }
  if (lines.crowding > 1) {
    findings.add(modal_finding::unsteady,
                 concat("the motion comes in bursts, so the record counts as 1/",
                        rounded(lines.crowding, 2), " of its length"),
                 "fit a steadier part of the record, or the free decay after a burst");
  }
  add_at(findings, modal_finding::hum, "steady tones at", tones, " are no modes, and are left out");
  add_at(findings, modal_finding::distorted_peak, "the peaks at", distorted,
         " are not those of one pole under a steady random force",
         "fit a steadier part of the record");
  add_at(findings, modal_finding::unresolved_damping, "the record is too short for the damping at",
         unresolved, ", which may also be tones", "record for longer");
  return outcome;
}

GREYFIT_LAZY [[nodiscard]] inline ModalOutcome fit_unforced(const ModalRecord& record,
                                                            const ModalSettings& settings) {
  std::optional<ModalOutcome> decay = fit_free_decay(record, settings);
  ModalOutcome outcome = decay ? std::move(*decay) : fit_ambient(record, settings);
  add_clipped(outcome.findings, decay ? modal_finding::overloaded : modal_finding::clipped,
              {&record, 1}, clipped_outputs({&record, 1}), "which can make false modes");
  return outcome;
}

}  // namespace greyfit::detail
