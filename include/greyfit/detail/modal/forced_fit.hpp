/// @file
/// The modal fit of responses, and of records with measured forces: fit, repair, and fit again.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <string>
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
GREYFIT_LAZY [[nodiscard]] inline Poles strong_poles(const ModalEstimate& fit, double least_share) {
  const FittedResponse& first = fit.responses.back();
  Eigen::ArrayXd energy = Eigen::ArrayXd::Zero(first.poles.size());
  for (const FittedResponse& response : fit.responses) {
    energy += (response.residues.cwiseAbs2().array() / -response.poles.real().array())
                  .matrix()
                  .normalized()
                  .array();
  }
  const Interval band{0, 2 * std::numbers::pi * first.band_hz.upper};
  for (Index m = 0; m < energy.size(); ++m) {
    energy[m] *= could_be_mode(first.poles[m], band) ? 1 : 0;
  }
  Poles poles;
  for (Index m = 0; m < energy.size(); ++m) {
    if (energy[m] > least_share * energy.maxCoeff()) {
      poles.push_back(first.poles[m]);
    }
  }
  return poles;
}

/// The clipped rows of one output.
struct ClippedOutput {
  std::size_t record = 0;
  std::size_t run = 0;
  Index output = 0;
  std::vector<Index> rows;
};

GREYFIT_LAZY [[nodiscard]] inline std::vector<ClippedOutput> clipped_outputs(
    std::span<const ModalRecord> records) {
  std::vector<ClippedOutput> all;
  for (std::size_t record = 0; record < records.size(); ++record) {
    for (std::size_t run = 0; run < records[record].runs.size(); ++run) {
      const Eigen::MatrixXd& outputs = records[record].runs[run].outputs;
      for (Index output = 0; output < outputs.cols(); ++output) {
        if (std::vector<Index> rows = clipped_rows(outputs.col(output)); !rows.empty()) {
          all.push_back({record, run, output, std::move(rows)});
        }
      }
    }
  }
  return all;
}

/// Restores what was clipped from the modes of one fit, and fits again.
GREYFIT_LAZY [[nodiscard]] inline ModalOutcome fit_clipped(
    const std::vector<MeasuredFrf>& responses, std::vector<ModalRecord> records,
    const std::vector<ClippedOutput>& clipped, const ModalSettings& settings) {
  constexpr Index most_values = 4'000'000;  // Samples times poles; the basis then takes 250 MB.
  // Clipping makes false modes of its own, so the faint ones are believed only as it is undone.
  constexpr std::array least_shares{1e-2, 1e-3, 1e-4};
  double widening = 1;
  const auto restored_curves = [&] {
    MeasuredCurves measured = curves_of(responses, records, settings.band_hz);
    measured.widening = widening * widening;
    measured.rough = widening > 1;
    return measured;
  };
  for (const double least_share : least_shares) {
    const ModalOutcome rough =
        fit_curves(restored_curves(), {.band_hz = settings.band_hz, .progress = settings.progress});
    if (widening > 1 && !rough.distorted) {
      break;
    }
    const Poles poles = strong_poles(rough.estimate, least_share);
    for (const ClippedOutput& one : clipped) {
      Experiment& run = records[one.record].runs[one.run];
      if (run.samples() * std::ssize(poles) * run.inputs.cols() <= most_values) {
        restore_clipped(run, one.output, one.rows, poles, is_hammer_test(records[one.record]));
      }
      // The restored samples seem to hold their share of the information, but hold none.
      Eigen::VectorXd motion =
          run.outputs.col(one.output).array() - run.outputs.col(one.output).mean();
      const double whole = motion.squaredNorm();
      motion(one.rows).setZero();
      widening = std::max(widening, whole / motion.squaredNorm());
    }
  }
  MeasuredCurves measured = restored_curves();
  std::string names;
  for (const ClippedOutput& one : clipped) {
    names += concat(names.empty() ? "" : ", ", one.rows.size(), " samples of ",
                    blank_response(records[one.record], one.output, 0).name);
  }
  measured.findings.add(modal_finding::clipped,
                        names + " are clipped, and were restored from the modes",
                        "measure again with a wider range or a softer hit");
  ModalOutcome outcome = fit_curves(std::move(measured), settings);
  if (outcome.distorted) {
    outcome.findings.add(
        modal_finding::overloaded,
        names + " are clipped, and the modes do not explain the others well enough to restore them",
        "measure again with a wider range or a softer hit");
  }
  return outcome;
}

GREYFIT_LAZY [[nodiscard]] inline ModalOutcome fit_forced(const std::vector<MeasuredFrf>& responses,
                                                          const std::vector<ModalRecord>& records,
                                                          const ModalSettings& settings) {
  const std::vector<ClippedOutput> clipped = clipped_outputs(records);
  return clipped.empty() ? fit_curves(curves_of(responses, records, settings.band_hz), settings)
                         : fit_clipped(responses, records, clipped, settings);
}

}  // namespace greyfit::detail
