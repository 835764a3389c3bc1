/// @file
/// The modal fit of responses, and of records with measured forces: fit, repair, and fit again.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/modal/clipping.hpp"
#include "greyfit/detail/modal/modal_result.hpp"
#include "greyfit/detail/modal/record_curves.hpp"
#include "greyfit/modal/modal_test.hpp"

namespace greyfit::detail {

GREYFIT_LAZY [[nodiscard]] inline MeasuredCurves curves_of(
    const std::vector<MeasuredFrf>& responses, const std::vector<ModalRecord>& records,
    const Interval& band_hz) {
  MeasuredCurves measured;
  for (const MeasuredFrf& response : responses) {
    measured.add(response, band_hz);
  }
  for (const ModalRecord& record : records) {
    add_record(measured, record, band_hz);
  }
  measured.finish();
  return measured;
}

GREYFIT_LAZY [[nodiscard]] inline ModalOutcome fit_curves(MeasuredCurves measured,
                                                          const ModalSettings& settings) {
  std::vector<double> kept = settings.keep_hz;
  for (double& place : kept) {
    place /= measured.highest_hz;
  }
  OrderSearch search(measured.curves, kept, settings.progress);
  require(settings.modes <= search.most_poles(), "cannot fit ", settings.modes,
          " modes: these lines hold ", search.most_poles(), " at most");
  for (const double place : kept) {
    require(search.band().contains(place), "the mode to keep at ", place * measured.highest_hz,
            " Hz is outside the band");
  }
  search.run(settings.modes, measured.rough);
  const CurvePoles fits = MovingPeaks(measured.curves, search).run(settings.modes);
  ModalEstimate estimate = ModalResult(measured, search, fits).build(settings);
  return {std::move(estimate), std::move(measured.findings), search.distorted()};
}

/// The poles, in rad/s, of the modes that have at least a share of the strongest one's energy.
GREYFIT_LAZY [[nodiscard]] inline Poles strong_poles(const MeasuredCurves& measured,
                                                     const FittedPoles& fit, double least_share) {
  Eigen::VectorXd energy = Eigen::VectorXd::Zero(std::ssize(fit.poles));
  for (std::size_t k = 0; k < fit.curves.size(); ++k) {
    const Curve& curve = measured.curves[k];
    Eigen::VectorXd own = Eigen::VectorXd::Zero(energy.size());
    for (Index m = 0; m < own.size(); ++m) {
      if (const Pole pole = fit.poles[m]; could_be_mode(pole, {0, 1})) {
        own[m] = std::norm(residue_of(fit.curves[k].coefficients(), m)) /
                 std::max(half_width_of(pole), curve.spacing_at(pole.imag()));
      }
    }
    energy += own.normalized();
  }
  Poles poles;
  for (Index m = 0; m < energy.size(); ++m) {
    poles.insert(poles.end(), energy[m] > least_share * energy.maxCoeff() ? 1 : 0,
                 measured.rate() * fit.poles[m]);
  }
  return poles;
}

/// The spectrum of one output from a row on. That of a free decay is a sum of poles.
GREYFIT_LAZY [[nodiscard]] inline MeasuredFrf decay_spectrum(const ModalRecord& record,
                                                             std::size_t run, Index output,
                                                             Index start) {
  const Index samples = record.runs[run].samples() - start;
  const double spacing_hz =
      1 / (even_interval(record.runs[run].axis) * static_cast<double>(samples));
  MeasuredFrf spectrum = blank_response(record, output, 0);
  spectrum.values = real_fft(record.runs[run].outputs.col(output).tail(samples)).head(samples / 2);
  spectrum.frequency_hz = Eigen::VectorXd::LinSpaced(
      samples / 2, 0, spacing_hz * static_cast<double>(spectrum.values.size() - 1));
  return spectrum;
}

/// The free decays that follow the clipped samples of hits, where they are most of the record.
GREYFIT_LAZY [[nodiscard]] inline std::vector<MeasuredFrf> unclipped_decays(
    std::span<const ModalRecord> records, const std::vector<ClippedOutput>& clipped) {
  std::vector<MeasuredFrf> spectra;
  for (const ClippedOutput& one : clipped) {
    const ModalRecord& record = records[one.record];
    const Experiment& run = record.runs[one.run];
    const Index start = one.rows.back() + 1;
    if (is_hammer_test(record) && 2 * start < run.samples() &&
        run.samples() > 16 * least_curve_lines &&
        pulse_starts(without_drift(run.inputs.col(0))).back() < start) {
      spectra.push_back(decay_spectrum(record, one.run, one.output, start));
    }
  }
  return spectra;
}

/// Takes turns to find the modes, and to restore the clipped samples from them and from all other
/// samples,  until those no longer change. The first modes are those of the decays, if there are
/// any.
GREYFIT_LAZY [[nodiscard]] inline std::vector<ModalRecord> restore_clipped(
    const std::vector<MeasuredFrf>& responses, std::vector<ModalRecord> records,
    const std::vector<ClippedOutput>& clipped, const Interval& band_hz) {
  constexpr Index most_values = 4'000'000;  // Samples times poles; the basis then takes 250 MB.
  // Clipping makes false modes of its own, so the faint ones are believed only as it is undone.
  constexpr std::array least_shares{1e-2, 1e-3, 1e-4, 1e-4, 1e-4};

  bool changed = true;
  for (std::size_t turn = 0; turn < least_shares.size() && std::exchange(changed, false); ++turn) {
    const std::vector<MeasuredFrf> decays =
        turn == 0 ? unclipped_decays(records, clipped) : std::vector<MeasuredFrf>{};
    MeasuredCurves measured =
        decays.empty() ? curves_of(responses, records, band_hz) : curves_of(decays, {}, {});
    OrderSearch search(measured.curves);
    search.run(0, true);
    const Poles poles =
        strong_poles(measured, search.fit(), decays.empty() ? least_shares[turn] : 0);
    for (const ClippedOutput& one : clipped) {
      Experiment& run = records[one.record].runs[one.run];
      if (run.samples() * std::ssize(poles) * run.inputs.cols() <= most_values) {
        const Eigen::VectorXd predicted = predicted_without(run, one.output, one.rows, poles,
                                                            is_hammer_test(records[one.record]));
        const Eigen::ArrayXd squares = (run.outputs.col(one.output) - predicted).cwiseAbs2();
        changed = changed || squares(one.rows).mean() > middle_value(squares);
        run.outputs(one.rows, one.output) = predicted(one.rows);
      }
    }
  }
  return records;
}

/// Adds a finding about the samples that are clipped, if there are any.
GREYFIT_LAZY inline void add_clipped(Findings& findings, const FindingKind& kind,
                                     std::span<const ModalRecord> records,
                                     const std::vector<ClippedOutput>& clipped,
                                     std::string_view outcome) {
  add_for(
      findings, kind, "", clipped,
      [&](const ClippedOutput& one) {
        return concat(one.rows.size(), " samples of ",
                      blank_response(records[one.record], one.output, 0).name);
      },
      concat(" are clipped, ", outcome), "measure again with a wider range or a gentler force");
}

GREYFIT_LAZY [[nodiscard]] inline ModalOutcome fit_forced(const std::vector<MeasuredFrf>& responses,
                                                          const std::vector<ModalRecord>& records,
                                                          const ModalSettings& settings) {
  const std::vector<ClippedOutput> clipped = clipped_outputs(records);
  if (clipped.empty()) {
    return fit_curves(curves_of(responses, records, settings.band_hz), settings);
  }
  const std::vector<ModalRecord> restored =
      restore_clipped(responses, records, clipped, settings.band_hz);
  MeasuredCurves measured = curves_of(responses, restored, settings.band_hz);
  for (const ClippedOutput& one : clipped) {
    // The restored samples seem to hold their share of the information, but hold none.
    const auto signal = restored[one.record].runs[one.run].outputs.col(one.output).array();
    Eigen::ArrayXd squares = (signal - signal.mean()).square();
    const double whole = squares.sum();
    squares(one.rows).setZero();
    measured.widening = std::max(measured.widening, std::pow(whole / squares.sum(), 2));
    measured.rough = true;
  }
  add_clipped(measured.findings, modal_finding::clipped, records, clipped,
              "and were restored from the modes");
  ModalOutcome outcome = fit_curves(std::move(measured), settings);
  if (outcome.distorted) {
    add_clipped(outcome.findings, modal_finding::overloaded, records, clipped,
                "and the modes do not explain the others well enough to restore them");
  }
  return outcome;
}

}  // namespace greyfit::detail
